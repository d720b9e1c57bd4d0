#include "model/rivals.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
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

std::string user_of_process(pid_t pid) {
  const std::string status = read_system_text(text("/proc/{}/status", pid)).value_or("");
  const std::vector<std::string_view> ids = words(field_text(status, "Uid").value_or(""));
  const std::optional<std::uint64_t> id = ids.empty() ? std::nullopt : to_unsigned(ids.front());
  if (!id) return "n/a";
  const passwd* user = getpwuid(static_cast<uid_t>(*id));
  return user != nullptr ? user->pw_name : std::to_string(*id);
}

}  // namespace

std::vector<Rival> watch_for_rivals(double seconds) {
  constexpr double least_load = 0.02;
  const double started_at = monotonic_seconds();
  std::map<pid_t, double> used_before;
  for (const auto& [pid, threads] : threads_of_others()) {
    for (const ThreadState& thread : threads) used_before[thread.tid] = thread.cpu_seconds;
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  // Each thread is read as long after this as it was after the start.
  const double elapsed = monotonic_seconds() - started_at;
  std::vector<Rival> rivals;
  for (const auto& [pid, threads] : threads_of_others()) {
    Rival rival{pid};
    for (const ThreadState& thread : threads) {
      // The kernel adds up CPU time in ticks, so a thread can seem to have had more than all of it.
      const double load = std::min(1.0, (thread.cpu_seconds - used_before[thread.tid]) / elapsed);
      if (load < least_load) continue;
      rival.load += load;
      rival.cpus.insert(thread.last_cpu);
    }
    if (rival.cpus.empty()) continue;
    rival.name = threads.front().name;
    rival.user = user_of_process(pid);
    rivals.push_back(std::move(rival));
  }
  std::ranges::stable_sort(rivals, std::greater(), &Rival::load);
  return rivals;
}

std::string name_rivals(const std::vector<Rival>& rivals) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> names;
  for (const Rival& rival : rivals) {
    if (names.size() == most_named)
      return text("{} and {} more", join(names, ", "), rivals.size() - most_named);
    names.push_back(
        text("process {} ({}, user {}, {:.0f}% CPU)", rival.pid, rival.name, rival.user, 100 * rival.load));
  }
  return join(names, ", ");
}

}  // namespace numawise
