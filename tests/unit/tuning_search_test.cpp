#include "base/files.hpp"
#include "base/format.hpp"
#include "test.hpp"
#include "topology/load.hpp"
#include "tuning/scaling.hpp"
#include "tuning_models.hpp"

namespace numawise {
namespace {

struct ModelledMachine {
  std::string name;
  SearchSpace space;
  std::vector<LaunchShape> shapes;

  explicit ModelledMachine(const std::string& description, bool is_scaling_study = false)
      : name(base_name(description)) {
    const Topology topology = load_topology({description});
    space = plan_candidates(
        {.command = {"./app"}, .cpus = topology.allowed_cpus().ids(), .is_scaling_study = is_scaling_study},
        topology);
    std::map<int, double> node_cores;
    for (const Cpu& cpu : topology.cpus) node_cores[cpu.numa] += cpu.thread == 0 ? 1 : 0;
    for (const Candidate& launch : space.launches) shapes.emplace_back(launch, topology, node_cores);
  }

  [[nodiscard]] SearchResult search(CostModel& model, const SearchRequest& request = {1e6}) const {
    return search_launches(space, request, [&](std::size_t launch, const TrialLimits& limits) {
      return model.run(model.true_seconds(shapes[launch]), limits);
    });
  }

  /// How many times as long as the best of all launches this one really takes.
  [[nodiscard]] double regret(const CostModel& model, std::size_t launch) const {
    double least = HUGE_VAL;
    for (const LaunchShape& shape : shapes) least = std::min(least, model.true_seconds(shape));
    return model.true_seconds(shapes[launch]) / least;
  }
};

const ModelledMachine& two_socket_model() {
  static const ModelledMachine machine("package:2 [numa] l3:1 core:8 pu:2");
  return machine;
}

const std::vector<ModelledMachine>& recorded_models() {
  static const std::vector<ModelledMachine> machines = [] {
    std::vector<ModelledMachine> all{two_socket_model()};
    for (const std::string& name : list_directory("../shared/machines")) {
      if (name.ends_with(".xml")) all.emplace_back("../shared/machines/" + name);
    }
    return all;
  }();
  return machines;
}

/// For each machine. TEST_RELEASE gives the figures of docs/tuning.md.
unsigned model_seeds() {
  const auto machines = static_cast<unsigned>(recorded_models().size());
  return environment_value("TEST_RELEASE") ? 50 : (60 + machines - 1) / machines;
}

TEST_CASE("the search comes within 3% of the best in a quarter of the runs", "[tuning]") {
  unsigned searches = 0;
  unsigned hits = 0;
  std::string table;
  for (const ModelledMachine& machine : recorded_models()) {
    const std::size_t candidates = machine.space.launches.size() - 1;
    std::size_t most_runs = 0;
    table += text("{:36} {:4} candidates, misses:", machine.name, candidates);
    for (const ModelledProgram program :
         {ModelledProgram::compute_bound, ModelledProgram::bandwidth_bound,
          ModelledProgram::serially_initialised, ModelledProgram::lock_bound}) {
      unsigned misses = 0;
      for (unsigned seed = 0; seed < model_seeds(); ++seed) {
        CostModel model(program, ++searches);
        const SearchResult result = machine.search(model);
        ++(machine.regret(model, *result.best) <= 1.03 ? hits : misses);
        most_runs = std::max(most_runs, result.history.size());
      }
      table += text(" {:3}", misses);
    }
    table += text(", at most {} runs\n", most_runs);
    CHECK(most_runs * 4 <= candidates * 5);
  }
  if (environment_value("TEST_RELEASE")) WARN(table << hits << " of " << searches << " are within 3%");
  INFO(table);
  CHECK(hits >= 0.95 * searches);
}

TEST_CASE("without a true difference, the search seldom claims a gain", "[tuning]") {
  unsigned searches = 0;
  unsigned claims = 0;
  for (const ModelledMachine& machine : recorded_models()) {
    for (unsigned seed = 0; seed < model_seeds(); ++seed) {
      CostModel model(ModelledProgram::indifferent, ++searches);
      const SearchResult result = machine.search(model);
      claims += *result.is_tie ? 0 : 1;
      CHECK(*result.is_tie == (result.best == baseline_launch));
    }
  }
  if (environment_value("TEST_RELEASE")) WARN(claims << " of " << searches << " claim a gain");
  CHECK(claims <= 0.05 * searches);
}

TEST_CASE("the interval holds the true gain, and the cheapest launch is small and nearly as good",
          "[tuning]") {
  const ModelledMachine& machine = two_socket_model();
  constexpr unsigned seeds = 30;
  unsigned covered = 0;
  unsigned cheap = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CostModel model(ModelledProgram::bandwidth_bound, seed);
    const SearchResult result = machine.search(model);
    const auto seconds = [&](std::size_t launch) { return model.true_seconds(machine.shapes[launch]); };
    const auto [low, high] = *result.challenger_gain->interval();
    const double gain = seconds(baseline_launch) / seconds(*result.challenger);
    covered += low <= gain && gain <= high ? 1 : 0;
    // Twelve of the sixteen cores saturate both nodes in every one of these programs.
    const bool is_small = machine.space.launches[*result.cheapest].cores <= 12;
    cheap += is_small && seconds(*result.cheapest) <= 1.08 * seconds(*result.best) ? 1 : 0;
  }
  CHECK(covered >= 26);
  CHECK(cheap >= 26);
}

TEST_CASE("the search keeps to its budget, or says what it needs", "[tuning]") {
  const ModelledMachine& machine = two_socket_model();
  for (const double runs : {11.5, 15.0, 30.0, 60.0}) {
    CostModel model(ModelledProgram::lock_bound, 7);
    const double budget = runs * model.true_seconds(machine.shapes[baseline_launch]);
    const SearchResult result = machine.search(model, {budget});
    CHECK(result.spent_seconds <= budget);
    CHECK(result.is_tie == false);
    CHECK(machine.space.launches[*result.best].cores <= 2);
  }
  CostModel model(ModelledProgram::indifferent, 1);
  CHECK_REFUSED(machine.search(model, {5}), "it needs at least --budget 1");
  CHECK_REFUSED(machine.search(model, {0.5}), "one run takes more than 0.5 s");
}

TEST_CASE("an interrupted search goes on without repeating its runs", "[tuning]") {
  const ModelledMachine& machine = two_socket_model();
  CostModel model(ModelledProgram::serially_initialised, 3);
  std::size_t calls = 0;
  const auto search = [&](std::size_t most_calls, std::vector<Trial> earlier) {
    calls = 0;
    return search_launches(machine.space, {.budget_seconds = 1e6, .earlier = std::move(earlier)},
                           [&](std::size_t launch, const TrialLimits&) {
                             if (++calls > most_calls) return TrialOutcome{TrialOutcome::End::interrupted};
                             const double seconds = model.true_seconds(machine.shapes[launch]);
                             return TrialOutcome{TrialOutcome::End::measured, seconds, seconds, seconds};
                           });
  };
  const SearchResult whole = search(1000, {});
  const SearchResult first = search(25, {});
  CHECK((!first.is_complete && !first.is_tie && first.best && first.history.size() == 25));
  const SearchResult second = search(1000, first.history);
  CHECK((second.is_complete && second.best == whole.best));
  CHECK(calls <= whole.history.size() - 20);
}

TEST_CASE("a launch that fails in any run wins nothing", "[tuning]") {
  const ModelledMachine& machine = two_socket_model();
  for (std::size_t good_runs = 0; good_runs < 8; ++good_runs) {
    CostModel model(ModelledProgram::compute_bound, 5);
    std::map<std::size_t, std::size_t> runs;
    const SearchResult result =
        search_launches(machine.space, {1e6}, [&](std::size_t launch, const TrialLimits& limits) {
          if (launch != baseline_launch && machine.shapes[launch].threads > 8 && runs[launch]++ >= good_runs)
            return TrialOutcome{TrialOutcome::End::failed, 0, 1, 1, "wrong"};
          return model.run(model.true_seconds(machine.shapes[launch]) * (launch == baseline_launch ? 9 : 1),
                           limits);
        });
    for (const Trial& trial : result.history)
      CHECK((trial.value || (trial.launch != result.best && trial.launch != result.cheapest)));
  }
}

TEST_CASE("a scaling study finds the serial fraction, or the point of saturation", "[tuning]") {
  const ModelledMachine machine("package:4 [numa] core:12 pu:2", true);
  const auto study_of = [&](const auto& seconds_on) {
    CostModel noise(ModelledProgram::indifferent, 1);
    const SearchResult result = search_launches(
        machine.space, {.budget_seconds = 1e6, .is_scaling_study = true},
        [&](std::size_t launch, const TrialLimits& limits) {
          return noise.run(seconds_on(static_cast<double>(machine.space.launches[launch].cores)), limits);
        });
    return scaling_study(machine.space, result.history, TuningGoal::time);
  };
  const ScalingStudy serial = study_of([](double cores) { return 10 + 90 / cores; });
  CHECK(std::abs(*serial.within_domain.serial_fraction - 0.1) < 0.015);
  CHECK(!serial.within_domain.saturation_cores);

  const ScalingStudy streaming =
      study_of([](double cores) { return 100 / (cores <= 12 ? std::min(cores, 4.0) : cores / 3); });
  CHECK(streaming.within_domain.saturation_cores == 4);
  CHECK(*streaming.across_domains->serial_fraction < 0.03);
  const ScalingPoint& last = streaming.across_domains->points.back();
  CHECK((last.cores == 48 && last.numa_domains == 4 && std::abs(*last.efficiency - 1) < 0.08));

  CHECK(study_of([](double cores) { return 5 + cores; }).within_domain.saturation_cores == 1);
}

}  // namespace
}  // namespace numawise
