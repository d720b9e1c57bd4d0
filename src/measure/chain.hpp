#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "measure/sampling.hpp"
#include "memory/census.hpp"
#include "memory/mapping.hpp"
#include "schedule/team.hpp"

namespace numawise {

/// A fixed order of the numbers below `count` in which no prefetcher finds a pattern. It needs no table.
class Shuffle {
 public:
  explicit Shuffle(std::uint64_t count);

  [[nodiscard]] std::uint64_t at(std::uint64_t position) const;

 private:
  std::uint64_t count_;
  unsigned bits_;
};

/// Cache lines that each point to the next, in one shuffled cycle through all of them.
class PointerChain {
 public:
  /// No page exists until link().
  PointerChain(Mapping memory, std::size_t lines, std::size_t stride_bytes);

  /// Writes the pointers, and goes round once if a cache could hold them.
  void link();
  /// Goes on from where the last call ended.
  void follow(std::size_t steps);

  /// Whether the pointers led to the line that the shuffle gives for so many steps.
  [[nodiscard]] bool is_where_expected() const { return current_ == line_at(position_); }
  [[nodiscard]] const Mapping& memory() const { return memory_; }

 private:
  [[nodiscard]] std::byte* line_at(std::uint64_t position) const;

  Mapping memory_;
  std::size_t lines_;
  std::size_t stride_bytes_;
  Shuffle order_;
  std::uint64_t position_ = 0;
  const void* current_ = nullptr;
};

struct ChasePlan {
  int cpu = 0;
  std::uint64_t size_bytes = 0;
  Placement placement{};
  /// On by default: with small pages, most of a large chain's time would go into page walks.
  HugePages huge_pages = HugePages::on;
  std::size_t line_bytes = 64;

  /// Rounded down to whole lines. Throws if that leaves fewer than two.
  static ChasePlan on(const Topology& topology, int cpu, std::uint64_t size_bytes, Placement placement,
                      HugePages huge_pages);
};

/// What the other threads do while a chain is followed.
struct MemoryLoad {
  std::size_t pause = 0;  ///< Turns of an empty loop after each burst.
  /// Every so many lines that they read, one is changed and so written back: 1, 2, 4 or 8. Null: none.
  std::optional<std::size_t> reads_per_write{};
};

struct ChaseResult {
  Samples samples{};  ///< A step is one load.
  bool verified = false;
  PageCensus pages{};
  Reading huge_page_share{};
  /// What the other threads read and wrote back meanwhile.
  std::optional<Summary> load_bytes_per_s{};
};

/// One thread follows a chain of pointers, while others may stream through memory of their own.
class Chase {
 public:
  /// `loaders` share another `plan.size_bytes` under the same placement.
  Chase(const ChasePlan& plan, const CpuList& loaders);

  /// Without a `load`, the loaders sleep.
  ChaseResult measure(const Sampling& sampling, std::optional<MemoryLoad> load = std::nullopt);

 private:
  struct Loader {
    Mapping memory;
    std::size_t next_piece = 0;
    std::uint64_t pieces_read = 0;
    bool is_right = true;
  };

  void load_until_done(Loader& loader, const MemoryLoad& load, const std::atomic<bool>& is_done) const;

  ChasePlan plan_;
  PointerChain chain_;
  std::vector<Loader> loaders_;
  Team team_;
};

}  // namespace numawise
