#include "affinity/repin.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "memory/migration.hpp"

namespace numawise {
namespace {

/// Whether the thread was still there.
bool bind_if_alive(pid_t thread, const CpuSet& cpus) {
  try {
    bind_thread(thread, cpus);
    return true;
  } catch (const Error&) {
    if (thread_affinity(thread)) throw;
    return false;
  }
}

struct MovedThread {
  ThreadState before;
  int cpu = 0;
};

std::vector<MovedThread> bind_threads(pid_t process, const CpuList& cpus) {
  if (kill(process, 0) != 0)
    throw errno_error(text("cannot pin process {}", process), "run as its owner or as root");
  std::vector<MovedThread> moved;
  for (const ThreadState& thread : order_for_pinning(read_threads(process))) {
    const int cpu = cpus[moved.size() % cpus.size()];
    try {
      if (bind_if_alive(thread.tid, {cpu})) moved.push_back({thread, cpu});
    } catch (const Error& error) {
      for (const MovedThread& each : moved) bind_if_alive(each.before.tid, each.before.cpus);
      throw Error(text("process {} is unchanged, since its thread {} {}", process, thread.tid, error.what()));
    }
  }
  return moved;
}

void move_process_pages(pid_t process, const std::vector<MovedThread>& threads, const Topology& topology,
                        const NodeSet& targets, bool interleaves) {
  std::map<int, int> thread_moves;
  for (const MovedThread& thread : threads) {
    for (const int from : topology.nodes_of({thread.before.last_cpu}))
      thread_moves.try_emplace(from, topology.cpu(thread.cpu).numa);
  }
  migrate_process(process, plan_migration(topology, targets, thread_moves));
  if (interleaves && targets.size() > 1) interleave_process(process, targets);
}

void warn_of_pages_left_behind(const PageCensus& census, const NodeSet& targets, const Messages& messages) {
  std::uint64_t outside = 0;
  for (const auto& [node, pages] : census.pages) outside += targets.contains(node) ? 0 : pages;
  // Every process shares a few pages.
  if (outside < std::max<std::uint64_t>(256, total_pages(census.pages) / 20)) return;
  messages.warn(text("{} pages stayed outside node {}: they are shared with another process, or do not fit",
                     outside, targets.to_list()));
}

}  // namespace

std::vector<ThreadState> order_for_pinning(std::vector<ThreadState> threads) {
  if (threads.size() < 2) return threads;
  const std::span others = std::span(threads).subspan(1);
  const double busiest = std::ranges::max(others, {}, &ThreadState::cpu_seconds).cpu_seconds;
  std::ranges::stable_partition(
      others, [&](const ThreadState& thread) { return is_busy(thread.cpu_seconds, busiest); });
  return threads;
}

ObservedPlacement repin_process(pid_t process, ChosenCpus chosen, const MemoryRequest& memory,
                                const Messages& messages) {
  const std::optional<Placement> placement = requested_placement(memory, chosen.topology, chosen.cpus);
  const std::vector<MovedThread> threads = bind_threads(process, chosen.cpus);

  // Pages follow the threads, which may be fewer than the entries.
  chosen.cpus.resize(std::clamp<std::size_t>(threads.size(), 1, chosen.cpus.size()));
  const NodeSet targets = memory_nodes(placement, chosen.topology, chosen.cpus);
  move_process_pages(process, threads, chosen.topology, targets,
                     placement && placement->policy == Placement::Policy::interleave);
  if (placement && !placement->nodes.empty()) {
    messages.note(
        "the pages that exist were moved; Linux cannot set another process's policy, so its new pages, "
        "and NUMA balancing if that is on, will not follow it");
  }

  ObservedPlacement observed{.pages = count_process_pages(process),
                             .migrated_pages = Reading::missing("pin --status counts them")};
  for (const auto& [before, cpu] : threads) {
    observed.threads.push_back(
        {.pid = process,
         .tid = before.tid,
         .name = before.name,
         .role = before.tid == process ? ObservedThread::Role::main : ObservedThread::Role::unknown,
         .intended = CpuSet{cpu},
         .actual = thread_affinity(before.tid),
         .cpu_seconds = before.cpu_seconds});
  }
  warn_of_pages_left_behind(observed.pages, targets, messages);
  return observed;
}

}  // namespace numawise
