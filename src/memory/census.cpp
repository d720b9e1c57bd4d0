#include "memory/census.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/error.hpp"
#include "memory/mapping.hpp"

namespace numawise {

PageCensus count_pages(std::span<const std::byte> range) {
  constexpr std::size_t batch = 4096;
  const std::size_t page = page_size_bytes();
  PageCensus census;
  std::vector<const void*> addresses;
  std::vector<int> nodes;
  for (std::size_t offset = 0; offset < range.size();) {
    addresses.clear();
    for (; offset < range.size() && addresses.size() < batch; offset += page)
      addresses.push_back(&range[offset]);
    nodes.resize(addresses.size());
    // Without target nodes, move_pages only reports.
    if (syscall(SYS_move_pages, 0, addresses.size(), addresses.data(), nullptr, nodes.data(), 0) != 0) {
      return {.reason =
                  "the kernel does not report page locations here (move_pages: " + errno_text(errno) + ")"};
    }
    for (const int node : nodes) {
      if (node >= 0) ++census.pages[node];
    }
  }
  return census;
}

}  // namespace numawise
