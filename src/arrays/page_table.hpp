#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/descriptor.hpp"

namespace numawise {

/// What the kernel tells about the pages of another process, while that lives.
class PageTable {
 public:
  explicit PageTable(pid_t process) : process_(process) {}

  /// The node of the page at each address, or absent_page or hidden_page. Returns 0 or an errno.
  int find_nodes(std::span<const std::uint64_t> addresses, std::span<int> nodes);
  /// Whether every page of a range is in memory.
  bool is_all_resident(std::uint64_t start, std::size_t pages);
  /// Its memory policy when this was first asked; empty if that is not known.
  const std::string& policy_of_process();

 private:
  bool read_entries(std::uint64_t start, std::span<std::uint64_t> entries);

  pid_t process_;
  Descriptor pagemap_;
  std::optional<std::string> policy_;
};

}  // namespace numawise
