#include "tuning/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "report/cell.hpp"
#include "tuning/selection.hpp"

namespace numawise {
namespace {

constexpr std::size_t fewest_pairs = 3;
constexpr std::size_t usual_pairs = 6;
constexpr std::size_t most_pairs = 60;
/// The warm-up, three candidates, and the fewest pairs.
constexpr double fewest_runs = 4 + 2 * fewest_pairs;
/// A gain counts only if its whole interval is above this. Less is within what the order of runs can cause.
constexpr double least_gain = 1.01;
/// A comparison ends in a tie as soon as it has ruled out a gain of this size.
constexpr double gain_worth_finding = 1.03;

/// Stopping at the first good sign would make false gains more likely, so that takes much stronger evidence.
bool needs_more_pairs(const std::vector<double>& gains) {
  if (gains.size() < usual_pairs) return true;
  if (gains.size() >= most_pairs || confidence_interval(gains, 0.995)->first > least_gain) return false;
  return confidence_interval(gains, 0.95)->second > gain_worth_finding;
}

class LaunchSearch {
 public:
  LaunchSearch(const SearchSpace& space, const SearchRequest& request, const RunTrial& run_trial)
      : space_(space), request_(request), trials_(space, request, run_trial) {}

  SearchResult run() && {
    warm_up();
    // A winner may still fail in its fresh runs. The next one is found from the runs that there are.
    const auto has_failed = [&](std::optional<std::size_t> launch) {
      return launch && trials_.has_failed(*launch);
    };
    do {
      trials_.rewind();
      const auto select = request_.is_scaling_study ? select_among_all : select_by_factors;
      const SelectedLaunch selected = select(space_, trials_, end_of_selection());
      result_ = {.untried_placements = selected.untried_placements, .challenger = selected.launch};
      if (selected.launch) confirm(*selected.launch);
      if (has_failed(selected.launch)) continue;
      choose_best();
      if (result_.best) result_.cheapest = find_cheapest(selected);
    } while (has_failed(result_.challenger) || has_failed(result_.best));
    result_.history = trials_.history();
    result_.is_complete = !trials_.is_interrupted();
    result_.spent_seconds = trials_.spent().seconds;
    return std::move(result_);
  }

 private:
  /// The first run fills the page cache, so it counts for nothing but its length.
  void warm_up() {
    if (trials_.has_failed(baseline_launch)) return;
    trials_.begin_round();
    const bool has_ended = trials_.run(baseline_launch, Trial::Stage::warm_up, trials_.budget()).has_value();
    if (trials_.is_interrupted() || trials_.has_failed(baseline_launch) || !request_.earlier.empty()) return;
    const double seconds = has_ended ? trials_.spent().seconds : request_.budget_seconds;
    if (seconds * fewest_runs > request_.budget_seconds) {
      const auto full_runs =
          static_cast<double>(std::min<std::size_t>(most_runs_for(space_, request_.is_scaling_study), 150));
      throw Error(
          text("one run takes {}{} s, which is too long for a budget of {} s", has_ended ? "" : "more than ",
               brief(seconds), brief(request_.budget_seconds)),
          text("it needs at least --budget {}, and about {} for a full search; or use a smaller input",
               budget_text(seconds * fewest_runs * 1.25), budget_text(seconds * full_runs)));
    }
    // So that an interrupted search has something to compare with.
    if (seconds * fewest_runs * 2 < request_.budget_seconds)
      trials_.next_cost(baseline_launch, trials_.budget());
  }

  /// Keeps back enough for the confirmation and for the cheapest launch.
  [[nodiscard]] Spending end_of_selection() const {
    const Spending budget = trials_.budget();
    if (trials_.has_failed(baseline_launch)) return {0.9 * budget.seconds, budget.runs};
    const double pair_seconds = 2 * trials_.expected_seconds(baseline_launch);
    const double kept_seconds =
        std::max(fewest_pairs * pair_seconds, std::min(0.4 * budget.seconds, most_pairs * pair_seconds));
    const double kept_runs = std::min(0.32 * budget.runs, 2.5 * most_pairs);
    return {budget.seconds - kept_seconds, budget.runs - kept_runs};
  }

  [[nodiscard]] std::vector<double> gains(Trial::Stage stage, std::size_t launch, std::size_t other) const {
    return paired_gains(trials_.history(), stage, launch, other, request_.goal);
  }

  /// The two take turns at going first, which cancels a steady drift.
  bool run_pair(Trial::Stage stage, std::size_t first, std::size_t second, std::size_t pairs_so_far,
                const Spending& end) {
    if (trials_.has_failed(first) || trials_.has_failed(second) || !trials_.has_room({first, second}, end))
      return false;
    if (pairs_so_far % 2 == 1) std::swap(first, second);
    trials_.begin_round();
    return trials_.run(first, stage, trials_.budget()) && trials_.run(second, stage, trials_.budget());
  }

