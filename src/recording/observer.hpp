#pragma once

#include <deque>

#include "affinity/channel.hpp"
#include "affinity/launch.hpp"
#include "affinity/thread_clocks.hpp"
#include "symbols/address_space.hpp"
#include "topology/topology.hpp"

// What a recording tells the parts of an analysis while the program runs. Times are seconds on the monotonic
// clock. An observer keeps sums, never all samples, so that a run of days needs no more memory than one of
// seconds.
namespace numawise {

/// A process from its fork or exec to its exit or next exec.
struct RecordedProcess {
  std::size_t number = 0;  ///< Counts from 0. Unlike the id, it is never reused.
  pid_t pid = 0;
  std::optional<std::size_t> forked_from{};  ///< The number of the process whose memory it has copied.
  std::string name{};
  bool has_recorder = false;  ///< False if it is static, or was running before we came.
  std::unique_ptr<AddressSpace> space{};
};

struct RecordedThread {
  std::size_t number = 0;  ///< Counts from 0, and is never reused.
  RecordedProcess* process = nullptr;
  pid_t tid = 0;
  std::optional<std::size_t> slot{};  ///< In the channel's sections. Null if no recorder has announced it.
  CodeAddress start_routine{};
  std::uint64_t stack_address = 0;  ///< Any address in its stack; 0 if unknown.
  double started_at = 0;            ///< Or when we began to watch it.
  std::optional<double> ended_at{};
  ThreadClocks clocks{};  ///< From when we began to watch it to the latest look.

  [[nodiscard]] bool is_main() const { return tid == process->pid; }
};

/// A thread, interrupted while it ran. It is valid during the call only.
struct Sample {
  const RecordedThread& thread;
  double time = 0;
  double seconds = 0;  ///< The CPU time that it stands for.
  int cpu = 0;
  const Registers& registers;
  std::span<const CodeAddress> frames;  ///< The innermost first; never empty.
};

enum class SamplingMethod {
  perf_events,  ///< Time in the kernel gets no samples.
  timer,        ///< Time in the kernel counts for the place to which the thread returns.
  none
};

inline auto names_of(SamplingMethod /*method*/) { return std::array{"perf_events", "timer", "none"}; }

/// What all observers of a run share.
struct RecordingContext {
  Symbols& symbols;
  const Topology& topology;  ///< This machine's.
  Channel* channel;          ///< Null for a process that was running before we came.
  SamplingMethod method;
  /// Makes the recording look as soon as this descriptor is readable, until it is closed.
  std::function<void(int descriptor)> look_when_readable;
};

/// A recording looks at the program every 10 to 50 ms, and sooner when the recorder calls. Each look makes
/// these calls, in this order. A thread or process stays at its address until its end has been told.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void process_started(const RecordedProcess& /*process*/) {}
  /// One that has a slot is usually held meanwhile, before any of its code has run.
  virtual void thread_started(const RecordedThread& /*thread*/) {}
  /// The time to read logs that the samples of this look depend on. Those are all older than `now`.
  virtual void before_samples(double /*now*/) {}
  /// Each thread's samples come in order, one thread after the other.
  virtual void sampled(const Sample& /*sample*/) {}
  /// The threads' clocks are fresh. Calls come at least 5 ms apart, except when a thread or process ends.
  virtual void looked(double /*now*/, std::span<const RecordedThread* const> /*threads*/) {}
  /// It is held before its exit, with its memory still there. A process that crashes or is killed skips this.
  virtual void process_exiting(const RecordedProcess& /*process*/) {}
  /// The slot's data is still there, and is the next thread's afterwards.
  virtual void thread_ended(const RecordedThread& /*thread*/) {}
  virtual void process_ended(const RecordedProcess& /*process*/) {}
};

}  // namespace numawise
