#include "tuning/trials.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

double cost_of_value(double value, TuningGoal goal) {
  return goal == TuningGoal::maximize ? 1 / value : value;
}

}  // namespace

std::vector<double> paired_gains(const std::vector<Trial>& history, Trial::Stage stage, std::size_t launch,
                                 std::size_t other, TuningGoal goal) {
  std::map<std::size_t, double> others;
  for (const Trial& trial : history) {
    if (trial.stage == stage && trial.launch == other && trial.value)
      others[trial.round] = cost_of_value(*trial.value, goal);
  }
  std::vector<double> gains;
  for (const Trial& trial : history) {
    if (trial.stage == stage && trial.launch == launch && trial.value && others.contains(trial.round))
      gains.push_back(others[trial.round] / cost_of_value(*trial.value, goal));
  }
  return gains;
}

std::size_t most_runs_for(const SearchSpace& space, bool is_scaling_study) {
  // With fewer, a small machine could not tell its few candidates apart and confirm the winner too.
  constexpr std::size_t at_least = 60;
  if (is_scaling_study) return at_least + space.launches.size() * scaling_rounds * 3 / 2;
  return std::max(at_least, (space.launches.size() - 1) * 5 / 4);
}

Trials::Trials(const SearchSpace& space, const SearchRequest& request, RunTrial run_trial)
    : space_(space),
      request_(request),
      run_trial_(std::move(run_trial)),
      budget_{request.budget_seconds, static_cast<double>(most_runs_for(space, request.is_scaling_study))},
      search_costs_(space.launches.size()),
      used_costs_(space.launches.size()),
      last_seconds_(space.launches.size()),
      has_failed_(space.launches.size()) {
  for (const Trial& trial : request.earlier) record(trial);
}

void Trials::record(const Trial& trial) {
  history_.push_back(trial);
  round_ = std::max(round_, trial.round);
  if (!trial.value) {
    has_failed_[trial.launch] = true;
    return;
  }
  last_seconds_[trial.launch] = trial.seconds;
  if (trial.stage == Trial::Stage::search)
    search_costs_[trial.launch].push_back(cost_of_value(*trial.value, request_.goal));
  quickest_seconds_ = std::min(quickest_seconds_.value_or(trial.seconds), trial.seconds);
}

double Trials::noise() const { return noise_of(search_costs_); }

Spending Trials::share_until(const Spending& end, double share) const {
  return {std::lerp(spent_.seconds, end.seconds, share), std::lerp(spent_.runs, end.runs, share)};
}

double Trials::expected_seconds(std::size_t launch) const {
  return last_seconds_[launch].value_or(quickest_seconds_.value_or(0)) + overhead_seconds_;
}

bool Trials::has_room(const std::vector<std::size_t>& launches, const Spending& end) const {
  Spending after = spent_;
  for (const std::size_t launch : launches)
    after = {after.seconds + expected_seconds(launch), after.runs + 1};
  return !is_interrupted_ && after.seconds < end.seconds && after.runs <= end.runs;
}

/// The added seconds keep a hiccup of the machine from ending a short run.
double Trials::patience_seconds(std::size_t launch) const {
  if (const std::optional<double> own = last_seconds_[launch]) return 5 * *own + 2;
  // Until a run has ended, a long one cannot be told from one that hangs.
  if (launch == baseline_launch) return HUGE_VAL;
  if (!quickest_seconds_) return budget_.seconds / 4;
  if (request_.is_scaling_study) {
    const double fewer_cores = static_cast<double>(space_.launches.back().cores) /
                               static_cast<double>(space_.launches[launch].cores);
    return 5 * std::max(*quickest_seconds_ * fewer_cores, last_seconds_[baseline_launch].value_or(0)) + 2;
  }
  // Under other goals than time, a slower run may still be the better one.
  const double times = request_.goal == TuningGoal::time ? 2 : request_.goal == TuningGoal::energy ? 4 : 10;
  return times * *quickest_seconds_ + 0.5;
}

std::optional<double> Trials::run(std::size_t launch, Trial::Stage stage, const Spending& end) {
  using End = TrialOutcome::End;
  if (is_interrupted_ || spent_.seconds >= end.seconds) return std::nullopt;
  const TrialLimits limits{patience_seconds(launch), end.seconds - spent_.seconds};
  const TrialOutcome outcome = run_trial_(launch, limits);
  spent_ = {spent_.seconds + outcome.total_seconds, spent_.runs + 1};
  is_interrupted_ = outcome.end == End::interrupted;
  if (is_interrupted_ || outcome.end == End::out_of_time) return std::nullopt;
  Trial trial{.launch = launch, .stage = stage, .round = round_, .seconds = outcome.command_seconds};
  if (outcome.end == End::measured) {
    trial.value = outcome.value;
    overhead_seconds_ = outcome.total_seconds - outcome.command_seconds;
  } else if (outcome.end == End::too_slow) {
    trial.was_stopped = true;
    trial.failure = text("stopped after {} s: it hangs, or is far behind", brief(limits.command_seconds));
  } else {
    trial.failure = outcome.failure;
  }
  record(trial);
  if (!trial.value) return std::nullopt;
  return cost_of_value(*trial.value, request_.goal);
}

std::optional<double> Trials::next_cost(std::size_t launch, const Spending& end) {
  if (has_failed_[launch]) return std::nullopt;
  if (used_costs_[launch] == search_costs_[launch].size()) {
    // A run that has begun may overstep its stage a little, since cutting it short would waste it.
    const Spending latest{std::lerp(end.seconds, budget_.seconds, 0.3), end.runs};
    if (!has_room({launch}, end) || !run(launch, Trial::Stage::search, latest)) return std::nullopt;
  }
  return search_costs_[launch][used_costs_[launch]++];
}

void Trials::rewind() { std::ranges::fill(used_costs_, 0); }

}  // namespace numawise
