#include "analysis/time_thread.hpp"

#include <numeric>
#include <utility>

namespace numawise {
namespace {

/// The scheduler's count of a running thread is as old as the last tick.
constexpr double tick_seconds = 0.004;
constexpr double most_spare_seconds = 0.03;

double untimed_seconds(const ThreadReading& reading) {
  return reading.activities[ACTIVITY_OUTSIDE] + reading.activities[ACTIVITY_BODY];
}

double sum_of(const ByOccupation& seconds) {
  return std::accumulate(seconds.values.begin(), seconds.values.end(), 0.0);
}

void add_occupations(ThreadSpan& span, const ByOccupation& seconds, double factor) {
  span.own[TimeKind::work] += seconds[Occupation::work] * factor;
  span.own[TimeKind::runtime] += seconds[Occupation::runtime] * factor;
  span.own[TimeKind::locks] += seconds[Occupation::lock] * factor;
  span.own[TimeKind::mpi] += seconds[Occupation::mpi] * factor;
  span.own[TimeKind::blocked] += seconds[Occupation::blocked] * factor;
  span.idle += seconds[Occupation::other_threads] * factor;
  span.for_children += seconds[Occupation::children] * factor;
}

/// Takes up to `wanted` out of `source`.
double take_from(double& source, double wanted) {
  const double taken = std::max(0.0, std::min(source, wanted));
  source -= taken;
  return taken;
}

}  // namespace

bool ThreadAccount::may_be_asleep(const ThreadReading& reading) const {
  const double wanted_cpu = reading.running + reading.queued - previous_.running - previous_.queued;
  return has_slept_ || wanted_cpu < untimed_seconds(reading) - untimed_seconds(previous_) - tick_seconds;
}

void ThreadAccount::note_sleep(Occupation cause) {
  for (double& votes : sleep_votes_.values) votes /= 4;
  sleep_votes_[cause] += 1;
}

double ThreadAccount::take_time_off_cpu(const ThreadReading& reading, double active) {
  const bool has_run = reading.running > previous_.running;
  double off_cpu = reading.off_cpu;
  // The clocks of a thread that was killed are those of the look before.
  if (!reading.is_waiting && (has_run || !reading.has_ended || !was_running_)) {
    const double lag =
        reading.has_ended ? 0 : std::clamp(reading.running - previous_.running, 0.0, tick_seconds);
    off_cpu = std::max(off_cpu, untimed_seconds(reading) - (reading.running - reading.waiting_cpu) - lag);
  }
  const double taken = std::clamp(off_cpu - counted_off_cpu_, 0.0, active);
  counted_off_cpu_ += taken;
  was_running_ = taken < active / 2;
  return taken;
}

ByOccupation ThreadAccount::split_running(double running, const SampledTime& samples) {
  seconds_since_yield_ = samples.yields_for ? 0 : seconds_since_yield_ + running;
  yields_for_ = samples.yields_for.value_or(seconds_since_yield_ < 0.2 ? yields_for_ : Occupation::work);

  // Samples get lost, and perf events take none in the kernel. The others stand in for them, except in a
  // thread that spins on a system call, since that is mostly in the kernel.
  const double sampled = sum_of(samples.untimed);
  const bool spins_in_kernel = yields_for_ != Occupation::work && samples.placed >= samples.all;
  const double scale = spins_in_kernel || sampled <= 0 ? 1 : running / sampled;
  for (std::size_t i = 0; i < occupation_count; ++i)
    spare_sampled_.values[i] += samples.untimed.values[i] * scale;
  if (spins_in_kernel) spare_sampled_[yields_for_] += running - sampled;

  ByOccupation seconds;
  for (const Occupation each :
       {Occupation::mpi, Occupation::other_threads, Occupation::lock, Occupation::runtime}) {
    double& spare = spare_sampled_[each];
    seconds[each] = take_from(spare, running);
    running -= seconds[each];
    spare = std::clamp(spare, -most_spare_seconds, most_spare_seconds);
  }
  spare_sampled_[Occupation::work] = 0;
  seconds[Occupation::work] = running;
  return seconds;
}

void ThreadAccount::add_timed_waits(ThreadSpan& span, const ThreadReading& reading) {
  const auto since = [&](NumawiseActivity activity) {
    return std::max(0.0, reading.activities[activity] - previous_.activities[activity]);
  };
  span.for_team = since(ACTIVITY_TEAM);
  span.skipped = since(ACTIVITY_SKIPPED);
  span.at_barrier = since(ACTIVITY_BARRIER) + span.skipped;
  span.timed_idle = since(ACTIVITY_IDLE);
  span.idle += span.timed_idle;
  span.mpi_setup = since(ACTIVITY_MPI_SETUP);
  span.own[TimeKind::locks] += since(ACTIVITY_LOCK);
  span.own[TimeKind::mpi] += since(ACTIVITY_MPI) + span.mpi_setup;

  // A thread that has been woken no longer waits for anything but a CPU.
  const double spun = reading.waiting_cpu - previous_.waiting_cpu;
  if (span.for_team == 0 && spun < (span.at_barrier + span.idle) / 4) {
    double woken = take_from(spare_queued_, span.at_barrier + span.idle);
    span.own[TimeKind::preempted] += woken;
    woken -= take_from(span.at_barrier, woken);
    take_from(span.idle, woken);
    span.skipped = std::min(span.skipped, span.at_barrier);
  }
}

void ThreadAccount::add_team_clocks(ThreadSpan& span, const ThreadReading& reading) {
  if (reading.led_threads > 1) {
    span.parallel = std::max(0.0, reading.team_parallel - previous_.team_parallel);
    span.single = std::max(0.0, reading.team_single - previous_.team_single);
  }
  // A thread that joins a team late is not charged with its past.
  const double length = span.to - span.from;
  const double most = reading.leader == previous_.leader ? length + most_spare_seconds
                      : previous_.leader == 0            ? length
                                                         : 0;
  const auto charge = [&](TimeKind kind, double& spare, double added) {
    spare += std::clamp(added, 0.0, most);
    const double taken = take_from(span.for_team, spare);
    span.own[kind] += taken;
    spare = std::min(spare - taken, most_spare_seconds);
  };
  charge(TimeKind::runtime, spare_overhead_, reading.team_overhead - previous_.team_overhead);
  charge(TimeKind::preempted, spare_stalled_, reading.team_stalled - previous_.team_stalled);
}

ThreadSpan ThreadAccount::advance(const ThreadReading& reading, const SampledTime& samples) {
  ThreadSpan span{.from = previous_.time,
                  .to = std::max(reading.time, previous_.time),
                  .has_ended = reading.has_ended,
                  .held = std::exchange(held_, 0),
                  .is_in_team = reading.leader != 0,
                  .led_threads = reading.led_threads};
  const double length = span.to - span.from;
  const double active = std::clamp(untimed_seconds(reading) - untimed_seconds(previous_), 0.0, length);
  double asleep = take_time_off_cpu(reading, active);
  const double running = active - asleep;
  spare_queued_ += std::max(0.0, reading.queued - previous_.queued);
  // The scheduler counts a wait for a CPU only when that is over.
  const bool never_sleeps = sum_of(sleep_votes_) == 0 && reading.queued > counted_off_cpu_ / 2;
  const double preempted = never_sleeps ? asleep : std::clamp(spare_queued_, 0.0, asleep);
  spare_queued_ = std::max(spare_queued_ - preempted, -most_spare_seconds);
  asleep -= preempted;
  has_slept_ = asleep > length / 20;

  // A thread that is pre-empted while it spins is still waiting.
  ByOccupation occupations = split_running(running, samples);
  span.own[TimeKind::work] = std::exchange(occupations[Occupation::work], 0);
  span.own[TimeKind::runtime] = std::exchange(occupations[Occupation::runtime], 0);
  const double preempted_per_second = running > 0 ? preempted / running : 0;
  add_occupations(span, occupations, 1 + preempted_per_second);
  span.own[TimeKind::preempted] = std::max(0.0, preempted - sum_of(occupations) * preempted_per_second);
  if (const double votes = sum_of(sleep_votes_); votes > 0) {
    add_occupations(span, sleep_votes_, asleep / votes);
  } else {
    span.own[TimeKind::blocked] += asleep;
  }
  add_timed_waits(span, reading);
  add_team_clocks(span, reading);
  if (const double sampled = sum_of(samples.untimed); reading.leader == 0 && sampled > 0)
    span.parallel = running * samples.inside_runtime / sampled;
  spare_queued_ = std::min(spare_queued_, most_spare_seconds);
  previous_ = reading;
  previous_.time = span.to;
  return span;
}

}  // namespace numawise