  void confirm(std::size_t challenger) {
    const Spending leaving_some = trials_.share_until(trials_.budget(), 0.8);
    for (;;) {
      const std::vector<double> so_far = gains(Trial::Stage::confirmation, challenger, baseline_launch);
      const Spending end = so_far.size() < usual_pairs ? trials_.budget() : leaving_some;
      if (!needs_more_pairs(so_far) ||
          !run_pair(Trial::Stage::confirmation, challenger, baseline_launch, so_far.size(), end))
        return;
    }
  }

  [[nodiscard]] std::optional<double> typical_value(std::size_t launch) const {
    std::vector<double> values;
    for (const Trial& trial : trials_.history()) {
      if (trial.launch == launch && trial.value) values.push_back(*trial.value);
    }
    if (values.empty() || trials_.has_failed(launch)) return std::nullopt;
    return estimate_of(values).median;
  }

  void choose_best() {
    const std::optional<double> own = typical_value(baseline_launch);
    if (own) result_.best = baseline_launch;
    if (!result_.challenger) return;
    const std::size_t challenger = *result_.challenger;
    const std::vector<double> fresh = gains(Trial::Stage::confirmation, challenger, baseline_launch);
    if (own && fresh.size() >= fewest_pairs) {
      result_.challenger_gain = estimate_of(fresh);
      const bool has_gain = result_.challenger_gain->interval()->first > least_gain;
      // An interrupted comparison might still have shown a gain.
      if (has_gain || !trials_.is_interrupted() || !needs_more_pairs(fresh)) result_.is_tie = !has_gain;
    }
    if (trials_.has_failed(baseline_launch)) result_.is_tie = false;
    const std::optional<double> other = typical_value(challenger);
    const bool leads = !own || (other && (request_.goal == TuningGoal::maximize ? other > own : other < own));
    if (result_.is_tie ? !*result_.is_tie : leads) result_.best = challenger;
  }

  /// For each number of cores below the best launch's, the placement that did best.
  [[nodiscard]] std::map<std::size_t, SelectedLaunch::OtherPlacement> smaller_placements(
      const SelectedLaunch& selected) const {
    std::map<std::size_t, SelectedLaunch::OtherPlacement> by_cores;
    for (SelectedLaunch::OtherPlacement placement : selected.placements) {
      if (result_.best != baseline_launch) {
        placement.launch = with_placement_of(space_, *result_.best, placement.launch);
      } else if (result_.challenger_gain) {
        placement.gap.size -= std::log(result_.challenger_gain->median);
      } else {
        continue;  // Nothing shows how the placements compare with the baseline.
      }
      const std::size_t cores = space_.launches[placement.launch].cores;
      if (cores < space_.launches[*result_.best].cores && !trials_.has_failed(placement.launch))
        by_cores.try_emplace(cores, placement);
    }
    return by_cores;
  }

  /// How far a launch is behind the best in fresh runs. Null if there was no room for any.
  std::optional<double> measure_loss(std::size_t launch) {
    for (;;) {
      const std::vector<double> losses = gains(Trial::Stage::cheapest, *result_.best, launch);
      std::optional<double> loss;
      if (!losses.empty()) loss = std::log(estimate_of(losses).median);
      const auto pairs = static_cast<double>(losses.size());
      const bool is_clear = losses.size() >= 2 && std::abs(*loss - std::log1p(cheapest_tolerance)) >
                                                      1.5 * trials_.noise() * std::sqrt(2 / pairs);
      if (is_clear || losses.size() >= 2 * usual_pairs ||
          !run_pair(Trial::Stage::cheapest, launch, *result_.best, losses.size(), trials_.budget()))
        return loss;
    }
  }

  std::size_t find_cheapest(const SelectedLaunch& selected) {
    const double tolerance = std::log1p(cheapest_tolerance);
    for (const auto& [cores, placement] : smaller_placements(selected)) {
      if (placement.gap.size - 2 * placement.gap.error > tolerance) continue;
      const std::optional<double> loss = measure_loss(placement.launch);
      if (typical_value(placement.launch) && loss.value_or(placement.gap.size) <= tolerance)
        return placement.launch;
    }
    return *result_.best;
  }

  const SearchSpace& space_;
  const SearchRequest& request_;
  Trials trials_;
  SearchResult result_;
};

}  // namespace

SearchResult search_launches(const SearchSpace& space, const SearchRequest& request,
                             const RunTrial& run_trial) {
  return LaunchSearch(space, request, run_trial).run();
}

std::string budget_text(double seconds) {
  if (seconds <= 120) return text("{:.0f}s", std::ceil(seconds));
  if (seconds <= 3 * 3600) return text("{:.0f}m", std::ceil(seconds / 60));
  return text("{:.0f}h", std::ceil(seconds / 3600));
}

}  // namespace numawise
