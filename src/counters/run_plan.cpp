#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "affinity/processes.hpp"
#include "affinity/program_check.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "counters/group_catalog.hpp"
#include "counters/run.hpp"

namespace numawise {
namespace {

pid_t countable_process(const std::string& number) {
  const pid_t process = parse_process_id(number);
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

std::vector<Group> groups_to_count(const CounterRequest& request, const CounterHost& host,
                                   const Messages& messages) {
  if (request.is_for_roofline && request.groups.empty()) {
    const Group group = load_group("MEM_DP", host);
    if (host.is_planned() || std::ranges::any_of(group.events(), &Event::needs_counter)) return {group};
  }
  return load_groups(request.groups, host, messages);
}

void refuse_repeated_cpus(const CpuList& cpus) {
  const CpuSet repeated = repeated_cpus(cpus);
  if (repeated.empty()) return;
  throw Error(text("the list names CPU {} more than once, so it would be counted twice", repeated.to_list()),
              "name each CPU once");
}

CounterPlan plan_counting(const CounterRequest& request, const CounterHost& host, const Messages& messages) {
  CounterPlan plan{request, groups_to_count(request, host, messages)};
  if (request.process) plan.process = countable_process(*request.process);
  const std::optional<RankPlace> place = take_rank_place(request.ranks, messages);
  ChosenCpus chosen = place ? place->chosen() : choose_cpus(request.cpus, messages);
  refuse_repeated_cpus(chosen.cpus);
  if (plan.process && !request.cpus.expression) {
    CpuSet used;
    for (const ThreadState& thread : read_threads(*plan.process)) used = used | thread.cpus;
    used = used & chosen.topology.online_cpus();
    if (!used.empty()) chosen.cpus = used.ids();
  }
  plan.topology = std::move(chosen.topology);
  plan.columns = Columns(chosen.cpus, plan.topology);
  plan.constants = machine_constants(plan.topology);
  if (place) leave_sockets_to_earlier_ranks(*place, plan.columns, plan.groups);
  if (place) plan.rank_lists = place->node.lists;
  if (place) plan.devices = place->devices();
  plan.rank = place ? place->identity : own_rank(request.ranks);
  return plan;
}

bool CounterPlan::are_events_alike_on_all_cpus() const {
  const CpuSet cpus(columns.cpus);
  for (const Group& group : groups) {
    for (const Event& event : group.events()) {
      for (const Encoding& encoding : event.encodings) {
        if (!event.is_socket_wide && encoding.cpus && !encoding.cpus->includes(cpus)) return false;
      }
    }
  }
  return true;
}

std::size_t CounterPlan::counters_on_all_cpus() const {
  std::size_t on_one_cpu = 0;
  for (const Group& group : groups) on_one_cpu += group.counters.size() + 1;  // Each group also counts time.
  return on_one_cpu * columns.cpus.size();
}

bool CounterPlan::has_many_counters() const {
  constexpr std::size_t most_counters = 512;  // Linux takes some microseconds to copy each.
  return !request.counts_only_totals && counters_on_all_cpus() > most_counters;
}

CountersFor CounterPlan::counters_for() const {
  if (request.counters_for == CountersFor::all_cpus || !request.pins() || columns.cpus.size() == 1)
    return CountersFor::all_cpus;
  const std::string& program = request.command.front();
  if (request.counters_for == CountersFor::own_cpus) {
    const std::optional<WhyNotPinnable> obstacle = why_not_pinnable(program);
    if (!obstacle) return CountersFor::own_cpus;
    throw Error(text("{} {}, so its threads cannot ask for counters", quote(program), obstacle->description),
                "leave out --counters-for");
  }
  // The main thread needs a descriptor for every counter, as do the few unpinned ones, and the workers
  // together.
  constexpr rlim_t whole_sets = 8;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const bool is_worthwhile = has_many_counters() && files.rlim_max >= whole_sets * counters_on_all_cpus();
  // If setcap has given us privileges, the command cannot open our channel.
  const bool is_reachable = getauxval(AT_SECURE) == 0;
  return is_worthwhile && is_reachable && !why_not_pinnable(program) ? CountersFor::own_cpus
                                                                     : CountersFor::all_cpus;
}

CounterSetup CounterPlan::setup() const {
  CounterSetup known{read_machine_settings(topology), request.command, columns.cpus, process, rank};
  for (const Group& group : groups) {
    if (rank) known.formulas.push_back(SavedFormulas::of(group, constants));
  }
  return known;
}

std::optional<PinPlan> CounterPlan::prepare_command(const Channel* channel, const Messages& messages) const {
  prepare_memory(request.memory, topology, columns.cpus, messages);
  if (!request.pins()) return std::nullopt;
  PinRequest on_cpus = request.pinning;
  on_cpus.cpus = columns.cpus;
  if (channel != nullptr && channel->size_bytes(SECTION_THREADS) > 0) on_cpus.thread_file = channel->path();
  if (channel != nullptr && channel->size_bytes(SECTION_COUNTERS) > 0) on_cpus.counter_file = channel->path();
  return plan_pinning_for(request.command.front(), on_cpus, messages);
}

WatchedLaunch CounterPlan::watched_launch() const {
  WatchedLaunch launch{.topology = topology,
                       .ranks = request.ranks,
                       .rank_lists = rank_lists,
                       .devices = devices,
                       .is_under_perfctr = true};
  if (!request.pins()) return launch;
  launch.pinning = request.pinning;
  launch.pinning->cpus = columns.cpus;
  return launch;
}

}  // namespace numawise
