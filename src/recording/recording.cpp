#include "recording/recording.hpp"

#include <sys/epoll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {
namespace {

constexpr double least_seconds_between_clocks = 0.005;
/// Holding a new thread costs about 0.2 ms. So after a burst of threads that live for less than this, only so
/// many a second are held.
constexpr double short_life_seconds = 0.02;
constexpr double short_threads_in_burst = 64;
constexpr double short_threads_per_second = 20;

double seconds_of(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// A user may lock about 500 kB for each CPU. The later threads are sampled less often, and get less.
std::size_t ring_bytes_for(std::size_t threads, std::size_t cpus) {
  constexpr std::size_t kibibyte = 1024;
  if (threads > cpus + 2) return 32 * kibibyte;
  return threads <= 16 ? 256 * kibibyte : 64 * kibibyte;
}

IdSet thread_ids_of(pid_t process) {
  std::vector<int> ids;
  for (const std::string& name : list_system_directory(text("/proc/{}/task", process)))
    ids.push_back(static_cast<int>(to_unsigned(name).value_or(0)));
  return IdSet(ids);
}

/// The inode of its executable; 0 if the process hides that. Null if it has ended. The main thread may have
/// ended before the others.
std::optional<std::uint64_t> program_of(pid_t process) {
  struct stat status {};
  if (stat(text("/proc/{}/exe", process).c_str(), &status) == 0) return status.st_ino;
  if (errno == EACCES) return 0;
  for (const pid_t thread : thread_ids_of(process)) {
    if (stat(text("/proc/{}/task/{}/exe", process, thread).c_str(), &status) == 0) return status.st_ino;
  }
  return std::nullopt;
}

}  // namespace

Recording::Recording(EventLoop& loop, Symbols& symbols, const Topology& topology, Channel* channel,
                     SamplingMethod method, std::function<IdSet()> find_processes)
    : context_{symbols, topology, channel, method, [this](int descriptor) { wake_for(descriptor, 0); }},
      find_processes_(std::move(find_processes)),
      slots_(channel != nullptr ? std::make_unique<ThreadSlots>(*channel) : nullptr),
      rings_(epoll_create1(EPOLL_CLOEXEC)),
      next_look_(loop.after(0, [this] { look(); })),
      started_at_(monotonic_seconds()),
      clocks_read_at_(started_at_),
      next_search_at_(started_at_) {
  if (!rings_) throw errno_error("cannot wait for samples", "check ulimit -n");
  raise_descriptor_limit();  // The command has been forked, and keeps the user's limit.
  if (slots_ && method == SamplingMethod::timer) slots_->set_timer_period(period_seconds_);
  loop.on_readable(rings_, [this] { next_look_.restart(0); });
  if (slots_) loop.on_signal(SIGURG, [this](const signalfd_siginfo&) { next_look_.restart(0); });
}

/// On edges only, since the event of a thread that has ended stays readable.
void Recording::wake_for(int descriptor, std::uint64_t tag) {
  epoll_event event{EPOLLIN | EPOLLET, {.u64 = tag}};
  epoll_ctl(rings_.get(), EPOLL_CTL_ADD, descriptor, &event);
}

void Recording::look() {
  if (!rings_) return;
  start_announced_threads();
  const double before = monotonic_seconds();
  if (before >= next_search_at_ && !is_finished_) search_for_threads(before);
  notice_ended_threads(before);
  std::vector<std::pair<Process*, std::size_t>> exiting;
  for (const Thread& thread : threads_) {
    if (thread.slot && slots_->is_exiting(*thread.slot)) exiting.emplace_back(thread.owner, *thread.slot);
  }

  const double now = monotonic_seconds();
  for (RunObserver* observer : observers_) observer->before_samples(now);
  for (Thread& thread : threads_) hand_over_samples(thread, now);
  const bool has_any_ended =
      std::ranges::any_of(threads_, [](const Thread& each) { return each.ended_at.has_value(); });
  if (has_any_ended || !exiting.empty() || now >= clocks_read_at_ + least_seconds_between_clocks)
    read_clocks(now);
  for (const auto& [process, slot] : exiting) {
    process->space->refresh();
    for (RunObserver* observer : observers_) observer->process_exiting(*process);
    process->has_begun_exit = true;
    slots_->let_exit(slot);
  }
  remove_what_has_ended();
  next_look_.restart(std::clamp((now - started_at_) / 40, 0.01, 0.1));
}

void Recording::start_announced_threads() {
  if (!slots_) return;
  // A process may have forked, exec'd and created threads since the last look.
  std::vector<std::pair<std::int64_t, std::size_t>> in_order;
  for (std::size_t slot = 0; slot < slots_->count(); ++slot) {
    if (!is_slot_known_[slot] && slots_->state_of(slot) >= SLOT_ANNOUNCED)
      in_order.emplace_back((*slots_)[slot].started_ns, slot);
  }
  std::ranges::sort(in_order);
  for (const auto& [time, slot] : in_order) {
    const NumawiseThreadSlot& announced = (*slots_)[slot];
    const auto known = process_by_id_.find(announced.pid);
    const bool is_new = announced.origin != ORIGIN_CREATED || known == process_by_id_.end();
    is_slot_known_[slot] = true;
    start_thread(is_new ? start_process(announced.pid, slot) : *known->second, announced.tid, slot);
    slots_->let_start(slot);
  }
}

/// A thread of a process with a recorder gets until the next search to announce itself, and so does a new
/// process that may load one.
void Recording::search_for_threads(double now) {
  for (Process& process : processes_) notice_end_or_exec(process);
  std::vector<int> unannounced;
  for (const pid_t pid : find_processes_()) {
    for (const pid_t tid : thread_ids_of(pid)) {
      const auto thread = thread_by_id_.find(tid);
      if (thread != thread_by_id_.end() && !thread->second->owner->is_over) continue;
      const auto process = process_by_id_.find(pid);
      const bool is_known = process != process_by_id_.end();
      if (slots_ && (!is_known || process->second->has_recorder) && !unannounced_.contains(tid)) {
        unannounced.push_back(tid);
      } else if (is_known && (tid != pid || !process->second->has_recorder)) {
        start_thread(*process->second, tid, std::nullopt);
      } else if (!is_known && program_of(pid)) {
        start_thread(start_process(pid, std::nullopt), tid, std::nullopt);
      }
    }
  }
  unannounced_ = IdSet(unannounced);
  // Only a search finds the threads of a static program, so for those it stays frequent.
  const bool all_announce = std::ranges::all_of(processes_, &Process::has_recorder) && unannounced_.empty();
  const double after = monotonic_seconds();
  next_search_at_ = after + std::max(std::min((now - started_at_) / 10, all_announce ? 3 : 0.1),
                                     std::min(100 * (after - now), (now - started_at_) / 4));
}

void Recording::notice_end_or_exec(Process& process) {
  if (process.is_over) return;
  const std::optional<std::uint64_t> program = program_of(process.pid);
  if (program && (*program == process.program || *program == 0)) return;
  process.is_over = true;
  process_by_id_.erase(process.pid);
}

Recording::Process& Recording::start_process(pid_t pid, std::optional<std::size_t> slot) {
  Process& process = processes_.emplace_back();
  process.number = started_processes_++;
  process.pid = pid;
  process.name = read_system_text(text("/proc/{}/comm", pid)).value_or("");
  process.has_recorder = slot.has_value();
  process.program = program_of(pid).value_or(0);
  process.space = std::make_unique<AddressSpace>(pid, context_.symbols);
  if (slot && (*slots_)[*slot].origin == ORIGIN_FORK) {
    const auto parent = process_by_id_.find((*slots_)[*slot].parent);
    if (parent != process_by_id_.end()) process.forked_from = parent->second->number;
  }
  if (Process* before_exec = std::exchange(process_by_id_[pid], &process)) before_exec->is_over = true;
  for (RunObserver* observer : observers_) observer->process_started(process);
  return process;
}

void Recording::start_thread(Process& process, pid_t tid, std::optional<std::size_t> slot) {
  Thread& thread = threads_.emplace_back();
  thread.number = started_threads_++;
  thread.process = thread.owner = &process;
  thread.tid = tid;
  thread.slot = slot;
  thread.started_at = monotonic_seconds();
  std::optional<double> cpu_seconds_at_start;
  if (slot) {
    const NumawiseThreadSlot& announced = (*slots_)[*slot];
    if (announced.start_routine != 0)
      thread.start_routine = process.space->code_address(announced.start_routine);
    thread.stack_address = announced.stack_address;
    if (announced.is_held == 0)
      thread.started_at = std::clamp(seconds_of(announced.started_ns), started_at_, thread.started_at);
    cpu_seconds_at_start = seconds_of(announced.first_cpu_ns);
  }
  Thread* earlier = std::exchange(thread_by_id_[tid], &thread);
  if (earlier != nullptr && !earlier->ended_at &&
      (!earlier->slot || slots_->state_of(*earlier->slot) != SLOT_ENDED))
    earlier->ended_at = std::max(earlier->started_at, thread.started_at);
  if (!slot || slots_->state_of(*slot) != SLOT_ENDED) {
    thread.probe = ThreadProbe(process.pid, tid, cpu_seconds_at_start);
    const std::size_t ring_bytes = ring_bytes_for(threads_.size(), context_.topology.cpus.size());
    if (context_.method == SamplingMethod::perf_events &&
        !thread.probe->start_sampling(period_seconds_, ring_bytes))
      ++totals_.unsampled_threads;
    if (const std::optional<int> descriptor = thread.probe->descriptor()) wake_for(*descriptor, tid);
  }
  for (RunObserver* observer : observers_) observer->thread_started(thread);
}

void Recording::notice_ended_threads(double now) {
  std::array<epoll_event, 64> events{};
  IdSet hung_up;
  for (int count = events.size(); count == static_cast<int>(events.size());) {
    count = epoll_wait(rings_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      if ((event.events & EPOLLHUP) != 0) hung_up.insert(static_cast<int>(event.data.u64));
    }
  }
  for (Process& process : processes_) {
    if (process.has_begun_exit || hung_up.contains(process.pid)) notice_end_or_exec(process);
    process.is_over = process.is_over || is_finished_;
  }
  for (Thread& thread : threads_) {
    if (thread.ended_at) continue;
    if (thread.slot && slots_->state_of(*thread.slot) == SLOT_ENDED) {
      const NumawiseThreadSlot& ended = (*slots_)[*thread.slot];
      thread.ended_at = std::clamp(seconds_of(ended.ended_ns), thread.started_at, monotonic_seconds());
      thread.clocks.running_seconds =
          std::max(0.0, seconds_of(ended.last_cpu_ns) - seconds_of(ended.first_cpu_ns));
    } else if (thread.owner->is_over || hung_up.contains(thread.tid)) {
      thread.ended_at = std::max(now, thread.started_at);
    }
  }
}

void Recording::hand_over_samples(Thread& thread, double now) {
  const auto hand_over = [&](const RawSample& raw) {
    ++totals_.samples;
    thread.process->space->unwind(raw.registers, raw.stack, frames_);
    const Sample sample{thread, raw.time, raw.seconds, raw.cpu, raw.registers, frames_};
    for (RunObserver* observer : observers_) observer->sampled(sample);
  };
  if (context_.method == SamplingMethod::timer && thread.slot) {
    read_timer_samples(*slots_, *thread.slot, now, hand_over);
  } else if (thread.probe) {
    thread.probe->read_samples(std::min(now, thread.ended_at.value_or(now)), hand_over);
  }
}

void Recording::read_clocks(double now) {
  std::vector<const RecordedThread*> all;
  std::size_t running = 0;
  for (Thread& thread : threads_) {
    all.push_back(&thread);
    const std::optional<ThreadClocks> clocks = thread.probe ? thread.probe->clocks() : std::nullopt;
    if (!clocks && !thread.ended_at) thread.ended_at = std::max(now, thread.started_at);
    if (!clocks) continue;
    running += clocks->running_seconds > thread.clocks.running_seconds ? 1 : 0;
    thread.clocks = {std::max(clocks->running_seconds, thread.clocks.running_seconds),
                     clocks->queued_seconds};
  }
  for (RunObserver* observer : observers_) observer->looked(now, all);

  // It never gets shorter again, since each change costs a system call for each thread.
  running = std::min(running, context_.topology.cpus.size());
  period_seconds_ = std::max(period_seconds_, sampling_period_seconds(now - started_at_, running));
  if (slots_ && context_.method == SamplingMethod::timer) slots_->set_timer_period(period_seconds_);
  for (Thread& thread : threads_) {
    if (thread.probe) thread.probe->set_period(period_seconds_);
  }
  recent_short_threads_ =
      std::clamp(recent_short_threads_ - (now - clocks_read_at_) * short_threads_per_second, 0.0,
                 short_threads_in_burst + 1);
  clocks_read_at_ = now;
}

void Recording::remove_what_has_ended() {
  threads_.remove_if([&](const Thread& thread) {
    if (!thread.ended_at) return false;
    for (RunObserver* observer : observers_) observer->thread_ended(thread);
    totals_.cpu_seconds += thread.clocks.running_seconds;
    if (!thread.process->has_recorder)
      totals_.cpu_seconds_without_recorder[thread.process->name] += thread.clocks.running_seconds;
    if (thread.probe) totals_.lost_samples += thread.probe->lost_samples();
    if (*thread.ended_at - thread.started_at < short_life_seconds) ++recent_short_threads_;
    if (thread_by_id_[thread.tid] == &thread) thread_by_id_.erase(thread.tid);
    if (!thread.slot) return true;
    totals_.lost_samples += (*slots_)[*thread.slot].lost_samples;
    // After the end of the recording, the thread may still be writing to its slot.
    if (!is_finished_) slots_->free(*thread.slot);
    is_slot_known_[*thread.slot] = false;
    return true;
  });
  processes_.remove_if([&](const Process& process) {
    if (!process.is_over) return false;
    for (RunObserver* observer : observers_) observer->process_ended(process);
    return true;
  });
  if (slots_) slots_->hold_new_threads(recent_short_threads_ < short_threads_in_burst);
}

RecordingTotals Recording::finish() {
  is_finished_ = true;
  look();
  rings_.close();
  if (slots_) totals_.unsampled_threads += slots_->slotless_threads();
  slots_ = nullptr;
  return totals_;
}

}  // namespace numawise
