#include <algorithm>

#include "analysis/view.hpp"
#include "analysis/view_tables.hpp"
#include "analysis/view_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

using Blocks = std::vector<Block>;

void add_paragraph(Blocks& blocks, const std::string& sentences) {
  if (!sentences.empty()) blocks.emplace_back(Paragraph{sentences});
}

void add_findings_part(Blocks& blocks, const Analysis& analysis) {
  blocks.emplace_back(Heading{"Findings"});
  add_paragraph(blocks, analysis.findings.empty()
                            ? "None."
                            : "The largest gain comes first. Gains are estimates, and they need not add up.");
  for (std::size_t i = 0; i < analysis.findings.size(); ++i)
    blocks.emplace_back(finding_advice(analysis.findings[i], i + 1, analysis.seconds));
}

std::string time_meaning(TimeKind kind) {
  switch (kind) {
    case TimeKind::work: return "running the program's own code, or its libraries";
    case TimeKind::serial: return "idle while one thread runs alone";
    case TimeKind::imbalance: return "waiting for slower threads of the team";
    case TimeKind::locks: return "waiting for a lock or a critical section";
    case TimeKind::runtime: return "starting, joining and synchronizing threads";
    case TimeKind::mpi: return "inside MPI, which includes waiting for other ranks";
    case TimeKind::blocked: return "waiting for a file, the network or a timer";
    case TimeKind::preempted: return "ready to run, but without a CPU";
  }
  return "";
}

void add_breakdown_part(Blocks& blocks, const Analysis& analysis) {
  if (!analysis.time.shares) return;
  StackedBars::Bar bar{"all threads"};
  Table table{{"Shares of threads x wall time"}, {"Time", "Share", "Meaning"}};
  for (const TimeKind kind : time_kinds) {
    const double share = (*analysis.time.shares)[kind];
    bar.values.push_back(share * 100);
    table.rows.push_back({time_label(kind), Cell::percent(share), time_meaning(kind)});
  }
  blocks.insert(blocks.end(),
                {Heading{"Time"},
                 StackedBars{"Where the threads' time went", "Share [%]", time_parts(), {bar}}, table});
}

/// Bars while each rank can have its name, and curves beyond that.
Block rank_plot(const std::vector<RankTime>& ranks) {
  constexpr std::size_t most_bars = 32;
  const char* title = "Time of each rank";
  if (ranks.size() <= most_bars) {
    const std::vector<PlotPart> parts = time_parts();
    StackedBars chart{title,
                      "Time [s]",
                      {{"outside MPI", parts.front().colour},
                       {"in MPI", parts[static_cast<std::size_t>(TimeKind::mpi)].colour}}};
    for (const RankTime& each : ranks)
      chart.bars.push_back({text("rank {} on {}", each.rank, each.host),
                            {each.outside_seconds, each.mpi_seconds.value_or(0)}});
    return chart;
  }
  LinePlot plot{title, {"Rank", "", Axis::Kind::counts}, {"Time", "s"}, {{"outside MPI"}, {"in MPI"}}};
  for (const RankTime& each : ranks) {
    plot.series[0].points.push_back({static_cast<double>(each.rank), each.outside_seconds});
    plot.series[1].points.push_back({static_cast<double>(each.rank), each.mpi_seconds});
  }
  return plot;
}

void add_ranks_part(Blocks& blocks, const Analysis& analysis) {
  const std::string sentence = ranks_sentence(analysis);
  if (sentence.empty()) return;
  blocks.insert(blocks.end(), {Heading{"Ranks"}, Paragraph{sentence}});
  if (!analysis.job) return;
  const std::vector<RankTime> ranks = analysis.job->comparable_ranks();
  blocks.insert(
      blocks.end(),
      {rank_plot(ranks), Paragraph{"The load balance is the mean time outside MPI, divided by the largest. A "
                                   "rank with much time in MPI is usually waiting for one with little."}});
  if (Table hosts = host_table(*analysis.job); hosts.rows.size() > 1) blocks.emplace_back(std::move(hosts));
  blocks.emplace_back(rank_table(ranks));
}

void add_timeline_part(Blocks& blocks, const Analysis& analysis) {
  const ThreadTimeline& timeline = analysis.time.timeline;
  if (timeline.lanes.empty() || !(timeline.bin_seconds > 0)) return;
  LanePlot plot{"What each thread did, over time", timeline.bin_seconds, time_parts()};
  for (const TimelineLane& lane : timeline.lanes) {
    constexpr std::size_t longest_name = 22;
    const std::string name = shortened(lane.name, longest_name);
    LanePlot::Lane& drawn =
        plot.lanes.emplace_back(LanePlot::Lane{lane.tid > 0 ? text("{} {}", name, lane.tid) : name});
    for (std::size_t bin = 0; bin < lane.bin_count(); ++bin) {
      const TimeByKind shares = lane.shares_in(bin);
      drawn.bins.emplace_back(shares.values.begin(), shares.values.end());
    }
  }
  const std::string caption = text(
      "A lane is a thread, or several that came one after the other. It is blank while it has no thread. "
      "Each "
      "step of {} s is divided among the colours by their shares of its time, in no particular order.",
      brief(timeline.bin_seconds));
  blocks.insert(blocks.end(), {Heading{"Timeline"}, std::move(plot), Paragraph{caption}});
}

