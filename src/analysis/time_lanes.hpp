#pragma once

#include <map>

#include "analysis/time_result.hpp"

namespace numawise {

/// A timeline of a fixed size: when the run outgrows the bins, each two become one. A thread takes over the
/// lane of one that has ended, so there are about as many lanes as threads that lived at the same time.
class TimeLanes {
 public:
  explicit TimeLanes(double started_at) : started_at_(started_at) {}

  /// `label` has the names for a new lane.
  std::size_t occupy(std::size_t process, double from, const TimelineLane& label);
  void release(std::size_t lane, double time);
  /// Lets other processes have its lanes.
  void end_process(std::size_t process);
  void add(std::size_t lane, double from, double to, const TimeByKind& seconds);
  /// Shows the lane even if it has hardly worked.
  void keep(std::size_t lane) { lanes_[lane].is_kept = true; }

  [[nodiscard]] ThreadTimeline timeline() const;

 private:
  static constexpr std::size_t most_bins = 64;

  struct Lane {
    TimelineLane label;
    std::size_t process = 0;
    double work_seconds = 0;
    bool is_kept = false;
    std::array<TimeByKind, most_bins> bins{};
  };

  using FreeLanes = std::multimap<double, std::size_t>;  ///< By the time since which they are free.

  void merge_bins();
  [[nodiscard]] std::string letters_of(const Lane& lane, std::size_t bin_count) const;

  double started_at_;
  double length_ = 0;
  double bin_seconds_ = 0.005;
  std::vector<Lane> lanes_;
  std::map<std::size_t, FreeLanes> free_by_process_;
  FreeLanes of_ended_processes_;
};

}  // namespace numawise
