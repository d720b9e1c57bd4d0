#include <set>

#include "base/id_set.hpp"
#include "base/source_file.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/units.hpp"
#include "property.hpp"

namespace numawise {

TEST_CASE("sizes are read in decimal and binary units") {
  CHECK(parse_size_bytes("32kB") == 32'000);
  CHECK(parse_size_bytes("32KiB") == 32'768);
  CHECK(parse_size_bytes("32kib") == 32'768);
  CHECK(parse_size_bytes(" 1.5 gb ") == 1'500'000'000);
  CHECK(parse_size_bytes("1e9") == 1'000'000'000);
  CHECK(parse_size_bytes("4.1MB") == 4'100'000);
  CHECK(parse_size_bytes("1TiB") == std::uint64_t{1} << 40U);
}

TEST_CASE("a bad size is refused with its cause and the valid units") {
  CHECK_REFUSED(parse_size_bytes("32k"), "unknown unit 'k'; write it like 32kB");
  CHECK_REFUSED(parse_size_bytes("1,5GB"), "unknown unit ',5GB'");
  for (const char* size : {"", "GB", "inf", "nan", "1e999"})
    CHECK_REFUSED(parse_size_bytes(size), "expected a number");
  for (const char* size : {"0", "-1kB"}) CHECK_REFUSED(parse_size_bytes(size), "above zero");
  CHECK_REFUSED(parse_size_bytes("0.1"), "less than one byte");
  CHECK_REFUSED(parse_size_bytes("1e30"), "more than any machine");
}

TEST_CASE("times and counts") {
  CHECK(is_near(parse_seconds("50ms"), 0.05));
  CHECK(parse_seconds("2m") == 120);
  CHECK(parse_seconds("3") == 3);
  CHECK_REFUSED(parse_seconds("3 weeks"), "unknown unit");
  CHECK(parse_count("7", 7, "-n") == 7);
  for (const char* count : {"0", "8", "-1", "1.5", ""})
    CHECK_REFUSED(parse_count(count, 7, "-n"), "from 1 to 7");
}

TEST_CASE("an id set survives both of the kernel's formats") {
  CHECK(IdSet({8, 0, 1, 2, 2, 10, 11}).to_list() == "0-2,8,10-11");
  check_property([] {
    std::vector<int> ids;
    for (int runs = draw(0, 6); runs > 0; --runs) {
      const int first = draw(0, max_cpus - 4);
      for (int extra = draw(0, 3); extra >= 0; --extra) ids.push_back(first + extra);
    }
    const IdSet set(ids);
    RC_ASSERT(set.size() == std::set(ids.begin(), ids.end()).size());
    RC_ASSERT(IdSet::from_list(set.to_list()) == set);
    RC_ASSERT(IdSet::from_mask(set.to_mask(max_cpus)) == set);
  });
}

TEST_CASE("a malformed id list is refused") {
  for (const char* list : {"0,", ",", "1-", "3-1", "1-2-3", "x", "8192", "0-99999999999999999999"}) {
    INFO(list);
    CHECK_FALSE(IdSet::from_list(list));
  }
}

TEST_CASE("an error stays on one line whatever it quotes") {
  CHECK(std::string(Error("bad " + quote("a\nb\x1b"), "retype it").what()) == "bad 'a\\nb\\x1b'; retype it");
  CHECK(quote(std::string(100'000, 'x')).size() < 200);
}

TEST_CASE("only a close name is suggested") {
  const std::vector<std::string> names{"copy", "load", "triad"};
  CHECK(suggest("traid", names) == "did you mean 'triad'? ");
  CHECK(suggest("COPY", names) == "did you mean 'copy'? ");
  CHECK(suggest("jacobi", names).empty());
}

TEST_CASE("fields of the kernel's tables") {
  CHECK(field_number("MemTotal: 1 kB\nMemFree:   2 kB", "MemFree") == 2048);
  CHECK(field_number("Node 12 Active: 9 kB\nNode 12 Active(file):  3 kB", "Active(file)") == 3072);
  CHECK(field_number("file_mapped 5\nfile 7", "file") == 7);
  CHECK_FALSE(field_number("file_mapped 5", "file"));
}

TEST_CASE("a source file reads the same however it was saved") {
  using namespace std::string_literals;
  for (const std::string& bytes :
       {"a \xc3\xa9\nb"s, "\xef\xbb\xbf\ta\xc2\xa0\xc3\xa9;  # why\r\nb"s, "a \xc3\xa9\rb"s,
        "\xff\xfe"
        "a\0 \0\xe9\0\n\0b\0"s,
        "\xfe\xff\0a\0 \0\xe9\0\n\0b"s}) {
    const SourceFile file("f", bytes);
    REQUIRE(file.lines().size() == 2);
    CHECK(std::string(file.lines()[0].content()) == "a \xc3\xa9");
    CHECK(file.lines()[1].raw == "b");
  }
  CHECK_REFUSED(SourceFile("f", "\177ELF\0\0"s), "f: not a text file");
}

}  // namespace numawise
