#include "arrays/process_memory.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "memory/mapping.hpp"

// How blocks come and go. process_owners.cpp finds them by address.
namespace numawise {
namespace {

/// Twice what the recorder follows, so only a damaged log reaches it.
constexpr std::size_t most_blocks_of_process = 1 << 18;

/// The first that ends after an address.
template <typename Blocks>
auto first_block_after(Blocks& blocks, std::uint64_t address) {
  auto block = blocks.upper_bound(address);
  return block != blocks.begin() && std::prev(block)->second.end() > address ? std::prev(block) : block;
}

bool is_same_touch(Touch a, Touch b) { return a.thread == b.thread && a.cpu == b.cpu && a.stack == b.stack; }

}  // namespace

ProcessMemory::ProcessMemory(const RecordedProcess& process, AllocationSites& sites, double began_at)
    : process_(process),
      sites_(sites),
      began_at_(began_at),
      program_(real_path(text("/proc/{}/exe", process.pid)).value_or("")),
      pages_(process.pid),
      touches_(page_size_bytes(), huge_page_size_bytes()) {}

/// Without single tiny blocks, of which a shell that forks all the time has thousands.
ProcessMemory::AtFork ProcessMemory::state_for_child() const {
  constexpr std::uint64_t least_bytes = 1024;
  AtFork state{touches_, {}};
  for (const Blocks* blocks : {&heap_, &mappings_}) {
    for (const auto& entry : *blocks) {
      if (entry.second.stands_for_bytes >= least_bytes) state.blocks.push_back(entry.second);
    }
  }
  return state;
}

void ProcessMemory::inherit(const ProcessMemory& parent) {
  AtFork state = parent.at_fork_ ? *parent.at_fork_ : parent.state_for_child();
  touches_ = std::move(state.touches);
  stack_addresses_ = parent.stack_addresses_;
  for (MemoryBlock& block : state.blocks) {
    block.is_inherited = true;
    block.is_used = false;
    add_block(sites_[block.site].origin->kind == Allocation::Kind::mapping ? mappings_ : heap_, block);
    if (block.is_sample()) samples_.add(block.start, block.site);
  }
}

MemoryBlock& ProcessMemory::add_block(Blocks& blocks, const MemoryBlock& block) {
  if (const auto old = blocks.find(block.start); old != blocks.end()) remove_block(blocks, old);
  if (!block.is_inherited) {
    Site& site = sites_[block.site];
    site.largest_block_bytes = std::max(site.largest_block_bytes, block.size_bytes);
    site.living_bytes += block.stands_for_bytes;
    site.living_samples += block.is_sample() ? 1 : 0;
    site.changed_at = std::max(site.changed_at, block.allocated_at);
    if (site.living_bytes > site.most_bytes) {
      site.most_bytes = site.living_bytes;
      site.samples_at_most_bytes = site.living_samples;
    }
  }
  return blocks.emplace(block.start, block).first->second;
}

void ProcessMemory::remove_block(Blocks& blocks, Blocks::iterator block) {
  const MemoryBlock& old = block->second;
  if (!old.is_inherited) {
    sites_[old.site].living_bytes -= old.stands_for_bytes;
    sites_[old.site].living_samples -= old.is_sample() ? 1 : 0;
  }
  blocks.erase(block);
}

/// For a part of a block, at its end. Of a very large one it looks at some pages only.
void ProcessMemory::add_touches(const MemoryBlock& block, std::uint64_t start, std::uint64_t end) {
  constexpr std::uint64_t most_pages = 16384;
  Site& site = sites_[block.site];
  const bool is_large = block.size_bytes >= large_block_bytes;
  if ((!block.is_used && (is_large || block.is_inherited)) || site.origin->kind == Allocation::Kind::file)
    return;
  const std::uint64_t page_bytes = touches_.page_bytes();
  const std::uint64_t step = ((end - start) / page_bytes / most_pages | 1U) * page_bytes;
  const auto size = static_cast<double>(block.size_bytes);
  Touch touch;
  std::size_t stretch = 0;
  double bytes = 0;
  const auto add = [&] {
    if (!touch || (block.is_inherited && touch.process != static_cast<std::uint16_t>(process_.number)))
      return;
    sites_.add_touch(site, is_large ? std::optional(stretch) : std::nullopt, touch,
                     bytes * static_cast<double>(block.stands_for_bytes) / size);
  };
  for (std::uint64_t address = start, next = 0; address < end; address = next) {
    next = std::min(end, address / page_bytes * page_bytes + step);
    const Touch here = touches_.at(address);
    const auto stretch_here = std::min(
        static_cast<std::size_t>(static_cast<double>(address - block.start) / size * stretches_per_row),
        stretches_per_row - 1);
    if (!is_same_touch(here, touch) || stretch_here != stretch) {
      add();
      touch = here;
      stretch = stretch_here;
      bytes = 0;
    }
    bytes += static_cast<double>(next - address);
  }
  add();
}

void ProcessMemory::end_heap_blocks(std::uint64_t start, std::uint64_t end, double time) {
  for (auto each = first_block_after(heap_, start); each != heap_.end() && each->first < end;) {
    add_touches(each->second, each->first, each->second.end());
    if (each->second.is_sample()) samples_.end(each->first, time);
    remove_block(heap_, each++);
  }
}

/// What reaches beyond the range stays.
void ProcessMemory::end_mappings(std::uint64_t start, std::uint64_t end) {
  for (auto each = first_block_after(mappings_, start); each != mappings_.end() && each->first < end;) {
    const MemoryBlock old = each->second;
    add_touches(old, std::max(start, old.start), std::min(end, old.end()));
    remove_block(mappings_, each++);
    for (const auto& [from, to] : {std::pair(old.start, start), std::pair(end, old.end())}) {
      if (from >= to) continue;
      MemoryBlock rest = old;
      rest.start = from;
      rest.size_bytes = rest.stands_for_bytes = to - from;
      add_block(mappings_, rest);
    }
  }
}

void ProcessMemory::unmap(std::uint64_t start, std::uint64_t end, double time) {
  end_heap_blocks(start, end, time);
  end_mappings(start, end);
  samples_.forget(start, end);
  touches_.forget(start, end);
  are_ranges_stale_ = are_ranges_stale_ || time > refreshed_at_;
}

void ProcessMemory::apply_free(const BlockEvent& event) {
  const auto found = heap_.find(event.address);
  // Its record may come after that of the next block at its address.
  if (found == heap_.end() || found->second.allocated_at > event.time) return;
  const MemoryBlock block = found->second;
  end_heap_blocks(block.start, block.start + 1, event.time);
  if (event.change != MEMORY_RETURNED) return;
  // realloc lets the kernel move a block that has its own mapping, and otherwise copies it.
  const std::uint64_t offset = block.start % touches_.page_bytes();
  if (event.new_address != 0 && event.new_address % touches_.page_bytes() == offset) {
    touches_.move(block.start - offset, event.new_address - offset, block.size_bytes + offset,
                  since_start(event.time));
  } else {
    touches_.forget(block.start, block.end());
  }
}

void ProcessMemory::apply_remap(const BlockEvent& event) {
  const MemoryBlock* found = block_in(mappings_, event.address);
  std::optional<MemoryBlock> moved = found != nullptr ? std::optional(*found) : std::nullopt;
  // Its touches are added when it ends in its new place.
  if (found != nullptr && found->start == event.address && found->size_bytes <= event.size_bytes)
    remove_block(mappings_, mappings_.find(found->start));
  end_mappings(event.address, event.address + event.size_bytes);
  end_mappings(event.new_address, event.new_address + event.new_size_bytes);
  if (event.new_address != event.address) {
    touches_.move(event.address, event.new_address, std::min(event.size_bytes, event.new_size_bytes),
                  since_start(event.time));
  }
  are_ranges_stale_ = true;
  if (!moved || event.new_size_bytes == 0) return;
  moved->start = event.new_address;
  moved->size_bytes = moved->stands_for_bytes = event.new_size_bytes;
  add_block(mappings_, *moved);
}

void ProcessMemory::apply(const BlockEvent& event) {
  const MemoryBlock block{event.address, event.size_bytes, event.stands_for_bytes, event.site, event.time};
  if (event.change == MEMORY_FORKING) at_fork_ = state_for_child();
  if (event.change == MEMORY_FREED || event.change == MEMORY_RETURNED) apply_free(event);
  if (event.change == MEMORY_REMAPPED) apply_remap(event);
  if (event.change == MEMORY_MAPPED || event.change == MEMORY_UNMAPPED)
    unmap(block.start, block.end(), event.time);
  if (event.change != MEMORY_MAPPED && event.change != MEMORY_ALLOCATED) return;
  end_heap_blocks(block.start, block.end(), event.time);
  if (block.size_bytes == 0 || heap_.size() + mappings_.size() >= most_blocks_of_process) return;
  add_block(event.change == MEMORY_MAPPED ? mappings_ : heap_, block);
  if (block.is_sample()) samples_.add(block.start, block.site);
  sites_[block.site].blocks +=
      static_cast<double>(block.stands_for_bytes) / static_cast<double>(block.size_bytes);
}

/// NUMA balancing, migration and swapping cause faults too. So a page gets a new first touch only in a new
/// block, where the allocator may have given it back, or when the child of a fork copies it.
void ProcessMemory::apply(const PageFault& fault) {
  constexpr std::uint64_t nearby_bytes = 1 << 20;
  MemoryBlock* block = logged_block_at(fault.address);
  Touch touch{since_start(fault.time), fault.thread, fault.cpu, static_cast<std::uint16_t>(fault.process),
              fault.stack};
  const Touch earlier = touches_.at(fault.address);
  if (!earlier || earlier.process == touch.process) {
    if (fault.page == PageFault::Page::present) return;
    if (earlier && (block != nullptr ? earlier.time >= since_start(block->allocated_at)
                                     : fault.page != PageFault::Page::absent))
      return;
  }
  // A function such as memset may have had another caller for another block.
  const std::uint64_t distance =
      std::max(fault.address, fault.address_of_stack) - std::min(fault.address, fault.address_of_stack);
  const bool fits =
      block != nullptr ? fault.address_of_stack - block->start < block->size_bytes : distance <= nearby_bytes;
  if (!fits) touch.stack = fault.short_stack;
  touches_.set(fault.address, touch);
  if (block == nullptr) block = block_in(variables_, fault.address);
  if (block == nullptr) return;
  block->is_used = true;
  sites_[block->site].changed_at = fault.time;
}

void ProcessMemory::find_huge_pages() {
  touches_.find_huge_pages(
      [&](std::uint64_t start, std::size_t pages) { return pages_.is_all_resident(start, pages); });
}

Touch ProcessMemory::touch_at(std::uint64_t address) {
  if (const Touch touch = touches_.at(address)) return touch;
  touches_.find_huge_page(
      address, [&](std::uint64_t start, std::size_t pages) { return pages_.is_all_resident(start, pages); });
  return touches_.at(address);
}

void ProcessMemory::for_each_block(const std::function<void(const MemoryBlock&)>& use) const {
  for (const Blocks* blocks : {&heap_, &mappings_, &variables_, &ranges_}) {
    for (const auto& entry : *blocks) use(entry.second);
  }
}

void ProcessMemory::end_blocks() {
  for (Blocks* blocks : {&heap_, &mappings_, &variables_, &ranges_}) {
    while (!blocks->empty()) {
      const MemoryBlock& block = blocks->begin()->second;
      add_touches(block, block.start, block.end());
      remove_block(*blocks, blocks->begin());
    }
  }
}

}  // namespace numawise
