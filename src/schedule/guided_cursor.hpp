#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "schedule/barrier.hpp"

namespace numawise {

/// Guided self-scheduling over a range: each chunk is a fixed share of what is left.
class alignas(line_pair_bytes) GuidedCursor {
 public:
  /// Call it only while no thread is in take().
  void reset(std::uint64_t begin, std::uint64_t end) {
    next_.store(begin, std::memory_order_relaxed);
    end_ = end;
  }

  /// Begin and end of the chunk, which is empty if nothing is left.
  std::pair<std::uint64_t, std::uint64_t> take(std::uint64_t divisor, std::uint64_t smallest) {
    std::uint64_t begin = next_.load(std::memory_order_relaxed);
    while (begin < end_) {
      const std::uint64_t left = end_ - begin;
      const std::uint64_t end = begin + std::min(left, std::max(smallest, (left - 1) / divisor + 1));
      if (next_.compare_exchange_weak(begin, end, std::memory_order_relaxed)) return {begin, end};
    }
    return {begin, begin};
  }

 private:
  std::atomic<std::uint64_t> next_{0};
  std::uint64_t end_ = 0;
};

}  // namespace numawise
