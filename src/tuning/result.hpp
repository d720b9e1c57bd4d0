#pragma once

#include "report/report.hpp"
#include "topology/settings.hpp"
#include "tuning/launch_runner.hpp"
#include "tuning/scaling.hpp"
#include "tuning/search.hpp"

namespace numawise {

/// The document numawise.tuning/1. pin-tune(1) describes its members.
struct TuningResult {
  std::optional<MachineSettings> machine{};  ///< Null if the candidates are only listed.
  std::string command{};
  TrialRules rules{};
  double budget_seconds = 0;
  double spent_seconds = 0;
  bool is_complete = true;
  std::size_t untried_placements = 0;

  std::optional<bool> is_tie{};
  std::optional<Estimate> gain{};
  Candidate baseline{};
  std::optional<Candidate> best{};
  std::optional<Candidate> cheapest{};
  std::optional<Candidate> challenger{};
  std::optional<Estimate> challenger_gain{};
  std::optional<ScalingStudy> scaling{};
  std::vector<Candidate> candidates{};
  std::vector<Trial> history{};

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("command", self.command);
    TrialRules::map_json(json, self.rules);
    json("budget_seconds", self.budget_seconds);
    json("spent_seconds", self.spent_seconds);
    json("complete", self.is_complete);
    json("untried_placements", self.untried_placements);
    json("tie", self.is_tie);
    json("gain", self.gain);
    json("baseline", self.baseline);
    json("best", self.best);
    json("cheapest", self.cheapest);
    json("challenger", self.challenger);
    json("challenger_gain", self.challenger_gain);
    json("scaling", self.scaling);
    json("candidates", self.candidates);
    json("history", self.history);
  }
};

/// Fills in the launches, and what the search has found out about them.
void add_search(TuningResult& result, SearchSpace space, const SearchResult& search, bool is_scaling_study);

/// The runs of `saved`, renumbered for `space`. Throws unless they belong to the search that `fresh` is about
/// to make.
std::vector<Trial> trials_to_resume(const TuningResult& saved, const TuningResult& fresh,
                                    const SearchSpace& space);

/// The one view, for fresh and saved results and for the list of -p.
Report tuning_report(const TuningResult& result);

}  // namespace numawise
