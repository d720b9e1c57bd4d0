#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "schedule/barrier.hpp"

namespace numawise {

/// For sections of a few instructions. It costs one atomic step, where a mutex costs two and two calls.
class SpinLock {
 public:
  void lock() {
    while (is_taken_.exchange(true, std::memory_order_acquire)) {
      while (is_taken_.load(std::memory_order_relaxed)) std::this_thread::yield();
    }
  }
  void unlock() { is_taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_taken_{false};
};

/// First in, first out, for any number of threads at both ends. Producers take turns; consumers need no lock.
///
/// A consumer reads its slots first, and then claims them by moving the head. If a producer has reused a slot
/// meanwhile, the head has moved too, and the claim fails. The cursors never wrap.
///
/// Each end remembers where it last saw the other, and looks again only when it gets there. So the two ends
/// seldom take each other's cache lines.
class BlockQueue {
 public:
  void push(std::span<const std::size_t> blocks) {
    const std::lock_guard lock(producer_);
    std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    if (tail + blocks.size() - head_seen_ > capacity()) make_room(tail, blocks.size());
    Ring* ring = ring_.load(std::memory_order_relaxed);
    for (const std::size_t block : blocks) slot(*ring, tail++).store(block, std::memory_order_relaxed);
    tail_.store(tail, std::memory_order_release);
    if (ring != nullptr) prefetch_for_writing(&slot(*ring, tail + 64));
  }

  /// One attempt, which fails if no block is known to be there, or if another thread is quicker.
  bool try_pop(std::size_t& block) {
    std::uint64_t head = head_.load(std::memory_order_acquire);
    if (head >= tail_seen_.load(std::memory_order_acquire)) return false;
    const std::size_t oldest =
        slot(*ring_.load(std::memory_order_acquire), head).load(std::memory_order_relaxed);
    if (!head_.compare_exchange_weak(head, head + 1, std::memory_order_acq_rel, std::memory_order_relaxed))
      return false;
    block = oldest;
    return true;
  }

  /// Returns how many of `blocks` it has filled.
  std::size_t pop(std::span<std::size_t> blocks) {
    for (;;) {
      std::uint64_t head = head_.load(std::memory_order_acquire);
      const std::size_t count = std::min<std::uint64_t>(blocks.size(), tail_for(head, blocks.size()) - head);
      if (count == 0) return 0;
      Ring* ring = ring_.load(std::memory_order_acquire);
      for (std::size_t i = 0; i < count; ++i)
        blocks[i] = slot(*ring, head + i).load(std::memory_order_relaxed);
      if (head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel,
                                        std::memory_order_relaxed))
        return count;
      back_off();
    }
  }

  /// Waits for about a microsecond after a lost race. Races happen only with very short blocks. Meanwhile the
  /// winner keeps the head's cache line, and takes many blocks cheaply.
  static void back_off() {
    for (int i = 0; i < 64; ++i) pause_briefly();
  }

  [[nodiscard]] bool has_known_blocks() const {
    return head_.load(std::memory_order_relaxed) < tail_seen_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t popped() const { return head_.load(); }

 private:
  using Ring = std::vector<std::atomic<std::size_t>>;

  static std::atomic<std::size_t>& slot(Ring& ring, std::uint64_t position) {
    return ring[position & (ring.size() - 1)];
  }
  /// A slot's line was last read by a consumer, and the next push's atomic step would wait for it.
  static void prefetch_for_writing(const void* address) {
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(address));  // The builtin only reads, unless the target says more.
#else
    __builtin_prefetch(address, 1);
#endif
  }
  [[nodiscard]] std::size_t capacity() const { return rings_.empty() ? 0 : rings_.back().size(); }

  /// A tail that is not before `head`, and that is up to date unless it leaves `wanted` blocks.
  std::uint64_t tail_for(std::uint64_t head, std::size_t wanted) {
    constexpr std::uint64_t few_blocks = 64;
    const std::uint64_t seen = tail_seen_.load(std::memory_order_acquire);
    if (seen >= head + wanted) return seen;
    std::uint64_t tail = tail_.load(std::memory_order_acquire);
    if (tail == seen) return tail;
    // Right behind a producer, each block would move two cache lines there and back. So it gets a lead.
    if (tail - head < few_blocks) {
      back_off();
      tail = tail_.load(std::memory_order_acquire);
    }
    tail_seen_.store(tail, std::memory_order_release);
    return tail;
  }

  void make_room(std::uint64_t tail, std::size_t more) {
    head_seen_ = head_.load(std::memory_order_acquire);
    const std::size_t needed = tail + more - head_seen_;
    if (needed <= capacity()) return;
    Ring* old = ring_.load(std::memory_order_relaxed);
    Ring& larger = rings_.emplace_back(std::bit_ceil(std::max<std::size_t>(needed, 256)));
    for (std::uint64_t position = head_seen_; position < tail; ++position)
      slot(larger, position)
          .store(slot(*old, position).load(std::memory_order_relaxed), std::memory_order_relaxed);
    ring_.store(&larger, std::memory_order_release);
  }

  alignas(line_pair_bytes) std::atomic<std::uint64_t> head_{0};
  std::atomic<std::uint64_t> tail_seen_{0};  ///< Racing consumers may set it back, which does no harm.
  alignas(line_pair_bytes) std::atomic<std::uint64_t> tail_{0};
  alignas(line_pair_bytes) std::atomic<Ring*> ring_{nullptr};
  alignas(line_pair_bytes) SpinLock producer_;
  std::uint64_t head_seen_ = 0;
  /// Rings that have become too small are kept, since a consumer may still read them. Together they are
  /// smaller than the last.
  std::deque<Ring> rings_;
};

}  // namespace numawise
