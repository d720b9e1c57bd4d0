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

}  // namespace

void set_range_policy(std::span<std::byte> range, const Placement& placement) {
  const std::vector<unsigned long> mask = placement.nodes.to_mask(mask_bits);
  const int mode = kernel_mode(placement.policy);
  if (syscall(SYS_mbind, range.data(), range.size(), mode, mask.data(), mask_bits, 0) == 0) return;
  // Containers often forbid the call, and some kernels lack it. First touch is what they do anyway.
  const bool is_unavailable = errno == EPERM || errno == ENOSYS;
  if (is_unavailable && mode == MPOL_LOCAL) return;
  throw errno_error("cannot place memory as " + placement.name(),
                    is_unavailable ? "this kernel or container has no memory policies, so use first-touch"
                                   : "check the nodes with topo");
}

}  // namespace numawise
