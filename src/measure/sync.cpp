#include "measure/sync.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/kernel_calls.hpp"
#include "measure/charts.hpp"
#include "measure/experiment.hpp"
#include "measure/timed_loops.hpp"
#include "schedule/barrier.hpp"
#include "schedule/openmp.hpp"

namespace numawise {
namespace {

struct SyncOptions {
  std::vector<std::string> parts;
  std::vector<std::string> runtimes;
};

void declare_sync(CommandLine& line, SyncOptions& options) {
  line.values("--part", "PART", options.parts, "barrier or false-sharing (default: both)",
              one_word_of("--part", {"barrier", "false-sharing"}));
  line.values("--runtime", "NAME", options.runtimes,
              "the barrier of openmp, or bench's native one (default: both)",
              one_word_of("--runtime", {"openmp", "native"}));
}

/// A step is one barrier.
Samples sample_barriers(const CpuList& cpus, bool is_native, const Sampling& sampling) {
  if (is_native) {
    SpinBarrier barrier(cpus.size());
    return sample_on_cpus(cpus, sampling, [&](std::size_t /*thread*/, std::size_t count) {
      for (std::size_t passed = 0; passed < count; ++passed) barrier.arrive_and_wait();
    });
  }
  OpenMpTeam team(cpus);
  const auto run = [&](std::size_t count, const Team::Job& afterwards) {
    return team.time_barriers(count, afterwards);
  };
  std::vector<pid_t> thread_ids(cpus.size());
  team.run([&](std::size_t thread) { thread_ids[thread] = own_thread_id(); });
  return take_samples({run, cpus.size(), thread_ids}, sampling);
}

/// Each thread raises a counter of its own, which lies in the same cache line as the others' or far from
/// them. A step is one increment.
TimedResult measure_increments(const CpuList& cpus, bool shares_line, bool is_atomic,
                               const Sampling& sampling) {
  // Further apart than any line, or pair of lines that a prefetcher takes together.
  struct alignas(512) Counters {
    std::array<std::atomic<std::uint64_t>, 8> in_one_line{};
  };
  std::vector<Counters> lines(cpus.size());
  const auto counter_of = [&](std::size_t member) -> std::atomic<std::uint64_t>& {
    return shares_line ? lines.front().in_one_line.at(member) : lines[member].in_one_line.front();
  };
  std::uint64_t expected = 0;
  const auto loop = [&](std::size_t member, std::size_t times) {
    (is_atomic ? count_atomically : count_plainly)(counter_of(member), times);
    if (member == 0) expected += times;
  };
  TimedResult result{sample_on_cpus(cpus, sampling, loop), true};
  for (std::size_t member = 0; member < cpus.size(); ++member)
    result.verified = *result.verified && counter_of(member) == expected;
  return result;
}

void record_cost(SyncPoint& point, const TimedResult& result) {
  point.record(result.samples, result.verified);
  point.cycles = result.samples.cycles_per(1);
  point.latency_s = result.samples.time_per(1);
}

std::string counters_text(const SyncPoint& point) {
  return text("{}, {}", point.is_atomic == true ? "atomic" : "plain",
              point.shares_line == true ? "one line" : "apart");
}

void add_increments(BenchPlan& plan, const SyncTeam& pair) {
  const auto measure = [](SyncPoint& point, const Sampling& sampling) {
    record_cost(point, measure_increments(point.cpus, *point.shares_line, *point.is_atomic, sampling));
  };
  for (const bool is_atomic : {false, true}) {
    for (const bool shares_line : {false, true}) {
      const SyncPoint point{{"false-sharing", pair.cpus}, pair.name, "", is_atomic, shares_line};
      plan.points.push_back(plan_point(text("counters {}, {}", counters_text(point), pair.name), point,
                                       measure, pair.obstacle));
    }
  }
}

BenchPlan plan_sync(const SyncOptions& options, const BenchSetup& setup) {
  const std::vector<SyncTeam> pairs = plan_pairs(setup.topology, setup.cpus);
  std::vector<SyncTeam> teams = pairs;
  std::ranges::copy(plan_domains(setup.topology, setup.cpus), std::back_inserter(teams));
  BenchPlan plan;
  for (const std::string& part : given_or_all(options.parts, {"barrier", "false-sharing"})) {
    if (part == "false-sharing") {
      for (const SyncTeam& pair : pairs) add_increments(plan, pair);
      continue;
    }
    for (const SyncTeam& team : teams) {
      for (const std::string& runtime : given_or_all(options.runtimes, {"openmp", "native"}))
        plan.points.push_back(plan_barrier(team, runtime));
    }
  }
  return plan;
}

void view_sync(const Value& document, Report& report) {
  add_barrier_costs(report, points_in<SyncPoint>(document, "barrier"), true);
  ComparisonChart costs("Cost of raising a counter", {"Pair", "Counters", "Cycles"}, "cycles", 1);
  for (const SyncPoint& point : points_in<SyncPoint>(document, "false-sharing"))
    costs.add(point.team, counters_text(point), point, point.cycles, point.team);
  costs.add_to(
      report,
      "Each of two threads raises a counter of its own; in one cache line, the counters slow each other.");
}

}  // namespace

extern const ExperimentDefinition sync_experiment{
    .name = "sync",
    .summary = "the cost of barriers and of false sharing",
    .synopsis = "sync [--part PART]... [--runtime NAME]... [-c EXPR] [OPTION...]",
    .examples = R"(Examples:
  bench sync -o sync.svg                     all of it, as bars
  OMP_WAIT_POLICY=passive bench sync         barriers that sleep
  LD_PRELOAD=libomp.so.5 bench sync          LLVM's runtime
)",
    .defaults = {.cpus_help = "choose the teams among these (default: all)",
                 .sampling = {.total_seconds = 0.1}},
    .plan = with_options(declare_sync, plan_sync),
    .view = view_sync};

