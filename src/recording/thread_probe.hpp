#pragma once

#include "recording/observer.hpp"
#include "recording/perf_ring.hpp"
#include "recording/thread_slots.hpp"

namespace numawise {

struct SamplingChoice {
  SamplingMethod method = SamplingMethod::perf_events;
  std::string reason{};  ///< Why it is not perf events.
};

/// Tries perf events on that process. The timer needs the recorder.
SamplingChoice choose_sampling(pid_t process, bool can_have_recorder);

/// The CPU time between two samples of a thread. A long run and many threads give enough samples at a lower
/// rate, and one perfctr must keep up with them all.
double sampling_period_seconds(double run_seconds, std::size_t running_threads);

/// A sample before it is unwound.
struct RawSample {
  double time = 0;
  double seconds = 0;
  int cpu = 0;
  Registers registers{};
  std::span<const std::uint8_t> stack{};
};

/// What we hold open in order to watch one thread: its scheduler's clocks, and its sampling event.
class ThreadProbe {
 public:
  /// Its clocks count from now on, or from its creation if `cpu_seconds_at_start` is known.
  ThreadProbe(pid_t process, pid_t thread, std::optional<double> cpu_seconds_at_start);

  /// False if the kernel refuses, although the thread is there.
  bool start_sampling(double period_seconds, std::size_t ring_bytes);
  /// Null unless sampling has started. It hangs up when the thread ends.
  [[nodiscard]] std::optional<int> descriptor() const;
  /// Read the samples first, since each counts for the period at which it is read.
  void set_period(double seconds);

  /// Null if the thread is gone.
  [[nodiscard]] std::optional<ThreadClocks> clocks() const;
  /// Those taken before `time`.
  void read_samples(double time, const std::function<void(const RawSample&)>& use);
  [[nodiscard]] std::uint64_t lost_samples() const { return ring_ ? ring_->lost() : 0; }

 private:
  pid_t tid_;
  Descriptor statistics_;
  ThreadClocks at_start_{};
  std::optional<PerfRing> ring_;
  double period_seconds_ = 0;
};

/// The same for the samples that the recorder's timer has taken.
void read_timer_samples(ThreadSlots& slots, std::size_t slot, double time,
                        const std::function<void(const RawSample&)>& use);

}  // namespace numawise
