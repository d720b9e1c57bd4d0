#include "memory/migration.hpp"

#include <fcntl.h>
#include <numaif.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <climits>

#include <sys/mman.h>
#include <sys/syscall.h>
#include <array>
#include <atomic>
#include <mutex>
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "include/numawise/next_touch.h"
#include "memory/census.hpp"
#include "memory/mapping.hpp"
#include "memory/page_nodes.hpp"
#include "memory/policy.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

/// A full node is no failure: what fits has moved, and the count afterwards shows the rest.
void check(long status, pid_t process) {
  if (status >= 0 || errno == ENOMEM) return;
  throw errno_error(text("cannot move the pages of process {}", process),
                    "run as its owner, and choose nodes that its cpuset allows");
}

/// Those that can move: not the zero page, and none that another process has too.
std::vector<void*> resident_pages(const Descriptor& pagemap, std::uintptr_t from, std::uintptr_t to) {
  constexpr std::uint64_t present_and_exclusive = std::uint64_t{1} << 63U | std::uint64_t{1} << 56U;
  const std::size_t page = page_size_bytes();
  std::vector<std::uint64_t> entries((to - from) / page);
  const auto offset = static_cast<off_t>(from / page * sizeof(std::uint64_t));
  if (pread(pagemap.get(), entries.data(), std::span(entries).size_bytes(), offset) < 0) {
    throw errno_error("cannot read the process's page map", "run as its owner");
  }
  std::vector<void*> pages;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if ((entries[i] & present_and_exclusive) == present_and_exclusive)
      pages.push_back(std::bit_cast<void*>(from + i * page));
  }
  return pages;
}

/// On Linux 6.1, move_pages passes over pages that automatic NUMA balancing has marked. Reading a byte of
/// each takes the mark off. Where ptrace rules forbid that, those pages stay, as the count afterwards shows.
void unmark(pid_t process, const std::vector<void*>& pages) {
  std::vector<char> bytes(pages.size());
  const iovec here{bytes.data(), bytes.size()};
  std::vector<iovec> there;
  there.reserve(pages.size());
  for (void* page : pages) there.push_back({page, 1});
  process_vm_readv(process, &here, 1, there.data(), there.size(), 0);
}

struct NodeTraffic {
  int nearest_memory = 0;
  std::atomic<std::int64_t> arrived = 0;
  std::atomic<std::int64_t> left = 0;
};
std::array<NodeTraffic, max_numa_nodes> traffic;
bool has_choice_of_nodes = false;

/// Small, since a program's alternate signal stack may be.
constexpr std::size_t pull_batch = 64;
using PageBatch = std::array<const void*, pull_batch>;

/// Calls `visit` with the addresses and nodes of some pages at a time that are not on `target`.
template <typename Visit>
int for_misplaced(std::span<std::byte> pages, int target, const Visit& visit) {
  const std::size_t page = page_size_bytes();
  PageBatch addresses{};
  std::array<int, pull_batch> nodes{};
  for (std::size_t offset = 0; offset < pages.size();) {
    std::size_t count = 0;
    for (; count < pull_batch && offset < pages.size(); offset += page) addresses[count++] = &pages[offset];
    if (const int code = find_nodes({addresses.data(), count}, nodes); code != 0) return code;
    std::size_t misplaced = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (nodes[i] < 0 || nodes[i] == target) continue;
      addresses[misplaced] = addresses[i];
      nodes[misplaced++] = nodes[i];
    }
    if (misplaced > 0) visit(std::span(addresses).first(misplaced), std::span(nodes).first(misplaced));
  }
  return 0;
}

/// The kernel moves a huge page whole, so two owners would pull it to and fro. Advice about a part splits it.
void split_huge_pages_at_edges(std::span<std::byte> pages) {
  const auto cuts = [](const std::byte* edge) {
    return reinterpret_cast<std::uintptr_t>(edge) % huge_page_size_bytes() != 0;
  };
  constexpr int advice_cold =
      20;  // MADV_COLD, which older headers lack. Before Linux 5.4 the page stays whole.
  const std::size_t page = page_size_bytes();
  if (cuts(pages.data())) madvise(pages.data(), page, advice_cold);
  if (cuts(pages.data() + pages.size())) madvise(pages.last(page).data(), page, advice_cold);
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
  for (const auto& [from, to] : moves) {
    check(migrate_pages(process, node_mask_bits, NodeSet{from}.to_mask(node_mask_bits).data(),
                        NodeSet{to}.to_mask(node_mask_bits).data()),
          process);
  }
}

