#include "counters/counter_set.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/cpu_times.hpp"
#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

constexpr const char* unread_reason = "the kernel returned no count";

}  // namespace

CounterSet::CounterSet(PerfCalls& calls, Target target, const std::vector<Event>& events, Columns columns)
    : calls_(calls), target_(std::move(target)), columns_(std::move(columns)) {
  const Encoding clock{.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY, 0, 0}};
  for (const int cpu : target_.tasks.empty() ? CpuList() : columns_.cpus) {
    clocks_.push_back(&open_part(clock, cpu, Reach::own_threads, nullptr));
    if (target_.is_on_any_cpu) break;
  }
  for (const Event& event : events) {
    std::vector<Entry>& row = entries_.emplace_back();
    for (std::size_t column = 0; column < columns_.cpus.size(); ++column)
      row.push_back(open_entry(event, column));
  }
}

bool CounterSet::open_for(Part& part, const CountedTask& task, bool is_enabled) {
  perf_event_attr attributes = part.attributes;
  attributes.inherit = task.is_inherited ? 1 : 0;
  attributes.enable_on_exec = part.waits_for_exec ? 1 : 0;
  attributes.disabled = is_enabled ? 0 : 1;
  const int group = part.leader != nullptr ? part.leader->descriptors.at(task.number).get() : -1;
  Descriptor& counter = part.descriptors[task.number];
  counter = calls_.open(attributes, task.id, part.cpu, group);
  return counter || errno == ESRCH;
}

CounterSet::Part& CounterSet::open_part(const Encoding& encoding, int cpu, Reach reach, const Part* leader) {
  const bool counts_tasks = reach == Reach::own_threads;
  if (target_.is_on_any_cpu && counts_tasks) cpu = -1;
  Part& part = parts_.emplace_back(Part{attributes_of(encoding), cpu, leader});
  if (counts_tasks) task_parts_of_cpu_[cpu].push_back(&part);
  if (leader != nullptr) part.refusal = leader->refusal;
  part.waits_for_exec = counts_tasks && target_.starts_at_exec;
  const std::vector<pid_t> tasks = counts_tasks ? target_.tasks : std::vector<pid_t>{-1};
  for (std::size_t number = 0; number < tasks.size() && part.refusal.empty(); ++number) {
    const pid_t task = tasks[number];
    if (target_.fixed_cpus.contains(task) && !target_.fixed_cpus.at(task).contains(cpu)) continue;
    if (open_for(part, {number, task, counts_tasks && target_.is_inherited}, false)) continue;
    const int code = errno;
    const auto [known, is_new] =
        explanations_.try_emplace({encoding.type, encoding.counts_kernel, reach, code});
    if (is_new) known->second = explain_refusal(encoding, reach, code);
    part.refusal = known->second;
  }
  if (!part.refusal.empty()) part.descriptors.clear();
  holds_counters_ |= part.refusal.empty() && !encoding.is_software();
  return part;
}

CounterSet::Term CounterSet::open_term(const Encoding& encoding, int cpu, Reach reach) {
  const Part* leader = nullptr;
  if (encoding.leader_config) {
    const Part*& shared = leaders_[{encoding.type, cpu}];
    if (shared == nullptr) shared = &open_part(encoding.leader(), cpu, reach, nullptr);
    leader = shared;
  }
  const bool is_leader = encoding.leader_config == encoding.config[0];
  return {is_leader ? leader : &open_part(encoding, cpu, reach, leader), encoding.scale,
          encoding.is_software(), reach == Reach::everyone};
}

