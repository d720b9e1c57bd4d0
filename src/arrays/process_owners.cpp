#include "arrays/process_memory.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/format.hpp"

// How ProcessMemory finds what an address lies in.
namespace numawise {

MemoryBlock* ProcessMemory::block_in(Blocks& blocks, std::uint64_t address) {
  const auto after = blocks.upper_bound(address);
  return after != blocks.begin() && address < std::prev(after)->second.end() ? &std::prev(after)->second
                                                                             : nullptr;
}

MemoryBlock* ProcessMemory::logged_block_at(std::uint64_t address) {
  MemoryBlock* block = block_in(heap_, address);
  return block != nullptr ? block : block_in(mappings_, address);
}

void ProcessMemory::note_stack(std::uint64_t address) {
  constexpr std::size_t most_stacks = 8192;
  if (stack_addresses_.size() >= most_stacks) stack_addresses_.clear();
  stack_addresses_.insert(address / touches_.page_bytes() * touches_.page_bytes());
}

MemoryBlock* ProcessMemory::variable_at(std::uint64_t address, double time) {
  if (MemoryBlock* known = block_in(variables_, address)) return known;
  const std::optional<Variable> variable = process_.space->variable_at(address);
  if (!variable || variable->symbol->name.empty() || variable->symbol->size_bytes == 0) return nullptr;
  const Symbol& symbol = *variable->symbol;
  const SiteId site =
      sites_.id_of({.kind = Allocation::Kind::variable, .name = symbol.name, .variable = symbol.start});
  ++sites_[site].blocks;
  return &add_block(variables_, {variable->address, symbol.size_bytes, symbol.size_bytes, site, time});
}

/// Reading the mappings may take a five-hundredth of the time. The first changes are followed at once.
const MappedRange* ProcessMemory::range_at(std::uint64_t address, double time) {
  const bool is_unknown = process_.space->range_at(address) == nullptr;
  // Without a recorder, that is the only sign of a new mapping.
  if (is_unknown && !process_.has_recorder && time > refreshed_at_) are_ranges_stale_ = true;
  const bool is_prompt = are_ranges_stale_ && prompt_refreshes_ > 0;
  if (is_prompt || (time >= next_refresh_at_ && (are_ranges_stale_ || is_unknown))) {
    if (time < next_refresh_at_) --prompt_refreshes_;
    const double before = monotonic_seconds();
    process_.space->refresh();
    const double after = monotonic_seconds();
    next_refresh_at_ = after + std::min(500 * (after - before), std::max(0.01, (after - began_at_) / 10));
    refreshed_at_ = before;
    are_ranges_stale_ = false;
  }
  return process_.space->range_at(address);
}

/// With a recorder, anonymous memory that nothing accounts for has none.
std::optional<SiteOrigin> ProcessMemory::origin_of(const MappedRange& range) const {
  using Kind = Allocation::Kind;
  const auto stack = stack_addresses_.lower_bound(range.start);
  if (range.path == "[stack]" ||
      (range.path.empty() && stack != stack_addresses_.end() && *stack < range.end))
    return SiteOrigin{.kind = Kind::stack, .name = "stacks"};
  const auto data_of = [](const std::string& path) {
    return SiteOrigin{.kind = Kind::variable, .name = text("static data of {}", base_name(path))};
  };
  if (range.path == program_ && !program_.empty()) return data_of(program_);
  if (range.path == "[heap]") return SiteOrigin{.kind = Kind::mapping, .name = range.path};
  if (!range.path.empty() && !range.path.starts_with("[anon"))
    return SiteOrigin{.kind = Kind::file, .name = range.path};
  const MappedRange* before = process_.space->range_at(range.start - 1);
  if (before != nullptr && before->path == program_ && !program_.empty()) return data_of(program_);
  if (process_.has_recorder) return std::nullopt;
  return SiteOrigin{.kind = Kind::mapping, .name = text("mapping at {:#x}", range.start)};
}

/// A range that has grown or shrunk takes the place of what it was.
MemoryBlock* ProcessMemory::block_for(const MappedRange& range, double time) {
  constexpr std::size_t most_ranges = 4096;
  const std::optional<SiteOrigin> origin = origin_of(range);
  if (!origin) return nullptr;
  const SiteId site = sites_.id_of(*origin);
  const std::uint64_t size_bytes = range.end - range.start;
  MemoryBlock* known = block_in(ranges_, range.start);
  if (known != nullptr && known->site == site && known->start == range.start &&
      known->size_bytes == size_bytes)
    return known;
  bool is_new = true;
  for (auto each = ranges_.lower_bound(known != nullptr ? known->start : range.start);
       each != ranges_.end() && each->first < range.end;) {
    is_new = is_new && each->second.site != site;
    if (each->second.site != site) add_touches(each->second, each->first, each->second.end());
    remove_block(ranges_, each++);
  }
  if (ranges_.size() >= most_ranges) remove_block(ranges_, ranges_.begin());
  sites_[site].blocks += is_new ? 1 : 0;
  return &add_block(ranges_, {range.start, size_bytes, size_bytes, site, time});
}

std::optional<AddressOwner> ProcessMemory::owner_of(const MemoryAccess& access, double time) {
  MemoryBlock* block = logged_block_at(access.address);
  if (block != nullptr) samples_.note_hit(access.instruction, block->site);
  if (block == nullptr) block = variable_at(access.address, time);
  if (block == nullptr) {
    const MappedRange* range = range_at(access.address, time);
    const bool may_be_heap = range == nullptr || range->path == "[heap]" || !origin_of(*range);
    if (may_be_heap) {
      if (const std::optional<SiteId> site = samples_.guess(access, time, range)) return AddressOwner{*site};
    }
    if (range != nullptr) block = block_for(*range, time);
  }
  if (block == nullptr) return std::nullopt;
  block->is_used = true;
  return AddressOwner{block->site, block};
}

}  // namespace numawise
