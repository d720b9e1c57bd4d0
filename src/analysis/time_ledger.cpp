#include "analysis/time_ledger.hpp"

#include <cmath>

namespace numawise {
namespace {

/// A thread counts if it works for this share of the time, beside all that are busier.
constexpr double least_share_of_counted_thread = 0.03;
constexpr double least_seconds_of_counted_thread = 0.01;

double length_of(const ProcessWindow& window) {
  if (window.spans.empty()) return 0;
  return std::ranges::max(window.spans, {}, &ThreadSpan::to).to -
         std::ranges::min(window.spans, {}, &ThreadSpan::from).from;
}

/// The thread that starts the most regions, or else the main one.
const ThreadSpan* principal_of(const ProcessWindow& window) {
  const auto rank = [](const ThreadSpan& span) {
    return std::tuple(span.led_threads > 1, span.led_threads > 1 ? span.parallel : 0, span.is_main);
  };
  const auto best = std::ranges::max_element(window.spans, {}, rank);
  return best != window.spans.end() && (best->is_main || best->led_threads > 1) ? &*best : nullptr;
}

}  // namespace

struct TimeLedger::Window {
  struct Entry {
    const ThreadSpan* span = nullptr;
    std::size_t lane = 0;
    TimeByKind own{};  ///< What counts of the span's.
  };

  struct Seat {
    double occupied = 0;  ///< It had something to do, or had done its part of a phase.
    double engaged = 0;   ///< The same without I/O and sleep.
    double blocked = 0;
  };

  std::vector<Entry> entries{};
  const ThreadSpan* principal = nullptr;
  Seat of_principal{};
  std::map<std::size_t, Seat> others{};  ///< By lane.
  // Wall seconds.
  double length = 0;
  double counted = 0;
  double alone = 0;
  double in_turns = 0;
  double in_mpi_alone = 0;
  double single = 0;
  double nobody = 0;

  [[nodiscard]] double most_occupied() const {
    double most = 0;
    for (const auto& [lane, seat] : others) most = std::max(most, seat.occupied);
    return most;
  }

  /// For a window that is short beside the phases this is exact. Otherwise it takes the other threads to work
  /// at the same time as each other.
  void find_serial_time() {
    if (principal != nullptr) {
      const double parallel = std::max(principal->parallel, most_occupied());
      alone = std::max(0.0, std::min(of_principal.occupied, length - parallel));
      in_mpi_alone = std::min(alone, principal->own[TimeKind::mpi]);
      single = principal->single;
    }

    double skipped = 0;
    int at_barriers = 0;
    for (const Entry& entry : entries) {
      skipped += entry.span->skipped;
      at_barriers +=
          entry.span->is_in_team || (entry.span->at_barrier == 0 && entry.own.total() < length / 2) ? 0 : 1;
    }
    alone = std::max(alone, std::min(length, skipped / std::max(1, at_barriers - 1)));

    in_turns = std::max(0.0, time_in_turns() - alone);
    alone += in_turns;
  }

  /// Threads that hand the work to each other, as under Python's lock, are no faster than one.
  [[nodiscard]] double time_in_turns() const {
    std::vector<double> shares;
    double all = 0;
    for (const Entry& entry : entries) {
      all += entry.own.total() + entry.span->at_barrier + entry.span->for_team;
      if (!entry.span->has_ended && entry.span->idle > 0) shares.push_back(entry.own[TimeKind::work]);
    }
    std::ranges::sort(shares, std::greater());
    return shares.size() > 1 && shares[1] > length / 20 && shares[1] > shares[0] / 3 && all < 1.1 * length
               ? std::min(all, length)
               : 0;
  }

