#include "tuning/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace numawise {
namespace {

using Launches = std::vector<std::size_t>;
using FactorLevels = std::vector<std::size_t>;

/// Of the candidates with the wanted placement, the one that has most of the other wanted levels.
std::size_t nearest_candidate(const SearchSpace& space, const FactorLevels& wanted) {
  const auto placement = [](const Candidate& each) { return each.levels.front(); };
  const auto placed = std::ranges::equal_range(space.launches.begin() + 1, space.launches.end(),
                                               wanted.front(), {}, placement);
  auto nearest = placed.begin();
  std::size_t fewest = wanted.size();
  for (auto each = placed.begin(); each != placed.end() && fewest > 0; ++each) {
    std::size_t differences = 0;
    for (std::size_t i = 1; i < wanted.size(); ++i) differences += each->levels[i] != wanted[i] ? 1 : 0;
    if (differences >= fewest) continue;
    fewest = differences;
    nearest = each;
  }
  return static_cast<std::size_t>(nearest - space.launches.begin());
}

/// The last, the first, and then ever finer steps between them. A budget that ends early has then seen large,
/// small and medium launches.
Launches coarse_to_fine(const Launches& sorted) {
  Launches order{sorted.back()};
  for (std::size_t parts = 1; order.size() < sorted.size(); parts *= 2) {
    for (std::size_t part = parts; part-- > 0;) {
      const std::size_t launch = sorted[part * sorted.size() / parts];
      if (std::find(order.begin(), order.end(), launch) == order.end()) order.push_back(launch);
    }
  }
  return order;
}

/// A race between some launches.
struct Contest {
  Launches launches;
  Race race;
  std::size_t factor = 0;  ///< In which they differ.

  explicit Contest(Launches entrants, double head_start = 0)
      : launches(std::move(entrants)), race(launches.size(), head_start) {}

  [[nodiscard]] std::optional<std::size_t> entrant_for(std::size_t launch) const {
    const auto found = std::find(launches.begin(), launches.end(), launch);
    if (found == launches.end()) return std::nullopt;
    return static_cast<std::size_t>(found - launches.begin());
  }
};

class LaunchSelector {
 public:
  LaunchSelector(const SearchSpace& space, Trials& trials, const Spending& end)
      : space_(space), trials_(trials), end_(end) {}

  SelectedLaunch by_factors() && {
    // With few threads a schedule or a block size may not matter, so the user's variables get all cores
    // first.
    const std::size_t widest = widest_launch();
    std::size_t chosen = improve_settings(widest, space_.varied_factors, 0.35);
    chosen = improve_placement(chosen, all_placements(), 0.6);
    if (!trials_.works(chosen)) {
      const std::optional<std::size_t> working = first_that_works();
      if (!working) return std::move(selected_);
      chosen = improve_placement(*working, all_placements(), 0.6);
    }
    // After a large gain, what was decided before it may no longer hold.
    for (int sweep = 0; sweep < 3; ++sweep) {
      chosen = improve_settings(chosen, levels(chosen).size() - 1, sweep == 0 ? 0.9 : 0.7);
      if (largest_gain_ < std::log(1.15)) break;
      Launches promising{widest, chosen};
      for (std::size_t i = 0; i < std::min<std::size_t>(selected_.placements.size(), 4); ++i)
        promising.push_back(selected_.placements[i].launch);
      const std::size_t before = std::exchange(chosen, improve_placement(chosen, promising, 0.6));
      if (chosen == before && space_.varied_factors < 2) break;
    }
    for (const SelectedLaunch::OtherPlacement& other : selected_.placements) {
      if (trials_.has_failed(chosen)) chosen = other.launch;
    }
    selected_.launch = trials_.has_failed(chosen) ? first_that_works() : chosen;
    return std::move(selected_);
  }

  SelectedLaunch among_all() && {
    std::vector<Contest> contests{Contest(all_placements())};
    for (std::size_t round = 0; round < scaling_rounds; ++round)
      run_round(contests, contests.front().launches, end_);
    note_placements(contests.front());
    if (!selected_.placements.empty()) selected_.launch = selected_.placements.front().launch;
    return std::move(selected_);
  }

 private:
  [[nodiscard]] const FactorLevels& levels(std::size_t launch) const {
    return space_.launches[launch].levels;
  }

  /// The first candidate of each.
  [[nodiscard]] Launches all_placements() const {
    Launches launches{1};
    for (std::size_t launch = 2; launch < space_.launches.size(); ++launch) {
      if (levels(launch).front() != levels(launch - 1).front()) launches.push_back(launch);
    }
    return launches;
  }