std::vector<SyncTeam> plan_pairs(const Topology& topology, const CpuList& cpus) {
  std::vector<SyncTeam> teams;
  for (const Relation relation :
       {Relation::smt_siblings, Relation::shared_cache, Relation::same_socket, Relation::other_socket}) {
    SyncTeam& team = teams.emplace_back(SyncTeam{name_of(relation), first_pair(topology, cpus, relation)});
    if (team.cpus.empty()) team.obstacle = why_no_pair(topology, relation);
  }
  return teams;
}

std::vector<SyncTeam> plan_domains(const Topology& topology, const CpuList& cpus) {
  const CpuList cores = one_per_core(topology, cpus);
  std::vector<SyncTeam> teams{{"cache", largest_group(topology, cores, &CpuPlace::cache)},
                              {"numa-node", largest_group(topology, cores, &CpuPlace::numa)},
                              {"socket", largest_group(topology, cores, &CpuPlace::socket)},
                              {"node", cores},
                              {"node-with-smt", cpus}};
  if (cpus.size() == cores.size()) teams.pop_back();
  // Of equal teams, the widest name says most.
  std::vector<SyncTeam> distinct;
  for (std::size_t i = 0; i < teams.size(); ++i) {
    const bool is_last = i + 1 == teams.size();
    if (is_last || (teams[i].cpus.size() > 2 && teams[i].cpus != teams[i + 1].cpus))
      distinct.push_back(teams[i]);
  }
  if (cpus.size() < 2) distinct = {{"node", {}, "a barrier needs two CPUs"}};
  return distinct;
}

PlannedPoint plan_barrier(const SyncTeam& team, const std::string& runtime) {
  const bool is_native = runtime == "native";
  const auto measure = [is_native](SyncPoint& point, const Sampling& sampling) {
    record_cost(point, {sample_barriers(point.cpus, is_native, sampling)});
    point.library = is_native ? "native" : OpenMpTeam::runtime_name();
  };
  return plan_point(text("{} barrier, {}", runtime, team.name),
                    SyncPoint{{"barrier", team.cpus}, team.name, runtime}, measure,
                    team.obstacle.empty() && !is_native ? OpenMpTeam::obstacle() : team.obstacle);
}

void add_barrier_costs(Report& report, const std::vector<SyncPoint>& points, bool with_tables) {
  ComparisonChart costs("Cost of a barrier", {"Team", "Runtime", "Cycles"}, "cycles", 0);
  for (const SyncPoint& point : points)
    costs.add(point.team, point.library, point, point.cycles,
              point.cpus.empty() ? point.team : point.runtime);
  costs.add_to(report,
               "A parallel loop pays only if it takes much longer than a barrier. A team is named for what "
               "its threads share.",
               with_tables);
}

}  // namespace numawise
