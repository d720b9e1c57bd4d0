#include "top/activity.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/capacity.hpp"
#include "memory/mapping.hpp"

namespace numawise {

ActivityWatch::ActivityWatch(const Topology& topology, const std::vector<std::string>& job_patterns)
    : topology_(topology), jobs_(job_patterns, topology) {
  busy_processes(1);
}

std::vector<BusyProcess> ActivityWatch::busy_processes(double seconds) {
  constexpr double least_load = 0.02;
  const std::map<pid_t, double> before = std::exchange(process_seconds_, {});
  std::vector<BusyProcess> busy;
  for (const std::string& name : list_system_directory("/proc")) {
    const std::optional<ThreadState> state =
        to_unsigned(name) ? parse_stat(read_system_text(text("/proc/{}/stat", name)).value_or(""))
                          : std::nullopt;
    if (!state || state->is_zombie || state->tid == getpid()) continue;
    process_seconds_[state->tid] = state->cpu_seconds;
    const double load =
        (state->cpu_seconds - (before.contains(state->tid) ? before.at(state->tid) : 0)) / seconds;
    if (load < least_load) continue;
    busy.push_back({state->tid,
                    state->name,
                    {.used_cpus = Reading::of(load)},
                    state->resident_pages * page_size_bytes()});
  }
  // Coarsely, so that the ranks of a job do not change places at each look.
  std::ranges::stable_sort(busy, std::greater(), [](const BusyProcess& each) {
    return std::pair(std::lround(*each.use.used_cpus.value * 4), -each.pid);
  });
  busy.resize(std::min(busy.size(), 2 * topology_.cpus.size() + 64));
  return busy;
}

void ActivityWatch::look_at_threads(BusyProcess& process, Activity& activity,
                                    std::map<pid_t, KnownThread>& living) const {
  const double seconds = activity.jobs.seconds;
  ThreadLoad load;
  for (const ThreadState& thread : read_threads(process.pid)) {
    KnownThread& now = living[thread.tid] = {thread.cpu_seconds, thread.waited_seconds};
    const auto before = threads_.find(thread.tid);
    if (before == threads_.end()) continue;
    const double running = std::clamp((now.cpu_seconds - before->second.cpu_seconds) / seconds, 0.0, 1.0);
    const double waiting =
        std::clamp((now.waited_seconds - before->second.waited_seconds) / seconds, 0.0, 1.0);
    load.add(running, waiting, thread.cpus);
    process.use.load = load;
    if (running == 0 || !topology_.positions.contains(thread.last_cpu)) continue;
    process.load_by_cpu[thread.last_cpu] += running;
    const auto node = activity.nodes.find(topology_.cpu(thread.last_cpu).numa);
    if (node == activity.nodes.end() || !node->second.migrations_per_s) continue;
    // Balancing moves a page to the node of the thread that has touched it.
    now.migrated_pages = read_migrated_pages(process.pid, thread.tid);
    if (const auto earlier = before->second.migrated_pages; earlier && now.migrated_pages > earlier)
      *node->second.migrations_per_s += static_cast<double>(*now.migrated_pages - *earlier) / seconds;
  }
}

Activity ActivityWatch::look() {
  Activity activity{.why_no_migrations = why_migrations_are_unknown(), .jobs = jobs_.look(topology_)};
  const double seconds = activity.jobs.seconds;
  const std::map<int, CpuTimes> before = std::exchange(cpu_times_, read_cpu_times());
  for (const auto& [cpu, times] : cpu_times_) {
    if (before.contains(cpu)) activity.load_by_cpu[cpu] = load_between(before.at(cpu), times, seconds);
  }
  for (const NumaNode& node : topology_.nodes) {
    NodeActivity& each = activity.nodes[node.id];
    if (const std::optional<NodeMemory> memory = read_node_memory(node.id); memory && node.memory_bytes)
      each.used_bytes =
          *node.memory_bytes - std::min(*node.memory_bytes, memory->free_bytes + memory->cache_bytes);
    if (activity.why_no_migrations.empty() && !node.cpus.empty()) each.migrations_per_s = 0;
  }
  activity.processes = busy_processes(seconds);
  std::map<pid_t, KnownThread> living;
  for (BusyProcess& process : activity.processes) {
    look_at_threads(process, activity, living);
    const auto job = std::ranges::find_if(activity.jobs.jobs, [&](const Job& each) {
      return std::ranges::binary_search(each.threads, process.pid);
    });
    Job& use = process.use;
    use.id = job != activity.jobs.jobs.end() ? job->id : "";
    use.user = user_of_process(process.pid);
    use.cpus = job != activity.jobs.jobs.end() ? job->cpus : topology_.online_cpus();
    use.cores = topology_.cores_of(use.cpus).size();
    use.findings = job_findings(use, topology_);
  }
  threads_ = std::move(living);
  return activity;
}

}  // namespace numawise
