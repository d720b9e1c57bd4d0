#pragma once

#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/reference.hpp"
#include "memory/census.hpp"
#include "memory/mapping.hpp"
#include "schedule/team.hpp"
#include "workloads/stream.hpp"

namespace numawise {

/// A team with a kernel's arrays. Each thread has its own pages, so that placement is exact at any size.
class StreamArrays {
 public:
  /// The pages exist, and hold the inputs, on return.
  explicit StreamArrays(const StreamPlan& plan);

  /// The address space that the constructor maps.
  static std::uint64_t footprint_bytes(const Kernel& kernel, std::size_t threads, std::size_t lines);

  /// Seconds for all threads to sweep the first `lines` lines of their arrays.
  double time(NumawiseLoop* loop, std::size_t lines, std::size_t sweeps, const Team::Job& afterwards = {});
  [[nodiscard]] const std::vector<pid_t>& thread_ids() const { return team_.thread_ids(); }
  [[nodiscard]] Reading share_in_huge_pages() const;

  /// Forgets all earlier runs, so that results_are_right() speaks of the following ones alone.
  void reset_results();
  [[nodiscard]] bool results_are_right();

  /// One for each thread.
  [[nodiscard]] std::vector<PageCensus> locate_pages() const;

 private:
  struct Share {
    Mapping memory;
    std::vector<double*> arrays{};
    std::uint64_t returned = 0;
  };

  Reference reference_;
  std::size_t elements_;
  std::vector<Share> shares_;
  bool returns_are_right_ = true;
  StreamMode mode_;
  Team team_;
};

}  // namespace numawise
