#pragma once

#include <sched.h>

#include <cstdint>
#include <map>

#include "base/reading.hpp"
#include "memory/census.hpp"
#include "schedule/barrier.hpp"
#include "solvers/solver.hpp"
#include "topology/topology.hpp"

// What the remote share is computed from: where the pages are, and where each block ran.
namespace numawise {

/// Where the kernel had each page of some arrays at one moment.
class PageMap {
 public:
  explicit PageMap(std::span<const std::span<std::byte>> arrays);

  /// Has a reason if the kernel would not say. All pages then count as absent.
  [[nodiscard]] const PageCensus& census() const { return census_; }
  /// The bytes that a block reads and writes, by node.
  [[nodiscard]] std::map<int, double> traffic(const Phase& phase, std::size_t block) const;
  /// How many pages are on another node now than they were in an earlier map of the same arrays.
  [[nodiscard]] std::uint64_t moved_since(const PageMap& earlier) const;

 private:
  std::map<const std::byte*, std::vector<int>, std::greater<>> nodes_by_array_;
  PageCensus census_;
};

/// How often each block ran on each node, and how long each thread worked.
class WorkLog {
 public:
  struct alignas(line_pair_bytes) Thread {
    double busy_seconds = 0;
    std::uint64_t blocks = 0;
    pid_t id = 0;
  };

  /// A phase with its place in the log.
  struct Stage {
    const Phase* phase;
    std::size_t blocks;
    std::uint64_t* runs;
  };

  WorkLog(const Topology& topology, const CpuList& cpus);

  /// Call it only while no thread works.
  Stage stage(const Phase& phase, std::size_t blocks);

  void run(const Stage& stage, std::size_t block, std::size_t thread) {
    stage.phase->run(block);
    const auto cpu = static_cast<std::size_t>(sched_getcpu());
    // A thread that could not be bound is on some other CPU. That becomes an error when the work has ended.
    ++stage.runs[(cpu < row_of_cpu_.size() ? row_of_cpu_[cpu] : 0) * stage.blocks + block];
    ++threads[thread].blocks;
  }

  /// Forgets all that has run.
  void clear();
  /// Counts the bytes of the blocks that have run since the last call as local or remote, by this map.
  void count_bytes(const PageMap& pages);
  /// Of all bytes that have been counted.
  [[nodiscard]] Reading remote_share() const;

  std::vector<Thread> threads;

 private:
  std::vector<int> nodes_;
  std::vector<std::size_t> row_of_cpu_;
  std::map<const Phase*, std::vector<std::uint64_t>> runs_;
  double all_bytes_ = 0;
  double remote_bytes_ = 0;
  std::string reason_ = "no page is resident";
};

}  // namespace numawise
