#include "arrays/allocation_sites.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_sites = 16384;
/// Each takes about 64 bytes. The stretches, which take the most, leave a quarter to the other sums.
constexpr std::size_t most_site_entries = 400000;
constexpr std::size_t most_entries_with_stretches = most_site_entries * 3 / 4;

}  // namespace

SiteId AllocationSites::id_of(const SiteOrigin& origin) {
  if (const auto known = ids_.find(origin); known != ids_.end()) return known->second;
  const auto [entry, is_new] = ids_.emplace(
      sites_.size() < most_sites ? origin : SiteOrigin{.kind = origin.kind, .name = "all others"},
      static_cast<SiteId>(sites_.size()));
  if (is_new) sites_.push_back({.origin = &entry->first});
  return entry->second;
}

bool AllocationSites::take_entries(std::size_t count) {
  if (entries_ + count > most_site_entries) return false;
  entries_ += count;
  return true;
}

void AllocationSites::add_touch(Site& site, std::optional<std::size_t> stretch, Touch touch, double bytes) {
  add_to(site.bytes_touched_by, int{touch.thread}, bytes);
  add_to(site.bytes_touched_at, touch.stack, bytes);
  if (!stretch) return;
  const bool has_room = entries_ < most_entries_with_stretches;
  if (site.stretches.empty() && has_room && take_entries(2 * stretches_per_row))
    site.stretches.resize(stretches_per_row);
  if (site.stretches.empty()) return;
  const std::pair<int, int> toucher{touch.thread, touch.cpu};
  auto& touched_bytes = site.stretches[*stretch].touched_bytes;
  if (has_room || touched_bytes.contains(toucher)) add_to(touched_bytes, toucher, bytes);
}

}  // namespace numawise
