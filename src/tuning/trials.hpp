#pragma once

#include <array>
#include <functional>

#include "tuning/candidates.hpp"

// The runs of a search: making them within the budget, and keeping their record.
namespace numawise {

enum class TuningGoal { time, energy, maximize, minimize };
constexpr auto names_of(TuningGoal /*goal*/) { return std::array{"time", "energy", "maximize", "minimize"}; }

struct TrialLimits {
  double command_seconds = 0;
  double total_seconds = 0;  ///< With all that is done before and after the command.
};

struct TrialOutcome {
  enum class End { measured, failed, too_slow, out_of_time, interrupted };

  End end = End::measured;
  double value = 0;  ///< Above zero.
  double command_seconds = 0;
  double total_seconds = 0;
  std::string failure{};
};

/// Runs one of SearchSpace::launches once. It is the search's only contact with a machine or a clock.
using RunTrial = std::function<TrialOutcome(std::size_t launch, const TrialLimits& limits)>;

struct Trial {
  enum class Stage { warm_up, search, confirmation, cheapest };

  std::size_t launch = 0;
  Stage stage = Stage::search;
  std::size_t round = 0;  ///< Runs of one round were made side by side.
  std::optional<double> value{};
  double seconds = 0;
  std::string failure{};
  bool was_stopped = false;

  static void map_json(auto& json, auto& self) {
    json("launch", self.launch);
    json("stage", self.stage);
    json("round", self.round);
    json("value", self.value);
    json("seconds", self.seconds);
    json.or_null("failure", self.failure);
    json("stopped", self.was_stopped);
  }
};
constexpr auto names_of(Trial::Stage /*stage*/) {
  return std::array{"warm_up", "search", "confirmation", "cheapest"};
}

/// How many times as good `launch` was as `other`, in each round of that stage which measured both.
std::vector<double> paired_gains(const std::vector<Trial>& history, Trial::Stage stage, std::size_t launch,
                                 std::size_t other, TuningGoal goal);

struct SearchRequest {
  double budget_seconds = 600;
  TuningGoal goal = TuningGoal::time;
  bool is_scaling_study = false;
  std::vector<Trial> earlier{};  ///< Of a search that is resumed. They cost nothing of this budget.
};

/// What has been spent, or how far a stage may go on spending.
struct Spending {
  double seconds = 0;
  double runs = 0;
};

/// How often a scaling study runs each point, if the budget allows.
constexpr std::size_t scaling_rounds = 8;

/// More runs than this would add little: a quarter of what trying each candidate five times takes.
/// A scaling study runs all its points, and then makes the same comparisons.
std::size_t most_runs_for(const SearchSpace& space, bool is_scaling_study);

class Trials {
 public:
  Trials(const SearchSpace& space, const SearchRequest& request, RunTrial run_trial);

  [[nodiscard]] const std::vector<Trial>& history() const { return history_; }
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_; }
  [[nodiscard]] bool has_failed(std::size_t launch) const { return has_failed_[launch]; }
  /// Whether it has run, and never failed.
  [[nodiscard]] bool works(std::size_t launch) const { return last_seconds_[launch] && !has_failed_[launch]; }
  [[nodiscard]] double noise() const;

  [[nodiscard]] Spending spent() const { return spent_; }
  [[nodiscard]] Spending budget() const { return budget_; }
  /// The point at which that share of what is left until `end` has been spent.
  [[nodiscard]] Spending share_until(const Spending& end, double share) const;
  /// With --prepare and --check. For a launch that has not run, it is a guess.
  [[nodiscard]] double expected_seconds(std::size_t launch) const;
  [[nodiscard]] bool has_room(const std::vector<std::size_t>& launches, const Spending& end) const;

  void begin_round() { ++round_; }
  /// The cost, which is lower for a better run under any goal. Null if the run fails, or is given up at
  /// `end`.
  std::optional<double> run(std::size_t launch, Trial::Stage stage, const Spending& end);

  /// The launch's next cost for the search: from a recorded run that has not been used since rewind(), or
  /// else from a new one if there is room before `end`. So a search that starts again repeats no run.
  std::optional<double> next_cost(std::size_t launch, const Spending& end);
  void rewind();

 private:
  void record(const Trial& trial);
  [[nodiscard]] double patience_seconds(std::size_t launch) const;

  const SearchSpace& space_;
  const SearchRequest& request_;
  RunTrial run_trial_;
  Spending budget_;
  Spending spent_;
  std::vector<Trial> history_;
  std::size_t round_ = 0;
  bool is_interrupted_ = false;
  double overhead_seconds_ = 0;
  std::optional<double> quickest_seconds_;
  // By launch.
  std::vector<std::vector<double>> search_costs_;
  std::vector<std::size_t> used_costs_;
  std::vector<std::optional<double>> last_seconds_;
  std::vector<bool> has_failed_;
};

}  // namespace numawise
