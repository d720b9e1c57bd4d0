#pragma once

#include "arrays/allocation_sites.hpp"

namespace numawise {

/// The blocks of one process that stand for others without a record. Those were allocated at about the same
/// time, and so lie near them.
class SampledBlocks {
 public:
  void add(std::uint64_t address, SiteId site) { living_[address] = {site}; }
  /// It is remembered for a while, since a loop gets the same addresses again and again.
  void end(std::uint64_t address, double time);
  /// For a range that is no longer mapped.
  void forget(std::uint64_t start, std::uint64_t end);

  /// An instruction has used a block with a record. It probably uses that site's others too.
  void note_hit(CodeAddress instruction, SiteId site);
  /// The likeliest site of the block at an access. `range` is its mapping, if that is known.
  [[nodiscard]] std::optional<SiteId> guess(const MemoryAccess& access, double time,
                                            const MappedRange* range) const;

 private:
  struct Entry {
    SiteId site = 0;
    std::optional<double> freed_at{};
  };

  std::map<std::uint64_t, Entry> living_;
  std::map<std::uint64_t, Entry> freed_;
  std::map<CodeAddress, SiteId> site_of_instruction_;
};

}  // namespace numawise
