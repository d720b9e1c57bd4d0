#include "arrays/mapping_details.hpp"
#include "arrays/page_touches.hpp"
#include "arrays/sampled_blocks.hpp"
#include "property.hpp"

namespace numawise {
namespace {

constexpr std::uint64_t test_page_bytes = 4096;
constexpr int pages_in_test_span = 32;
constexpr int test_pages = 4 * pages_in_test_span;

PageTouches small_touches() { return {test_page_bytes, pages_in_test_span * test_page_bytes}; }

Touch touch_by(int thread) { return {.thread = static_cast<std::uint16_t>(thread)}; }

std::vector<int> touchers_in(const PageTouches& touches) {
  std::vector<int> threads;
  for (int page = 0; page < 2 * test_pages; ++page)
    threads.push_back(touches.at(page * test_page_bytes + 8).thread);
  return threads;
}

TEST_CASE("First touches follow their pages as a plain list would, and a copy stays as it was") {
  check_property([] {
    PageTouches touches = small_touches();
    std::vector<int> expected(std::size_t{2} * test_pages, Touch::nobody);
    for (int step = draw(1, 20); step > 0; --step) {
      const PageTouches copy = touches;
      const std::vector<int> before = expected;
      const int first = draw(0, test_pages - 1);
      const int end = draw(first + 1, test_pages);
      const int action = draw(0, 3);
      if (action == 0) touches.forget(first * test_page_bytes, end * test_page_bytes);
      if (action == 1)
        touches.move(first * test_page_bytes, (first + test_pages) * test_page_bytes,
                     (end - first) * test_page_bytes, 1);
      for (int page = first; page < end; ++page) {
        if (action == 1 && expected[page] != Touch::nobody) expected[page + test_pages] = expected[page];
        if (action > 1) touches.set(page * test_page_bytes + 100, touch_by(step));
        expected[page] = action > 1 ? step : Touch::nobody;
      }
      RC_ASSERT(touchers_in(touches) == expected);
      RC_ASSERT(touchers_in(copy) == before);
    }
  });
}

TEST_CASE("One fault stands for a huge page only if all its pages are in memory") {
  for (const bool is_resident : {false, true}) {
    PageTouches touches = small_touches();
    touches.set(5 * test_page_bytes, touch_by(7));
    touches.find_huge_pages([&](std::uint64_t, std::size_t) { return is_resident; });
    CHECK(std::ranges::count(touchers_in(touches), 7) == (is_resident ? pages_in_test_span : 1));
    touches.forget(0, 4 * test_page_bytes);
    CHECK(std::ranges::count(touchers_in(touches), 7) == (is_resident ? pages_in_test_span - 4 : 1));
  }
}

TEST_CASE("A small block is taken for a neighbour that lives, or that its instruction has used") {
  SampledBlocks samples;
  samples.add(0x10000, 1);
  samples.add(0x20000, 2);
  const MemoryAccess access{.address = 0x11000, .instruction = {0, 0x40}};
  CHECK(samples.guess(access, 10, nullptr) == SiteId{1});
  samples.end(0x10000, 10);
  CHECK(samples.guess(access, 10.01, nullptr) == SiteId{1});
  CHECK(samples.guess(access, 11, nullptr) == SiteId{2});
  samples.add(0x30000, 3);
  samples.note_hit(access.instruction, 3);
  CHECK(samples.guess(access, 11, nullptr) == SiteId{3});
  CHECK(!samples.guess({.address = 0x10000000}, 11, nullptr));
  samples.forget(0, 0x40000);
  CHECK(!samples.guess(access, 11, nullptr));
}

TEST_CASE("A mapping has its huge pages from smaps and its policy from numa_maps") {
  const auto mappings = parse_mapping_details(
      "1000-801000 rw-p 00000000 00:00 0 \nRss:   8192 kB\nAnonHugePages:  6144 kB\nVmFlags: rd wr\n"
      "a00000-c00000 rw-p 00000000 00:10 7 /anon_hugepage (deleted)\nRss: 0 kB\nPrivate_Hugetlb: 2048 kB\n",
      "1000 interleave:0-1 anon=2048 N0=1024 N1=1024\na00000 prefer (many):1-2 file=/anon_hugepage huge\n");
  REQUIRE(mappings.size() == 2);
  const auto figures = [](const MappingDetails& each) {
    return std::tuple(each.start, each.resident_bytes >> 10U, each.huge_bytes >> 10U, each.policy);
  };
  CHECK((figures(mappings.at(0x801000)) == std::tuple(0x1000U, 8192U, 6144U, "interleave:0-1")));
  CHECK((figures(mappings.at(0xc00000)) == std::tuple(0xa00000U, 2048U, 2048U, "prefer (many):1-2")));
}

}  // namespace
}  // namespace numawise
