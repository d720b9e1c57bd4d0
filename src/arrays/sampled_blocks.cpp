#include "arrays/sampled_blocks.hpp"

#include <algorithm>

namespace numawise {
namespace {

constexpr std::size_t most_remembered = 8192;
/// A line that still allocates gets a new sample sooner than this.
constexpr double recently_freed_seconds = 0.05;
constexpr int neighbours_on_each_side = 6;
/// Some times the usual distance between samples.
constexpr std::uint64_t near_sample_bytes = 4 << 20;

}  // namespace

void SampledBlocks::end(std::uint64_t address, double time) {
  const auto found = living_.find(address);
  if (found == living_.end()) return;
  if (freed_.size() >= most_remembered)
    std::erase_if(freed_,
                  [&](const auto& each) { return *each.second.freed_at < time - recently_freed_seconds; });
  if (freed_.size() >= most_remembered) freed_.clear();
  freed_[address] = {found->second.site, time};
  living_.erase(found);
}

void SampledBlocks::forget(std::uint64_t start, std::uint64_t end) {
  for (auto* entries : {&living_, &freed_})
    entries->erase(entries->lower_bound(start), entries->lower_bound(end));
}

void SampledBlocks::note_hit(CodeAddress instruction, SiteId site) {
  if (site_of_instruction_.size() >= most_remembered) site_of_instruction_.clear();
  site_of_instruction_[instruction] = site;
}

/// It prefers a sample that lives or has just been freed, then one of the instruction's site, then the
/// nearest.
std::optional<SiteId> SampledBlocks::guess(const MemoryAccess& access, double time,
                                           const MappedRange* range) const {
  const auto hit = site_of_instruction_.find(access.instruction);
  std::optional<std::tuple<bool, bool, std::uint64_t, SiteId>> best;
  const auto consider = [&](std::uint64_t address, const Entry& entry) {
    const std::uint64_t distance = std::max(address, access.address) - std::min(address, access.address);
    const bool is_far = distance > near_sample_bytes;
    if (is_far && (range == nullptr || address < range->start || address >= range->end)) return;
    const bool is_old = entry.freed_at && *entry.freed_at < time - recently_freed_seconds;
    const bool is_usual = !is_far && hit != site_of_instruction_.end() && hit->second == entry.site;
    const std::tuple rank{is_old, !is_usual, distance, entry.site};
    if (!best || rank < *best) best = rank;
  };
  for (const auto* entries : {&living_, &freed_}) {
    auto above = entries->upper_bound(access.address);
    auto below = std::make_reverse_iterator(above);
    for (int i = 0; i < neighbours_on_each_side; ++i) {
      if (above != entries->end()) std::apply(consider, *above++);
      if (below != entries->rend()) std::apply(consider, *below++);
    }
  }
  return best ? std::optional(std::get<SiteId>(*best)) : std::nullopt;
}

}  // namespace numawise
