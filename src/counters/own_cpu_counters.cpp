#include "counters/own_cpu_counters.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/clock.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {
namespace {

constexpr double shortest_pause_seconds = 0.002;

}  // namespace

OwnCpuCounters::OwnCpuCounters(PerfCalls& calls, std::vector<CounterSet*> sets, pid_t process,
                               const Columns& columns, Channel& channel, EventLoop& loop)
    : cpus_(columns.cpus),
      counted_time_(calls, {.tasks = {process}, .starts_at_exec = true, .is_inherited = false}, {}, columns),
      all_time_(calls, {.tasks = {process}, .starts_at_exec = true, .is_on_any_cpu = true}, {}, columns),
      sets_(std::move(sets)),
      requests_(static_cast<NumawiseCounterRequests*>(channel.map(SECTION_COUNTERS, sizeof *requests_))),
      threads_{{process, {{0, process}, cpus_}}},
      next_look_(loop.after(HUGE_VAL, [this] { follow_affinities(); })) {
  requests_->launcher = getpid();
  sets_.push_back(&counted_time_);
  counted_time_.start();
  all_time_.start();
  loop.on_signal(SIGURG, [this](const signalfd_siginfo&) { answer_requests(); });
}

OwnCpuCounters::~OwnCpuCounters() { munmap(requests_, sizeof *requests_); }

void OwnCpuCounters::answer_requests() {
  for (std::uint32_t& slot : requests_->slots) {
    std::uint32_t request = __atomic_load_n(&slot, __ATOMIC_SEQ_CST);
    if (request == 0) continue;
    const std::uint32_t kind = request >> NUMAWISE_REQUEST_SHIFT;
    const auto id = static_cast<pid_t>(request & ((1U << NUMAWISE_REQUEST_SHIFT) - 1));
    // The program can write any number, and we may have the right to count other users' threads.
    const bool is_users = id > 0 && kill(id, 0) == 0;
    if (is_users && kind == REQUEST_FOR_NEW_THREAD) count_on_allowed_cpus(start_afresh(id, false));
    if (is_users && kind == REQUEST_TO_PASS_ON) count_on(start_afresh(id, true), cpus_);
    if (kind == REQUEST_AFTER_MOVE && threads_.contains(id)) count_on_allowed_cpus(threads_.at(id));
    has_passed_counters_on_ |= kind == REQUEST_TO_PASS_ON;
    __atomic_compare_exchange_n(&slot, &request, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &slot, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    last_request_at_ = monotonic_seconds();
    const double pause = kind == REQUEST_AFTER_MOVE ? 0 : shortest_pause_seconds;
    next_look_.due = std::min(next_look_.due, last_request_at_ + pause);
  }
}

OwnCpuCounters::Thread& OwnCpuCounters::start_afresh(pid_t id, bool is_inherited) {
  Thread& thread = threads_[id];
  close_counters(thread);
  return thread = {{tasks_++, id, is_inherited}};
}

void OwnCpuCounters::count_on(Thread& thread, const CpuSet& cpus) {
  const CpuSet added = (cpus & cpus_) - thread.counted_on;
  for (CounterSet* set : sets_) set->add(thread.task, added);
  thread.counted_on = thread.counted_on | added;
}

void OwnCpuCounters::count_on_allowed_cpus(Thread& thread) {
  count_on(thread, thread_affinity(thread.task.id).value_or(CpuSet()));
}

void OwnCpuCounters::close_counters(const Thread& thread) {
  if (thread.task.is_inherited) return;  // They go on counting its descendants.
  for (CounterSet* set : sets_) set->remove(thread.task, thread.counted_on);
}

/// Finds the threads that have ended, and those that were moved without a request of their own: by another
/// thread, from outside, or by libomp's direct system call.
void OwnCpuCounters::follow_affinities() {
  // libomp allows each new thread all CPUs for a moment, which is not worth counters on all of them.
  constexpr double moment_seconds = 0.1;
  const double now = monotonic_seconds();
  for (auto each = threads_.begin(); each != threads_.end();) {
    Thread& thread = each->second;
    const std::optional<CpuSet> allowed = thread_affinity(thread.task.id);
    if (!allowed) {
      close_counters(thread);
      each = threads_.erase(each);
      continue;
    }
    const CpuSet missing = (*allowed & cpus_) - thread.counted_on;
    if (std::exchange(thread.waiting_cpus, missing) != missing) thread.waiting_since = now;
    if (allowed->size() == 1 || now - thread.waiting_since > moment_seconds) count_on(thread, missing);
    ++each;
  }
  // Moves are likeliest soon after a thread's start. The looks never take more than a small share of the
  // time.
  const double after = monotonic_seconds();
  next_look_.restart(
      std::max(std::clamp((after - last_request_at_) / 4, shortest_pause_seconds, 1.0), 10 * (after - now)));
}

std::optional<double> OwnCpuCounters::share_if_incomplete() {
  // Each thread runs for some microseconds before it can ask.
  constexpr double seconds_to_ask = 500e-6;
  constexpr double least_share = 0.99;
  counted_time_.take();
  all_time_.take();
  const std::optional<double> counted = counted_time_.counted_seconds();
  const std::optional<double> all = all_time_.counted_seconds();
  if (!counted || !all) return std::nullopt;
  const double allowance = 0.005 + seconds_to_ask * static_cast<double>(tasks_);
  return *counted + allowance < least_share * *all ? std::optional(*counted / *all) : std::nullopt;
}

}  // namespace numawise
