#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "kernels/reference.hpp"
#include "measure/stream.hpp"
#include "schedule/team.hpp"

namespace numawise {

/// A team with a kernel's arrays. Each thread has its own pages, so that placement is exact at any size. Only
/// a gathered array is one mapping for a whole workgroup.
class StreamArrays {
 public:
  /// The pages exist, and hold the inputs, on return. The plan must outlive it.
  explicit StreamArrays(const StreamPlan& plan);

  /// The memory that the constructor uses for a workgroup.
  static std::uint64_t footprint_bytes(const StreamPlan& plan, const Workgroup& group);

  /// Seconds for all threads to sweep the first `share` of their arrays.
  double time(NumawiseLoop* loop, std::size_t sweeps, double share, const Team::Job& afterwards = {});
  [[nodiscard]] const std::vector<pid_t>& thread_ids() const { return team_.thread_ids(); }

  /// Forgets all earlier runs, so that results_are_right() speaks of the following ones alone.
  void reset_results();
  /// A loop that works in place and has run too often to follow is run again briefly, from its inputs.
  [[nodiscard]] bool results_are_right(NumawiseLoop* loop);

  [[nodiscard]] Reading share_in_huge_pages() const;
  [[nodiscard]] PageLocations locate_pages(const Topology& topology) const;

 private:
  /// One thread's part.
  struct Share {
    int cpu = 0;
    std::size_t lines = 0;
    std::size_t toucher = 0;  ///< The thread that writes its pages first.
    NumawiseOperands operands{};
    /// The mappings that it accesses, each with how many times in an update.
    std::vector<std::pair<const Mapping*, std::size_t>> accesses{};
    LoopOutcome outcome{};
  };

  void add_workgroup(const Workgroup& group);

  const StreamPlan& plan_;
  Reference reference_;
  std::deque<Mapping> mappings_;
  std::vector<Share> shares_;
  bool outcomes_are_right_ = true;
  std::size_t sweeps_since_reset_ = 0;
  Team team_;
};

}  // namespace numawise
