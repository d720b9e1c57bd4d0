#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

namespace numawise {

/// Data that different threads write stays this far apart, since many CPUs fetch lines in pairs.
constexpr std::size_t line_pair_bytes = 128;

/// Tells an SMT sibling, or a hypervisor, that this thread is only waiting.
inline void pause_briefly() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");  // Most Arm cores take no time for a yield.
#endif
}

/// Waits for a count that another thread raises, and sees what that thread wrote before.
inline void spin_until_reached(const std::atomic<std::uint64_t>& count, std::uint64_t goal) {
  // Yielding lets the wait end when threads share a CPU, or an emulator runs them in turn.
  constexpr int spins_before_yield = 2000;
  for (int spins = 0; count.load(std::memory_order_acquire) < goal; ++spins) {
    if (spins < spins_before_yield) continue;
    spins = spins_before_yield;
    pause_briefly();
    std::this_thread::yield();
  }
}

/// Releases pinned threads within a fraction of a microsecond of each other, which a futex cannot.
class SpinBarrier {
 public:
  explicit SpinBarrier(std::size_t threads) : threads_(threads) {}

  void arrive_and_wait() {
    const std::uint64_t ticket = arrivals_.fetch_add(1, std::memory_order_acq_rel);
    const std::uint64_t all_there = threads_ == 2 ? (ticket | 1U) + 1 : (ticket / threads_ + 1) * threads_;
    // A small team spins on the count itself, which saves moving a second cache line. In a large team, that
    // would slow down the threads that have yet to arrive.
    const bool is_small = threads_ <= 4;
    if (ticket + 1 == all_there) {
      if (!is_small) released_.store(all_there, std::memory_order_release);
      return;
    }
    spin_until_reached(is_small ? arrivals_ : released_, all_there);
  }

 private:
  alignas(line_pair_bytes) std::atomic<std::uint64_t> arrivals_{0};
  alignas(line_pair_bytes) std::atomic<std::uint64_t> released_{0};
  alignas(line_pair_bytes) std::size_t threads_;
};

}  // namespace numawise
