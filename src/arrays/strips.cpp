#include "arrays/strips.hpp"

#include <algorithm>
#include <cmath>

#include "arrays/causes_text.hpp"
#include "arrays/use_pattern.hpp"
#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_strips = 8;
constexpr std::uint64_t least_strip_bytes = 1U << 20U;
constexpr std::size_t least_strip_samples = 16;

/// Turns each part's amounts into whole percentages. What rounds to nothing is dropped, which bounds a part
/// on a machine with many nodes.
AllocationStrips::Strip as_shares(AllocationStrips::Strip strip) {
  for (auto& part : strip) {
    part.erase(not_seen);
    double sum = 0;
    for (const auto& amount : part) sum += amount.second;
    for (auto& amount : part) amount.second = sum > 0 ? std::round(100 * amount.second / sum) / 100 : 0;
    std::erase_if(part, [](const auto& share) { return share.second == 0; });
  }
  return strip;
}

/// With few samples the parts are wider, or most would be empty.
AllocationStrips::Strip strip_of_users(const PlacedAccesses& accesses) {
  std::size_t parts = stretches_per_row;
  while (parts > 4 && accesses.size() < 12 * parts) parts /= 2;
  AllocationStrips::Strip strip(parts);
  for (const PlacedAccess& access : accesses) {
    const double position = std::clamp<double>(access.seen->position, 0, 1);
    const auto part = std::min(static_cast<std::size_t>(position * static_cast<double>(parts)), parts - 1);
    strip[part][access.user_node] += access.seen->seconds;
  }
  return as_shares(std::move(strip));
}

AllocationStrips::Strip strip_of_first_touch(const Replay& replay, std::size_t row) {
  AllocationStrips::Strip strip;
  for (const Stretch& stretch : replay.record().stretches[row]) {
    auto& part = strip.emplace_back();
    for (const auto& [toucher, bytes] : stretch.touched_bytes)
      part[replay.node_of(toucher.first, toucher.second)] += bytes;
  }
  return as_shares(std::move(strip));
}

AllocationStrips::Strip strip_of_pages(const Replay& replay, std::size_t row) {
  if (replay.is_predicted() && !is_interleaved(replay.record().allocations[row]))
    return strip_of_first_touch(replay, row);
  std::map<int, double> interleaved;
  for (const int node : replay.nodes()) interleaved[node] = 1;
  AllocationStrips::Strip strip;
  for (const Stretch& stretch : replay.record().stretches[row])
    strip.push_back(replay.is_predicted() ? interleaved : stretch.bytes_on_node);
  return as_shares(std::move(strip));
}

/// The share of the pages that are elsewhere than first touch puts them.
double share_elsewhere(const AllocationStrips::Strip& first_touch, const AllocationStrips::Strip& pages) {
  double sum = 0;
  for (std::size_t part = 0; part < pages.size(); ++part) {
    if (pages[part].empty()) continue;
    for (const auto& [node, share] : first_touch[part])
      sum += std::max(0.0, share - (pages[part].contains(node) ? pages[part].at(node) : 0));
  }
  return sum / static_cast<double>(pages.size());
}

}  // namespace

std::vector<AllocationStrips> strips_of(const Replay& replay) {
  const AccessRecord& record = replay.record();
  std::vector<AllocationStrips> all;
  const std::size_t rows = std::min(record.allocations.size(), record.stretches.size());
  for (std::size_t row = 0; row < rows && all.size() < most_strips; ++row) {
    const Allocation& allocation = record.allocations[row];
    const PlacedAccesses& accesses = replay.accesses_to(row);
    if (record.stretches[row].empty() || allocation.size_bytes.value_or(0) < least_strip_bytes ||
        accesses.size() < least_strip_samples)
      continue;
    AllocationStrips& strips = all.emplace_back();
    strips.name = text("{}, {}", allocation_label(allocation), size_text(*allocation.size_bytes));
    strips.is_predicted = replay.is_predicted();
    strips.remote_share = replay.is_predicted() ? allocation.predicted_remote_share : allocation.remote_share;
    strips.pages = strip_of_pages(replay, row);
    strips.users = strip_of_users(without_serial_ends(accesses, least_strip_samples));
    AllocationStrips::Strip first_touch = strip_of_first_touch(replay, row);
    if (follows_first_touch(allocation) && share_elsewhere(first_touch, strips.pages) >= 0.1)
      strips.first_touch = std::move(first_touch);
  }
  return all;
}

}  // namespace numawise
