#include "measure/kernel_run.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "measure/charts.hpp"

namespace numawise {
namespace {

StreamPlan stream_of_workgroups(const KernelRunOptions& options, const BenchSetup& setup,
                                const CompiledKernel& candidates, StreamMode mode) {
  StreamPlan stream{candidates, {}, mode, options.huge_pages.value_or(HugePages::automatic)};
  for (const bool is_serial : {true, false}) {
    for (const std::string& source : is_serial ? options.serial_workgroups : options.first_touch_workgroups) {
      const Workgroup& group = stream.workgroups.emplace_back(
          parse_workgroup(source, !is_serial, candidates.kernel, setup.topology, setup.may_share_cpus));
      if (is_serial && group.arrays.empty() && setup.topology.nodes_of(CpuSet(group.cpus)).size() > 1) {
        setup.messages.note(
            text("-w {} spans several NUMA nodes but puts all pages on the first; -W places them beside each "
                 "thread",
                 source));
      }
    }
  }
  setup.refuse_shared_cpus(stream.cpus());
  return stream;
}

Fields planned_fields(const KernelPoint& point) {
  Fields fields{"Setup",
                {{"Test", point.loop.empty() ? point.name : text("{}: {}", point.name, point.loop)},
                 {"Threads", point.cpus.size()},
                 {"CPUs", join(point.cpus, ",")},
                 {"Size (Byte)", point.size_bytes},
                 {"Size per thread", point.size_bytes / std::max<std::size_t>(point.cpus.size(), 1)},
                 {"Mode", point.mode},
                 {"Placement", point.placement}}};
  for (std::size_t i = 0; i < point.workgroups.size(); ++i) {
    const StreamPoint::ThreadGroup& group = point.workgroups[i];
    fields.rows.emplace_back(text("Workgroup {}", i),
                             text("{} on CPUs {}", size_text(group.size_bytes), join(group.cpus, ",")));
  }
  return fields;
}

Fields setup_fields(const KernelPoint& point) {
  Fields setup = planned_fields(point);
  setup.rows.insert(
      setup.rows.end(),
      {{"Pages", point.pages_text()},
       {"Remote share", Cell::percent(point.remote_share)},
       {"Huge pages", point.huge_page_reason.empty()
                          ? text("{} ({})", Cell::percent(point.huge_page_share).shown, point.huge_pages)
                          : "n/a: " + point.huge_page_reason},
       {"Variant", point.variant}});
  if (!point.code.empty()) setup.rows.emplace_back("Code", point.code);
  if (point.variants_tried > 0)
    setup.rows.emplace_back("Chosen", text("the fastest of {} in a trial", point.variants_tried));
  return setup;
}

/// The point must have its rates and its clock.
Fields outcome_fields(const KernelPoint& point) {
  const auto between = [](double low, double high) {
    return text("{} to {}", in_millions(low).shown, in_millions(high).shown);
  };
  const Summary& bytes = *point.bytes_per_s;
  const double updates = point.updates_per_s->median;
  const double cycles = *point.clock_hz * static_cast<double>(point.cpus.size()) / updates;
  Fields outcome{
      "Result",
      {{"Verified", point.has_failed() ? "NO: the result is wrong" : "yes"},
       {"Samples", text("{} of {} each; rates are medians", bytes.samples, count_of(point.steps, "sweep"))},
       {"Core clock", text("{}, measured under this load", Cell::clock(point.clock_hz).shown)},
       {"Cycles per update", Cell::fixed(cycles, 4)},
       {"Cycles per cacheline", point.updates_per_line ? Cell::fixed(cycles * *point.updates_per_line, 4)
                                                       : "n/a: the file does not say"},
       {"MFlops/s", in_millions(point.flops_per_s->median)},
       {"MByte/s", in_millions(bytes.median)},
       {"Range", between(bytes.min, bytes.max)},
       {"95% interval",
        bytes.ci95 ? between(bytes.ci95->first, bytes.ci95->second) : "n/a: it needs 6 samples"}}};
  if (point.write_allocate_bytes_per_update > 0) {
    outcome.rows.emplace_back(
        "Write-allocate",
        text("{} MByte/s in all, if the stores miss L1 and first read their lines (modelled)",
             in_millions(bytes.median + point.write_allocate_bytes_per_update * updates).shown));
  }
  return outcome;
}

void add_kernel_chart(Report& report, const std::vector<KernelPoint>& points) {
  const bool is_arithmetic = !points.empty() && points.front().name.starts_with("peakflops");
  BarChart chart =
      is_arithmetic ? BarChart{"Arithmetic", "GFlop/s", {}, 1} : BarChart{"Bandwidth", "GB/s", {}, 1};
  for (const KernelPoint& point : points)
    add_bar(chart, text("{}, {}, {}", point.variant, point.placement, point.mode), "",
            point.usable(is_arithmetic ? point.flops_per_s : point.bytes_per_s), 1e9);
  if (chart.groups.empty()) return;
  add_chart(report.figures, chart, "");
  add_to_summary(report,
                 text("{} of {} on {}: {}.", chart.title, count_of(points.front().cpus.size(), "thread"),
                      size_text(points.front().size_bytes), range_of_bars(chart)));
}

}  // namespace

void declare_kernel_run(CommandLine& line, KernelRunOptions& options) {
  declare_stream_options(
      line, options, {"--test", "--size", "--placement", "--stores", "--plain", "--mode", "--huge-pages"});
  line["--test"].help = "triad picks its fastest variant; triad_avx names one";
  line["--test"].repeats = false;
  line.values(
          "-w,--workgroup", "GROUP", options.serial_workgroups,
          "DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]], as in S0:1GB:4; pages go beside the first thread, or with "
          "-0:S1,... each array to a domain")
      .excludes({"--cpus", "--size", "--placement"});
  line.values("-W,--Workgroup", "GROUP", options.first_touch_workgroups,
              "the same, but pages go beside each thread")
      .excludes({"--cpus", "--size", "--placement"});
  line.value("-i,--iters", "N", options.sweeps, "sweeps in each sample, in place of -s",
             count_up_to("-i", 1'000'000'000'000))
      .excludes({"--duration"});
}

std::vector<StreamPlan> kernel_streams(const KernelRunOptions& options, const BenchSetup& setup) {
  const CompiledKernel candidates = options.kernels().front();
  const bool has_workgroups = !options.serial_workgroups.empty() || !options.first_touch_workgroups.empty();
  std::vector<StreamPlan> streams;
  for (const StreamMode mode : options.modes()) {
    for (const Placement& placement : options.placements(setup.topology, setup.cpus)) {
      streams.push_back(has_workgroups ? stream_of_workgroups(options, setup, candidates, mode)
                                       : options.plan(candidates, setup.topology, setup.cpus,
                                                      {"", placement, mode}, options.size_bytes));
    }
  }
  if (options.placement_names.size() > 1 && setup.topology.nodes.size() == 1 && !setup.is_hypothetical)
    setup.messages.note("this machine has one NUMA node, so the placements cannot differ");
  return streams;
}

BenchPlan plan_kernel_run(const std::vector<StreamPlan>& streams, const BenchSetup& setup) {
  BenchPlan plan;
  for (const StreamPlan& stream : streams) {
    const auto add_details = [kernel = stream.kernel(), &setup](KernelPoint& point,
                                                                const StreamResult& result, const Sampling&) {
      point.code = result.variant.variant.description(kernel);
      point.variants_tried = result.trials.size();
      point.total_seconds =
          std::accumulate(result.samples.seconds.begin(), result.samples.seconds.end(), 0.0);
      for (const StreamResult::Trial& trial : result.trials)
        setup.messages.detail(
            text("trial of {}: {} MByte/s", trial.variant, in_millions(trial.bytes_per_s).shown));
    };
    KernelPoint point;
    point.loop = stream.kernel().loop;
    point.updates_per_line = static_cast<double>(stream.kernel().updates_per_line());
    plan.points.push_back(plan_stream_point(
        text("{}, {}, {}", stream.kernel().name, stream.placement_name(), name_of(stream.mode)), stream,
        setup.topology, point, add_details));
  }
  return plan;
}

Report kernel_plan_report(const BenchPlan& plan) {
  Report report{"kernel_plan", {{"cpus", from_value<Point>(plan.points.front().members).cpus}}};
  Value::Array runs;
  for (const PlannedPoint& planned : plan.points)
    report.blocks.emplace_back(planned_fields(from_value<KernelPoint>(runs.emplace_back(planned.members))));
  report.data.emplace_back("runs", runs);
  return report;
}

void view_kernel_run(const Value& document, Report& report) {
  auto points = points_in<KernelPoint>(document);
  std::erase_if(points, [](const KernelPoint& point) {  // Only in a damaged file.
    return !point.bytes_per_s || !point.flops_per_s || !point.updates_per_s || !point.clock_hz;
  });
  Table comparison{.names = {"Results"},
                   .columns = {"Placement", "Variant", "Mode", "MByte/s", "Min", "Max", "Remote"},
                   .style = points.size() > 1 ? Table::Style::boxed : Table::Style::csv_only};
  for (const KernelPoint& point : points) {
    if (!comparison.rows.empty()) report.blocks.emplace_back(Lines{{""}});
    report.blocks.insert(report.blocks.end(), {setup_fields(point), outcome_fields(point)});
    add_counter_tables(report, point);
    const Summary& bytes = *point.bytes_per_s;
    comparison.rows.push_back({point.placement, point.variant, point.mode, in_millions(bytes.median),
                               in_millions(bytes.min), in_millions(bytes.max),
                               Cell::percent(point.remote_share)});
  }
  report.blocks.emplace_back(comparison);
  add_kernel_chart(report, points);
}

}  // namespace numawise
