#include "memory/policy.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"

namespace numawise {
namespace {

using Policy = Placement::Policy;

/// The kernel reads one bit fewer than it is told.
constexpr unsigned long mask_bits = max_numa_nodes + 1;

int kernel_mode(Policy policy) {
  switch (policy) {
    case Policy::interleave: return MPOL_INTERLEAVE;
    case Policy::membind: return MPOL_BIND;
    case Policy::preferred: return MPOL_PREFERRED;
    default: return MPOL_LOCAL;
  }
}

/// Containers often forbid these calls, and some kernels lack them.
bool policies_are_unavailable() { return errno == EPERM || errno == ENOSYS; }

void check(long status, const Placement& placement) {
  if (status == 0) return;
  // First touch is what such a system does anyway.
  if (policies_are_unavailable() && kernel_mode(placement.policy) == MPOL_LOCAL) return;
  throw errno_error("cannot place memory as " + placement.name(),
                    policies_are_unavailable()
                        ? "this kernel or container has no memory policies, so use first-touch"
                        : "check the nodes with topo");
}

}  // namespace

void set_range_policy(std::span<std::byte> range, const Placement& placement) {
  const std::vector<unsigned long> mask = placement.nodes.to_mask(mask_bits);
  check(syscall(SYS_mbind, range.data(), range.size(), kernel_mode(placement.policy), mask.data(), mask_bits,
                0),
        placement);
}

void set_process_policy(const Placement& placement) {
  const std::vector<unsigned long> mask = placement.nodes.to_mask(mask_bits);
  check(syscall(SYS_set_mempolicy, kernel_mode(placement.policy), mask.data(), mask_bits), placement);
}

void reset_process_policy() { check(syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0), {}); }

// Balancing leaves alone any explicit policy, unless that carries a flag which invites it.
void exempt_from_balancing() {
  constexpr int invites_balancing = 1 << 13;  // MPOL_F_NUMA_BALANCING, which older headers lack.
  int mode = MPOL_DEFAULT;
  std::vector<unsigned long> mask = NodeSet().to_mask(mask_bits);
  if (syscall(SYS_get_mempolicy, &mode, mask.data(), mask_bits, nullptr, 0) == 0) {
    mode = mode == MPOL_DEFAULT ? MPOL_LOCAL : mode & ~invites_balancing;
    if (syscall(SYS_set_mempolicy, mode, mask.data(), mask_bits) == 0) return;
  }
  if (errno == ENOSYS) return;  // A kernel without NUMA does not balance.
  throw errno_error("cannot switch off NUMA balancing",
                    "let the container use get_mempolicy and set_mempolicy");
}

}  // namespace numawise
