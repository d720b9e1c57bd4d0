#include "memory/policy.hpp"

#include <numaif.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/system_files.hpp"
#include "memory/census.hpp"
#include "memory/page_nodes.hpp"
#include "memory/sweep.hpp"

namespace numawise {
namespace {

using Policy = Placement::Policy;

constexpr int local_mode = 4;  // MPOL_LOCAL, which older headers lack.

int kernel_mode(Policy policy) {
  switch (policy) {
    case Policy::interleave: return MPOL_INTERLEAVE;
    case Policy::membind: return MPOL_BIND;
    case Policy::preferred: return MPOL_PREFERRED;
    default: return local_mode;
  }
}

/// Containers often forbid these calls, and some kernels lack them.
bool policies_are_unavailable() { return errno == EPERM || errno == ENOSYS; }

void check(long status, const Placement& placement) {
  if (status == 0) return;
  // First touch is what such a system does anyway.
  if (policies_are_unavailable() && kernel_mode(placement.policy) == local_mode) return;
  throw errno_error("cannot place memory as " + placement.name(),
                    policies_are_unavailable()
                        ? "this kernel or container has no memory policies, so use first-touch"
                        : "check the nodes with topo");
}

/// Balancing leaves alone any explicit policy, unless that carries this flag.
constexpr int invites_balancing = 1 << 13;  // MPOL_F_NUMA_BALANCING, which older headers lack.

/// The policy of the mapping at `address` if it has one, else the thread's; changed so that it is not
/// balanced.
std::optional<KernelPolicy> policy_without_balancing(void* address) {
  KernelPolicy policy;
  if (get_mempolicy(&policy.mode, policy.mask.data(), node_mask_bits, address,
                    address != nullptr ? MPOL_F_ADDR : 0) != 0)
    return std::nullopt;
  if (policy.mode == MPOL_DEFAULT && address != nullptr) return policy_without_balancing(nullptr);
  policy.mode = policy.mode == MPOL_DEFAULT ? local_mode : policy.mode & ~invites_balancing;
  return policy;
}

void fail_to_exempt() {
  if (errno == ENOSYS) return;  // A kernel without NUMA does not balance.
  throw errno_error("cannot switch off NUMA balancing",
                    errno == EPERM ? "let the container use get_mempolicy, set_mempolicy and mbind" : "");
}

}  // namespace

void set_range_policy(std::span<std::byte> range, const Placement& placement) {
  const std::vector<unsigned long> mask = placement.nodes.to_mask(node_mask_bits);
  check(mbind(range.data(), range.size(), kernel_mode(placement.policy), mask.data(), node_mask_bits, 0),
        placement);
}

void reset_range_policy(std::span<std::byte> range) {
  check(mbind(range.data(), range.size(), MPOL_DEFAULT, nullptr, 0, 0), {});
}

void set_process_policy(const Placement& placement) {
  const std::vector<unsigned long> mask = placement.nodes.to_mask(node_mask_bits);
  check(set_mempolicy(kernel_mode(placement.policy), mask.data(), node_mask_bits), placement);
}

void reset_process_policy() { check(set_mempolicy(MPOL_DEFAULT, nullptr, 0), {}); }

void exempt_from_balancing() {
  const std::optional<KernelPolicy> policy = policy_without_balancing(nullptr);
  if (!policy || set_mempolicy(policy->mode, policy->mask.data(), node_mask_bits) != 0) fail_to_exempt();
}

void exempt_from_balancing(const void* start, std::size_t size_bytes) {
  // Each mapping has a policy of its own.
  const std::map<std::uintptr_t, std::uintptr_t> ends = mapping_ends(getpid());
  for (std::span<std::byte> left = pages_around(start, size_bytes); !left.empty();) {
    const auto address = reinterpret_cast<std::uintptr_t>(left.data());
    const auto next = ends.upper_bound(address);
    const std::size_t size = next == ends.end() ? left.size() : std::min(left.size(), next->first - address);
    const std::optional<KernelPolicy> policy = policy_without_balancing(left.data());
    if (!policy || mbind(left.data(), size, policy->mode, policy->mask.data(), node_mask_bits, 0) != 0)
      return fail_to_exempt();
    left = left.subspan(size);
  }
}

bool is_exempt_from_balancing() {
  int mode = MPOL_DEFAULT;
  return get_mempolicy(&mode, nullptr, 0, nullptr, 0) == 0 && mode != MPOL_DEFAULT &&
         (mode & invites_balancing) == 0;
}

BalancingPause::BalancingPause() {
  get_mempolicy(&before_.mode, before_.mask.data(), node_mask_bits, nullptr, 0);
  set_mempolicy(local_mode, nullptr, 0);
}

BalancingPause::~BalancingPause() { set_mempolicy(before_.mode, before_.mask.data(), node_mask_bits); }

NodeSet usable_memory_nodes() {
  std::vector<unsigned long> mask = NodeSet().to_mask(node_mask_bits);
  if (get_mempolicy(nullptr, mask.data(), node_mask_bits, nullptr, MPOL_F_MEMS_ALLOWED) == 0)
    return NodeSet::from_mask(mask);
  return read_system_ids("/sys/devices/system/node/has_memory").value_or(NodeSet{0});
}

std::optional<Placement> requested_placement(const MemoryRequest& options, const Topology& topology,
                                             const CpuList& cpus) {
  if (options.interleave) return Placement{PagePolicy::interleave, memory_near(topology, CpuSet(cpus))};
  if (options.membind) return Placement{PagePolicy::membind, memory_near(topology, CpuSet(cpus))};
  if (!options.policy) return std::nullopt;
  Placement placement = parse_placement(*options.policy, topology, CpuSet(cpus));
  if (placement.policy != PagePolicy::serial) return placement;
  throw Error("which thread touches memory first is up to the program",
              "for the same effect, use --mem preferred:NODE");
}

NodeSet memory_nodes(const std::optional<Placement>& placement, const Topology& topology,
                     const CpuList& cpus) {
  return placement && !placement->nodes.empty() ? placement->nodes : memory_near(topology, CpuSet(cpus));
}

void prepare_memory(const MemoryRequest& options, const Topology& topology, const CpuList& cpus,
                    const Messages& messages) {
  const std::optional<Placement> placement = requested_placement(options, topology, cpus);
  if (options.sweep) sweep_nodes(memory_nodes(placement, topology, cpus), messages);
  if (placement) {
    messages.detail("memory policy " + placement->name());
    // An explicit first-touch policy would switch off NUMA balancing too, which is a choice of its own.
    placement->policy == PagePolicy::first_touch ? reset_process_policy() : set_process_policy(*placement);
  }
  if (options.no_numa_balancing) exempt_from_balancing();
}

}  // namespace numawise