  [[nodiscard]] std::size_t widest_launch() const {
    return std::ranges::max(all_placements(), {},
                            [&](std::size_t each) { return space_.launches[each].cores; });
  }

  std::optional<std::size_t> first_that_works() {
    trials_.rewind();
    trials_.begin_round();
    for (std::size_t launch = 1; launch < space_.launches.size(); ++launch) {
      if (trials_.next_cost(launch, end_)) return launch;
    }
    return std::nullopt;
  }

  /// A launch that is in several contests runs once for all. False if nothing could be run.
  bool run_round(std::vector<Contest>& contests, Launches due, const Spending& end) {
    const std::size_t round = next_race_round_++;
    if (round == 0) {
      due = coarse_to_fine(due);
    } else {
      std::shuffle(due.begin(), due.end(), random_);
    }
    trials_.begin_round();
    bool has_news = false;
    for (const std::size_t launch : due) {
      const std::optional<double> cost = trials_.next_cost(launch, end);
      if (!cost && !trials_.has_failed(launch)) continue;
      has_news = true;
      for (Contest& contest : contests) {
        if (const std::optional<std::size_t> entrant = contest.entrant_for(launch))
          cost ? contest.race.add(*entrant, round, *cost) : contest.race.withdraw(*entrant);
      }
    }
    return has_news;
  }

  /// Runs every combination of the contests' undecided entrants. Each run then counts for every contest,
  /// against the runs that differ from it in that contest's factor alone.
  bool run_crossed_round(std::vector<Contest>& contests, const std::vector<Launches>& undecided,
                         std::size_t combinations, const Spending& end) {
    std::vector<std::size_t> order(combinations);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    trials_.begin_round();
    bool has_news = false;
    for (const std::size_t combination : order) {
      // Its digits, one for each contest, say which entrants it combines.
      const auto for_each_digit = [&](const auto& use) {
        for (std::size_t i = 0, unit = 1; i < contests.size(); ++i) {
          if (undecided[i].empty()) continue;
          const std::size_t digit = combination / unit % undecided[i].size();
          use(contests[i], undecided[i][digit], combination - digit * unit);
          unit *= undecided[i].size();
        }
      };
      FactorLevels wanted = levels(contests.front().launches.front());
      for_each_digit([&](const Contest& contest, std::size_t entrant, std::size_t) {
        wanted[contest.factor] = levels(contest.launches[entrant])[contest.factor];
      });
      const std::size_t launch = nearest_candidate(space_, wanted);
      const std::optional<double> cost = trials_.next_cost(launch, end);
      if (!cost) {
        for (Contest& contest : contests) {
          const std::optional<std::size_t> entrant = contest.entrant_for(launch);
          if (entrant && trials_.has_failed(launch)) contest.race.withdraw(*entrant);
        }
        continue;
      }
      has_news = true;
      for_each_digit([&](Contest& contest, std::size_t entrant, std::size_t others) {
        contest.race.add(entrant, next_race_round_ + others, *cost);
      });
    }
    next_race_round_ += combinations;
    return has_news;
  }

  /// Several contests must each vary one factor of the same launch.
  void run_contests(std::vector<Contest>& contests, double share, std::size_t most_rounds = 40) {
    // More would spread a comparison over too long a time.
    constexpr double most_combinations = 12;
    const Spending end = trials_.share_until(end_, share);
    next_race_round_ = 0;
    for (std::size_t round = 0; round < most_rounds; ++round) {
      const double noise = trials_.noise();
      std::vector<Launches> undecided;
      std::set<std::size_t> due;
      double combinations = 1;
      for (const Contest& contest : contests) {
        // Where many are about equal, any of them will do.
        const std::size_t most = std::max<std::size_t>(3, 2 * contest.launches.size() / (round + 2));
        undecided.push_back(contest.race.undecided(noise, most));
        for (const std::size_t entrant : undecided.back()) due.insert(contest.launches[entrant]);
        combinations *= static_cast<double>(std::max<std::size_t>(undecided.back().size(), 1));
      }
      if (due.empty()) return;
      const bool crosses =
          round > 0 && combinations > static_cast<double>(due.size()) && combinations <= most_combinations;
      if (crosses ? !run_crossed_round(contests, undecided, static_cast<std::size_t>(combinations), end)
                  : !run_round(contests, {due.begin(), due.end()}, end))
        return;
    }
  }

  void note_placements(const Contest& contest) {
    const double noise = trials_.noise();
    const Launches ranking = contest.race.ranking(noise);
    for (const std::size_t entrant : ranking)
      selected_.placements.push_back(
          {contest.launches[entrant], contest.race.gap(entrant, ranking.front(), noise)});
    selected_.untried_placements = contest.launches.size() - ranking.size();
    for (const std::size_t launch : contest.launches)
      selected_.untried_placements -= trials_.has_failed(launch) ? 1 : 0;
  }