CounterSet::Entry CounterSet::open_entry(const Event& event, std::size_t column) {
  if (event.is_socket_wide && !columns_.opens_socket(column)) return {};
  if (!event.obstacle.empty()) return {.fixed = {Reading::missing(event.obstacle)}};
  if (target_.is_on_any_cpu && column > 0 && !event.is_socket_wide) return {.fixed = {Reading::of(0)}};
  if (target_.tasks.empty() && event.software_config() == PERF_COUNT_SW_TASK_CLOCK) {
    needs_busy_time_ = true;
    return {.is_busy_time = true};
  }
  const Reach reach = event.is_socket_wide || target_.tasks.empty() ? Reach::everyone : Reach::own_threads;
  Entry entry;
  for (const Encoding& encoding : event.encodings) {
    for (const int cpu : event.is_socket_wide ? encoding.cpus->ids() : CpuList{columns_.cpus[column]}) {
      const auto socket = columns_.socket_of_cpu.find(cpu);
      if (!encoding.applies_to(cpu) || socket == columns_.socket_of_cpu.end() ||
          socket->second != columns_.socket(column))
        continue;
      entry.fixed = {Reading::of(0)};
      if (!encoding.is_zero) entry.terms.push_back(open_term(encoding, cpu, reach));
    }
  }
  if (entry.fixed.is_absent())
    entry.fixed = {Reading::missing(event.is_socket_wide ? no_unit_reason : other_core_kind_reason)};
  return entry;
}

void CounterSet::add(const CountedTask& task, const CpuSet& cpus) {
  for (const int cpu : cpus) {
    for (Part* part : task_parts_of_cpu_[cpu]) {
      if (part->leader != nullptr && part->refusal.empty()) part->refusal = part->leader->refusal;
      if (!part->refusal.empty() || open_for(*part, task, is_running_)) continue;
      part->refusal =
          text("a new thread got no counter ({}); try --counters-for all-cpus", errno_text(errno));
      part->descriptors.clear();
    }
  }
}

void CounterSet::remove(const CountedTask& task, const CpuSet& cpus) {
  for (const int cpu : cpus) {
    // None is closed before all are read, since a member may need its leader.
    std::vector<Descriptor> closing;
    for (Part* part : task_parts_of_cpu_[cpu]) {
      auto counter = part->descriptors.extract(task.number);
      if (counter.empty()) continue;
      add_count(part->of_removed_tasks, counter.mapped());
      closing.push_back(std::move(counter.mapped()));
    }
  }
}

void CounterSet::update_busy_time() {
  if (!needs_busy_time_) return;
  for (const auto& [cpu, times] : read_cpu_times()) {
    const double now_ns = times.busy_seconds * 1e9;
    busy_ns_[cpu] += is_running_ && busy_mark_ns_.contains(cpu) ? std::round(now_ns - busy_mark_ns_[cpu]) : 0;
    busy_mark_ns_[cpu] = now_ns;
  }
}

void CounterSet::start() {
  update_busy_time();
  is_running_ = true;
  for (Part& part : parts_) {
    if (std::exchange(part.waits_for_exec, false)) continue;
    for (const auto& [number, descriptor] : part.descriptors) calls_.set_enabled(descriptor, true);
  }
}

void CounterSet::stop() {
  if (!is_running_) return;
  // In the order of start(), so that all run equally long.
  for (const Part& part : parts_) {
    for (const auto& [number, descriptor] : part.descriptors) calls_.set_enabled(descriptor, false);
  }
  update_busy_time();
  is_running_ = false;
}

void CounterSet::add_count(std::optional<RawCount>& sum, const Descriptor& counter) const {
  if (!sum || !counter) return;
  const std::optional<RawCount> count = calls_.read(counter);
  sum = count ? std::optional(*sum += *count) : std::nullopt;
}

std::optional<RawCount> CounterSet::read(const Part& part) const {
  std::optional<RawCount> sum = part.of_removed_tasks;
  for (const auto& [number, descriptor] : part.descriptors) add_count(sum, descriptor);
  return sum;
}

