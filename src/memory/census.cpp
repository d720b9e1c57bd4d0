#include "memory/census.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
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

std::vector<Region> parse_numa_maps(std::string_view numa_maps) {
  std::vector<Region> regions;
  for (const std::string_view line : split(numa_maps, '\n')) {
    // The kernel escapes blanks and '=' in file names, so a name cannot pass for a field.
    std::map<std::string_view, std::string_view> fields;
    for (const std::string_view word : words(line)) {
      const std::size_t equals = word.find('=');
      if (equals != std::string_view::npos) fields.emplace(word.substr(0, equals), word.substr(equals + 1));
    }
    if (!fields.contains("anon") && !fields.contains("dirty")) continue;
    const std::uint64_t page_bytes = to_unsigned(fields["kernelpagesize_kB"]).value_or(0) * 1024;
    const std::uint64_t base_pages = std::max<std::uint64_t>(1, page_bytes / page_size_bytes());
    Region region{to_unsigned(words(line).front(), 16).value_or(0), {}};
    for (const auto& [key, value] : fields) {
      const std::optional<std::uint64_t> node =
          key.starts_with('N') ? to_unsigned(key.substr(1)) : std::nullopt;
      if (node) region.pages[static_cast<int>(*node)] = to_unsigned(value).value_or(0) * base_pages;
    }
    regions.push_back(std::move(region));
  }
  return regions;
}

PageCensus count_process_pages(pid_t process) {
  const std::optional<std::string> numa_maps = read_system_text(text("/proc/{}/numa_maps", process));
  if (!numa_maps) {
    const int code = errno;
    return {.reason = code == ENOENT ? "the process has ended, or the kernel has no NUMA support"
                                     : "cannot read the process's numa_maps: " + errno_text(code)};
  }
  if (numa_maps->empty()) return {.reason = "the process had no memory left when it was seen"};
  PageCensus census;
  for (const Region& region : parse_numa_maps(*numa_maps)) {
    for (const auto& [node, pages] : region.pages) census.pages[node] += pages;
  }
  return census;
}

std::uint64_t total_pages(const PagesByNode& pages) {
  std::uint64_t total = 0;
  for (const auto& entry : pages) total += entry.second;
  return total;
}

std::string describe(const PageCensus& census) {
  if (!census.reason.empty()) return "n/a: " + census.reason;
  std::vector<std::string> parts;
  parts.reserve(census.pages.size());
  for (const auto& [node, pages] : census.pages) parts.push_back(text("{} on node {}", pages, node));
  return parts.empty() ? "none" : join(parts, ", ");
}

}  // namespace numawise
