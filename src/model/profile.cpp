#include "model/profile.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "measure/clock_probe.hpp"
#include "schedule/team.hpp"
#include "topology/power.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

Value clock_settings(const Topology& topology, const CpuSet& cpus) {
  std::optional<double> limit_hz;
  for (const ClockGroup& group : read_clock_groups(cpus & topology.online_cpus())) {
    if (group.range.limit_hz) limit_hz = std::min(limit_hz.value_or(HUGE_VAL), *group.range.limit_hz);
  }
  const std::optional<TurboSwitch> turbo = read_turbo_switch();
  return Value::Object{{"turbo", turbo ? std::optional(turbo->is_on) : std::nullopt},
                       {"clock_limit_hz", limit_hz}};
}

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// The probe is a chain of dependent additions, which a busy SMT sibling hardly slows.
void measure_cpu_clocks(ProfilePoint& point, const Sampling& /*sampling*/) {
  // Many of the scheduler's slices, so that other work gets its turns.
  constexpr double seconds = 0.15;
  constexpr double least_own_share = 0.75;
  std::vector<double> own_shares(point.cpus.size());
  point.clocks_hz.resize(point.cpus.size());
  Team(point.cpus).run([&](std::size_t member) {
    const double started_at = monotonic_seconds();
    const double used_before = thread_cpu_seconds();
    std::vector<double> clocks;
    while (clocks.empty() || monotonic_seconds() - started_at < seconds) clocks.push_back(probe_clock_hz());
    own_shares[member] = (thread_cpu_seconds() - used_before) / (monotonic_seconds() - started_at);
    point.clocks_hz[member] = summarize(clocks).median;
  });
  point.cycles_per_s = summarize(point.clocks_hz);
  for (std::size_t i = 0; i < point.cpus.size(); ++i) {
    if (own_shares[i] <= least_own_share) point.shared_cpus.insert(point.cpus[i]);
  }
  if (point.shared_cpus.empty()) return;
  point.warnings = {
      Warning::of(Warning::Kind::busy, "other work took turns on CPU " + point.shared_cpus.to_list())};
}

}  // namespace

std::vector<ProfilePoint> Profile::points_of(ProfilePart part) const {
  std::vector<ProfilePoint> found;
  std::ranges::copy_if(points, std::back_inserter(found),
                       [&](const ProfilePoint& point) { return point.part == part && !point.has_failed(); });
  return found;
}

std::optional<std::string> Profile::disturbance() const {
  WarningCounts counts;
  for (const ProfilePoint& point : points) counts.add_point(point.warnings);
  return counts.disturbance();
}

PlannedPoint plan_cpu_clocks(const CpuList& cpus) {
  const ProfilePoint point{{"clock", cpus, "clock of each CPU"}, ProfilePart::clock};
  PlannedPoint planned = plan_point(point.label, point, measure_cpu_clocks);
  planned.estimated_seconds = 0.2;
  return planned;
}

Profile make_profile(const Topology& topology, const CpuSet& cpus, const BenchResults& results) {
  return {read_machine_settings(topology),
          fingerprint(topology),
          Cell::time_of_day(static_cast<double>(std::time(nullptr))).shown,
          cpus,
          clock_settings(topology, cpus),
          topology_data(topology),
          results.is_complete,
          from_value<std::vector<ProfilePoint>>(results.points)};
}

Value profile_document(const Profile& profile) {
  return to_document({"profile", to_value(profile).members()});
}

}  // namespace numawise
