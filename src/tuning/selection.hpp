#pragma once

#include "tuning/trials.hpp"

// The first half of the search, which picks the candidate that is to be compared with the user's launch.
namespace numawise {

struct SelectedLaunch {
  /// A launch with another placement, and how far that was behind the best placement.
  struct OtherPlacement {
    std::size_t launch = 0;
    Race::Gap gap{};
  };

  std::optional<std::size_t> launch{};  ///< Null if no candidate has run without a failure.
  std::vector<OtherPlacement> placements{};
  std::size_t untried_placements = 0;  ///< For lack of budget.
};

/// Improves one factor at a time, so that most combinations never need to run.
SelectedLaunch select_by_factors(const SearchSpace& space, Trials& trials, const Spending& end);

/// Runs all candidates equally often, as a scaling study needs.
SelectedLaunch select_among_all(const SearchSpace& space, Trials& trials, const Spending& end);

/// The candidate with the placement of `placed` that is most like `model` otherwise.
std::size_t with_placement_of(const SearchSpace& space, std::size_t model, std::size_t placed);

}  // namespace numawise
