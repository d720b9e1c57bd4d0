#pragma once

#include "tuning/trials.hpp"

namespace numawise {

/// The cheapest launch may be this share worse than the best.
constexpr double cheapest_tolerance = 0.05;

/// Launches are named by their positions in the SearchSpace.
struct SearchResult {
  std::vector<Trial> history{};
  bool is_complete = true;  ///< False after an interruption.
  double spent_seconds = 0;
  std::size_t untried_placements = 0;

  /// The candidate that the search has picked, and its gain over the baseline in fresh runs.
  std::optional<std::size_t> challenger{};
  std::optional<Estimate> challenger_gain{};
  /// Null if the two could not be compared.
  std::optional<bool> is_tie{};
  /// Null if nothing has run without a failure.
  std::optional<std::size_t> best{};
  std::optional<std::size_t> cheapest{};
};

/// Warms up, picks a candidate, compares it with the baseline on fresh runs, and looks for a launch that is
/// nearly as good on fewer cores. It reads no clock and starts no process, so a model can stand in for
/// `run_trial`. Throws if the first run shows that the budget is too small.
SearchResult search_launches(const SearchSpace& space, const SearchRequest& request,
                             const RunTrial& run_trial);

/// A time that --budget accepts, rounded up: "45s", "12m".
std::string budget_text(double seconds);

}  // namespace numawise
