#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace numawise {

/// Releases pinned threads within a fraction of a microsecond of each other, which a futex cannot.
class SpinBarrier {
 public:
  explicit SpinBarrier(std::size_t threads) : threads_(threads) {}

  void arrive_and_wait() {
    const unsigned round = round_.load(std::memory_order_acquire);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
      arrived_.store(0, std::memory_order_relaxed);
      round_.store(round + 1, std::memory_order_release);
      return;
    }
    // Yielding lets the barrier finish when threads share a CPU, or an emulator runs them in turn.
    for (int spins = 0; round_.load(std::memory_order_acquire) == round;) {
      if (spins < spins_before_yield) {
        ++spins;
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  static constexpr int spins_before_yield = 2000;
  static constexpr std::size_t line_pair_bytes = 128;

  alignas(line_pair_bytes) std::atomic<std::size_t> arrived_{0};
  std::size_t threads_;
  alignas(line_pair_bytes) std::atomic<unsigned> round_{0};
};

}  // namespace numawise
