#include "arrays/teams.hpp"

#include <algorithm>
#include <limits>

namespace numawise {
namespace {

/// A thread or a process.
struct TeamMember {
  int number = 0;
  int order = 0;
  double from = 0;
  double until = 0;
  double cpu_seconds = 0;
  double touched_bytes = 0;
};

using TeamMembers = std::vector<TeamMember>;

/// For each member, how many lived in the middle of its life. So a short overlap with a successor, whose
/// start may be noticed before this one's end, counts for nothing.
std::vector<std::size_t> numbers_living_beside(const TeamMembers& members) {
  std::vector<double> starts;
  std::vector<double> ends;
  for (const TeamMember& member : members) {
    starts.push_back(member.from);
    ends.push_back(member.until);
  }
  std::ranges::sort(starts);
  std::ranges::sort(ends);
  std::vector<std::size_t> counts;
  for (const TeamMember& member : members) {
    const double middle = (member.from + member.until) / 2;
    const auto started = std::ranges::upper_bound(starts, middle) - starts.begin();
    const auto ended = std::ranges::lower_bound(ends, middle) - ends.begin();
    counts.push_back(static_cast<std::size_t>(started - ended));
  }
  return counts;
}

std::map<std::size_t, TeamMembers> threads_by_process(const AccessRecord& record) {
  std::map<int, double> touched;
  for (const auto& row : record.stretches) {
    for (const Stretch& stretch : row) {
      for (const auto& [toucher, bytes] : stretch.touched_bytes) touched[toucher.first] += bytes;
    }
  }
  double end = 0;
  for (const SeenAccess& access : record.accesses) end = std::max(end, access.time);
  std::map<std::size_t, TeamMembers> processes;
  for (const auto& [number, thread] : record.threads) {
    const double until = std::max(thread.started_at, thread.ended_at.value_or(end));
    TeamMember member{number, thread.order, thread.started_at, until, 0, touched[number]};
    for (const auto& on_cpu : thread.seconds_on_cpu) member.cpu_seconds += on_cpu.second;
    processes[thread.process].push_back(member);
  }
  for (auto& process : processes) std::ranges::sort(process.second, {}, &TeamMember::order);
  return processes;
}

/// Those other than the main thread that did a part of the work, or of the first touch.
TeamMembers workers_among(const TeamMembers& threads) {
  double most_seconds = 0;
  double most_bytes = 0;
  for (const TeamMember& thread : threads) {
    most_seconds = std::max(most_seconds, thread.cpu_seconds);
    if (thread.order != 0) most_bytes = std::max(most_bytes, thread.touched_bytes);
  }
  TeamMembers workers;
  std::ranges::copy_if(threads, std::back_inserter(workers), [&](const TeamMember& thread) {
    return thread.order != 0 && (thread.cpu_seconds >= 0.02 * most_seconds ||
                                 thread.touched_bytes >= std::max(0.1 * most_bytes, 1e6));
  });
  return workers;
}

using AccessesByThread = std::map<int, std::vector<const SeenAccess*>>;

/// Whether the main thread used data about as much as one of `size` workers, while they did. If the samples
/// are too few to tell, its CPU time decides.
bool works_with(const TeamMember& main, const TeamMembers& workers, std::size_t size,
                AccessesByThread& accesses) {
  double from = std::numeric_limits<double>::infinity();
  double until = 0;
  double cpu_seconds = 0;
  std::size_t samples = 0;
  for (const TeamMember& worker : workers) {
    cpu_seconds += worker.cpu_seconds;
    for (const SeenAccess* access : accesses[worker.number]) {
      from = std::min(from, access->time);
      until = std::max(until, access->time);
      ++samples;
    }
  }
  if (samples < 20 * size) return main.cpu_seconds >= 0.5 * cpu_seconds / static_cast<double>(size);
  const auto own = std::ranges::count_if(accesses[main.number], [&](const SeenAccess* access) {
    return access->time >= from && access->time <= until;
  });
  return 10 * size * static_cast<std::size_t>(own) >= samples;
}

void place_threads(const TeamMembers& threads, AccessesByThread& accesses, Teams& teams) {
  const TeamMembers workers = workers_among(threads);
  const std::size_t at_once = workers.empty() ? 0 : std::ranges::max(numbers_living_beside(workers));
  const TeamMember& main = threads.front();
  const bool has_main = main.order == 0 && (workers.empty() || works_with(main, workers, at_once, accesses));
  const std::size_t first = has_main ? 1 : 0;
  if (has_main) teams.threads[main.number] = {0, first + at_once};
  for (std::size_t i = 0; i < workers.size(); ++i)
    teams.threads[workers[i].number] = {first + i % at_once, first + at_once};
}

}  // namespace

std::size_t Teams::largest() const {
  std::size_t most = 1;
  for (const auto& thread : threads) most = std::max(most, thread.second.size);
  return most;
}

std::size_t Teams::most_processes() const {
  std::size_t most = 1;
  for (const auto& process : processes) most = std::max(most, process.second.size);
  return most;
}

Teams teams_of(const AccessRecord& record) {
  AccessesByThread accesses;
  for (const SeenAccess& access : record.accesses) accesses[access.thread].push_back(&access);
  Teams teams;
  TeamMembers processes;
  double most_seconds = 0;
  for (const auto& [number, threads] : threads_by_process(record)) {
    place_threads(threads, accesses, teams);
    TeamMember process{.number = static_cast<int>(number), .from = threads.front().from};
    for (const TeamMember& thread : threads) {
      process.until = std::max(process.until, thread.until);
      process.cpu_seconds += thread.cpu_seconds;
    }
    most_seconds = std::max(most_seconds, process.cpu_seconds);
    processes.push_back(process);
  }
  std::erase_if(processes, [&](const TeamMember& each) { return each.cpu_seconds < 0.1 * most_seconds; });
  const std::vector<std::size_t> at_once = numbers_living_beside(processes);
  for (std::size_t i = 0; i < processes.size(); ++i)
    teams.processes[static_cast<std::size_t>(processes[i].number)] = {i % at_once[i], at_once[i]};
  return teams;
}

}  // namespace numawise
