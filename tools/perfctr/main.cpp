#include <algorithm>

#include "affinity/child.hpp"
#include "affinity/obstacle.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "common/pinning.hpp"
#include "counters/group_catalog.hpp"
#include "perfctr/counters_report.hpp"
#include "perfctr/listings.hpp"

namespace numawise {
namespace {

Usage usage() {
  Usage usage{
      .name = "perfctr",
      .summary = "count what a program does on each CPU",
      .synopses = {"[-C EXPR | -c EXPR] [-g GROUP]... [OPTION...] COMMAND [ARGUMENT...]",
                   "-a | -e | -H -g GROUP"},
      .options = {{"C", "pin", "EXPR", "pin the program to these CPUs and count there"},
                  {"c", "cpus", "EXPR", "count on these CPUs without pinning (default: all\nallowed CPUs)"},
                  {"g", "group", "GROUP",
                   "a group's name or file, or events joined by commas\n(default: SOFTWARE)", true},
                  {"a", "groups", "", "list the groups"},
                  {"e", "events", "", "list the events, and whether they work here"},
                  {"H", "explain", "", "explain the group given with -g"},
                  {"", "stats", "", "print the STAT tables for a single CPU too"},
                  {"f", "force", "", "accepted for LIKWID's scripts; does nothing"},
                  {"q", "quiet", "", "leave out notes"}},
      .epilogue = R"(CPU expressions are those of pin; see pin -h.

Examples:
  perfctr -C 0-3 ./app                         CPU time and page faults
  perfctr -C S0:0-3 -g CLOCK ./app             cycles, instructions and CPI
  perfctr -C 0 -g page-faults,cycles ./app     events of your choice
  perfctr -C 0-3 -g BRANCH -o run.json ./app   results apart from the output
)",
      .takes_command = true};
  add_pinning_options(usage);
  return usage;
}

std::vector<Group> requested_groups(const Tool& tool) {
  std::vector<Group> groups;
  for (const std::string& request : tool.arguments().values("group")) groups.push_back(load_group(request));
  if (groups.empty()) groups.push_back(load_group(default_group));
  return groups;
}

ChosenCpus requested_cpus(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  ChosenCpus chosen = choose_cpus(tool, arguments.value(arguments.has("pin") ? "pin" : "cpus"));
  const CpuSet repeated = repeated_cpus(chosen.cpus);
  if (repeated.empty()) return chosen;
  throw Error(text("the list names CPU {} more than once, so it would be counted twice", repeated.to_list()),
              "name each CPU once");
}

/// Counters that did not see the program read as small numbers, which must not pass for results.
void account_for_lost_time(const Tool& tool, std::vector<std::vector<Count>>& counts,
                           std::optional<double> counted_seconds, const ChildEnd& end) {
  const std::optional<PinningObstacle> obstacle = find_pinning_obstacle(tool.arguments().command.front());
  if (obstacle && obstacle->gains_privileges) {
    for (std::vector<Count>& event : counts) {
      std::ranges::fill(event, Count{Reading::missing("the kernel detaches counters from a setuid program")});
    }
    return;
  }
  // Starting and ending are never counted, and take a little time too.
  const double used = cpu_seconds(end.usage);
  if (!counted_seconds || (*counted_seconds > 0 && (*counted_seconds > used / 2 || used < 0.02))) return;
  tool.warn(
      text("only {} of the command's CPU time was counted; the rest ran on other CPUs or in a setuid program",
           Cell::percent(used > 0 ? *counted_seconds / used : 0).shown));
}

int measure(const Tool& tool, const Output& output, const std::vector<Group>& groups,
            const ChosenCpus& chosen) {
  std::vector<Event> events;
  for (const Group& group : groups) {
    for (const Group::Counter& counter : group.counters) {
      events.push_back(counter.event);
      tool.detail(
          text("{}: type {}, config {:#x}", counter.spelling, counter.event.type, counter.event.config));
    }
  }
  const bool pins = tool.arguments().has("pin");
  Child child(tool.arguments().command,
              pins ? std::optional(pin_plan(tool, pin_request(tool, chosen.cpus))) : std::nullopt);
  raise_descriptor_limit();  // After the fork, so that the command keeps the user's limit.
  PerfCalls kernel;
  std::optional<TaskCounters> counters(std::in_place, kernel, child.pid(), events, chosen.cpus);
  child.start();
  const ChildEnd end = child.wait();
  std::vector<std::vector<Count>> counts = counters->read();
  const std::optional<double> counted_seconds = counters->counted_seconds();
  counters.reset();  // They may have used up every descriptor, and the report needs some.

  account_for_lost_time(tool, counts, counted_seconds, end);

  const bool was_confined = pins || CpuSet(chosen.cpus) == chosen.topology.allowed_cpus();
  CounterRun run{tool.arguments().command, chosen.cpus, end.seconds};
  std::span rest(counts);
  for (const Group& group : groups) {
    run.groups.push_back(evaluate_group(group, rest.first(group.counters.size()), end.seconds,
                                        was_confined ? std::optional(end.usage) : std::nullopt));
    rest = rest.subspan(group.counters.size());
  }
  output.write(counters_report(run, chosen.topology, tool.arguments().has("stats")));
  return mirror_exit(end.wait_status);
}

int run(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"pin", "cpus"});
  tool.allow_one_of({"groups", "events", "explain"});
  refuse_command_when_planning(tool);
  for (const char* listing : {"groups", "events", "explain"}) tool.refuse_command_with(listing);
  require_for_pinning_options(tool, arguments.has("pin"), "-C, which pins");
  const Output output(tool);
  if (arguments.has("groups")) {
    output.write(groups_listing());
  } else if (arguments.has("events")) {
    output.write(events_listing());
  } else if (arguments.has("explain")) {
    output.write(groups_explanation(requested_groups(tool)));
  } else if (topology_source(tool).is_hypothetical()) {
    output.write(plan_listing(requested_groups(tool), requested_cpus(tool).cpus));
  } else {
    const std::vector<Group> groups = requested_groups(tool);
    const ChosenCpus chosen = requested_cpus(tool);
    if (!arguments.command.empty()) return measure(tool, output, groups, chosen);
    throw Error("no command to run", "write it like 'perfctr -C 0-3 -g CLOCK ./app', or see perfctr -h");
  }
  return 0;
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_wrapper_failure, argc, argv, numawise::run);
}
