#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "include/numawise/pattern.hpp"
#include "memory/mapping.hpp"

// A solver says what its blocks compute and touch. Who runs them, and where pages go, is left to a RunPolicy.
namespace numawise {

/// Blocks that may run in any order, numbered with the last axis fastest.
struct BlockLoop {
  std::array<std::size_t, 3> counts{1, 1, 1};
  /// Its iterations are the blocks.
  Pattern pattern;

  [[nodiscard]] std::size_t size() const { return counts[0] * counts[1] * counts[2]; }
};

/// Is called for each range of bytes that a block reads or writes, with how often it does so.
using AccessSink = std::function<void(const void* start, std::size_t size_bytes, double times)>;

/// One pass over the blocks of a loop, as if with a barrier at its end. None of its functions may throw.
struct Phase {
  std::size_t loop = 0;
  std::function<void(std::size_t block)> run;
  /// Lists what a block reads and writes. A phase of set_up() need not have it.
  std::function<void(std::size_t block, const AccessSink& sink)> accesses{};
  /// Runs on one thread, before the next phase.
  std::function<void()> afterwards{};
  /// Lets a block start as soon as its neighbours are ready. Along each axis, block n touches only what lies
  /// from its own lower border to that of block n + reach, and just beside them. So 1 is the block itself,
  /// and 0 a gap around its border.
  std::optional<std::array<std::size_t, 3>> reach{};
};

/// What to run: `opening` once, then `cycle` `repeats` times.
template <typename Item>
struct Sequence {
  std::vector<Item> opening{};
  std::vector<Item> cycle{};
  std::size_t repeats = 0;

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Item& item : opening) visit(item);
    for (std::size_t round = 0; round < repeats; ++round) {
      for (const Item& item : cycle) visit(item);
    }
  }
};
using Script = Sequence<const Phase*>;

/// A solver's arrays, all under one policy.
class SolverMemory {
 public:
  SolverMemory(Placement placement, HugePages huge_pages, bool allows_balancing, std::size_t threads)
      : placement_(std::move(placement)),
        huge_pages_(huge_pages),
        allows_balancing_(allows_balancing),
        threads_(threads) {}

  template <typename T>
  T* allocate(std::size_t count) {
    return reinterpret_cast<T*>(allocate_bytes(count * sizeof(T)));
  }
  [[nodiscard]] const std::vector<std::span<std::byte>>& arrays() const { return arrays_; }
  /// Gives all pages back, so that they can be placed anew.
  void discard_pages();
  /// Makes allocate() hand out the same arrays again, with their contents, to a solver that asks for the same
  /// sizes.
  void hand_out_again() { handed_out_ = 0; }

 private:
  std::byte* allocate_bytes(std::size_t size_bytes);

  Placement placement_;
  HugePages huge_pages_;
  bool allows_balancing_;
  std::size_t threads_;
  std::deque<Mapping> mappings_;
  std::vector<std::span<std::byte>> arrays_;
  std::size_t handed_out_ = 0;
};

class Solver {
 public:
  /// Starts from the initial values again, and runs so many steps under the policy or on one thread.
  using Rerun = std::function<void(std::size_t steps, bool on_one_thread)>;

  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  [[nodiscard]] const std::vector<BlockLoop>& loops() const { return loops_; }
  /// The phases in which each block writes its own initial values. The caller must run them.
  virtual Script set_up() = 0;
  /// The phases of the next steps. The caller must run them.
  virtual Script advance(std::size_t steps) = 0;
  /// Checks the result, which may take more runs. Throws if the input turned out to be unsuitable.
  virtual bool verify(const Rerun& rerun) = 0;
  /// After verify(): the norm of the residual over that of the right-hand side, if the solver has one.
  [[nodiscard]] virtual std::optional<double> residual() const { return std::nullopt; }

 protected:
  const Phase* add_phase(Phase phase) { return &phases_.emplace_back(std::move(phase)); }
  std::size_t add_loop(BlockLoop loop) {
    loops_.push_back(std::move(loop));
    return loops_.size() - 1;
  }

 private:
  std::vector<BlockLoop> loops_;
  std::deque<Phase> phases_;
};

/// What is known about a solver before it has memory.
struct Problem {
  std::string name;
  std::uint64_t size_bytes = 0;
  double updates_per_step = 0;
  double flops_per_step = 0;
  /// Steps are best taken in multiples of this.
  std::size_t steps_at_once = 1;
  std::function<std::unique_ptr<Solver>(SolverMemory& memory)> make{};
};

constexpr std::size_t divided_up(std::size_t count, std::size_t divisor) {
  return (count + divisor - 1) / divisor;
}

/// A number from 0 to 1 that looks random and depends on the key alone.
inline double scattered(std::uint64_t key) {
  key = (key + 1) * 0x9E3779B97F4A7C15U;
  key = (key ^ (key >> 31U)) * 0xD6E8FEB86659FD93U;
  return static_cast<double>((key ^ (key >> 29U)) >> 11U) * 0x1p-53;
}

}  // namespace numawise
