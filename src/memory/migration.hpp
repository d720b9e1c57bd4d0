#pragma once

#include <sys/types.h>

#include <map>

#include <cstddef>
#include <span>
#include "memory/placement.hpp"

// Moving pages that exist to other NUMA nodes.
namespace numawise {

/// Where the pages of each node go when they must all end up on `targets`: nowhere if they are there already,
/// else after the threads that have left that node (`thread_moves`: old node to new), else to the nearest.
std::map<int, int> plan_migration(const Topology& topology, const NodeSet& targets,
                                  const std::map<int, int>& thread_moves);

/// Moves a running process's pages from node to node. Pages that are shared or do not fit stay behind, so
/// count them afterwards. The policy for its future pages cannot be changed from outside.
void migrate_process(pid_t process, const std::map<int, int>& moves);

/// Deals its pages over the nodes, in units of a huge page.
void interleave_process(pid_t process, const NodeSet& nodes);

/// Reads what pull_pages() needs to know about the machine. Call it once before, outside a signal handler.
void prepare_pulling();

/// Moves whole pages to the memory nearest the calling thread, and counts them. Returns 0 or an errno; pages
/// that the kernel will not move, such as those shared with a child, stay without one. Safe in a signal
/// handler.
int pull_pages(std::span<std::byte> pages);

}  // namespace numawise