  [[nodiscard]] WindowVerdict verdict() const {
    WindowVerdict result;
    for (const Entry& entry : entries) result.busy_threads += entry.own.total() / std::max(length, 1e-6);
    if (principal == nullptr || alone > 2 * of_principal.occupied) {
      result.serial_share =
          alone > 0 ? std::min(1.0, alone / (length * std::max(result.busy_threads, 1.0))) : 0;
      return result;
    }
    result.principal = principal->thread;
    const double outside_regions = of_principal.occupied - principal->parallel;
    result.serial_share = alone >= outside_regions ? (alone > 0 ? 1 : 0) : alone / outside_regions;
    return result;
  }
};

int TimeLedger::Process::thread_count() const {
  const double least = std::max(least_share_of_counted_thread * counted, least_seconds_of_counted_thread);
  const auto working = std::ranges::count_if(by_rank, [&](double seconds) { return seconds >= least; });
  return std::max({1, led_threads, static_cast<int>(working)});
}

void TimeLedger::enter_threads(Process& process, const ProcessWindow& window) {
  std::vector<std::size_t> in_order(window.spans.size());
  for (std::size_t i = 0; i < in_order.size(); ++i) in_order[i] = i;
  std::ranges::stable_sort(in_order, {}, [&](std::size_t i) { return window.spans[i].from; });
  for (const std::size_t i : in_order) {
    const ThreadSpan& span = window.spans[i];
    const auto [place, is_new] = process.threads.try_emplace(span.thread);
    Thread& thread = place->second;
    if (is_new)
      thread.lane = lanes_.occupy(window.process, span.from, {window.name, window.pid, window.tids[i]});
    if (span.has_ended) lanes_.release(thread.lane, span.to);
    thread.life += span.to - span.from;
    process.held += span.held;
    thread.work += span.own[TimeKind::work];
    thread.is_in_team = thread.is_in_team || span.is_in_team || span.at_barrier > 0;
    if (thread.is_in_team || span.mpi_setup > 0) lanes_.keep(thread.lane);
    process.work += span.own[TimeKind::work];
    process.is_parallel = process.is_parallel || span.is_in_team || span.mpi_setup > 0 ||
                          (span.is_main && span.own[TimeKind::mpi] > 0);
    process.led_threads = std::max(process.led_threads, span.led_threads);
  }
  process.life += length_of(window);
}

/// Otherwise it is a shell or a daemon, whose sleep is nobody's loss.
bool TimeLedger::does_real_work(const Process& process, const ProcessWindow& window) {
  const bool waits_for_children = std::ranges::any_of(
      window.spans, [](const ThreadSpan& span) { return span.for_children > (span.to - span.from) / 2; });
  return !window.is_launcher && !waits_for_children &&
         (process.is_parallel || process.work >= std::max(0.05, process.life / 5));
}

TimeLedger::Window TimeLedger::measure(Process& process, const ProcessWindow& source, bool is_real) {
  Window window{.principal = principal_of(source), .length = length_of(source)};
  double others_work = 0;
  for (const ThreadSpan& span : source.spans) others_work += span.is_main ? 0 : span.own[TimeKind::work];
  double all_occupied = 0;
  for (const ThreadSpan& span : source.spans) {
    const Thread& thread = process.threads.at(span.thread);
    if (span.is_mpi_helper && thread.work < std::max(0.02, thread.life / 5)) continue;
    TimeByKind own = span.own;
    // A helper's sleep does not count. Nor does that of a main thread that only watches its workers.
    const bool is_worker = thread.is_in_team || thread.work >= thread.life / 20;
    const bool is_watching = span.is_main && !thread.is_in_team && others_work > window.length / 2 &&
                             process.main_overlap < least_share_of_counted_thread * process.life;
    if (!is_real || is_watching || (!is_worker && !span.is_main)) own[TimeKind::blocked] = 0;
    if (!is_worker && thread.work < 0.002) own[TimeKind::preempted] = own[TimeKind::locks] = 0;
    window.entries.push_back({&span, thread.lane, own});
    process.own.add(own);

    Window::Seat& seat = &span == window.principal ? window.of_principal : window.others[thread.lane];
    const double occupied = own.total() + span.at_barrier - span.skipped;
    seat.occupied += occupied;
    seat.blocked += own[TimeKind::blocked];
    // On a full machine, a thread that has next to nothing to do waits long for a CPU too.
    const double in_vain =
        span.is_main || thread.work < 0.01 ? own[TimeKind::preempted] - 3 * own[TimeKind::work] : 0;
    seat.engaged += occupied - own[TimeKind::blocked] + span.skipped - std::max(0.0, in_vain);
    all_occupied += occupied + (&span == window.principal ? span.for_team : 0);
  }
  window.find_serial_time();
  const double covered = std::max(all_occupied, window.principal != nullptr ? window.principal->parallel : 0);
  const double uncovered = std::max(0.0, window.length - std::max(covered, window.alone));
  window.nobody = is_real && !source.has_held_thread ? uncovered : 0;
  window.counted = window.length - uncovered + window.nobody;
  if (source.has_held_thread) process.held -= uncovered;
  return window;
}

/// A main thread that works only while all others rest needs no CPU of its own.
void TimeLedger::rank_threads(Process& process, const Window& window) {
  const double overlap =
      std::max(0.0, std::min(window.of_principal.occupied + window.most_occupied() - window.length,
                             window.of_principal.engaged));
  process.main_overlap += overlap;
  std::vector<double> engaged{overlap};
  for (const auto& [lane, seat] : window.others) engaged.push_back(seat.engaged);
  std::ranges::sort(engaged, std::greater());
  process.by_rank.resize(std::max(process.by_rank.size(), engaged.size()));
  for (std::size_t rank = 0; rank < engaged.size(); ++rank) process.by_rank[rank] += engaged[rank];
}

void TimeLedger::draw(const Process& process, const Window& window) {
  for (const Window::Entry& entry : window.entries) {
    const ThreadSpan& span = *entry.span;
    TimeByKind seconds = entry.own;
    const bool only_watches = span.is_main && !process.threads.at(span.thread).is_in_team &&
                              process.main_overlap < least_share_of_counted_thread * process.life;
    double waited = span.for_team + span.at_barrier + span.idle;
    const auto label = [&](TimeKind kind, double most) {
      const double part = std::max(0.0, std::min(waited, most));
      seconds[kind] += part;
      waited -= part;
    };
    label(TimeKind::blocked, window.nobody);
    if (&span != window.principal) label(TimeKind::mpi, window.in_mpi_alone);
    if (&span != window.principal || span.skipped > 0)
      label(TimeKind::serial, window.alone - window.in_mpi_alone);
    label(TimeKind::serial, window.single);
    if (!only_watches) label(TimeKind::imbalance, waited);
    lanes_.add(entry.lane, span.from, span.to, seconds);
  }
}

void TimeLedger::settle(const Process& process) {
  const int threads = process.thread_count();
  TimeByKind seconds = process.own;
  double rest = threads * process.counted - seconds.total();
  const auto assign = [&](TimeKind kind, double lost) {
    seconds[kind] += std::clamp(lost, 0.0, std::max(0.0, rest));
    rest -= std::clamp(lost, 0.0, std::max(0.0, rest));
  };
  if (rest < 0) {  // More threads slept than ever worked together.
    const double excess = std::min(-rest, seconds[TimeKind::blocked]);
    seconds[TimeKind::blocked] -= excess;
    rest += excess;
  }
  assign(TimeKind::mpi, (threads - 1) * process.in_mpi_alone);
  assign(TimeKind::serial, (threads - 1) * process.serial);
  assign(TimeKind::blocked, threads * process.nobody);
  assign(TimeKind::preempted, process.held);
  assign(threads > 1 ? TimeKind::imbalance : TimeKind::blocked, rest);
  totals_.seconds.add(seconds);
  process_seconds_ += process.counted;
  seat_seconds_ += threads * process.counted;
  totals_.threads_of_process = std::max(totals_.threads_of_process, threads);
  if (threads == 1) return;
  totals_.threaded_seconds += process.counted;
  totals_.serial_seconds += process.serial;
  totals_.serial_blocked_seconds += process.serial_blocked;
  totals_.in_turns_seconds += process.in_turns;
  totals_.parallel_work_seconds +=
      std::max(0.0, seconds[TimeKind::work] - (process.serial - process.serial_blocked));
}

std::vector<WindowVerdict> TimeLedger::add(std::span<const ProcessWindow> windows) {
  std::vector<bool> is_real;
  std::optional<std::size_t> youngest;
  for (const ProcessWindow& window : windows) {
    Process& process = processes_[window.process];
    enter_threads(process, window);
    if (!window.is_launcher && !window.spans.empty()) youngest = is_real.size();
    is_real.push_back(does_real_work(process, window));
  }
  // If all sleep, then that is what the run is waiting for.
  if (youngest && std::ranges::count(is_real, true) == 0) is_real[*youngest] = true;

  std::vector<WindowVerdict> verdicts(windows.size());
  double longest = 0;
  double process_seconds = 0;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    Process& process = processes_.at(windows[i].process);
    if (!windows[i].is_launcher) {
      const Window window = measure(process, windows[i], is_real[i]);
      rank_threads(process, window);
      draw(process, window);
      process.counted += window.counted;
      process.serial += window.alone - window.in_mpi_alone + window.single;
      process.in_turns += window.in_turns;
      process.in_mpi_alone += window.in_mpi_alone;
      process.nobody += window.nobody;
      verdicts[i] = window.verdict();
      process.serial_blocked += std::min(window.of_principal.blocked, window.alone);
      longest = std::max(longest, window.length);
      process_seconds += window.counted;
    }
    for (const ThreadSpan& span : windows[i].spans) {
      if (span.has_ended) process.threads.erase(span.thread);
    }
    if (!windows[i].has_ended) continue;
    settle(process);
    lanes_.end_process(windows[i].process);
    processes_.erase(windows[i].process);
  }
  if (longest > 0) seconds_by_processes_[static_cast<int>(std::lround(process_seconds / longest))] += longest;
  return verdicts;
}

TimeTotals TimeLedger::totals() const {
  TimeTotals totals = totals_;
  double all = 0;
  for (const auto& [processes, seconds] : seconds_by_processes_) all += processes > 0 ? seconds : 0;
  double with_as_many = all;
  int most_processes = 1;
  for (const auto& [processes, seconds] : seconds_by_processes_) {
    if (processes == 0) continue;
    if (with_as_many >= all / 10) most_processes = processes;
    with_as_many -= seconds;
  }
  const double threads_each = process_seconds_ > 0 ? seat_seconds_ / process_seconds_ : 0;
  totals.threads =
      std::max(totals.threads_of_process, static_cast<int>(std::lround(most_processes * threads_each)));
  return totals;
}

}  // namespace numawise
