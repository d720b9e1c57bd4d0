#include "affinity/observe.hpp"

#include <algorithm>
#include <thread>

#include "affinity/processes.hpp"
#include "affinity/thread_records.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/capacity.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

constexpr double recount_interval_s = 10;
/// Counting pages takes about 10 ms for a GB, so this is 1% of the time.
constexpr double walked_bytes_per_s = 1e9;
constexpr double least_active_share = 0.05;
/// Bounds the memory of a run of weeks.
constexpr std::size_t most_spans = 1000;

void add_span(std::vector<Span>& spans, const Span& span) {
  if (spans.empty() || (spans.back().until < span.from && spans.size() < most_spans)) {
    spans.push_back(span);
  } else {
    spans.back().until = span.until;
  }
}

std::uint64_t resident_pages(pid_t process) {
  const std::string sizes = read_system_text(text("/proc/{}/statm", process)).value_or("");
  const std::vector<std::string_view> fields = words(sizes);
  return fields.size() > 1 ? to_unsigned(fields[1]).value_or(0) : 0;
}

}  // namespace

void ProcessWatcher::look(const IdSet& processes, bool is_last_chance) {
  const double now = monotonic_seconds();
  for (const pid_t process : processes) look_at_threads(process, now);
  for (const pid_t process : processes) look_at_pages(process, now, is_last_chance);
  previous_look_ = now;
  counts_past_time_ = true;  // A thread that turns up from here on was born under observation.
}

void ProcessWatcher::look_at_threads(pid_t process, double now) {
  const std::vector<ThreadState> states = read_threads(process);
  if (!states.empty() && states.front().tid == process) look_at_process(states);
  for (const ThreadState& state : states) {
    const auto [position, is_new] = positions_.try_emplace({state.tid, state.started_tick}, threads_.size());
    if (is_new)
      threads_.push_back(
          {.pid = process, .tid = state.tid, .cpu_seconds = counts_past_time_ ? 0 : state.cpu_seconds});
    ObservedThread& thread = threads_[position->second];
    const double gained = std::max(0.0, state.cpu_seconds - thread.cpu_seconds);
    thread.name = state.name;
    thread.actual = state.cpus;
    thread.cpu_seconds += gained;
    thread.watched_cpu_seconds += gained;
    if (gained > least_active_share * (now - previous_look_)) add_span(thread.active, {previous_look_, now});
    thread.waited_seconds = state.waited_seconds;
    if (gained > 0) thread.seconds_by_cpu[state.last_cpu] += gained;
    if (why_no_migrations_.empty() && (is_new || gained > 0)) look_at_migrations(position->second);
  }
}

/// What a new thread shows at the first look may be its creator's count, so that is left out.
void ProcessWatcher::look_at_migrations(std::size_t position) {
  const std::optional<std::uint64_t> pages =
      read_migrated_pages(threads_[position].pid, threads_[position].tid);
  if (!pages) return;
  Migrations& known =
      migrations_.try_emplace(position, Migrations{is_from_birth_ ? *pages : 0}).first->second;
  known.latest = std::max(known.latest, *pages);
}

/// Only an exec changes a process's facts. They are read when its name changes and, since not every exec
/// changes that, whenever its CPU time has doubled.
void ProcessWatcher::look_at_process(const std::vector<ThreadState>& threads) {
  constexpr double least_seconds = 0.005;  // Skips the small commands of a script.
  const ThreadState& main = threads.front();
  double seconds = 0;
  for (const ThreadState& thread : threads) seconds += thread.cpu_seconds;
  if (seconds < least_seconds) return;
  KnownProcess& known = known_[main.tid];
  if (known.name != main.name || seconds > 2 * known.cpu_seconds) {
    if (auto facts = read_process_facts(main.tid)) known = {std::move(*facts), main.name, seconds};
  }
  known.facts.is_forked = main.is_forked;
}

void ProcessWatcher::look_at_pages(pid_t process, double now, bool is_last_chance) {
  Memory& memory = memory_[process];
  const std::uint64_t resident = resident_pages(process);
  // Count again after 5% of growth, or after 0.1% once the growth has stopped.
  const bool is_steady = resident == std::exchange(memory.resident_before, resident);
  const std::uint64_t step = memory.resident_when_counted / (is_steady ? 1000 : 20);
  const bool has_grown = resident > memory.resident_when_counted + step;
  if (resident == 0 || !(has_grown || is_last_chance || now > memory.counted_at + recount_interval_s)) return;
  // The budget is five times the process's size, plus what it earns as time passes. One of the five is kept
  // for when growth stops, and one for the end.
  memory.most_resident = std::max(memory.most_resident, resident);
  const std::uint64_t walks = is_last_chance ? 5 : (is_steady ? 4 : 3);
  const auto earned =
      static_cast<std::uint64_t>((now - started_at_) * walked_bytes_per_s) / page_size_bytes();
  if (memory.walked_pages + resident > walks * memory.most_resident + earned) return;
  memory.walked_pages += resident;
  memory.resident_when_counted = resident;
  memory.counted_at = now;
  PageCensus census = count_process_pages(process);
  const std::uint64_t pages = total_pages(census.pages);
  memory.peak_pages = std::max(memory.peak_pages, pages);
  if (pages >= memory.peak_pages - memory.peak_pages / 10) memory.census = std::move(census);
}

ObservedPlacement ProcessWatcher::observed() const {
  ObservedPlacement observed{threads_, Memory().census};
  for (const auto& entry : memory_) {
    const PageCensus& census = entry.second.census;
    if (!observed.pages.reason.empty()) observed.pages.reason = census.reason;
    for (const auto& [node, pages] : census.pages) observed.pages.pages[node] += pages;
  }
  for (const auto& [process, known] : known_) observed.processes[process] = known.facts;
  for (const int node : read_system_ids("/sys/devices/system/node/has_memory").value_or(NodeSet())) {
    if (const std::optional<NodeMemory> memory = read_node_memory(node))
      observed.cache_bytes[node] = memory->cache_bytes;
  }
  double migrated = 0;
  for (const auto& [position, pages] : migrations_)
    migrated += static_cast<double>(pages.latest - pages.inherited);
  observed.migrated_pages =
      why_no_migrations_.empty() ? Reading::of(migrated) : Reading::missing(why_no_migrations_);
  return observed;
}

ObservedPlacement observe_running(pid_t process) {
  // Read first: they are gone if the process ends meanwhile.
  const std::optional<PinRequest> request = read_pin_request(process);
  ThreadRecords records = read_thread_records_of(process);
  ProcessWatcher watcher(false);
  watcher.look({process}, false);
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  watcher.look({process}, false);
  if (ThreadRecords later = read_thread_records_of(process); !later.started.empty()) {
    std::erase_if(later.started, [&](const auto& record) {
      return std::ranges::count(records.started, record.tid, &NumawiseThreadRecord::tid) > 0;
    });
    records.started.insert(records.started.end(), later.started.begin(), later.started.end());
  }
  ObservedPlacement observed = watcher.observed();
  observed.is_running = true;
  add_planned_placement(observed, request, records);
  return observed;
}

}  // namespace numawise
