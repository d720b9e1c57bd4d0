#include "model/other_work.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/cpu_times.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

std::map<pid_t, std::vector<ThreadState>> threads_of_others() {
  std::map<pid_t, std::vector<ThreadState>> processes;
  for (const std::string& name : list_system_directory("/proc")) {
    const auto pid = static_cast<pid_t>(to_unsigned(name).value_or(0));
    if (pid != 0 && pid != getpid()) processes[pid] = read_threads(pid);
  }
  return processes;
}

}  // namespace

std::vector<OtherProcess> watch_other_processes(double seconds) {
  constexpr double least_load = 0.02;
  const double started_at = monotonic_seconds();
  std::map<pid_t, double> used_before;
  for (const auto& [pid, threads] : threads_of_others()) {
    for (const ThreadState& thread : threads) used_before[thread.tid] = thread.cpu_seconds;
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  // Each thread is read as long after this as it was after the start.
  const double elapsed = monotonic_seconds() - started_at;
  std::vector<OtherProcess> others;
  for (const auto& [pid, threads] : threads_of_others()) {
    OtherProcess other{pid};
    for (const ThreadState& thread : threads) {
      // The kernel adds up CPU time in ticks, so a thread can seem to have had more than all of it.
      const double load = std::min(1.0, (thread.cpu_seconds - used_before[thread.tid]) / elapsed);
      if (load < least_load) continue;
      other.load += load;
      other.cpus.insert(thread.last_cpu);
    }
    if (other.cpus.empty()) continue;
    other.name = threads.front().name;
    other.user = user_of_process(pid);
    others.push_back(std::move(other));
  }
  std::ranges::stable_sort(others, std::greater(), &OtherProcess::load);
  return others;
}

std::string name_processes(const std::vector<OtherProcess>& others) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> names;
  for (const OtherProcess& other : others) {
    if (names.size() == most_named)
      return text("{} and {} more", join(names, ", "), others.size() - most_named);
    names.push_back(
        text("process {} ({}, user {}, {:.0f}% CPU)", other.pid, other.name, other.user, 100 * other.load));
  }
  return join(names, ", ");
}

CpuSet watch_busy_cpus(double seconds, double least_share) {
  std::map<int, CpuTimes> before = read_cpu_times();
  const double started_at = monotonic_seconds();
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  const std::map<int, CpuTimes> after = read_cpu_times();
  const double elapsed = monotonic_seconds() - started_at;
  CpuSet busy;
  for (const auto& [cpu, times] : after) {
    if (cpu >= 0 && times.busy_seconds - before[cpu].busy_seconds >= least_share * elapsed) busy.insert(cpu);
  }
  return busy;
}

}  // namespace numawise
