#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/numa.hpp"
#include "measure/sync.hpp"
#include "model/roofline.hpp"
#include "topology/machine_drawing.hpp"
#include "topology/topology_json.hpp"
#include "topology/topology_report.hpp"

namespace numawise {
namespace {

/// One core, and all of them.
std::map<std::size_t, std::vector<ProfilePoint>> points_by_cores(const Profile& profile, ProfilePart part) {
  std::map<std::size_t, std::vector<ProfilePoint>> teams;
  for (const ProfilePoint& point : profile.points_of(part)) teams[point.cpus.size()].push_back(point);
  return teams;
}

void add_captioned(Report& report, Block block, std::string caption) {
  report.blocks.insert(report.blocks.end(), {std::move(block), Paragraph{std::move(caption)}});
}

void add_cpu_clocks(Report& report, const Profile& profile) {
  for (const ProfilePoint& point : profile.points_of(ProfilePart::clock)) {
    if (const std::optional<Summary> clocks = point.usable(point.cycles_per_s))
      add_captioned(
          report, Heading{"Clocks and arithmetic"},
          text("With light work on all {}, their clocks were {} to {}.", count_of(clocks->samples, "CPU"),
               Cell::fixed(clocks->min / 1e9, 2).shown, Cell::clock(clocks->max).shown));
  }
}

void add_peak_arithmetic(Report& report, const Profile& profile) {
  const auto teams = points_by_cores(profile, ProfilePart::peak);
  if (teams.empty()) return;
  Table table{{"Peak arithmetic"},
              {"Width", "Precision", "Cores", "GFlop/s", "Clock [GHz]", "Flops per cycle and core"}};
  BarChart chart{text("Peak arithmetic of {}", count_of(teams.rbegin()->first, "core")), "GFlop/s", {}, 1};
  for (const auto& [cores, points] : teams) {
    for (const ProfilePoint& point : points) {
      const std::optional<Summary> rate = point.usable(point.flops_per_s);
      if (!rate || !(point.clock_hz > 0) || cores == 0) continue;
      table.rows.push_back({point.width, point.precision, cores, Cell::fixed(rate->median / 1e9, 1),
                            Cell::fixed(*point.clock_hz / 1e9, 2),
                            Cell::fixed(rate->median / *point.clock_hz / static_cast<double>(cores), 1)});
      if (cores == teams.rbegin()->first) add_bar(chart, point.width, point.precision, rate, 1e9);
    }
  }
  add_chart(report.blocks, chart,
            "Independent multiply-adds on data in L1 show what each width of instruction can do.");
  add_captioned(
      report, table,
      "The clock is measured under each load, since wide instructions and busy neighbours can lower it.");
}

void add_level_figures(Report& report, const Profile& profile) {
  const auto teams = points_by_cores(profile, ProfilePart::level);
  if (teams.empty()) return;
  report.blocks.emplace_back(Heading{"Caches and memory"});
  Table table{{"Bandwidth by level"}, {"Level", "Cores", "Variant", "Size"}, {}, Table::Style::csv_only};
  add_summary_titles(table, "GB/s");
  for (const auto& [cores, points] : teams) {
    BarChart chart{text("Bandwidth of {} by level", count_of(cores, "core")), "GB/s", {}, 1};
    for (const ProfilePoint& point : points) {
      add_bar(chart, point.level, point.name, point.usable(point.bytes_per_s), 1e9);
      table.rows.push_back({point.level, cores, point.variant, size_text(point.size_bytes.value_or(0))});
      add_summary_cells(table.rows.back(), point.usable(point.bytes_per_s), 1e9, 1);
    }
    add_chart(report.blocks, chart,
              "Each kernel runs in its fastest variant, and write-allocate traffic is not counted.");
  }
  report.blocks.emplace_back(table);
  Table waits{{"Latency by level"}, {"Level", "Cycles"}};
  add_summary_titles(waits, "Latency [ns]");
  for (const ProfilePoint& point : profile.points_of(ProfilePart::latency)) {
    const std::optional<Summary> latency = point.usable(point.latency_s);
    waits.rows.push_back(
        {point.level, Cell::fixed(latency && point.clock_hz ? std::optional(latency->median * *point.clock_hz)
                                                            : std::nullopt,
                                  1)});
    add_summary_cells(waits.rows.back(), latency, 1e-9, 1);
  }
  if (!waits.rows.empty())
    add_captioned(report, waits, "This is how long a load waits when nothing can be fetched ahead.");
}

/// The points of one part as those of the experiment that has measured them, under a heading if there are
/// any.
template <typename P>
std::vector<P> begin_section(Report& report, const char* heading, const Profile& profile, ProfilePart part) {
  auto points = from_value<std::vector<P>>(to_value(profile.points_of(part)));
  if (!points.empty()) report.blocks.emplace_back(Heading{heading});
  return points;
}

void add_experiments(Report& report, const Profile& profile, const Topology& topology) {
  const auto levels_of = [&](const auto& points) {
    return points.empty() ? std::vector<CacheLevel>() : cache_levels(topology, points.front().cpus);
  };
  const auto sweep =
      begin_section<StreamPoint>(report, "Bandwidth against size", profile, ProfilePart::sweep);
  add_bandwidth_curves(report, sweep, levels_of(sweep));
  const auto chase = begin_section<LatencyPoint>(report, "Latency against size", profile, ProfilePart::chase);
  add_latency_curve(report, chase, levels_of(chase));
  add_loaded_latency_curves(
      report, begin_section<LatencyPoint>(report, "Latency under load", profile, ProfilePart::loaded));
  add_scaling_curves(report, begin_section<StreamPoint>(report, "Saturation", profile, ProfilePart::scale),
                     topology.nodes.size() > 1 ? ", one NUMA node" : "");
  const auto cells = begin_section<NumaPoint>(report, "NUMA map", profile, ProfilePart::numa);
  add_numa_maps(report, cells);
  Table table = numa_table(cells, false);
  table.style = Table::Style::csv_only;
  if (!cells.empty()) report.blocks.emplace_back(table);
  auto barriers = begin_section<SyncPoint>(report, "Barriers", profile, ProfilePart::barrier);
  // There is no table here to give the size of each team.
  for (SyncPoint& point : barriers) point.team += text(" ({})", point.cpus.size());
  add_barrier_costs(report, barriers);
}

void add_ceilings(Report& report, const Ceilings& ceilings) {
  const std::optional<double> peak = ceilings.peak(false);
  const std::optional<double> bandwidth = ceilings.bandwidth(memory_level);
  if (!peak || !bandwidth) return;
  const std::string limits =
      text("Memory supplies {}, write-allocate traffic included, and the cores can do {}.",
           amount_text(*bandwidth, 1e9, "GB/s"), amount_text(*peak, 1e9, "GFlop/s"));
  add_to_summary(report, limits);
  report.blocks.emplace_back(Heading{"Roofline"});
  add_captioned(report,
                roofline_plot(text("Ceilings of {}, double precision", count_of(ceilings.cores, "core")),
                              ceilings, false, {}),
                text("{} A loop over data in memory is therefore bound by bandwidth unless it does more than "
                     "{} for each byte. "
                     "Each ceiling is the median of the best kernel above.",
                     limits, amount_text(*peak / *bandwidth, 1, "flops")));
}

}  // namespace

Report profile_report(const Profile& profile) {
  const Topology topology = topology_from(profile.topology);
  Report report;
  add_captioned(report, draw_machine(topology), machine_summary(topology));
  add_cpu_clocks(report, profile);
  add_peak_arithmetic(report, profile);
  add_level_figures(report, profile);
  add_experiments(report, profile, topology);
  // The sentences of all the experiments would be too many. bench model shows what follows from the
  // transfers.
  report.summary = machine_summary(topology);
  add_ceilings(report, ceilings_of(profile));
  return report;
}

void mark_plots_as_disturbed(Report& report) {
  for (std::vector<Block>* blocks : {&report.blocks, &report.figures}) {
    for (Block& block : *blocks) {
      if (auto* plot = std::get_if<LinePlot>(&block)) plot->title += " (profile of a busy machine)";
    }
  }
}

}  // namespace numawise