void add_regions_part(Blocks& blocks, const Analysis& analysis) {
  if (analysis.time.regions.empty()) return;
  blocks.insert(
      blocks.end(),
      {Heading{"Regions"}, region_table(analysis, Room::page),
       Paragraph{
           text("Seconds are wall time{}. Imbalance is 1 - mean/max of the threads' work. Overhead is the "
                "share in which the runtime started, joined or synchronized the team.",
                analysis.job ? " for an average rank" : "")}});
}

SourceListing hot_lines(const FunctionShare& function, bool is_open) {
  constexpr std::size_t longest_name = 160;
  constexpr std::size_t longest_inlined_name = 30;
  SourceListing listing{
      text("{} {}", Cell::percent(function.share).shown, shortened(function.name, longest_name)),
      {},
      is_open};
  std::vector<HotLine> lines = function.lines;
  std::ranges::stable_sort(lines, {}, [](const HotLine& each) { return std::tie(each.file, each.line); });
  for (const HotLine& line : lines) {
    std::string code = line.text;
    std::ranges::replace(code, '\t', ' ');
    const std::string inlined =
        line.inlined.empty() ? "" : text(" in {}", shortened(line.inlined, longest_inlined_name));
    listing.lines.push_back({source_place(line.file, line.line) + inlined, line.share, code});
  }
  return listing;
}

void add_functions_part(Blocks& blocks, const Analysis& analysis) {
  const std::vector<FunctionShare>& functions = analysis.profile.functions;
  if (functions.empty()) return;
  constexpr std::size_t most_rows = 25;
  constexpr std::size_t most_open = 3;
  Table table = function_table(functions, Room::page);
  table.rows.resize(std::min(table.rows.size(), most_rows));
  blocks.insert(
      blocks.end(),
      {Heading{"Functions"}, table,
       Paragraph{"A function's share is of the sampled CPU time, without the functions that it calls."}});
  std::size_t listings = 0;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    if (functions[i].lines.empty()) continue;
    if (listings == 0) blocks.emplace_back(Heading{"Hot lines"});
    blocks.emplace_back(hot_lines(functions[i], listings++ < most_open));
  }
}

void add_allocations_part(Blocks& blocks, const Analysis& analysis) {
  Blocks part;
  add_paragraph(part, accesses_sentence(analysis));
  add_paragraph(part, placement_sentence(analysis));
  if (!analysis.allocations.empty()) {
    constexpr std::size_t most_rows = 25;
    Table table = allocation_table(analysis, Room::page);
    table.rows.resize(std::min(table.rows.size(), most_rows));
    part.insert(part.end(), {table, Paragraph{"Time is what the threads spent at accesses, so it is no share "
                                              "of the bytes. Remote is the part of it in "
                                              "which the page was on another NUMA node than the thread. "
                                              "A size with ~ is an estimate for many small blocks."}});
  }
  if (const std::optional<StripPlot> strips =
          analysis.data_placement ? strip_plot(*analysis.data_placement) : std::nullopt)
    part.insert(part.end(), {*strips, Paragraph{strip_caption()}});
  if (!part.empty()) blocks.emplace_back(Heading{"Allocations"});
  std::ranges::move(part, std::back_inserter(blocks));
}

void add_run_part(Blocks& blocks, const Analysis& analysis) {
  const MachineSettings& machine = analysis.machine;
  Fields fields{"Run",
                {{"Command", join(analysis.command, " ")},
                 {"Run", run_description(analysis)},
                 {"Processor", machine.cpu_name},
                 {"Kernel", text_or_null(machine.kernel).shown()},
                 {"Huge pages", machine.transparent_huge_pages},
                 {"NUMA balancing", Value(machine.numa_balancing).shown()},
                 {"Hardware counters", hardware_sentence(analysis)},
                 {"Samples", sampling_sentence(analysis)}}};
  if (!analysis.job)
    fields.rows.insert(fields.rows.begin() + 3, {"Allowed CPUs", machine.allowed_cpus.to_list()});
  for (const std::string& note : analysis.notes) fields.rows.emplace_back("Note", note);
  blocks.insert(blocks.end(), {Heading{"Run"}, fields});
}

}  // namespace

Report analysis_page(const Analysis& analysis) {
  constexpr std::size_t longest_command = 60;
  Report page{.title = text("Analysis of {}", command_text(analysis, longest_command)),
              .summary = std::string(trim(
                  text("{}{} {}", bad_ending(analysis), open_ending(analysis), analysis_verdict(analysis)))),
              .doubts = analysis_doubts(analysis)};
  for (const auto add_part : {add_findings_part, add_breakdown_part, add_ranks_part, add_timeline_part,
                              add_regions_part, add_functions_part, add_allocations_part, add_run_part})
    add_part(page.blocks, analysis);
  return page;
}

}  // namespace numawise
