#include "model/cpu_health.hpp"

#include <ctime>
#include <thread>

#include "base/clock.hpp"
#include "base/cpu_times.hpp"
#include "measure/clock_probe.hpp"
#include "report/statistics.hpp"
#include "schedule/team.hpp"

namespace numawise {
namespace {

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

std::vector<CpuHealth> measure_cpu_health(const CpuList& cpus) {
  // Many of the scheduler's slices, so that a rival gets its turns.
  constexpr double seconds = 0.15;
  std::vector<CpuHealth> all(cpus.size());
  Team(cpus).run([&](std::size_t member) {
    const double started_at = monotonic_seconds();
    const double used_before = thread_cpu_seconds();
    std::vector<double> clocks;
    while (clocks.empty() || monotonic_seconds() - started_at < seconds) clocks.push_back(probe_clock_hz());
    all[member].share = (thread_cpu_seconds() - used_before) / (monotonic_seconds() - started_at);
    all[member].clock_hz = summarize(clocks).median;
  });
  return all;
}

std::vector<double> watch_idle_cpus(const CpuList& cpus, double seconds) {
  std::map<int, CpuTimes> before = read_cpu_times();
  const double started_at = monotonic_seconds();
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  std::map<int, CpuTimes> after = read_cpu_times();
  const double elapsed = monotonic_seconds() - started_at;
  std::vector<double> shares;
  for (const int cpu : cpus) shares.push_back((after[cpu].busy_seconds - before[cpu].busy_seconds) / elapsed);
  return shares;
}

}  // namespace numawise