  std::size_t improve_placement(std::size_t chosen, const Launches& placements, double share) {
    std::set<std::size_t> entrants;
    for (const std::size_t placed : placements) entrants.insert(with_placement_of(space_, chosen, placed));
    std::vector<Contest> contests{Contest({entrants.begin(), entrants.end()})};
    run_contests(contests, share);
    const Contest& contest = contests.front();
    if (selected_.placements.empty()) note_placements(contest);
    // A race that the budget has cut short may not have reached the present choice.
    const Launches ranking = contest.race.ranking(trials_.noise());
    const bool has_met_chosen = std::ranges::any_of(
        ranking, [&](std::size_t entrant) { return contest.launches[entrant] == chosen; });
    return ranking.empty() || (trials_.works(chosen) && !has_met_chosen) ? chosen
                                                                         : contest.launches[ranking.front()];
  }

  /// `chosen`, and the candidates that differ from it in this factor alone.
  [[nodiscard]] Launches alternatives(std::size_t chosen, std::size_t factor) const {
    Launches launches{chosen};
    FactorLevels wanted = levels(chosen);
    for (wanted[factor] = 0;; ++wanted[factor]) {
      const std::size_t launch = nearest_candidate(space_, wanted);
      if (levels(launch) != wanted) return launches;
      if (launch != chosen) launches.push_back(launch);
    }
  }

  /// Races factors 1 to `last_factor` side by side, and combines their winners.
  std::size_t improve_settings(std::size_t chosen, std::size_t last_factor, double share) {
    // A setting that does nothing should stay out of the user's line.
    constexpr double head_start = 0.01;
    std::vector<Contest> contests;
    for (std::size_t factor = 1; factor <= last_factor; ++factor) {
      const Launches launches = alternatives(chosen, factor);
      if (launches.size() > 1 && raced_.emplace(launches.begin(), launches.end()).second)
        contests.emplace_back(launches, head_start).factor = factor;
    }
    run_contests(contests, share);
    const double noise = trials_.noise();
    FactorLevels combined = levels(chosen);
    std::size_t best_alone = chosen;
    largest_gain_ = 0;
    for (const Contest& contest : contests) {
      const Launches ranking = contest.race.ranking(noise);
      const bool has_met_chosen = std::ranges::count(ranking, std::size_t{0}) > 0;
      if (ranking.empty() || !(has_met_chosen || trials_.has_failed(chosen))) continue;
      const std::size_t winner = contest.launches[ranking.front()];
      for (std::size_t i = 0; i < combined.size(); ++i) {
        if (levels(winner)[i] != levels(chosen)[i]) combined[i] = levels(winner)[i];
      }
      const double gain = has_met_chosen ? contest.race.gap(0, ranking.front(), noise).size : HUGE_VAL;
      if (winner == chosen || (best_alone != chosen && gain <= largest_gain_)) continue;
      largest_gain_ = gain;
      best_alone = winner;
    }
    return combined_unless_worse(nearest_candidate(space_, combined), best_alone);
  }

  /// Settings that help alone may clash.
  std::size_t combined_unless_worse(std::size_t combined, std::size_t best_alone) {
    if (combined == best_alone) return combined;
    std::vector<Contest> contests{Contest({combined, best_alone}, 3 * trials_.noise())};
    run_contests(contests, 1, 1);
    if (trials_.has_failed(combined)) return best_alone;
    const Launches ranking = contests.front().race.ranking(trials_.noise());
    return ranking.size() == 2 ? contests.front().launches[ranking.front()] : combined;
  }

  const SearchSpace& space_;
  Trials& trials_;
  Spending end_;
  std::minstd_rand random_;  // Always the same orders, so that a resumed search retraces its steps.
  std::size_t next_race_round_ = 0;
  std::set<std::set<std::size_t>> raced_;
  double largest_gain_ = 0;  ///< Of the last improve_settings(), as a logarithm.
  SelectedLaunch selected_;
};

}  // namespace

SelectedLaunch select_by_factors(const SearchSpace& space, Trials& trials, const Spending& end) {
  return LaunchSelector(space, trials, end).by_factors();
}

SelectedLaunch select_among_all(const SearchSpace& space, Trials& trials, const Spending& end) {
  return LaunchSelector(space, trials, end).among_all();
}

std::size_t with_placement_of(const SearchSpace& space, std::size_t model, std::size_t placed) {
  FactorLevels wanted = space.launches[model].levels;
  wanted.front() = space.launches[placed].levels.front();
  return nearest_candidate(space, wanted);
}

}  // namespace numawise
