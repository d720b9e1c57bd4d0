#include <algorithm>

#include "base/strings.hpp"
#include "counters/measurement.hpp"
#include "counters/view.hpp"
#include "test.hpp"

namespace numawise {
namespace {

/// A run on so many CPUs of two sockets. CPU 1 counts least, and the last CPU most.
struct ViewedRun {
  Columns columns;
  GroupResult group;

  explicit ViewedRun(int cpus) {
    Group counted = parse_group(SourceFile("MEM",
                                           "EVENTSET\nA page-faults\nB cycles\nC instructions\nMETRICS\n"
                                           "Runtime [s] time\n"
                                           "Memory write bandwidth [MBytes/s] B/time/1e6\n"
                                           "A metric with a name that is far too long for any terminal A/7\n"
                                           "Instructions per second C/time"),
                                CounterHost());
    counted.counters[1].event.is_socket_wide = counted.metrics[1].is_socket_wide = true;
    GroupCounts counts{Counts(3), std::vector(static_cast<std::size_t>(cpus), std::optional(4.0)), 4};
    for (int cpu = 0; cpu < cpus; ++cpu) {
      columns.cpus.push_back(cpu);
      columns.socket_of_cpu[cpu] = cpu * 2 / cpus;
      counts.counts[0].push_back({Reading::of(cpu == 1 ? 7 : 1e9 + cpu * 1e7)});
      counts.counts[1].push_back({cpu % (cpus / 2) == 0 ? Reading::of(3e11 + cpu * 1e9) : Reading()});
      counts.counts[2].push_back({Reading::missing(never_counted_reason)});
    }
    group = evaluate_group(counted, counts, columns, {});
  }

  [[nodiscard]] std::string on_terminal(std::size_t width, std::size_t times = 1) const {
    Report report;
    CounterTables tables(report.blocks, columns, {TableLayout::Style::compact, false, width});
    tables.add_groups(std::vector(times, group));
    tables.finish();
    return to_text(report);
  }
};

std::string row_of(const std::string& table, std::string_view name) {
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> cells = words(line.substr(std::min(line.size(), name.size())));
    if (line.starts_with(name)) return join(std::vector<std::string>(cells.begin(), cells.end()), " ");
  }
  return "";
}

constexpr std::string_view hint_for_all_cpus = "For every CPU's figures";

}  // namespace

TEST_CASE("a compact table fits any terminal, and keeps every name and reason") {
  for (const int cpus : {2, 4, 16, 256}) {
    const ViewedRun run(cpus);
    for (std::size_t width = 24; width <= 240; ++width) {
      const std::string shown = run.on_terminal(width);
      INFO(shown);
      const std::vector<std::string_view> lines = split(shown, '\n');
      CHECK(std::ranges::max(lines, {}, &std::string_view::size).size() <= width);
      CHECK(lines.size() <= 35);
      const std::vector<std::string_view> all = words(shown);
      const std::string unwrapped = join(std::vector<std::string>(all.begin(), all.end()), " ");
      CHECK(unwrapped.find(never_counted_reason) != std::string::npos);
      for (const Series* series : run.group.all_series())
        CHECK(unwrapped.find(series->name) != std::string::npos);
    }
  }
}

TEST_CASE("at 256 CPUs a compact table names the extremes, and says once how to get the rest") {
  const std::string shown = ViewedRun(256).on_terminal(100, 2);
  INFO(shown);
  CHECK(row_of(shown, "page-faults") == "5.814e+11 2.271e+09 7 1 3.550e+09 255");
  CHECK(row_of(shown, "Memory write bandwidth [MBytes/s]") == "182000 91000 75000 S0 107000 S1");
  CHECK(row_of(shown, "instructions") == "n/a n/a n/a n/a");
  CHECK(shown.find(hint_for_all_cpus) != std::string::npos);
  CHECK(shown.find(hint_for_all_cpus) == shown.rfind(hint_for_all_cpus));
}

TEST_CASE("a compact table has a column for each CPU while they fit") {
  const std::string shown = ViewedRun(4).on_terminal(100);
  INFO(shown);
  CHECK(row_of(shown, "cycles") == "6.020e+11 3.000e+11 - 3.020e+11 -");
  CHECK(shown.find(hint_for_all_cpus) == std::string::npos);
}

TEST_CASE("counter results come back from JSON as they were written") {
  CounterResult result;
  const ViewedRun run(4);
  result.cpus = run.columns.cpus;
  result.command = {"./app"};
  result.seconds = 4;
  result.groups = {run.group};
  result.timeline = {{"noon", 4, {run.group}}};
  result.warnings = {{CounterWarning::Kind::marker_misuse, "a stray stop"},
                     {CounterWarning::Kind::uncounted_time, "little was counted"}};
  const Value written = to_value(result);
  const auto read = from_value<CounterResult>(written);
  CHECK(to_json(to_value(read)) == to_json(written));
  const Report page = counters_page(read);
  CHECK(to_html(page) == to_html(counters_page(result)));
  CHECK(page.summary.starts_with("'./app' was counted on 4 CPUs for 4 s."));
  CHECK(page.doubts == std::vector<std::string>{"little was counted"});
}

}  // namespace numawise
