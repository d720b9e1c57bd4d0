#include "bench/stream_report.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "topology/fingerprint.hpp"

namespace numawise {
namespace {

Fields plan_fields(const StreamPlan& plan) {
  const Kernel& kernel = plan.kernel();
  const CpuList cpus = plan.cpus();
  Fields fields{"Setup",
                {{"Test", text("{}: {}", kernel.name, kernel.loop)},
                 {"Threads", cpus.size()},
                 {"CPUs", join(cpus, ",")},
                 {"Size (Byte)", plan.size_bytes()},
                 {"Size per thread", plan.size_bytes() / cpus.size()},
                 {"Mode", name_of(plan.mode)},
                 {"Placement", plan.placement_name()}}};
  for (std::size_t i = 0; i < plan.workgroups.size() && plan.workgroups.size() > 1; ++i) {
    const Workgroup& group = plan.workgroups[i];
    fields.rows.emplace_back(
        text("Workgroup {}", i),
        text("{} on CPUs {}", size_text(group.size_bytes(kernel)), join(group.cpus, ",")));
  }
  return fields;
}

std::string between(double low, double high) {
  return text("{} to {}", in_millions(low).shown, in_millions(high).shown);
}

Fields outcome_fields(const StreamRun& run) {
  const Samples& samples = run.result.samples;
  const Kernel& kernel = run.plan.kernel();
  const Work work = run.plan.work_per_sweep();
  const Summary bytes = samples.rate(work.bytes);
  const double cycles = samples.cycles_per(work.updates / static_cast<double>(run.plan.cpus().size())).median;
  Fields outcome{
      "Result",
      {{"Verified", run.result.verified ? "yes" : "NO: the result is wrong"},
       {"Samples", text("{} of {} each; rates are medians", bytes.samples, count_of(samples.steps, "sweep"))},
       {"Core clock", text("{}, measured under this load", Cell::clock(samples.clock_hz.value).shown)},
       {"Cycles per update", Cell::fixed(cycles, 4)},
       {"Cycles per cacheline", Cell::fixed(cycles * static_cast<double>(kernel.updates_per_line()), 4)},
       {"MFlops/s", in_millions(samples.rate(work.flops).median)},
       {"MByte/s", in_millions(bytes.median)},
       {"Range", between(bytes.min, bytes.max)},
       {"95% interval",
        bytes.ci95 ? between(bytes.ci95->first, bytes.ci95->second) : "n/a: it needs 6 samples"}}};
  if (const double extra = run.result.variant.variant.write_allocate_bytes(kernel); extra > 0) {
    outcome.rows.emplace_back(
        "Write-allocate",
        text("{} MByte/s in all, if the stores miss L1 and first read their lines (modelled)",
             in_millions(samples.rate(work.bytes + extra * work.updates).median).shown));
  }
  return outcome;
}

void add_run(std::vector<Block>& blocks, const StreamRun& run) {
  const StreamResult& result = run.result;
  const Reading& huge = result.huge_page_share;
  Fields setup = plan_fields(run.plan);
  setup.rows.insert(setup.rows.end(),
                    {{"Pages", describe(result.pages.census)},
                     {"Remote share", Cell::percent(result.pages.remote_share.value)},
                     {"Huge pages", huge.value ? text("{} ({})", Cell::percent(huge.value).shown,
                                                      name_of(run.plan.huge_pages))
                                               : "n/a: " + huge.reason},
                     {"Variant", result.variant.name},
                     {"Code", result.variant.variant.description(run.plan.kernel())}});
  if (!result.trials.empty())
    setup.rows.emplace_back("Chosen", text("the fastest of {} in a trial", result.trials.size()));
  if (!blocks.empty()) blocks.emplace_back(Lines{{""}});
  blocks.insert(blocks.end(), {setup, outcome_fields(run)});
  run.counted.add_to(blocks);
}

}  // namespace

Value::Object locality_members(const PageCensus& pages, const Reading& remote_share) {
  return {{"pages", pages.reason.empty() ? Value(pages.pages) : Value()},
          {"page_size_bytes", page_size_bytes()},
          {"remote_share", remote_share.value},
          {"reason", text_or_null(pages.reason)}};
}

Value::Object plan_members(const StreamPlan& plan) {
  Value::Object members{{"name", plan.kernel().name},
                        {"cpus", plan.cpus()},
                        {"size_bytes", plan.size_bytes()},
                        {"placement", plan.placement_name()},
                        {"schedule", "static"},
                        {"mode", name_of(plan.mode)},
                        {"huge_pages", name_of(plan.huge_pages)}};
  Value::Array groups;
  for (const Workgroup& group : plan.workgroups) {
    groups.emplace_back(Value::Object{{"cpus", group.cpus},
                                      {"size_bytes", group.size_bytes(plan.kernel())},
                                      {"placement", group.placement_name(plan.kernel())}});
  }
  if (groups.size() > 1) members.emplace_back("workgroups", groups);
  return members;
}

Value::Object result_members(const StreamPlan& plan, const StreamResult& result) {
  const Samples& samples = result.samples;
  const Work work = plan.work_per_sweep();
  Value::Object members{
      {"variant", result.variant.name},
      {"verified", result.verified},
      {"sweeps", samples.steps},
      {"bytes_per_update", plan.kernel().bytes()},
      {"write_allocate_bytes_per_update", result.variant.variant.write_allocate_bytes(plan.kernel())},
      {"bytes_per_s", to_value(samples.rate(work.bytes))},
      {"flops_per_s", to_value(samples.rate(work.flops))},
      {"updates_per_s", to_value(samples.rate(work.updates))},
      {"seconds", to_value(summarize(samples.seconds))},
      {"clock_hz", samples.clock_hz.value},
      {"huge_page_share", result.huge_page_share.value},
      {"warnings", samples.warnings}};
  std::ranges::copy(locality_members(result.pages.census, result.pages.remote_share),
                    std::back_inserter(members));
  return members;
}

Report stream_report(const std::vector<StreamRun>& runs, const Topology& topology) {
  Value::Array results;
  std::vector<Block> blocks;
  Table comparison{.names = {"Results"},
                   .columns = {"Placement", "Variant", "Mode", "MByte/s", "Min", "Max", "Remote"},
                   .style = runs.size() > 1 ? Table::Style::boxed : Table::Style::csv_only};
  for (const StreamRun& run : runs) {
    Value::Object members = plan_members(run.plan);
    std::ranges::copy(result_members(run.plan, run.result), std::back_inserter(members));
    run.counted.add_to(members);
    results.emplace_back(std::move(members));
    add_run(blocks, run);
    const Summary bytes = run.result.samples.rate(run.plan.work_per_sweep().bytes);
    comparison.rows.push_back({run.plan.placement_name(), run.result.variant.name, name_of(run.plan.mode),
                               in_millions(bytes.median), in_millions(bytes.min), in_millions(bytes.max),
                               Cell::percent(run.result.pages.remote_share.value)});
  }
  blocks.emplace_back(comparison);
  return {
      "results",
      {{"machine", machine_value(topology)}, {"fingerprint", fingerprint(topology)}, {"results", results}},
      blocks};
}

Report stream_plan_report(const std::vector<StreamPlan>& plans) {
  Value::Array runs;
  std::vector<Block> blocks;
  for (const StreamPlan& plan : plans) {
    runs.emplace_back(plan_members(plan));
    blocks.emplace_back(plan_fields(plan));
  }
  return {"kernel_plan", {{"cpus", plans.front().cpus()}, {"runs", runs}}, blocks};
}

}  // namespace numawise
