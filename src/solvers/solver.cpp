#include "solvers/solver.hpp"

#include <sys/mman.h>

#include "memory/policy.hpp"

namespace numawise {

std::byte* SolverMemory::allocate_bytes(std::size_t size_bytes) {
  // Arrays that all start on a huge page would meet in the same cache sets.
  const std::size_t offset = mappings_.size() % 8 * 2624;
  const Mapping& mapping = mappings_.emplace_back(offset + size_bytes, placement_,
                                                  huge_pages_for(huge_pages_, size_bytes, threads_));
  if (allows_balancing_) reset_range_policy(mapping.bytes());
  return arrays_.emplace_back(mapping.bytes()).data() + offset;
}

void SolverMemory::discard_pages() {
  for (const std::span<std::byte> array : arrays_) madvise(array.data(), array.size(), MADV_DONTNEED);
}

}  // namespace numawise
