#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace numawise {

/// Data that different threads write stays this far apart, since many CPUs fetch lines in pairs.
constexpr std::size_t line_pair_bytes = 128;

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
        pause();
        std::this_thread::yield();
      }
    }
  }

 private:
  /// Tells an SMT sibling, or a hypervisor, that this thread is only waiting.
  static void pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }

  static constexpr int spins_before_yield = 2000;

  alignas(line_pair_bytes) std::atomic<std::size_t> arrived_{0};
  std::size_t threads_;
  alignas(line_pair_bytes) std::atomic<unsigned> round_{0};
};

}  // namespace numawise
