#include "measure/smt.hpp"

#include <memory>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/comparison.hpp"
#include "bench/stream_options.hpp"
#include "measure/stream.hpp"
#include "measure/sync.hpp"
#include "measure/timed_loops.hpp"

namespace numawise {
namespace {

Usage smt_usage() {
  return subcommand_usage("what independent chains, vectors and SMT siblings gain",
                          "smt [-c EXPR] [OPTION...]",
                          {{"c", "cpus", "EXPR",
                            "use the first core among these that has siblings\n(default: all allowed CPUs)"}},
                          {},
                          R"(Examples:
  bench smt -o smt.svg        flops per cycle of one core, as bars
  bench smt -c K0             on a fast core of a hybrid CPU
)");
}

struct Smt {
  Topology topology;
  Sampling sampling;
  Comparison recursion{"Recursive update, a[i] = a[i-1] * s",
                       {"Chains", "Threads", "Flops/cycle"},
                       "flops per cycle and core",
                       2};
  Comparison sums{"Sum, s += a[i]", {"Code", "Threads", "Flops/cycle"}, "flops per cycle and core", 2};
};

/// A loop, with the flops of one step on one thread.
struct SmtLoop {
  const char* name;
  std::string variant;
  std::size_t flops;
  std::function<TimedResult(const CpuList&)> measure;
};

std::vector<SmtLoop> smt_loops(const Smt& smt) {
  std::vector<SmtLoop> loops;
  for (std::size_t chains = 1; chains <= most_chains; ++chains) {
    loops.push_back(
        {"recursion", count_of(chains, "chain"), chains * smt_loop_elements,
         [&smt, chains](const CpuList& cpus) { return measure_recursion(cpus, chains, smt.sampling); }});
  }
  for (const bool is_unrolled : {false, true}) {
    loops.push_back({"sum", is_unrolled ? "unrolled" : "scalar", smt_loop_elements,
                     [&smt, is_unrolled](const CpuList& cpus) {
                       return measure_scalar_sum(cpus, is_unrolled, smt.sampling);
                     }});
  }
  constexpr std::size_t vector_elements = 4 * smt_loop_elements;
  loops.push_back({"sum", "vector", vector_elements, [&smt](const CpuList& cpus) {
                     const StreamPlan plan =
                         plan_stream(select_variants("sum", Stores::any, true), smt.topology, cpus,
                                     Placement(), cpus.size() * vector_elements * sizeof(double));
                     const StreamResult result = run_stream(plan, smt.topology, smt.sampling);
                     return TimedResult{result.samples, result.verified};
                   }});
  return loops;
}

Step smt_step(const std::shared_ptr<Smt>& smt, const SmtLoop& loop, const SyncTeam& team) {
  Comparison& comparison = std::string_view(loop.name) == "sum" ? smt->sums : smt->recursion;
  if (!team.obstacle.empty()) comparison.add_missing(team.name, team.obstacle);
  return {text("{}, {}, {}", loop.name, loop.variant, team.name),
          {{"name", loop.name},
           {"cpus", team.cpus},
           {"variant", loop.variant},
           {"with_siblings", team.cpus.size() != 1}},
          [smt, loop, team, &comparison] {
            const TimedResult result = loop.measure(team.cpus);
            const auto flops = static_cast<double>(loop.flops * team.cpus.size());
            const Summary per_cycle = result.samples.rate(flops / *result.samples.clock_hz.value);
            return measured_from(result.samples, result.verified,
                                 {{"flops_per_s", to_value(result.samples.rate(flops))},
                                  {"flops_per_cycle", to_value(per_cycle)}},
                                 [&comparison, loop, team, per_cycle] {
                                   comparison.add(loop.variant, team.name, team.cpus, per_cycle);
                                 });
          },
          team.obstacle};
}

Experiment plan_smt(const Tool& tool) {
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const auto smt =
      std::make_shared<Smt>(Smt{chosen.topology, requested_sampling(tool, {.total_seconds = 0.1})});
  const CpuList core = largest_group(chosen.topology, chosen.cpus, &Seat::core);
  SyncTeam siblings{"SMT siblings", core};
  if (core.size() < 2) siblings = {siblings.name, {}, why_no_pair(chosen.topology, Relation::smt_siblings)};
  Experiment experiment{"smt", chosen.topology};
  for (const SmtLoop& loop : smt_loops(*smt)) {
    for (const SyncTeam& team : {SyncTeam{"one thread", {core.front()}}, siblings})
      experiment.steps.push_back(smt_step(smt, loop, team));
  }
  experiment.present = [smt](Report& report) {
    smt->recursion.present(report);
    smt->sums.present(report);
  };
  return experiment;
}

}  // namespace

const Subcommand smt_subcommand{"smt", "bench", smt_usage, plan_smt};

}  // namespace numawise
