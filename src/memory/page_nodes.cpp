#include "memory/page_nodes.hpp"

#include <fcntl.h>
#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "memory/mapping.hpp"
#include "memory/policy.hpp"

namespace numawise {
namespace {

/// For a page of which move_pages has said `status`. Linux 6.1 gives ENOENT for marked and protected pages,
/// or EFAULT if they are huge, and those also stand for absent pages and the zero page. mincore alone will
/// not do: it says yes to every page of a file that the caller may not write.
bool is_resident(const void* address, int status, Descriptor& pagemap) {
  constexpr std::uint64_t present = std::uint64_t{1} << 63U;
  constexpr std::uint64_t exclusive = std::uint64_t{1} << 56U;
  unsigned char state = 0;
  if (status != -ENOENT && status != -EFAULT) return false;
  if (mincore(pages_around(address, 1).data(), 1, &state) != 0 || (state & 1U) == 0) return false;
  if (!pagemap) pagemap = Descriptor(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::uint64_t entry = 0;
  const auto offset =
      static_cast<off_t>(reinterpret_cast<std::uintptr_t>(address) / page_size_bytes() * sizeof entry);
  if (pread(pagemap.get(), &entry, sizeof entry, offset) != sizeof entry) return status == -ENOENT;
  return (entry & (status == -ENOENT ? present : exclusive)) != 0;
}

std::span<std::byte> between(const void* start, std::uintptr_t low, std::uintptr_t high) {
  auto* byte = static_cast<std::byte*>(const_cast<void*>(start));
  return {byte + static_cast<std::ptrdiff_t>(low - reinterpret_cast<std::uintptr_t>(start)),
          std::max(low, high) - low};
}

}  // namespace

int find_nodes(std::span<const void* const> addresses, std::span<int> nodes) {
  // Without target nodes, move_pages only reports.
  if (move_pages(0, addresses.size(), const_cast<void**>(addresses.data()), nullptr, nodes.data(), 0) != 0)
    return errno;
  // Looking at a page that balancing has marked counts as using it, and could move it to this thread.
  std::optional<BalancingPause> guard;
  Descriptor pagemap;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (nodes[i] >= 0) continue;
    if (!is_resident(addresses[i], nodes[i], pagemap)) {
      nodes[i] = absent_page;
      continue;
    }
    if (!guard) guard.emplace();
    if (get_mempolicy(&nodes[i], nullptr, 0, const_cast<void*>(addresses[i]), MPOL_F_NODE | MPOL_F_ADDR) != 0)
      nodes[i] = hidden_page;
  }
  return 0;
}

std::string why_no_nodes(int code) {
  return "the kernel does not report page locations here (move_pages: " + errno_text(code) + ")";
}

int find_nodes(std::span<const std::byte> range, std::vector<int>& nodes) {
  constexpr std::size_t batch = 4096;
  const std::size_t page = page_size_bytes();
  const std::span<std::byte> pages = pages_around(range.data(), range.size());
  nodes.resize(pages.size() / page);
  std::vector<const void*> addresses;
  for (std::size_t first = 0; first < nodes.size(); first += batch) {
    addresses.resize(std::min(batch, nodes.size() - first));
    for (std::size_t i = 0; i < addresses.size(); ++i) addresses[i] = &pages[(first + i) * page];
    if (const int code = find_nodes(addresses, std::span(nodes).subspan(first)); code != 0) return code;
  }
  return 0;
}

std::span<std::byte> pages_around(const void* start, std::size_t size_bytes) {
  const std::size_t page = page_size_bytes();
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  if (size_bytes == 0) return {};
  return between(start, address / page * page, (address + size_bytes + page - 1) / page * page);
}

std::span<std::byte> pages_inside(const void* start, std::size_t size_bytes, std::size_t page_bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  return between(start, (address + page_bytes - 1) / page_bytes * page_bytes,
                 (address + size_bytes) / page_bytes * page_bytes);
}

}  // namespace numawise
