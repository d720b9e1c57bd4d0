#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace numawise {

/// Base pages by the kernel's node number. A huge page counts as all the base pages that it covers.
using PagesByNode = std::map<int, std::uint64_t>;

struct PageCensus {
  PagesByNode pages{};
  std::string reason{};  ///< Why the kernel would not say; empty if it did.
};

/// Asks the kernel where the resident pages of a range are. The range must start on a page boundary and have
/// an explicit policy: Linux 6.1 hides pages that automatic NUMA balancing has marked.
PageCensus count_pages(std::span<const std::byte> range);

}  // namespace numawise
