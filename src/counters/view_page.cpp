#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/view.hpp"

namespace numawise {
namespace {

std::string counters_summary(const CounterResult& result) {
  std::string summary =
      text("{} counted on {} for {} s.",
           !result.command.empty() ? quote(join(result.command, " ")) + " was"
           : result.pid            ? text("Process {} was", *result.pid)
                                   : "All programs were",
           count_of(result.cpus.size(), "CPU"), compact_cell({result.seconds, "unknown"}).shown);
  if (result.regions && !result.regions->empty()) {
    const RegionResult& longest = *std::ranges::max_element(*result.regions, {}, &RegionResult::seconds);
    return text("{} It marked {}; {} took longest, with {} s.", summary,
                count_of(result.regions->size(), "region"), quote(longest.name),
                compact_cell(Reading::of(longest.seconds)).shown);
  }
  constexpr std::size_t most_figures = 3;
  std::vector<std::string> figures;
  std::size_t missing = 0;
  for (const GroupResult& group : result.groups) {
    for (const Series* series : group.main_series()) {
      // The run time has been said. Early files do not mark that metric.
      if (series->needs_no_events || series->name.starts_with("Runtime")) continue;
      if (!series->total.value) {
        ++missing;
      } else if (figures.size() < most_figures) {
        figures.push_back(text("{}: {}", series->name, compact_cell(series->total).shown));
      }
    }
  }
  if (!figures.empty()) summary += text(" {}.", join(figures, "; "));
  return missing == 0 ? summary : text("{} {} could not be measured.", summary, count_of(missing, "figure"));
}

/// A count that is scaled up from so little of the time may have missed whole phases of the program.
void add_doubt_about_coverage(std::vector<std::string>& doubts, const GroupResult& group) {
  constexpr double least_coverage = 0.1;
  const std::string doubt =
      text("Counts of {} are scaled up from less than a tenth of the time; count fewer events at once.",
           group.name);
  const auto is_thin = [](const EventSeries& event) { return event.coverage.value_or(1) < least_coverage; };
  if (std::ranges::any_of(group.events, is_thin) && std::ranges::count(doubts, doubt) == 0)
    doubts.push_back(doubt);
}

}  // namespace

void add_group_totals(std::vector<Block>& blocks, const GroupResult& group, const std::string& where) {
  Table table{{where, group.name}, {"Event or metric", "Total", "Min", "Max", "Imbalance"}};
  std::vector<std::string> reasons;
  for (const Series* series : group.all_series()) {
    const FigureSpread spread = series->spread();
    table.rows.push_back({series->name, Cell::number(series->total.value), Cell::number(spread.min),
                          Cell::number(spread.max), Cell::percent(spread.imbalance())});
    const std::string reason = series->reason();
    if (!reason.empty() && std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
  }
  blocks.emplace_back(std::move(table));
  blocks.emplace_back(
      Paragraph{"The total is over all CPUs; imbalance is by how much the largest value exceeds the mean." +
                (reasons.empty() ? "" : text(" n/a: {}.", join(reasons, "; ")))});
}

Report counters_page(const CounterResult& result) {
  Report page{
      .kind = "counters", .title = "Counters on " + result.machine.host, .summary = counters_summary(result)};
  page.blocks = {Heading{"Counters"},
                 Fields{"Run",
                        {{"Command", result.command.empty() ? "none" : join(result.command, " ")},
                         {"Runtime [s]", Cell::number(result.seconds).shown}}}};
  // A program can misuse the markers in each of its regions.
  constexpr std::size_t most_doubts = 5;
  for (const CounterWarning& warning : result.warnings) {
    if (warning.casts_doubt() && page.doubts.size() < most_doubts) page.doubts.push_back(warning.text);
  }
  const auto add_groups = [&](const std::vector<GroupResult>& groups, const std::string& where) {
    for (const GroupResult& group : groups) {
      add_group_totals(page.blocks, group, where);
      add_doubt_about_coverage(page.doubts, group);
    }
  };
  if (result.regions) {
    for (const RegionResult& region : *result.regions) add_groups(region.groups, "Region " + region.name);
  } else {
    add_groups(result.groups, "Whole run");
  }
  TimelinePlots timeline(result.cpus);
  for (const IntervalResult& interval : result.timeline) timeline.add(interval);
  if (!timeline.plots.empty()) page.blocks.emplace_back(Heading{"Timeline"});
  for (const LinePlot& plot : timeline.plots)
    page.blocks.insert(page.blocks.end(),
                       {plot, Paragraph{"Each point is for the interval that ends there."}});
  return page;
}

}  // namespace numawise
