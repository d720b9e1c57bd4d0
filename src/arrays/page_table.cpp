#include "arrays/page_table.hpp"

#include <fcntl.h>
#include <numaif.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "arrays/mapping_details.hpp"
#include "base/format.hpp"
#include "memory/page_nodes.hpp"

namespace numawise {
namespace {

constexpr std::uint64_t pagemap_present = std::uint64_t{1} << 63U;
/// Only this process maps it, which the page of zeros never is.
constexpr std::uint64_t pagemap_exclusive = std::uint64_t{1} << 56U;

}  // namespace

bool PageTable::read_entries(std::uint64_t start, std::span<std::uint64_t> entries) {
  if (!pagemap_)
    pagemap_ = Descriptor(open(text("/proc/{}/pagemap", process_).c_str(), O_RDONLY | O_CLOEXEC));
  const auto offset = static_cast<off_t>(start / page_size_bytes() * sizeof entries[0]);
  return pread(pagemap_.get(), entries.data(), entries.size_bytes(), offset) ==
         static_cast<ssize_t>(entries.size_bytes());
}

int PageTable::find_nodes(std::span<const std::uint64_t> addresses, std::span<int> nodes) {
  // Without target nodes, move_pages only reports.
  auto** pages = reinterpret_cast<void**>(const_cast<std::uint64_t*>(addresses.data()));
  if (move_pages(process_, addresses.size(), pages, nullptr, nodes.data(), 0) != 0) return errno;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (nodes[i] >= 0) continue;
    std::uint64_t entry = 0;
    const bool is_hidden = read_entries(addresses[i], {&entry, 1}) && (entry & pagemap_exclusive) != 0;
    nodes[i] = is_hidden ? hidden_page : absent_page;
  }
  return 0;
}

/// The kernel walks the pages of only as many mappings as it takes to fill the buffer.
const std::string& PageTable::policy_of_process() {
  if (policy_) return *policy_;
  std::array<char, 96> start{};
  const Descriptor file(open(text("/proc/{}/numa_maps", process_).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t bytes = std::max<ssize_t>(0, read(file.get(), start.data(), start.size()));
  policy_ = policy_in_line({start.data(), static_cast<std::size_t>(bytes)});
  return *policy_;
}

bool PageTable::is_all_resident(std::uint64_t start, std::size_t pages) {
  std::vector<std::uint64_t> entries(pages);
  return read_entries(start, entries) &&
         std::ranges::all_of(entries, [](std::uint64_t entry) { return (entry & pagemap_present) != 0; });
}

}  // namespace numawise
