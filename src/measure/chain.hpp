#pragma once

#include <cstddef>
#include <cstdint>

#include "memory/census.hpp"
#include "memory/mapping.hpp"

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

}  // namespace numawise
