#include "memory/migration.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/census.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

/// A full node is no failure: what fits has moved, and the count afterwards shows the rest.
void check(long status, pid_t process) {
  if (status >= 0 || errno == ENOMEM) return;
  throw errno_error(text("cannot move the pages of process {}", process),
                    "run as its owner, and choose nodes that its cpuset allows");
}

std::map<std::uintptr_t, std::uintptr_t> mapping_ends(pid_t process) {
  std::map<std::uintptr_t, std::uintptr_t> ends;
  const std::string maps = read_system_text(text("/proc/{}/maps", process)).value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    const std::vector<std::string_view> range = split(split(line, ' ').front(), '-');
    ends[to_unsigned(range.front(), 16).value_or(0)] = to_unsigned(range.back(), 16).value_or(0);
  }
  return ends;
}

}  // namespace

std::map<int, int> plan_migration(const Topology& topology, const NodeSet& targets,
                                  const std::map<int, int>& thread_moves) {
  std::map<int, int> moves;
  for (const NumaNode& node : topology.nodes) {
    if (!node.has_memory() || targets.empty() || targets.contains(node.id)) continue;
    const auto followed = thread_moves.find(node.id);
    moves[node.id] =
        nearest_node(topology, followed != thread_moves.end() ? followed->second : node.id, targets);
  }
  return moves;
}

// Unlike move_pages, this call also moves pages that automatic NUMA balancing has marked.
void migrate_process(pid_t process, const std::map<int, int>& moves) {
  constexpr int bits = max_numa_nodes + 1;
  for (const auto& [from, to] : moves) {
    check(syscall(SYS_migrate_pages, process, bits, NodeSet{from}.to_mask(bits).data(),
                  NodeSet{to}.to_mask(bits).data()),
          process);
  }
}

void interleave_process(pid_t process, const NodeSet& nodes) {
  // Two targets inside one huge page would bounce it between them.
  const std::size_t unit = huge_page_size_bytes();
  const std::size_t page = page_size_bytes();
  const std::map<std::uintptr_t, std::uintptr_t> ends = mapping_ends(process);
  std::vector<std::uintptr_t> addresses;
  std::vector<int> targets;
  std::vector<int> statuses;
  for (const Region& region :
       parse_numa_maps(read_system_text(text("/proc/{}/numa_maps", process)).value_or(""))) {
    const std::uintptr_t end = ends.contains(region.start) ? ends.at(region.start) : 0;
    // Runtimes reserve terabytes and use little; stopping at the last resident page spares most of that.
    std::uint64_t unseen = total_pages(region.pages);
    for (std::uintptr_t address = region.start; address < end && unseen > 0;) {
      const int node = nodes.ids()[address / unit % nodes.size()];
      addresses.clear();
      for (const auto stop = std::min(end, (address / unit + 1) * unit); address < stop; address += page) {
        addresses.push_back(address);
      }
      targets.assign(addresses.size(), node);
      statuses.assign(addresses.size(), -ENOENT);
      check(syscall(SYS_move_pages, process, addresses.size(), addresses.data(), targets.data(),
                    statuses.data(), MPOL_MF_MOVE),
            process);
      for (const int status : statuses)
        unseen -= unseen > 0 && status != -ENOENT && status != -EFAULT ? 1 : 0;
    }
  }
}

}  // namespace numawise
