#pragma once

#include <atomic>
#include <vector>

#include "schedule/barrier.hpp"
#include "solvers/solver.hpp"

namespace numawise {

/// Takes the place of barriers in a script whose phases all have a `reach`: a block waits only for those
/// blocks of the phase before that it meets. Each thread must run its share of every phase in rising order.
/// The blocks that are furthest behind then wait for nothing, so there is no deadlock.
class BlockProgress {
 public:
  /// Thread t has the blocks from borders[t] to borders[t + 1].
  BlockProgress(const BlockLoop& loop, std::vector<std::size_t> borders);

  /// The loop of all the script's phases; null if they need barriers.
  static std::optional<std::size_t> loop_of(const Script& script);

  /// The blocks of `before` that must have ended when `block` of `phase` starts. Waits for earlier phases
  /// follow from these.
  static void for_each_awaited(const std::array<std::size_t, 3>& counts, const Phase& before,
                               const Phase& phase, std::size_t block,
                               const std::function<void(std::size_t awaited)>& visit);

  /// `step` counts the phases that have been started before this one, of which `before` is the last.
  void wait(std::uint64_t step, const Phase& before, const Phase& phase, std::size_t block) const;
  void finish(std::uint64_t step, std::size_t block, std::size_t thread) {
    threads_[thread].finished.store(mark_of(step, block), std::memory_order_release);
  }

 private:
  struct alignas(line_pair_bytes) Thread {
    std::atomic<std::uint64_t> finished{0};  ///< The mark of its last block.
  };

  [[nodiscard]] std::uint64_t mark_of(std::uint64_t step, std::size_t block) const {
    return step * borders_.back() + block + 1;
  }

  std::array<std::size_t, 3> counts_;
  std::vector<std::size_t> borders_;
  std::vector<Thread> threads_;
};

}  // namespace numawise
