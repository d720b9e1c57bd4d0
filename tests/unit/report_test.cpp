#include "report/report.hpp"

#include <numeric>

#include "report/statistics.hpp"
#include "test.hpp"

namespace numawise {
namespace {

Summary of_ranks(std::size_t count) {
  std::vector<double> ranks(count);
  std::iota(ranks.rbegin(), ranks.rend(), 1);
  return summarize(ranks);
}

}  // namespace

TEST_CASE("quantiles interpolate") {
  const Summary summary = of_ranks(4);
  CHECK(summary.median == 2.5);
  CHECK(summary.p25 == 1.75);
  CHECK(is_near(summary.p95, 3.85));
  CHECK(summary.min == 1);
  CHECK(summary.max == 4);
}

TEST_CASE("the median's interval has the ranks of the sign test's table") {
  CHECK_FALSE(of_ranks(5).ci95);
  CHECK(of_ranks(6).ci95 == std::pair(1.0, 6.0));
  CHECK(of_ranks(15).ci95 == std::pair(4.0, 12.0));
  CHECK(of_ranks(100).ci95 == std::pair(40.0, 61.0));
  CHECK(of_ranks(10'000).ci95 == std::pair(4902.0, 5099.0));
}

TEST_CASE("numbers as people read them") {
  CHECK(Cell::number(1006).shown == "1006");
  CHECK(Cell::number(0.5).shown == "0.5000");
  CHECK(Cell::number(2.5e-7).shown == "2.500000e-07");
  CHECK(Cell::number(std::nullopt).shown == "n/a");
  CHECK(Cell::cache_size(32'768).shown == "32 kB");
  CHECK(Cell::cache_size(37'486'592).shown == "35.75 MB");
  CHECK(size_text(1'500'000'000) == "1.5 GB");
  CHECK(size_text(999'999) == "1 MB");
  CHECK(size_text(100) == "100 B");
}

TEST_CASE("users' text stays text in every format") {
  const std::string name = "=a,\"b\"\n\xff";
  const Report report{
      "test", {{"name", name}}, {Table{{"T"}, {"Name", "N"}, {{name, -1}}, Table::Style::boxed}}};
  CHECK(to_csv(report) == "TABLE,T,1\nName,N,\n\"'=a,\"\"b\"\"\n\xff\",-1,\n");
  CHECK(to_json(report) == "{\"schema\": \"numawise.test/1\", \"name\": \"=a,\\\"b\\\"\\n\xef\xbf\xbd\"}\n");
  CHECK(to_text(report).find("| =a,\"b\"\\n\xff | -1 |\n") != std::string::npos);
}

TEST_CASE("JSON has whole counts, and null for what is missing") {
  CHECK(to_json(Value::Array{1006.0, 0.25, std::optional<double>(), std::nan("")}) ==
        "[1006, 0.25, null, null]\n");
}

}  // namespace numawise
