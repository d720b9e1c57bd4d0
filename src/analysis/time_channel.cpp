#include "analysis/time_channel.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstring>

namespace numawise {

WaitsSection::WaitsSection(Channel* channel) {
  const std::size_t count =
      channel != nullptr ? channel->size_bytes(SECTION_WAITS) / sizeof(NumawiseWaits) : 0;
  if (count > 0)
    slots_ = {static_cast<NumawiseWaits*>(channel->map(SECTION_WAITS, count * sizeof(NumawiseWaits))), count};
}

WaitsSection::~WaitsSection() {
  if (!slots_.empty()) munmap(slots_.data(), slots_.size_bytes());
}

NumawiseWaitClocks WaitsSection::clocks(std::size_t slot) const {
  constexpr int most_attempts = 50;
  const NumawiseWaits& waits = slots_[slot];
  NumawiseWaitClocks copy{};
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::uint32_t before = __atomic_load_n(&waits.sequence, __ATOMIC_ACQUIRE);
    std::memcpy(&copy, &waits.clocks, sizeof copy);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (before % 2 == 0 && before == __atomic_load_n(&waits.sequence, __ATOMIC_RELAXED)) break;
  }
  return copy;
}

ThreadReading WaitsSection::reading(const NumawiseWaitClocks& own, double started_at, double time) const {
  const double life = std::max(0.0, time - started_at);
  const auto seconds = [&](std::int64_t nanoseconds) {
    return std::clamp(static_cast<double>(nanoseconds) / 1e9, 0.0, life);
  };
  const auto since = [&](std::int64_t nanoseconds) {
    return nanoseconds > 0
               ? std::max(0.0, time - std::max(static_cast<double>(nanoseconds) / 1e9, started_at))
               : 0;
  };
  ThreadReading reading{
      .time = time,
      .is_waiting = own.activity >= ACTIVITY_TEAM,
      .waiting_cpu = seconds(own.waiting_cpu_ns),
      .off_cpu = seconds(own.off_cpu_ns),
      .led_threads = static_cast<int>(std::min<std::uint64_t>(own.team.threads, 1U << 20U))};
  double all = 0;
  for (std::size_t activity = 0; activity < ACTIVITY_COUNT; ++activity) {
    const double total =
        seconds(own.total_ns[activity]) + (activity == own.activity ? since(own.since_ns) : 0);
    reading.activities.values[activity] = total;
    all += total;
  }
  // That is all of it for a thread without a recorder.
  reading.activities[ACTIVITY_OUTSIDE] += std::max(0.0, life - all);
  if (own.leader == 0 || own.leader > slots_.size()) return reading;
  const NumawiseTeamClocks team = clocks(own.leader - 1).team;
  reading.leader = own.leader;
  reading.team_parallel = seconds(own.team.parallel_ns) + since(own.team.parallel_since_ns);
  reading.team_single = seconds(own.team.single_ns);
  reading.team_stalled = std::max(0.0, static_cast<double>(team.stalled_ns) / 1e9);
  reading.team_overhead = std::max(0.0, static_cast<double>(team.overhead_ns) / 1e9);
  return reading;
}

std::optional<NumawiseActivity> WaitsSection::activity_at(std::size_t slot, double time) const {
  // The thread may be overwriting the oldest ones.
  constexpr std::uint64_t readable = NUMAWISE_RECENT_CHANGES - 16;
  const NumawiseWaits& waits = slots_[slot];
  const auto change = [&](std::uint64_t number) {
    return __atomic_load_n(&waits.recent_changes[number % NUMAWISE_RECENT_CHANGES], __ATOMIC_RELAXED);
  };
  const auto is_later = [&](std::uint64_t number) {
    return static_cast<double>(change(number) >> NUMAWISE_ACTIVITY_BITS) > time * 1e9;
  };
  std::uint64_t end = __atomic_load_n(&waits.clocks.changes, __ATOMIC_ACQUIRE);
  std::uint64_t first = end > readable ? end - readable : 0;
  if (end == 0 || is_later(first)) return first == 0 ? std::optional(ACTIVITY_OUTSIDE) : std::nullopt;
  while (end - first > 1) {
    const std::uint64_t middle = first + (end - first) / 2;
    (is_later(middle) ? end : first) = middle;
  }
  const std::uint64_t activity = change(first) % (1U << NUMAWISE_ACTIVITY_BITS);
  return activity < ACTIVITY_COUNT ? std::optional(static_cast<NumawiseActivity>(activity)) : std::nullopt;
}

std::span<const NumawiseWaitSite> WaitsSection::sites(std::size_t slot) const {
  const std::uint32_t used = __atomic_load_n(&slots_[slot].used_sites, __ATOMIC_ACQUIRE);
  return {slots_[slot].sites, std::min<std::size_t>(used, NUMAWISE_WAIT_SITES)};
}

}  // namespace numawise
