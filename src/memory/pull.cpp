#include "memory/pull.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>

#include "include/numawise/next_touch.h"
#include "memory/mapping.hpp"
#include "memory/page_nodes.hpp"
#include "memory/policy.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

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
    if (syscall(SYS_move_pages, 0, addresses.size(), addresses.data(), targets.data(), status.data(),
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
