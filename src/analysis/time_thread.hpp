#pragma once

#include "analysis/time_result.hpp"
#include "channel/waits.h"

// One thread's time, from three sources in the order of their trust: the recorder's clocks tell its waits,
// the scheduler's split the rest into running, pre-empted and asleep, and samples find waits in the running
// time.
namespace numawise {

/// What a thread does outside the waits that the recorder times.
enum class Occupation { work, runtime, lock, mpi, other_threads, children, blocked };
constexpr std::size_t occupation_count = 7;

template <typename Key, std::size_t Count>
struct SecondsBy {
  std::array<double, Count> values{};

  double& operator[](Key key) { return values[static_cast<std::size_t>(key)]; }
  double operator[](Key key) const { return values[static_cast<std::size_t>(key)]; }
};

using ByOccupation = SecondsBy<Occupation, occupation_count>;

/// Seconds since the thread started.
struct ThreadReading {
  double time = 0;
  SecondsBy<NumawiseActivity, ACTIVITY_COUNT> activities{};
  bool is_waiting = false;
  double waiting_cpu = 0;
  double off_cpu = 0;
  double running = 0;
  double queued = 0;
  /// The clocks of its OpenMP team, which start anew when the leader changes.
  std::uint32_t leader = 0;
  double team_parallel = 0;
  double team_single = 0;
  double team_overhead = 0;
  double team_stalled = 0;
  int led_threads = 0;  ///< The largest team that it has led.
  bool has_ended = false;
};

/// The CPU time that a thread's samples stand for, since its previous reading.
struct SampledTime {
  double all = 0;
  double placed = 0;                       ///< Of which it is known whether they fell into a timed wait.
  ByOccupation untimed{};                  ///< Those that did not.
  double inside_runtime = 0;               ///< Of these, the ones below a runtime's parallel call.
  std::optional<Occupation> yields_for{};  ///< A sample was in sched_yield.
};

/// A thread's time between two readings.
struct ThreadSpan {
  std::size_t thread = 0;
  bool is_main = false;
  bool is_mpi_helper = false;
  double from = 0;
  double to = 0;
  bool has_ended = false;

  // These add up to its length.
  TimeByKind own{};     ///< Without serial and imbalance, which depend on the other threads.
  double for_team = 0;  ///< In the OpenMP runtime.
  double at_barrier = 0;
  double idle = 0;
  double for_children = 0;

  double held = 0;        ///< By us, before its first span.
  double timed_idle = 0;  ///< The part of idle that the recorder has timed.
  double skipped = 0;     ///< The part of at_barrier after a phase in which it did nothing.
  double mpi_setup = 0;   ///< The part of own[mpi] in MPI_Init and MPI_Finalize.
  double parallel = 0;    ///< In regions that it started.
  double single = 0;  ///< Of that, in "omp single". It is known only afterwards, and may be of earlier spans.
  bool is_in_team = false;
  int led_threads = 0;
};

class ThreadAccount {
 public:
  /// `held_seconds` passed before that start, while we made ready to sample the thread.
  explicit ThreadAccount(double started_at, double held_seconds = 0)
      : previous_{.time = started_at}, held_(held_seconds), spare_stalled_(-held_seconds) {}

  /// Leaves the thread's identity to the caller.
  ThreadSpan advance(const ThreadReading& reading, const SampledTime& samples);

  /// Whether it is worth finding out why it sleeps, before advancing to this reading.
  [[nodiscard]] bool may_be_asleep(const ThreadReading& reading) const;
  void note_sleep(Occupation cause);

 private:
  double take_time_off_cpu(const ThreadReading& reading, double active);
  ByOccupation split_running(double running, const SampledTime& samples);
  void add_timed_waits(ThreadSpan& span, const ThreadReading& reading);
  void add_team_clocks(ThreadSpan& span, const ThreadReading& reading);

  ThreadReading previous_;
  double held_;
  double counted_off_cpu_ = 0;
  bool was_running_ = true;
  bool has_slept_ = false;
  // The sources lag behind each other. What does not fit into one span waits here for the next.
  double spare_queued_ = 0;
  double spare_overhead_ = 0;
  double spare_stalled_;
  ByOccupation spare_sampled_{};
  ByOccupation sleep_votes_{};
  Occupation yields_for_ = Occupation::work;
  double seconds_since_yield_ = 0;
};

}  // namespace numawise
