#include <algorithm>
#include <cstdlib>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/group_report.hpp"
#include "counters/regions.hpp"
#include "perfctr/job.hpp"
#include "perfctr/roofline.hpp"

namespace numawise {
namespace {

constexpr const char* unvisited_reason =
    "the region never ran in this group's turn; call numawise_marker_next_group(), or take turns with -T";

std::optional<double> quotient(double dividend, std::optional<double> divisor) {
  return divisor > 0 ? std::optional(dividend / *divisor) : std::nullopt;
}

Value work_value(const MarkedRegion& region) {
  if (region.work.is_empty()) return {};
  return Value::Object{{"flops", region.work.flops},
                       {"bytes", region.work.bytes},
                       {"flops_per_s", quotient(region.work.flops, region.elapsed_seconds)},
                       {"bytes_per_s", quotient(region.work.bytes, region.elapsed_seconds)},
                       {"flops_per_byte", quotient(region.work.flops, region.work.bytes)}};
}

/// Apart from LIKWID's rows, whose number its readers rely on.
Table work_table(const MarkedRegion& region) {
  const auto in_millions_per_second = [&](double amount) {
    return Cell::number(quotient(amount / 1e6, region.elapsed_seconds));
  };
  return {.names = {"Region " + region.name, "Declared work"},
          .columns = {"Declared work", "All threads"},
          .rows = {{"Declared [FLOP]", Cell::number(region.work.flops)},
                   {"Declared [Bytes]", Cell::number(region.work.bytes)},
                   {"Declared [MFLOP/s]", in_millions_per_second(region.work.flops)},
                   {"Declared [MBytes/s]", in_millions_per_second(region.work.bytes)},
                   {"Declared [FLOP/Byte]", Cell::number(quotient(region.work.flops, region.work.bytes))}},
          .style = Table::Style::boxed};
}

GroupLayout layout_for(const Job& job, const MarkedRegion& region, std::size_t group) {
  GroupLayout layout{
      group + 1, job.tool.arguments().has("stats"), region.name, {{"RDTSC Runtime [s]"}, {"call count"}}};
  for (std::size_t column = 0; column < job.columns.cpus.size(); ++column) {
    layout.region_info[0].push_back(Cell::number(region.groups[group].counts.seconds[column]));
    layout.region_info[1].emplace_back(region.groups[group].calls[column]);
  }
  if (region.moves > 0) {
    layout.remarks.emplace_back(
        "Moves", text("{} changed CPU, and each stands under the one that it began on; -C pins threads",
                      count_of(region.moves, "visit")));
  }
  return layout;
}

bool was_visited(const RegionGroup& counted) {
  return std::ranges::any_of(counted.calls, [](std::uint64_t calls) { return calls > 0; });
}

void add_region_blocks(const Job& job, const MarkedRegion& region, std::vector<Block>& blocks) {
  for (std::size_t i = 0; i < job.groups.size(); ++i) {
    if (was_visited(region.groups[i])) {
      add_group_blocks(blocks,
                       evaluate_group(job.groups[i], region.groups[i].counts, job.columns, job.constants),
                       job.columns, layout_for(job, region, i));
      continue;
    }
    const std::string title = text("Region {}, Group {}", region.name, i + 1);
    blocks.insert(blocks.end(), {Lines{{"", printable(text("{}: {}", title, job.groups[i].name))}},
                                 Fields{title + " Notes", {{"n/a", unvisited_reason}}}});
  }
  if (!region.work.is_empty())
    blocks.insert(blocks.end(), {Lines{{"", printable(text("Region {}, declared work", region.name))}},
                                 work_table(region)});
}

Value region_value(const Job& job, const MarkedRegion& region) {
  Value::Array groups;
  for (std::size_t i = 0; i < job.groups.size(); ++i) {
    const RegionGroup& counted = region.groups[i];
    GroupResult result = evaluate_group(job.groups[i], counted.counts, job.columns, job.constants);
    if (!was_visited(counted)) {
      for (Series& event : result.events) event.total = Reading::missing(unvisited_reason);
      for (Series& metric : result.metrics) metric.total = Reading::missing(unvisited_reason);
    }
    Value::Object group = group_value(result, job.columns);
    group.insert(group.end(), {{"calls_by_cpu", counted.calls}, {"seconds_by_cpu", counted.counts.seconds}});
    groups.emplace_back(std::move(group));
  }
  return Value::Object{
      {"name", region.name},   {"calls", region.calls},          {"seconds", region.seconds},
      {"moves", region.moves}, {"declared", work_value(region)}, {"groups", std::move(groups)}};
}

/// Region by region, since a tree of all would take several times the memory of its text.
std::string regions_json(const Job& job, const Report& head, const Regions& merged) {
  JsonStream stream;
  std::string json = JsonStream::open(head, "regions");
  for (const MarkedRegion& region : merged.regions) json += stream.item(region_value(job, region));
  json += JsonStream::close({{"warnings", merged.warnings}});
  return json;
}

/// The whole run is not counted beside the regions, since the two would compete for the counters.
Value groups_without_counts(const Job& job) {
  const Reading missing = Reading::missing("under -m only the regions are counted");
  const std::vector<Reading> values(job.columns.cpus.size(), missing);
  Value::Array groups;
  for (const Group& group : job.groups) {
    const GroupResult result{.group = &group,
                             .events = std::vector(group.counters.size(), EventSeries{{values, missing}}),
                             .metrics = std::vector(group.metrics.size(), Series{values, missing})};
    groups.emplace_back(group_value(result, job.columns));
  }
  return groups;
}

void say_warnings(const Tool& tool, const std::vector<std::string>& warnings) {
  constexpr std::size_t most = 20;
  for (std::size_t i = 0; i < std::min(most, warnings.size()); ++i) tool.warn(warnings[i]);
  if (warnings.size() > most) tool.warn(text("and {} more; --json lists them all", warnings.size() - most));
}

}  // namespace

int measure_regions(const Job& job) {
  const std::optional<double> turn_seconds = job.seconds_of("turn");
  std::optional<RegionRoofline> roofline;
  if (job.tool.arguments().has("roofline")) roofline.emplace(job);
  PerfCalls kernel;
  const MarkerPlan plan = plan_markers(kernel, job.groups, job.columns, job.host, turn_seconds.has_value());
  const auto [contents, end] =
      run_with_markers(job.tool.arguments().command, job.pinning(), plan, job.columns, turn_seconds);
  Regions merged = merge_regions(contents, plan, job.groups, job.columns);
  if (contents.records.empty() && merged.warnings.empty()) {
    merged.warnings.emplace_back(
        "the command marked no region; see numawise-marker(3), and build LIKWID's macros with "
        "-DLIKWID_PERFMON against numawise");
  }
  say_warnings(job.tool, merged.warnings);
  Report report = job.report_head();
  Job::add_seconds(report, end.seconds);
  report.data.insert(report.data.end(), {{"groups", groups_without_counts(job)},
                                         {"user_space_reads", contents.was_read_in_user_space}});
  const bool is_json = job.output.format() == Output::Format::json;
  if (!is_json) {
    for (const MarkedRegion& region : merged.regions) add_region_blocks(job, region, report.blocks);
  }
  if (roofline) roofline->add(merged.regions, report);
  is_json ? job.output.write(regions_json(job, report, merged)) : job.write(report);
  if (roofline) roofline->write_plot();
  return mirror_exit(end.wait_status);
}

}  // namespace numawise
