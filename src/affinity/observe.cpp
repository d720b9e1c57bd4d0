#include "affinity/observe.hpp"

#include <algorithm>
#include <thread>

#include "affinity/processes.hpp"
#include "affinity/thread_records.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"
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

/// Builds an ObservedPlacement from repeated looks at processes. It knows only what the kernel shows.
class ProcessWatcher {
 public:
  /// With `from_birth`, the processes are new, and all of their CPU time counts as watched.
  explicit ProcessWatcher(bool from_birth) : counts_past_time_(from_birth) {}

  /// Counting pages walks the page tables and holds up the program's faults, so it is done only when a
  /// process has grown, now and then, or if `is_last_chance` is set, and then within a budget.
  void look(const IdSet& processes, bool is_last_chance);

  /// Pages are each process's latest count near its peak, since programs free their data before they end.
  [[nodiscard]] ObservedPlacement observed() const;

 private:
  struct Memory {
    PageCensus census{.reason = "the program ended before its pages could be counted"};
    std::uint64_t peak_pages = 0;
    std::uint64_t resident_when_counted = 0;
    std::uint64_t resident_before = 0;
    std::uint64_t most_resident = 0;
    std::uint64_t walked_pages = 0;  ///< Over all counts.
    double counted_at = 0;
  };

  struct KnownProcess {
    ProcessFacts facts{};
    std::string name{};
    double cpu_seconds = 0;
  };

  void look_at_threads(pid_t process, double now);
  void look_at_process(const std::vector<ThreadState>& threads);
  void look_at_pages(pid_t process, double now, bool is_last_chance);

  bool counts_past_time_;
  double started_at_ = monotonic_seconds();
  double previous_look_ = started_at_;
  std::vector<ObservedThread> threads_;
  /// In threads_, by id and start time, since ids are reused.
  std::map<std::pair<pid_t, std::uint64_t>, std::size_t> positions_;
  std::map<pid_t, Memory> memory_;
  std::map<pid_t, KnownProcess> known_;  ///< As when their facts were last read.
};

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
  }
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
  return observed;
}

}  // namespace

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

ObservedRun observe_command(Child& child, const PinRequest& request, Channel& channel) {
  ExitRequests exit_requests(channel);
  const CpuSet spare = own_affinity() - CpuSet(request.cpus);
  if (!spare.empty()) bind_thread(0, spare);
  ProcessTree tree(child.pid());

  ProcessWatcher watcher(true);
  const double start = monotonic_seconds();
  const auto look = [&] {
    exit_requests.answer([&](bool is_any_waiting) { watcher.look(tree.refresh(), is_any_waiting); });
    tree.reap_orphans();
  };
  EventLoop::Timer& next_look = child.events().after(0, {});
  next_look.action = [&] {
    const double before = monotonic_seconds();
    look();
    // Often enough for short runs, and never for more than a small share of the time.
    const double after = monotonic_seconds();
    next_look.restart(std::max(std::clamp((after - start) / 20, 0.005, 1.0),
                               std::min(10 * (after - before), (after - start) / 4)));
  };
  // A process of the command is about to exit, or has exited.
  child.events().on_signals(signal_set({SIGURG, SIGCHLD}), [&](const auto&) { next_look.restart(0); });
  child.start();
  child.await_end();
  look();
  const ChildEnd end = child.wait();
  ObservedRun run{watcher.observed(), end};
  add_planned_placement(run.observed, request, read_thread_records(channel));
  return run;
}

}  // namespace numawise
