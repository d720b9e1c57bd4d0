#include "counters/marker_plan.hpp"

#include <algorithm>
#include <set>

#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"
#include "counters/rotation.hpp"

namespace numawise {
namespace {

using Slot = MarkerPlan::Slot;
using KernelGroup = std::vector<Slot>;

/// Keeps this thread on a CPU that has the PMU, if it may go to one.
class VisitToPmu {
 public:
  explicit VisitToPmu(const Encoding& encoding)
      : before_(own_affinity()), there_(encoding.cpus.value_or(before_) & before_) {
    if (has_moved()) bind_thread(0, there_);
  }
  VisitToPmu(const VisitToPmu&) = delete;
  VisitToPmu& operator=(const VisitToPmu&) = delete;
  ~VisitToPmu() {
    try {
      if (has_moved()) bind_thread(0, before_);
    } catch (const Error&) {
      return;  // A CPU has gone offline meanwhile, and the narrower mask will do.
    }
  }

  [[nodiscard]] bool has_arrived() const { return !there_.empty(); }

 private:
  [[nodiscard]] bool has_moved() const { return has_arrived() && there_ != before_; }

  CpuSet before_;
  CpuSet there_;
};

bool runs_together(PerfCalls& calls, const KernelGroup& group) {
  if (group.size() > NUMAWISE_MARKER_MOST_IN_GROUP) return false;
  if (group.front().encoding.is_software()) return true;
  const VisitToPmu visit(group.front().encoding);
  std::vector<Descriptor> opened;
  for (const Slot& slot : group) {
    perf_event_attr attributes = attributes_of(slot.encoding);
    attributes.disabled = opened.empty() ? 1 : 0;
    if (!opened.emplace_back(calls.open(attributes, 0, -1, opened.empty() ? -1 : opened.front().get())))
      return false;
  }
  calls.set_enabled(opened.front(), true);
  return !visit.has_arrived() || calls.read(opened.front()).value_or(RawCount()).running_ns > 0;
}

bool is_on_core(const Encoding& encoding, const CounterHost& host) {
  if (encoding.is_software()) return false;
  return encoding.pmu.empty() || std::ranges::count(host.pmus().core(), encoding.pmu, &Pmu::name) > 0;
}

bool can_share_group(const Encoding& a, const Encoding& b, const CounterHost& host) {
  if (a.leader_config != b.leader_config || a.is_software() != b.is_software()) return false;
  return a.is_software() || a.pmu == b.pmu ||
         (is_on_core(a, host) && is_on_core(b, host) && host.pmus().core().size() == 1);
}

void allow_user_reads(Slot& slot, const CounterHost& host) {
  // Top-down metrics share a register whose fields only the kernel can turn into counts.
  if (!is_on_core(slot.encoding, host) || slot.encoding.leader_config || !host.has_core_pmu()) return;
  slot.may_read_in_user_space = true;
  if (read_system_number("/proc/sys/kernel/perf_user_access") == 1) {
    host.pmus().core().front()->set_term(slot.encoding, "rdpmc", 1);  // Arm's PMU must be asked.
  }
}

void add_to_kernel_group(PerfCalls& calls, std::vector<KernelGroup>& groups, Slot slot,
                         const CounterHost& host) {
  allow_user_reads(slot, host);
  const bool is_own_leader = slot.encoding.leader_config == slot.encoding.config[0];
  for (KernelGroup& group : groups) {
    if (!can_share_group(group.front().encoding, slot.encoding, host)) continue;
    if (is_own_leader && !group.front().event) {
      group.front() = slot;
      return;
    }
    group.push_back(slot);
    if (runs_together(calls, group)) return;
    group.pop_back();
  }
  KernelGroup& group = groups.emplace_back();
  if (slot.encoding.leader_config && !is_own_leader) group.push_back({slot.encoding.leader(), slot.turn});
  group.push_back(slot);
}

void plan_turn(PerfCalls& calls, MarkerPlan& plan, std::size_t turn, const std::vector<Group>& groups,
               const Columns& columns, const CounterHost& host) {
  std::vector<KernelGroup> of_thread;
  std::map<int, std::vector<Slot>> of_sockets;
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    if (columns.opens_socket(column)) of_sockets[columns.socket(column)];
  }
  int position = 0;
  for (const std::size_t group : plan.turns[turn]) {
    for (std::size_t index = 0; index < groups[group].counters.size(); ++index, ++position) {
      const Event& event = groups[group].counters[index].event;
      for (const Encoding& encoding : event.encodings) {
        Slot slot{.encoding = encoding, .turn = turn, .group = group, .event = index, .position = position};
        if (encoding.is_zero) continue;
        if (!event.is_socket_wide) add_to_kernel_group(calls, of_thread, slot, host);
        for (const int cpu : event.is_socket_wide ? *encoding.cpus : CpuSet()) {
          if (!columns.socket_of_cpu.contains(cpu) || !of_sockets.contains(columns.socket_of_cpu.at(cpu)))
            continue;
          std::tie(slot.socket, slot.cpu, slot.leads) = std::tuple(columns.socket_of_cpu.at(cpu), cpu, true);
          of_sockets[slot.socket].push_back(slot);
        }
      }
    }
  }
  plan.most_events = std::max(plan.most_events, static_cast<std::size_t>(position));
  for (KernelGroup& group : of_thread) {
    group.front().leads = true;
    plan.slots.insert(plan.slots.end(), group.begin(), group.end());
  }
  for (const auto& entry : of_sockets)
    plan.slots.insert(plan.slots.end(), entry.second.begin(), entry.second.end());
}

}  // namespace

MarkerPlan plan_markers(PerfCalls& calls, const std::vector<Group>& groups, const Columns& columns,
                        const CounterHost& host, bool all_take_turns) {
  std::vector<bool> holds_counters;
  for (const Group& group : groups) {
    std::vector<Event> events = group.events();
    std::erase_if(events, [](const Event& event) { return !event.needs_counter(); });
    holds_counters.push_back(groups.size() > 1 &&
                             std::ranges::count(probe_events(calls, events, columns), "") > 0);
  }
  MarkerPlan plan{plan_turns(holds_counters, all_take_turns)};
  for (std::size_t turn = 0; turn < plan.turns.size(); ++turn)
    plan_turn(calls, plan, turn, groups, columns, host);
  return plan;
}

}  // namespace numawise
