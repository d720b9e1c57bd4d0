#include "bench/stream_report.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "memory/mapping.hpp"
#include "report/statistics.hpp"

namespace numawise {
namespace {

/// The rate of something that happens `per_update` times in each iteration of the loop.
Summary rate(const StreamRun& run, std::size_t per_update) {
  const std::size_t updates = run.plan.lines * line_elements * run.plan.cpus.size();
  const double amount = static_cast<double>(updates * per_update) * static_cast<double>(run.result.sweeps);
  std::vector<double> rates;
  rates.reserve(run.result.seconds.size());
  for (const double seconds : run.result.seconds) rates.push_back(amount / seconds);
  return summarize(rates);
}

Summary byte_rate(const StreamRun& run) { return rate(run, run.plan.candidates.kernel.bytes()); }

/// Modelled, not measured: outside the innermost cache, a regular store first reads its line.
std::size_t write_allocate_bytes(const StreamRun& run) {
  return run.result.variant.variant.is_nontemporal ? 0 : run.plan.candidates.kernel.stores() * sizeof(double);
}

Value::Object plan_members(const StreamPlan& plan) {
  return {{"name", plan.candidates.kernel.name},   {"cpus", plan.cpus},    {"size_bytes", plan.size_bytes()},
          {"placement", plan.placement.name()},    {"schedule", "static"}, {"mode", name_of(plan.mode)},
          {"huge_pages", name_of(plan.huge_pages)}};
}

}  // namespace

Value::Object result_members(const StreamRun& run) {
  const StreamResult& result = run.result;
  const Kernel& kernel = run.plan.candidates.kernel;
  Value::Object members = plan_members(run.plan);
  members.insert(members.begin() + 1, {"variant", result.variant.name});
  members.insert(members.end(), {{"verified", result.verified},
                                 {"sweeps", result.sweeps},
                                 {"bytes_per_update", kernel.bytes()},
                                 {"write_allocate_bytes_per_update", write_allocate_bytes(run)},
                                 {"bytes_per_s", to_value(byte_rate(run))},
                                 {"flops_per_s", to_value(rate(run, kernel.flops()))},
                                 {"updates_per_s", to_value(rate(run, 1))},
                                 {"seconds", to_value(summarize(result.seconds))},
                                 {"pages", result.pages.reason.empty() ? Value(result.pages.pages) : Value()},
                                 {"page_size_bytes", page_size_bytes()},
                                 {"huge_page_share", result.huge_page_share.value},
                                 {"clock_hz", result.clock_hz.value},
                                 {"warnings", result.warnings},
                                 {"remote_share", result.remote_share.value},
                                 {"reason", text_or_null(result.remote_share.reason)}});
  return members;
}

namespace {

Fields plan_fields(const StreamPlan& plan) {
  const Kernel& kernel = plan.candidates.kernel;
  return {"Setup",
          {{"Test", text("{}: {}", kernel.name, kernel.loop)},
           {"Threads", plan.cpus.size()},
           {"CPUs", join(plan.cpus, ",")},
           {"Size (Byte)", plan.size_bytes()},
           {"Size per thread", plan.size_bytes() / plan.cpus.size()},
           {"Placement", plan.placement.name()}}};
}

std::string between(double low, double high) {
  return text("{} to {}", in_millions(low).shown, in_millions(high).shown);
}

void add_run(std::vector<Block>& blocks, const StreamRun& run) {
  const StreamResult& result = run.result;
  const Kernel& kernel = run.plan.candidates.kernel;
  Fields setup = plan_fields(run.plan);
  setup.rows.insert(setup.rows.end(), {{"Pages", describe(result.pages)},
                                       {"Remote share", Cell::percent(result.remote_share.value)},
                                       {"Variant", result.variant.name},
                                       {"Code", result.variant.variant.description(kernel)}});
  if (!result.trials.empty())
    setup.rows.emplace_back("Chosen", text("the fastest of {} in a trial", result.trials.size()));

  const Summary bytes = byte_rate(run);
  Fields outcome{
      "Result",
      {{"Verified", result.verified ? "yes" : "NO: the result is wrong"},
       {"Samples", text("{} of {} each; rates are medians", bytes.samples, count_of(result.sweeps, "sweep"))},
       {"MFlops/s", in_millions(rate(run, kernel.flops()).median)},
       {"MByte/s", in_millions(bytes.median)},
       {"Range", between(bytes.min, bytes.max)},
       {"95% interval",
        bytes.ci95 ? between(bytes.ci95->first, bytes.ci95->second) : "n/a: it needs 6 samples"}}};
  if (const std::size_t extra = write_allocate_bytes(run); extra > 0) {
    outcome.rows.emplace_back("Write-allocate",
                              text("{} in all, if each store first reads its line (modelled)",
                                   in_millions(rate(run, kernel.bytes() + extra).median).shown));
  }
  if (!blocks.empty()) blocks.emplace_back(Lines{{""}});
  blocks.insert(blocks.end(), {setup, outcome});
}

}  // namespace

Report stream_report(const std::vector<StreamRun>& runs, const Topology& topology) {
  Value::Array results;
  std::vector<Block> blocks;
  Table comparison{.names = {"Results"},
                   .columns = {"Placement", "Variant", "MByte/s", "Min", "Max", "Remote"},
                   .style = runs.size() > 1 ? Table::Style::boxed : Table::Style::csv_only};
  for (const StreamRun& run : runs) {
    results.emplace_back(result_members(run));
    add_run(blocks, run);
    const Summary bytes = byte_rate(run);
    comparison.rows.push_back({run.plan.placement.name(), run.result.variant.name, in_millions(bytes.median),
                               in_millions(bytes.min), in_millions(bytes.max),
                               Cell::percent(run.result.remote_share.value)});
  }
  blocks.emplace_back(comparison);
  return {"results", {{"machine", machine_value(topology)}, {"results", results}}, blocks};
}

Report stream_plan_report(const std::vector<StreamPlan>& plans) {
  Value::Array runs;
  std::vector<Block> blocks;
  for (const StreamPlan& plan : plans) {
    runs.emplace_back(plan_members(plan));
    blocks.emplace_back(plan_fields(plan));
  }
  return {"plan", {{"cpus", plans.front().cpus}, {"runs", runs}}, blocks};
}

}  // namespace numawise
