#include "tuning/result.hpp"

#include <cmath>

#include "base/format.hpp"

namespace numawise {
namespace {

/// The search's own runs flatter the launches that it has picked, so fresh ones replace them.
void add_trials(std::vector<Candidate>& launches, const std::vector<Trial>& history) {
  std::map<std::size_t, std::map<Trial::Stage, std::vector<double>>> values;
  for (const Trial& trial : history) {
    Candidate& launch = launches[trial.launch];
    ++launch.runs;
    if (trial.value) {
      values[trial.launch][trial.stage].push_back(*trial.value);
    } else {
      launch.failure = trial.failure;
      launch.was_stopped = trial.was_stopped;
    }
  }
  for (auto& [position, by_stage] : values) {
    Candidate& launch = launches[position];
    std::vector<double> samples = by_stage[Trial::Stage::confirmation];
    for (const Trial::Stage stage : {Trial::Stage::cheapest, Trial::Stage::search}) {
      if (samples.size() < 3) samples.insert(samples.end(), by_stage[stage].begin(), by_stage[stage].end());
    }
    if (samples.empty()) samples = by_stage[Trial::Stage::warm_up];
    if (!launch.failure.empty()) continue;
    const Estimate estimate = estimate_of(samples);
    launch.value = estimate.median;
    launch.ci95 = estimate.ci95;
  }
}

}  // namespace

void add_search(TuningResult& result, SearchSpace space, const SearchResult& search, bool is_scaling_study) {
  add_trials(space.launches, search.history);
  const auto launch_at = [&](std::optional<std::size_t> position) {
    return position ? std::optional(space.launches[*position]) : std::nullopt;
  };
  result.spent_seconds = search.spent_seconds;
  result.is_complete = search.is_complete;
  result.untried_placements = search.untried_placements;
  result.is_tie = search.is_tie;
  if (search.is_tie)
    result.gain = *search.is_tie ? Estimate{1, std::vector{1.0, 1.0}} : search.challenger_gain;
  result.baseline = space.launches[baseline_launch];
  result.best = launch_at(search.best);
  result.cheapest = launch_at(search.cheapest);
  result.challenger = launch_at(search.challenger);
  result.challenger_gain = search.challenger_gain;
  if (is_scaling_study) result.scaling = scaling_study(space, search.history, result.rules.goal);
  result.candidates.assign(std::make_move_iterator(space.launches.begin() + 1),
                           std::make_move_iterator(space.launches.end()));
  result.history = search.history;
}

std::vector<Trial> trials_to_resume(const TuningResult& saved, const TuningResult& fresh,
                                    const SearchSpace& space) {
  const auto refusal = [](const std::string& cause) {
    return Error(text("cannot resume: {}", cause), "repeat the command and the options of the saved search");
  };
  if (!saved.machine) throw Error("cannot resume from a list of candidates", "leave out --resume");
  if (saved.command != fresh.command) throw refusal(text("the saved search ran {}", quote(saved.command)));
  if (saved.rules != fresh.rules)
    throw refusal("the saved search had another goal, --prepare, --check or --input");
  if (saved.machine->cpu_name != fresh.machine->cpu_name)
    throw Error("cannot resume: the saved search ran on another kind of processor", "leave out --resume");
  // With -c, a candidate may have the baseline's line.
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 1; i < space.launches.size(); ++i) positions[space.launches[i].command_line] = i;
  std::vector<Trial> trials = saved.history;
  for (Trial& trial : trials) {
    const bool is_sound =
        trial.value ? std::isnormal(*trial.value) && *trial.value > 0 : !trial.failure.empty();
    if (trial.launch > saved.candidates.size() || !is_sound || !(trial.seconds >= 0))
      throw Error("cannot resume: the saved runs are damaged", "leave out --resume");
    const bool is_baseline = trial.launch == baseline_launch;
    const std::string& line =
        (is_baseline ? saved.baseline : saved.candidates[trial.launch - 1]).command_line;
    if (is_baseline ? line != space.launches[baseline_launch].command_line : !positions.contains(line))
      throw refusal(text("the saved launch {} is not part of this search", quote(line)));
    if (!is_baseline) trial.launch = positions[line];
  }
  return trials;
}

}  // namespace numawise
