#include "measure/sync.hpp"

#include <memory>

#include "base/format.hpp"
#include "bench/comparison.hpp"
#include "bench/stream_options.hpp"
#include "schedule/openmp.hpp"

namespace numawise {
namespace {

Usage sync_usage() {
  return subcommand_usage(
      "the cost of barriers and of false sharing",
      "sync [--part PART]... [--runtime NAME]... [-c EXPR] [OPTION...]",
      {{"", "part", "PART", "barrier or false-sharing (default: both)", true},
       {"", "runtime", "NAME", "the barrier of openmp, or bench's native one\n(default: both)", true},
       {"c", "cpus", "EXPR", "choose the teams among these (default: all)"}},
      {},
      R"(Examples:
  bench sync -o sync.svg                     all of it, as bars
  OMP_WAIT_POLICY=passive bench sync         barriers that sleep
  LD_PRELOAD=libomp.so.5 bench sync          LLVM's runtime
)");
}

struct Sync {
  Sampling sampling;
  Comparison barriers{"Cost of a barrier", {"Team", "Runtime", "Cycles"}, "cycles", 0};
  Comparison increments{"Cost of raising a counter", {"Pair", "Counters", "Cycles"}, "cycles", 1};
};

Measured measured_in_cycles(const TimedResult& result, Value::Object members, std::function<void()> keep) {
  members.insert(members.end(), {{"cycles", to_value(result.samples.cycles_per(1))},
                                 {"latency_s", to_value(result.samples.time_per(1))}});
  return measured_from(result.samples, result.verified, std::move(members), std::move(keep));
}

Step barrier_step(const std::shared_ptr<Sync>& sync, const SyncTeam& team, const std::string& runtime) {
  Step step{text("{} barrier, {}", runtime, team.name),
            {{"name", "barrier"}, {"cpus", team.cpus}, {"team", team.name}, {"runtime", runtime}}};
  step.obstacle = team.obstacle.empty() && runtime == "openmp" ? OpenMpTeam::obstacle() : team.obstacle;
  if (!step.obstacle.empty())
    sync->barriers.add_missing(team.obstacle.empty() ? runtime : team.name, step.obstacle);
  step.measure = [sync, team, is_native = runtime == "native"] {
    const TimedResult result =
        (is_native ? measure_own_barrier : measure_openmp_barrier)(team.cpus, sync->sampling);
    const std::string library = is_native ? "native" : OpenMpTeam::runtime_name();
    return measured_in_cycles(result, {{"library", library}}, [=] {
      sync->barriers.add(team.name, library, team.cpus, result.samples.cycles_per(1));
    });
  };
  return step;
}

Step increment_step(const std::shared_ptr<Sync>& sync, const SyncTeam& pair, bool is_atomic,
                    bool shares_line) {
  const std::string counters =
      text("{}, {}", is_atomic ? "atomic" : "plain", shares_line ? "one line" : "apart");
  if (!pair.obstacle.empty()) sync->increments.add_missing(pair.name, pair.obstacle);
  return {text("counters {}, {}", counters, pair.name),
          {{"name", "false-sharing"},
           {"cpus", pair.cpus},
           {"team", pair.name},
           {"atomic", is_atomic},
           {"shares_line", shares_line}},
          [=] {
            const TimedResult result = measure_increments(pair.cpus, shares_line, is_atomic, sync->sampling);
            return measured_in_cycles(result, {}, [=] {
              sync->increments.add(pair.name, counters, pair.cpus, result.samples.cycles_per(1));
            });
          },
          pair.obstacle};
}

Experiment plan_sync(const Tool& tool) {
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const auto sync = std::make_shared<Sync>(Sync{requested_sampling(tool, {.total_seconds = 0.1})});
  const std::vector<std::string> runtimes = chosen_words(tool, "runtime", {"openmp", "native"});
  const std::vector<SyncTeam> pairs = plan_pairs(chosen.topology, chosen.cpus);
  std::vector<SyncTeam> teams = pairs;
  std::ranges::copy(plan_domains(chosen.topology, chosen.cpus), std::back_inserter(teams));
  Experiment experiment{"sync", chosen.topology};
  for (const std::string& part : chosen_words(tool, "part", {"barrier", "false-sharing"})) {
    for (const SyncTeam& team : part == "barrier" ? teams : pairs) {
      if (part == "barrier") {
        for (const std::string& runtime : runtimes)
          experiment.steps.push_back(barrier_step(sync, team, runtime));
        continue;
      }
      for (const bool is_atomic : {false, true}) {
        for (const bool shares_line : {false, true})
          experiment.steps.push_back(increment_step(sync, team, is_atomic, shares_line));
      }
    }
  }
  experiment.present = [sync](Report& report) {
    sync->barriers.present(report);
    sync->increments.present(report);
  };
  return experiment;
}

}  // namespace

const Subcommand sync_subcommand{"sync", "bench", sync_usage, plan_sync};

}  // namespace numawise
