#include "report/report.hpp"

#include <numeric>

#include "base/strings.hpp"
#include "property.hpp"
#include "report/plot_scale.hpp"
#include "report/statistics.hpp"
#include "test.hpp"

namespace numawise {
namespace {

Summary of_ranks(std::size_t count) {
  std::vector<double> ranks(count);
  std::iota(ranks.rbegin(), ranks.rend(), 1);
  return summarize(ranks);
}

std::string tick_labels(Axis::Kind kind, const std::vector<double>& values, bool is_roomy) {
  const Scale scale(kind, values, 8, is_roomy);
  std::vector<std::string> labels;
  for (const Scale::Tick& tick : scale.ticks()) labels.push_back(tick.label);
  return join(labels, ",");
}

std::size_t occurrences(const std::string& whole, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = whole.find(part); at != std::string::npos; at = whole.find(part, at + 1)) ++count;
  return count;
}

double draw_number() {
  return draw_from<double>(
      {0, 1, -3, 0.1, 1.0000001, 1e-300, 7e4, 3e9, 1e299, -1e308, HUGE_VAL, std::nan("")});
}

std::optional<double> draw_reading() { return draw(0, 4) == 0 ? std::nullopt : std::optional(draw_number()); }

std::string draw_label() { return draw_text({"L1", "<&>", "\n", "\xff", std::string(45, 'w')}, 3); }

Report draw_plots() {
  const auto draw_axis = [] { return Axis{draw_label(), draw_label(), static_cast<Axis::Kind>(draw(0, 3))}; };
  LinePlot plot{draw_label(), draw_axis(), draw_axis()};
  HeatMap map{draw_label(), draw_label()};
  BarChart chart{draw_label(), draw_label()};
  for (int row = draw_from<int>({0, 1, 3, 12}); row > 0; --row) {
    plot.series.push_back({draw_label()});
    plot.marks.push_back({draw_number(), draw_label()});
    plot.spans.push_back({draw_number(), draw_number(), draw_label()});
    map.rows.names.push_back(draw_label());
    map.columns.names.push_back(draw_label());
    map.values.emplace_back();
    chart.groups.push_back({draw_label()});
    for (int column = draw(0, 3); column > 0; --column) {
      const Spread spread = std::pair(draw_number(), draw_number());
      plot.series.back().points.push_back({draw_number(), draw_reading(), spread});
      map.values.back().push_back(draw_reading());
      chart.groups.back().bars.push_back({draw_label(), draw_reading(), spread});
    }
  }
  return {"test", {}, {plot, map, chart}};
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
  CHECK(Cell::cache_size(32'768).shown == "32 KiB");
  CHECK(Cell::cache_size(37'486'592).shown == "35.75 MiB");
  CHECK(size_text(1'500'000'000) == "1.5 GB");
  CHECK(size_text(999'999) == "1 MB");
  CHECK(size_text(100) == "100 B");
}

TEST_CASE("users' text stays text in every format") {
  const std::string name = "=a,\"b\"\n\xff";
  const Report report{
      "test", {{"name", name}}, {Table{{"T"}, {"Name", "N"}, {{name, -1}}, Table::Style::boxed}}};
  CHECK(to_csv(report) == "TABLE,T,1\nName,N,\n\"'=a,\"\"b\"\"\n\xef\xbf\xbd\",-1,\n");
  CHECK(to_json(report) == "{\"schema\": \"numawise.test/1\", \"name\": \"=a,\\\"b\\\"\\n\xef\xbf\xbd\"}\n");
  CHECK(to_text(report).find("| =a,\"b\"\\n\xef\xbf\xbd | -1 |\n") != std::string::npos);
}

TEST_CASE("JSON has whole counts, and null for what is missing") {
  CHECK(to_json(Value::Array{1006.0, 0.25, std::optional<double>(), std::nan("")}) ==
        "[1006, 0.25, null, null]\n");
}

TEST_CASE("ticks are round") {
  CHECK(tick_labels(Axis::Kind::linear, {12, 93}, true) == "0,20,40,60,80,100");
  CHECK(tick_labels(Axis::Kind::linear, {0, 0.3}, false) == "0,0.05,0.1,0.15,0.2,0.25,0.3");
  CHECK(tick_labels(Axis::Kind::linear, {2.4e9}, true) == "0,0.5G,1G,1.5G,2G,2.5G");
  CHECK(tick_labels(Axis::Kind::counts, {1, 2}, false) == "1,2");
  CHECK(tick_labels(Axis::Kind::counts, {1, 256}, false) == "64,128,192,256");
  CHECK(tick_labels(Axis::Kind::logarithmic, {0, 1, 60}, false) == "1,2,5,10,20,50");
  CHECK(tick_labels(Axis::Kind::sizes, {4e3, 1e7}, false) == "10 kB,100 kB,1 MB,10 MB");
}

TEST_CASE("points stand at their values, and a missing one leaves a gap") {
  const LinePlot plot{.series = {{"a", {{0, 0}, {1, 3}, {2, std::nullopt}, {3, 6}, {4, 6}}}}};
  const std::string shown = to_text(plot);
  CHECK(shown.find("\n6 +" + std::string(56, ' ') + "*" + std::string(17, '.') + "*\n") != std::string::npos);
  CHECK(shown.find("\n3 +" + std::string(18, ' ') + ".*\n") != std::string::npos);
  CHECK(shown.find("\n0 + *") != std::string::npos);
  CHECK(occurrences(to_svg(Report{"test", {}, {plot}}), "<polyline") == 2);
}

TEST_CASE("heat maps and bars show their numbers, and n/a") {
  CHECK(to_text(HeatMap{"T", "ns", {"from", {"0"}}, {"to", {"0", "1", "2"}}, {{10, std::nullopt, 100}}}) ==
        "T [ns]\ndown: from; across: to\n      0      1      2\n0    10 .. n/a    100 @@\n"
        "shades: 10 .:-=+*#%@ 100\n");
  CHECK(to_text(BarChart{"T", "", {{"g", {{"a", 4}, {"b", 1}, {"c"}}}}}) ==
        "T\ng  a    4 |" + std::string(69, '#') + "\n   b    1 |" + std::string(17, '#') + "\n   c  n/a |\n");
}

TEST_CASE("any plot fits a terminal, and is clean SVG") {
  check_property([] {
    const Report report = draw_plots();
    const std::string shown = to_text(report);
    for (const std::string_view line : split(shown, '\n')) RC_ASSERT(line.size() <= 80U);
    const std::string svg = to_svg(report);
    RC_ASSERT(occurrences(svg, "<g ") == 3U);
    for (const char* fault : {"nan", "inf", "<&", "&>", "\xff", "=\"-"})
      RC_ASSERT(occurrences(svg, fault) == 0U);
  });
}

}  // namespace numawise
