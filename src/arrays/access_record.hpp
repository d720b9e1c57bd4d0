#pragma once

#include <functional>

#include "arrays/allocation.hpp"
#include "instructions/memory_access.hpp"
#include "recording/observer.hpp"

// What was seen of a run's data, in plain numbers, for judging it and for replaying it on another machine.
// Its size is bounded. Threads go by RecordedThread::number, CPUs and nodes by the kernel's numbers.
namespace numawise {

/// In place of a thread, a CPU or a node.
constexpr int not_seen = -1;

/// The page fault that placed a page.
struct PageTouch {
  int thread = not_seen;
  int cpu = not_seen;
};

/// One sample at a memory access.
struct SeenAccess {
  std::uint32_t row = 0;  ///< In AccessRecord::allocations.
  float position = 0;     ///< In its block, from 0 to 1.
  std::uint64_t address = 0;
  double time = 0;    ///< Seconds since the recording began.
  float seconds = 0;  ///< The CPU time that it stands for, thinning included.
  int thread = 0;
  int cpu = 0;
  int node = not_seen;  ///< Of its page, within 50 ms of that time.
  PageTouch first_touch{};
  bool is_write = false;
  /// If not, as for a gather, only the row is known. The address, and with it the position, the node and the
  /// first touch, are then those of a place in the block that was drawn at random.
  bool is_exact = true;
};

/// One of the equal parts of a row's blocks, from their start to their end.
struct Stretch {
  /// The bytes that each thread touched first, by thread and CPU, summed over the row's blocks.
  std::map<std::pair<int, int>, double> touched_bytes{};
  /// Resident bytes by node, at the latest look. They are estimated from some of the pages.
  std::map<int, double> bytes_on_node{};
};

constexpr std::size_t stretches_per_row = 64;

/// The place of a gather is drawn at random. So where more than this share of an array's accesses have their
/// true place, the others are taken to be like those.
constexpr double least_exact_share = 0.25;

struct SeenThread {
  std::size_t process = 0;  ///< RecordedProcess::number.
  int order = 0;            ///< Rises with each that its process creates; 0 for the main thread.
  double started_at = 0;    ///< On the clock of SeenAccess::time.
  std::optional<double> ended_at{};
  std::map<int, double> seconds_on_cpu{};  ///< From all its samples, at memory accesses or not.
};

struct AccessRecord {
  AccessSummary summary{};
  std::vector<Allocation> allocations{};  ///< The largest access_share first.
  /// For each row, stretches_per_row of them; none if its blocks are smaller than 64 KiB.
  std::vector<std::vector<Stretch>> stretches{};
  std::vector<SeenAccess> accesses{};   ///< An even choice of at most 100,000, in no order.
  std::map<int, SeenThread> threads{};  ///< From the 4,097th on, threads share numbers.
  double sampled_seconds = 0;           ///< The CPU time of all samples, at memory accesses or not.
  /// For the key of a ResolvedAccess, its row. Absent if the row is too rarely used to be listed.
  std::map<std::uint32_t, std::size_t> row_of_key{};
};

/// A sample at a memory access, as it is told during the run. It is valid during the call only.
struct ResolvedAccess {
  const Sample& sample;
  const MemoryAccess& access;
  std::optional<std::uint32_t> key{};  ///< See AccessRecord::row_of_key. Null if the address is in nothing.
  std::uint64_t block_address = 0;     ///< Where its block or variable starts; 0 if that is not known.
};

using AccessListener = std::function<void(const ResolvedAccess&)>;

}  // namespace numawise
