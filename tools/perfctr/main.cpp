#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/job_report.hpp"
#include "common/progress_bar.hpp"
#include "common/status_reason.hpp"
#include "counters/group_catalog.hpp"
#include "counters/likwid_layout.hpp"
#include "counters/listings.hpp"
#include "measure/group_validation.hpp"
#include "perfctr/analyze.hpp"
#include "perfctr/counting.hpp"
#include "perfctr/jobs.hpp"
#include "results/saved_file.hpp"
#include "top/top.hpp"

namespace numawise {
namespace {

using Action = PerfctrOptions::Action;

/// What would be counted on the machine of --topology, or with -H the explanation of its groups.
Report plan_for_other_machine(const Tool& tool, const PerfctrOptions& options) {
  const ChosenCpus chosen = choose_cpus(options.request.cpus, tool);
  refuse_repeated_cpus(chosen.cpus);
  const CounterHost host(chosen.topology, !tool.likwid_name.empty());
  const std::vector<Group> groups = groups_to_count(options.request, host, tool);
  return options.action == Action::explain ? groups_explanation(groups, host)
                                           : plan_listing(groups, chosen.cpus, host);
}

/// Checks the groups of -g, or all, on the first CPU.
int validate(const Tool& tool, const CounterRequest& request, const Output& output, const CounterHost& host) {
  CounterPlan plan = plan_counting(request, host, tool);
  if (request.groups.empty()) {
    plan.groups.clear();
    for (const std::string& path : shipped_group_paths()) plan.groups.push_back(load_group(path, host));
  }
  const BenchSetup setup{tool, plan.topology, plan.columns.cpus, {}, progress_bar(tool)};
  std::vector<std::string> reasons;
  for (const GroupValidation& group :
       validate_groups(plan.groups, setup, [&](const Report& report) { output.write(report); })) {
    if (group.verdict == GroupValidation::Verdict::disagrees)
      reasons.push_back(text("the counts of {} disagree with known work", group.name));
  }
  return status_because(tool, reasons.empty() ? 0 : status_finding, reasons);
}

/// Null if LIKWID has no layout of its own for it. -O does not change its listings.
std::optional<std::string> likwid_listing(const Tool& tool, const PerfctrOptions& options,
                                          Output::Format format, const CounterHost& host) {
  if (tool.likwid_name.empty() || format == Output::Format::json) return std::nullopt;
  if (options.action == Action::list_groups) return likwid_group_list(loadable_groups(host, tool));
  if (options.action == Action::list_events) return likwid_event_list(host, options.search);
  if (options.action == Action::explain)
    return likwid_group_help(load_groups(options.request.groups, host, tool));
  if (options.action != Action::info || format != Output::Format::text) return std::nullopt;
  return likwid_info(host, choose_cpus(options.request.cpus, tool).topology);
}

Report listing(const Tool& tool, const PerfctrOptions& options, Output::Format format,
               const CounterHost& host) {
  if (options.action == Action::explain)
    return groups_explanation(load_groups(options.request.groups, host, tool), host);
  if (options.action == Action::count) {
    const CounterPlan plan = plan_counting(options.request, host, tool);
    return plan_listing(plan.groups, plan.columns.cpus, host);
  }
  const auto [topology, cpus] = choose_cpus(options.request.cpus, tool);
  switch (options.action) {
    case Action::info: return info_report(host, topology, format == Output::Format::csv);
    case Action::doctor: return doctor_report(host, topology);
    case Action::dump_pmus: return pmu_dump(host, topology);
    case Action::list_groups: return groups_listing(host, Columns(cpus, topology), tool);
    default: return events_listing(host, Columns(cpus, topology), options.search.value_or(""));
  }
}

int report_saved_files(const Tool& tool, const PerfctrOptions& options) {
  if (options.compares_runs) return report_difference(tool, tool.command().front(), tool.command().back());
  const std::vector<std::string> files = saved_files_in(tool.command());
  const std::string kind = kind_of_files(files);
  if (kind == "jobs")
    throw Error("--report merges the ranks of a job, but this is a list of jobs",
                "show it with bench report");
  if (kind == "analysis") return report_analyses(tool, files);
  return kind == "placement" ? report_placements(tool, files) : report_job(tool, Output(tool), files);
}

int run(const Tool& tool, PerfctrOptions& options) {
  complete_request(tool, options);
  if (options.action == Action::analyze) return analyze_and_write(tool, options);
  if (options.action == Action::report) return report_saved_files(tool, options);
  if (options.action == Action::top)
    return show_top(options.jobs.patterns, options.request.interval_seconds.value_or(default_top_seconds));
  if (options.lists_jobs && !options.monitors()) return list_jobs(tool, options);
  const Output output = options.request.interval_seconds      ? Output(tool, {Output::Format::svg})
                        : options.action == Action::dump_pmus ? Output::json_only(tool)
                                                              : Output(tool);
  const CounterHost host(!tool.likwid_name.empty());
  if (options.action == Action::count && !tool.shared.only_plans())
    return count_and_write(tool, options, output, host);
  if (options.action == Action::validate) return validate(tool, options.request, output, host);
  if (options.action == Action::lint) {
    const LintResult lint = lint_files(tool.command(), host, tool);
    output.write(lint.report);
    return status_because(tool, lint.is_clean ? 0 : status_finding, lint.lines);
  }
  if (tool.shared.topology) {
    output.write(plan_for_other_machine(tool, options));
  } else if (const std::optional<std::string> lines = likwid_listing(tool, options, output.format(), host)) {
    output.write(*lines);
  } else {
    output.write(listing(tool, options, output.format(), host));
  }
  return 0;
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  using namespace numawise;
  Tool tool(argc, argv);
  PerfctrOptions options;
  return tool.run(perfctr_command_line(tool, options), [&] { return run(tool, options); });
}
