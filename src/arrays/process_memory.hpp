#pragma once

#include "arrays/allocation_log.hpp"
#include "arrays/fault_sampler.hpp"
#include "arrays/page_table.hpp"
#include "arrays/sampled_blocks.hpp"

namespace numawise {

/// A block, a mapping or a variable.
struct MemoryBlock {
  std::uint64_t start = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t stands_for_bytes = 0;  ///< More than its size if it is a sample of the small blocks.
  SiteId site = 0;
  double allocated_at = 0;
  bool is_used = false;       ///< It has had a fault or a sample.
  bool is_inherited = false;  ///< The process that it was forked from accounts for it.

  [[nodiscard]] std::uint64_t end() const { return start + size_bytes; }
  [[nodiscard]] bool is_sample() const { return stands_for_bytes != size_bytes; }
};

/// What an address lies in.
struct AddressOwner {
  SiteId site = 0;
  const MemoryBlock* block =
      nullptr;  ///< Null if the site is a guess. Valid until the memory is next asked or told.
};

/// One process's memory as it changes. Tell it everything in the order of time.
class ProcessMemory {
 public:
  /// Touches have their times from `began_at`.
  ProcessMemory(const RecordedProcess& process, AllocationSites& sites, double began_at);

  /// Takes over what the parent had at its latest fork.
  void inherit(const ProcessMemory& parent);
  void apply(const BlockEvent& event);
  void apply(const PageFault& fault);
  /// Any address in a thread's stack.
  void note_stack(std::uint64_t address);
  /// Call it after each batch of faults.
  void find_huge_pages();
  /// Ends all blocks, which adds their touches to their sites.
  void end_blocks();

  /// Null if the address is in nothing that has a name.
  std::optional<AddressOwner> owner_of(const MemoryAccess& access, double time);
  Touch touch_at(std::uint64_t address);
  void for_each_block(const std::function<void(const MemoryBlock&)>& use) const;
  [[nodiscard]] const PageTouches& touches() const { return touches_; }
  PageTable& pages() { return pages_; }
  [[nodiscard]] pid_t pid() const { return process_.pid; }

 private:
  using Blocks = std::map<std::uint64_t, MemoryBlock>;

  /// A child is announced a moment after its fork, when the parent may already have freed some of this.
  struct AtFork {
    PageTouches touches;
    std::vector<MemoryBlock> blocks;
  };

  [[nodiscard]] AtFork state_for_child() const;

  static MemoryBlock* block_in(Blocks& blocks, std::uint64_t address);
  MemoryBlock* logged_block_at(std::uint64_t address);
  MemoryBlock& add_block(Blocks& blocks, const MemoryBlock& block);
  void remove_block(Blocks& blocks, Blocks::iterator block);
  void add_touches(const MemoryBlock& block, std::uint64_t start, std::uint64_t end);
  void end_heap_blocks(std::uint64_t start, std::uint64_t end, double time);
  void end_mappings(std::uint64_t start, std::uint64_t end);
  void apply_free(const BlockEvent& event);
  void apply_remap(const BlockEvent& event);
  void unmap(std::uint64_t start, std::uint64_t end, double time);

  MemoryBlock* variable_at(std::uint64_t address, double time);
  const MappedRange* range_at(std::uint64_t address, double time);
  std::optional<SiteOrigin> origin_of(const MappedRange& range) const;
  MemoryBlock* block_for(const MappedRange& range, double time);
  [[nodiscard]] float since_start(double time) const { return static_cast<float>(time - began_at_); }

  const RecordedProcess& process_;
  AllocationSites& sites_;
  double began_at_;
  std::string program_;
  PageTable pages_;
  PageTouches touches_;
  // An address is sought in this order.
  Blocks heap_;
  Blocks mappings_;
  Blocks variables_;
  SampledBlocks samples_;
  Blocks ranges_;

  std::set<std::uint64_t> stack_addresses_;
  bool are_ranges_stale_ = false;
  int prompt_refreshes_ = 32;
  double refreshed_at_ = 0;
  double next_refresh_at_ = 0;
  std::optional<AtFork> at_fork_;
};

}  // namespace numawise
