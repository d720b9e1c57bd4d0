#pragma once

#include <functional>
#include <vector>

#include "report/comparison.hpp"

namespace numawise {

/// Picks the fastest of several ways to do the same work, in spite of noise. They take turns in rounds, so
/// that a slow spell hits all alike, and those that are clearly behind drop out.
class VariantTrial {
 public:
  /// Runs a candidate, and returns its time for some fixed amount of work.
  using Timer = std::function<double(std::size_t candidate)>;

  /// A candidate that is not `is_preferred` wins only if it clearly beats the best one that is.
  VariantTrial(std::vector<bool> is_preferred, Timer timer);

  /// How often choose() calls the timer at most.
  static std::size_t most_runs(std::size_t candidates);

  std::size_t choose();
  /// For when the chosen candidate has not kept its promise: the leaders meet again, without their earlier
  /// times, and it stays unless another clearly beats it.
  std::size_t choose_again(std::size_t chosen);

  /// After choose().
  [[nodiscard]] double median_seconds(std::size_t candidate) const;

 private:
  /// `candidates` are all in the first round.
  std::size_t race(const std::vector<std::size_t>& candidates, const std::vector<bool>& is_preferred);

  std::vector<bool> is_preferred_;
  Timer timer_;
  std::vector<std::vector<double>> seconds_;  ///< By candidate.
  std::vector<std::size_t> leaders_;          ///< Of the last race, the best preferred one among them.
};

}  // namespace numawise
