#include "perfctr/job.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "affinity/obstacle.hpp"
#include "affinity/processes.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "common/group_report.hpp"
#include "common/machine.hpp"
#include "common/pinning.hpp"
#include "counters/group_catalog.hpp"
#include "perfctr/likwid_report.hpp"
#include "results/saved_formulas.hpp"

namespace numawise {
namespace {

std::optional<pid_t> requested_process(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const std::optional<std::string> number = arguments.value(arguments.has("pid") ? "pid" : "perfpid");
  if (!number) return std::nullopt;
  const pid_t process = parse_process_id(*number);
  struct stat status {};
  if (geteuid() != 0 && stat(text("/proc/{}", process).c_str(), &status) == 0 && status.st_uid != geteuid()) {
    throw Error(text("process {} belongs to another user", process),
                "count it as that user, or leave out --pid to count whole CPUs");
  }
  // The kernel asks for the same right as for this link, which a setgid or setcap program withholds.
  if (geteuid() != 0 && stat(text("/proc/{}/exe", process).c_str(), &status) != 0 && errno == EACCES) {
    throw Error(text("process {} is protected from inspection", process),
                "count it as root, or leave out --pid to count whole CPUs");
  }
  return process;
}

/// Each socket is counted by the first local rank that runs there.
void leave_sockets_to_earlier_ranks(const RankPlace& place, Columns& columns, std::vector<Group>& groups) {
  for (std::size_t rank = 0; rank < place.identity.local_rank; ++rank) {
    for (const int cpu : place.node.lists[rank])
      columns.counted_elsewhere.insert(columns.socket_of_cpu.at(cpu));
  }
  for (Group& group : groups) {
    if (place.node.lists.size() > 1 && std::ranges::any_of(group.events(), &Event::is_socket_wide))
      group.notes.emplace_back(
          "Socket-wide events stand with the first rank on each socket, and include the others; see perfctr "
          "--report.");
  }
}

}  // namespace

Fields cpu_fields(const Topology& topology, std::optional<double> nominal_hz, const Output& output) {
  Fields fields{"Info",
                {{"CPU name", topology.cpu_name},
                 {"CPU type", topology.cpu_type},
                 {"CPU clock", Cell::clock(nominal_hz)}}};
  if (!nominal_hz) return fields;
  // Readers of CSV take the whole field for the value.
  if (output.format() == Output::Format::csv) {
    fields.rows.emplace_back("Clock kind", "nominal");
  } else {
    fields.rows.back().second.shown += " (nominal)";
  }
  return fields;
}

Job make_job(const Tool& tool, const Output& output, const CounterHost& host) {
  const Arguments& arguments = tool.arguments();
  std::vector<Group> groups = requested_groups(tool, host);
  if (arguments.has("roofline") && !arguments.has("group")) {
    Group counted = load_group("MEM_DP", host);
    const auto is_countable = [](const Group::Counter& counter) {
      return std::ranges::any_of(counter.event.encodings, std::not_fn(&Encoding::is_software));
    };
    if (std::ranges::any_of(counted.counters, is_countable)) groups = {std::move(counted)};
  }
  const std::optional<pid_t> process = requested_process(tool);
  const std::optional<std::string> expression = arguments.value(arguments.has("pin") ? "pin" : "cpus");
  const std::optional<RankPlace> place = take_rank_place(rank_options, tool);
  CpuRequest request = cpu_request(tool, expression);
  request.source.is_for_placing_only = !arguments.has("validate");
  ChosenCpus chosen = place ? place->chosen() : choose_cpus(request, tool);
  if (const CpuSet repeated = repeated_cpus(chosen.cpus); !repeated.empty()) {
    throw Error(
        text("the list names CPU {} more than once, so it would be counted twice", repeated.to_list()),
        "name each CPU once");
  }
  if (process && !expression) {
    CpuSet used;
    for (const ThreadState& thread : read_threads(*process)) used = used | thread.cpus;
    used = used & chosen.topology.online_cpus();
    if (!used.empty()) chosen.cpus = used.ids();
  }
  Columns columns(chosen.cpus, chosen.topology);
  if (place) leave_sockets_to_earlier_ranks(*place, columns, groups);
  MachineConstants constants = machine_constants(chosen.topology);
  return {tool,
          output,
          host,
          std::move(groups),
          std::move(chosen.topology),
          std::move(columns),
          std::move(constants),
          process,
          place ? place->identity : own_rank(rank_options)};
}

std::optional<double> Job::seconds_of(std::string_view option) const {
  const std::optional<std::string> time = tool.arguments().value(option);
  if (!time) return std::nullopt;
  constexpr double shortest = 1e-3;
  const double seconds = parse_seconds(*time);
  if (seconds < shortest) throw Error(text("{} is too short for --{}", *time, option), "use 1ms or more");
  return seconds;
}

std::optional<PinPlan> Job::pinning() const {
  if (!pins()) return std::nullopt;
  PinRequest request = pinning_options;
  request.cpus = columns.cpus;
  if (!tool.likwid_name.empty())
    request.main_now = tool.arguments().value("main") == "now" || request.main_now;
  return plan_pinning_for(tool.command().front(), request, tool);
}

Report Job::report_head() const {
  Report report{
      "counters",
      {{"machine", machine_value(topology)}, {"command", tool.arguments().command}, {"cpus", columns.cpus}},
      {cpu_fields(topology, constants.nominal_hz.value, output)}};
  if (process) report.data.emplace_back("pid", *process);
  if (!rank) return report;
  Value::Array formulas;
  for (const Group& group : groups) formulas.push_back(formulas_value(group, constants));
  report.data.insert(report.data.end(), {{"rank", to_value(*rank)}, {"formulas", formulas}});
  std::get<Fields>(report.blocks.front()).rows.emplace_back("Rank", rank->rank);
  return report;
}

void Job::write(const Report& report) const {
  const bool is_likwids = tool.arguments().has_likwid_name && output.format() != Output::Format::json;
  is_likwids ? write_as_likwid(*this, report) : output.write(report);
}

void Job::add_seconds(Report& report, double seconds) {
  report.data.emplace_back("seconds", seconds);
  std::get<Fields>(report.blocks.front()).rows.emplace_back("Runtime [s]", Cell::number(seconds));
}

}  // namespace numawise