Counts CounterSet::take() {
  for (Part& part : parts_) {
    if (part.now) part.before = *std::exchange(part.now, read(part));
  }
  for (Part* clock : clocks_) {
    const std::optional<RawCount> later =
        is_running_ && holds_counters_ && clock->now ? read(*clock) : std::nullopt;
    clock->lag_before_ns = std::exchange(clock->lag_now_ns, later ? (*later - *clock->now).running_ns : 0);
  }
  update_busy_time();
  Counts added = counts(false);
  busy_before_ns_ = busy_ns_;
  return added;
}

Count CounterSet::count_of(const Entry& entry, std::size_t column, bool is_total) const {
  if (entry.is_busy_time) {
    const int cpu = columns_.cpus[column];
    if (!busy_ns_.contains(cpu)) return {Reading::missing("/proc/stat does not list this CPU")};
    const double before = is_total || !busy_before_ns_.contains(cpu) ? 0 : busy_before_ns_.at(cpu);
    return {Reading::of(busy_ns_.at(cpu) - before), 1, CountSource::proc_stat};
  }
  const auto raw = [&](const Part& part) { return is_total ? *part.now : *part.now - part.before; };
  const auto fault = [](const Part& part) {
    return !part.refusal.empty() || part.now ? part.refusal : unread_reason;
  };
  const Part* clock = clocks_.empty() ? nullptr : clocks_[target_.is_on_any_cpu ? 0 : column];
  // Where the program never ran, it caused no events, even of a kind that this core cannot count.
  if (entry.fixed.reading.reason == other_core_kind_reason && clock != nullptr && fault(*clock).empty() &&
      raw(*clock).running_ns == 0) {
    return {Reading::of(0)};
  }
  Count sum = entry.fixed;
  for (const Term& term : entry.terms) {
    if (!fault(*term.part).empty()) return {Reading::missing(fault(*term.part))};
    const RawCount count = raw(*term.part);
    if (term.is_software || term.reaches_everyone) {
      sum += scale_count(count, term.is_software ? 0 : count.enabled_ns, term.scale);
    } else {
      if (!fault(*clock).empty()) return {Reading::missing(fault(*clock))};
      // What ran while the parts were last read is in this counter's previous interval, but in the clock's
      // present one.
      const std::uint64_t present_ns = raw(*clock).running_ns;
      const bool is_exact = !is_total && count.running_ns + clock->lag_before_ns >= present_ns;
      sum += scale_count(count, is_exact ? 0 : present_ns, term.scale);
    }
  }
  return sum;
}

Counts CounterSet::counts(bool is_total) const {
  Counts all;
  for (const std::vector<Entry>& row : entries_) {
    all.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column)
      all.back().push_back(count_of(row[column], column, is_total));
  }
  return all;
}

Counts CounterSet::total() const { return counts(true); }

std::optional<double> CounterSet::counted_seconds() const {
  double nanoseconds = 0;
  for (const Part* clock : clocks_) {
    if (!clock->refusal.empty() || !clock->now) return std::nullopt;
    nanoseconds += static_cast<double>(clock->now->running_ns);
  }
  return nanoseconds / 1e9;
}

std::vector<std::string> probe_events(PerfCalls& calls, const std::vector<Event>& events,
                                      const Columns& columns) {
  std::vector<std::string> reasons;
  for (const Event& event : events) {
    // One CPU that has the event is enough, and opening it on hundreds would take long.
    Columns one = columns;
    const auto found = std::ranges::find_if(columns.cpus, [&](int cpu) {
      return std::ranges::any_of(event.encodings,
                                 [&](const Encoding& each) { return each.applies_to(cpu) && !each.is_zero; });
    });
    one.cpus = {found == columns.cpus.end() || event.is_socket_wide ? columns.cpus.front() : *found};
    const bool fits_no_cpu = found == columns.cpus.end() && !event.is_socket_wide && event.needs_counter();
    reasons.push_back(fits_no_cpu ? other_core_kind_reason
                                  : CounterSet(calls, {{0}}, {event}, one).total()[0][0].reading.reason);
  }
  return reasons;
}

}  // namespace numawise