void interleave_process(pid_t process, const NodeSet& nodes) {
  const std::size_t step = std::min(huge_page_size_bytes(), IOV_MAX * page_size_bytes());
  const Descriptor pagemap(
      open(system_path(text("/proc/{}/pagemap", process)).c_str(), O_RDONLY | O_CLOEXEC));
  const std::map<std::uintptr_t, std::uintptr_t> ends = mapping_ends(process);
  for (const Region& region :
       parse_numa_maps(read_system_text(text("/proc/{}/numa_maps", process)).value_or(""))) {
    const std::uintptr_t end = ends.contains(region.start) ? ends.at(region.start) : 0;
    // Two targets inside one huge page would bounce it between them.
    const std::size_t unit = std::max(huge_page_size_bytes(), region.page_bytes);
    // Runtimes reserve terabytes and use little; stopping at the last resident page spares most of that.
    std::uint64_t seen = 0;
    for (std::uintptr_t from = region.start, to = 0; from < end && seen < total_pages(region.pages);
         from = to) {
      to = std::min(end, (from / step + 1) * step);
      std::vector<void*> pages = resident_pages(pagemap, from, to);
      if (pages.empty()) continue;
      seen += pages.size();
      unmark(process, pages);
      const std::vector<int> targets(pages.size(), nodes.ids()[from / unit % nodes.size()]);
      std::vector<int> statuses(pages.size());
      check(move_pages(process, pages.size(), pages.data(), targets.data(), statuses.data(), MPOL_MF_MOVE),
            process);
    }
  }
}

void prepare_pulling() {
  static std::once_flag once;
  std::call_once(once, [] {
    const Topology machine = load_nodes();
    const NodeSet usable = usable_memory_nodes();
    for (const NumaNode& node : machine.nodes)
      traffic.at(static_cast<std::size_t>(node.id)).nearest_memory = nearest_node(machine, node.id, usable);
    has_choice_of_nodes = machine.nodes.size() > 1;
    huge_page_size_bytes();  // Its first call reads a file.
  });
}

int pull_pages(std::span<std::byte> pages) {
  if (!has_choice_of_nodes || pages.empty()) return 0;
  unsigned node_of_caller = 0;
  if (syscall(SYS_getcpu, nullptr, &node_of_caller, nullptr) != 0) return errno;
  const int target = traffic[node_of_caller].nearest_memory;
  // One address moves a whole huge page, so all are counted beforehand, and those that stayed are taken off.
  std::size_t misplaced = 0;
  const auto count = [&](std::int64_t sign) {
    return for_misplaced(pages, target, [&](std::span<const void*>, std::span<int> nodes) {
      for (const int node : nodes) traffic[static_cast<std::size_t>(node)].left += sign;
      traffic[static_cast<std::size_t>(target)].arrived += sign * std::ssize(nodes);
      misplaced += nodes.size();
    });
  };
  if (const int code = count(1); code != 0 || misplaced == 0) return code;
  split_huge_pages_at_edges(pages);
  int failure = 0;
  for_misplaced(pages, target, [&](std::span<const void*> addresses, std::span<int> status) {
    std::array<int, pull_batch> targets{};
    targets.fill(target);
    if (move_pages(0, addresses.size(), const_cast<void**>(addresses.data()), targets.data(), status.data(),
                   MPOL_MF_MOVE) < 0)
      failure = errno;
  });
  count(-1);
  return failure;
}

}  // namespace numawise

int numawise_moved_pages(int node, int64_t* to_node, int64_t* from_node) {
  if (node < 0 || node >= numawise::max_numa_nodes || to_node == nullptr || from_node == nullptr)
    return -EINVAL;
  *to_node = numawise::traffic[static_cast<std::size_t>(node)].arrived;
  *from_node = numawise::traffic[static_cast<std::size_t>(node)].left;
  return 0;
}
