#include "perfctr/plan.hpp"

#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/group_report.hpp"
#include "common/machine.hpp"
#include "counters/group_catalog.hpp"
#include "perfctr/listings.hpp"

namespace numawise {
namespace {

std::vector<Group> planned_groups(const Tool& tool, const CounterHost& host) {
  if (tool.arguments().has("roofline") && !tool.arguments().has("group")) return {load_group("MEM_DP", host)};
  return requested_groups(tool, host);
}

/// A topology says which CPU it is, but not what its kernel offers.
void add_assumptions(Report& report, const CounterHost& host) {
  std::vector<std::string> pmus;
  for (const Pmu& pmu : host.pmus().all()) pmus.push_back(pmu.name);
  report.data.insert(report.data.end(), {{"model", host.cpu().title}, {"assumed_pmus", pmus}});
  const CpuIdentity& cpu = host.cpu().identity;
  const std::string model =
      host.cpu().title.value_or(cpu.vendor.empty() ? "an unnamed CPU" : cpu.description());
  report.blocks.emplace_back(
      Lines{{"", printable(text("Planned for {}, assuming the PMUs {}.", model, join(pmus, ", "))),
             "perfctr -a on that machine says what can be counted there."}});
}

}  // namespace

Report plan_for_other_machine(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  for (const char* option : {"pid", "perfpid"})
    tool.require(option, false, "this machine, so leave out --topology");
  const ChosenCpus chosen = choose_cpus(tool, arguments.value(arguments.has("pin") ? "pin" : "cpus"));
  if (const CpuSet repeated = repeated_cpus(chosen.cpus); !repeated.empty()) {
    throw Error(
        text("the list names CPU {} more than once, so it would be counted twice", repeated.to_list()),
        "name each CPU once");
  }
  const CounterHost host(chosen.topology, arguments.has_likwid_name);
  const std::vector<Group> groups = planned_groups(tool, host);
  Report report =
      arguments.has("explain") ? groups_explanation(groups, true) : plan_listing(groups, chosen.cpus, true);
  add_assumptions(report, host);
  return report;
}

}  // namespace numawise
