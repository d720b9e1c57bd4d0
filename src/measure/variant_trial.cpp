#include "measure/variant_trial.hpp"

#include <algorithm>
#include <numeric>

#include "report/statistics.hpp"

namespace numawise {
namespace {

constexpr std::size_t rounds = 7;
constexpr std::size_t finalists = 3;

/// Without the best preferred candidate, which is in every round.
std::size_t places_in_round(std::size_t candidates, std::size_t round) {
  return std::min(candidates, std::max(finalists, candidates >> round));
}

}  // namespace

VariantTrial::VariantTrial(std::vector<bool> is_preferred, Timer timer)
    : is_preferred_(std::move(is_preferred)), timer_(std::move(timer)), seconds_(is_preferred_.size()) {}

std::size_t VariantTrial::most_runs(std::size_t candidates) {
  std::size_t runs = 0;
  for (std::size_t round = 0; round < rounds; ++round)
    runs += std::min(candidates, places_in_round(candidates, round) + 1);
  return runs;
}

std::size_t VariantTrial::choose() {
  std::vector<std::size_t> all(seconds_.size());
  std::iota(all.begin(), all.end(), 0);
  return race(all, is_preferred_);
}

std::size_t VariantTrial::choose_again(std::size_t chosen) {
  std::vector<bool> is_chosen(seconds_.size());
  is_chosen[chosen] = true;
  for (const std::size_t leader : leaders_) seconds_[leader].clear();
  return race(std::vector(leaders_), is_chosen);
}

double VariantTrial::median_seconds(std::size_t candidate) const {
  return summarize(seconds_[candidate]).median;
}

std::size_t VariantTrial::race(const std::vector<std::size_t>& candidates,
                               const std::vector<bool>& is_preferred) {
  Race race(seconds_.size());
  for (std::size_t i = 0; i < seconds_.size(); ++i) {
    if (std::ranges::count(candidates, i) == 0) race.withdraw(i);
  }
  std::vector<std::size_t> due = candidates;
  std::size_t winner = 0;
  for (std::size_t round = 0; round < rounds && !due.empty(); ++round) {
    if (round % 2 == 1) std::ranges::reverse(due);
    for (const std::size_t each : due) race.add(each, round, seconds_[each].emplace_back(timer_(each)));
    const double noise = noise_of(seconds_);
    leaders_ = race.ranking(noise);
    const auto found = std::ranges::find_if(leaders_, [&](std::size_t each) { return is_preferred[each]; });
    const std::size_t preferred = found == leaders_.end() ? leaders_.front() : *found;
    const Race::Gap behind = race.gap(preferred, leaders_.front(), noise);
    winner = behind.size > behind.error + Race::indifference ? leaders_.front() : preferred;

    leaders_.resize(std::min(leaders_.size(), finalists));
    if (std::ranges::count(leaders_, preferred) == 0) leaders_.push_back(preferred);
    due = race.undecided(noise, places_in_round(candidates.size(), round + 1));
    // One lucky run must not end the trial.
    if (due.empty() && round < 2) due = leaders_;
    if (!due.empty() && std::ranges::count(due, preferred) == 0) due.push_back(preferred);
  }
  return winner;
}

}  // namespace numawise
