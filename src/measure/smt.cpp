#include <algorithm>
#include <array>
#include <numeric>

#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/experiment.hpp"
#include "measure/stream.hpp"
#include "measure/sync.hpp"
#include "measure/timed_loops.hpp"

namespace numawise {
namespace {

/// The loops run in the level 1 cache, and are bound by the latency of their arithmetic. A step is a sweep
/// over arrays of this many doubles, on each thread.
constexpr std::size_t smt_loop_elements = 256;
constexpr std::size_t smt_vector_elements = 4 * smt_loop_elements;

struct SmtPoint : Point {
  std::string variant{};
  bool with_siblings = false;
  std::optional<Summary> flops_per_s{};
  std::optional<Summary> flops_per_cycle{};

  [[nodiscard]] const char* threads() const { return with_siblings ? "SMT siblings" : "one thread"; }

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("variant", self.variant);
    json("with_siblings", self.with_siblings);
    if (!map_outcome(json, self)) return;
    json("flops_per_s", self.flops_per_s);
    json("flops_per_cycle", self.flops_per_cycle);
  }
};

/// One thread's arrays, each a line longer than it need be so that they start in different cache sets.
struct alignas(4096) SmtArrays {
  std::array<std::array<double, smt_loop_elements + 8>, most_chains> values{};
  bool is_right = true;
};

/// a[i] = a[i-1] * s, in so many arrays side by side.
TimedResult measure_recursion(const CpuList& cpus, std::size_t chains, const Sampling& sampling) {
  std::vector<SmtArrays> own(cpus.size());
  // With a factor of -1 the values alternate for ever, and a multiplication takes as long as with any other.
  const auto start_of = [](std::size_t chain) { return 1.5 + static_cast<double>(chain); };
  for (SmtArrays& arrays : own) {
    for (std::size_t chain = 0; chain < chains; ++chain)
      arrays.values.at(chain)[smt_loop_elements - 1] = start_of(chain);
  }
  const auto loop = [&](std::size_t thread, std::size_t sweeps) {
    std::array<double*, most_chains> starts{};
    for (std::size_t chain = 0; chain < chains; ++chain)
      starts.at(chain) = own[thread].values.at(chain).data();
    update_recursively(std::span(starts).first(chains), smt_loop_elements, -1, sweeps);
  };
  TimedResult result{sample_on_cpus(cpus, sampling, loop), true};
  for (const SmtArrays& arrays : own) {
    for (std::size_t i = 0; i < chains * smt_loop_elements; ++i) {
      const std::size_t chain = i / smt_loop_elements;
      if (arrays.values.at(chain)[i % smt_loop_elements] != (i % 2 == 0 ? -1 : 1) * start_of(chain))
        result.verified = false;
    }
  }
  return result;
}

/// s += a[i] in scalar code, with one sum or with several.
TimedResult measure_scalar_sum(const CpuList& cpus, bool is_unrolled, const Sampling& sampling) {
  std::vector<SmtArrays> own(cpus.size());
  for (SmtArrays& arrays : own) std::iota(arrays.values[0].begin(), arrays.values[0].end(), 1);
  constexpr double sum_of_sweep = smt_loop_elements * (smt_loop_elements + 1) / 2.0;
  Samples samples = sample_on_cpus(cpus, sampling, [&](std::size_t thread, std::size_t sweeps) {
    const std::span<const double> values(own[thread].values[0].data(), smt_loop_elements);
    own[thread].is_right &= (is_unrolled ? sum_unrolled : sum_in_one_chain)(values, sweeps) ==
                            sum_of_sweep * static_cast<double>(sweeps);
  });
  return {std::move(samples), std::ranges::all_of(own, &SmtArrays::is_right)};
}

TimedResult measure_vector_sum(const CpuList& cpus, const Topology& topology, const Sampling& sampling) {
  const StreamPlan plan = plan_stream(select_variants("sum", Stores::any, true), topology, cpus, Placement(),
                                      cpus.size() * smt_vector_elements * sizeof(double));
  const StreamResult result = run_stream(plan, topology, sampling);
  return {result.samples, result.verified};
}

BenchPlan plan_smt(const BenchSetup& setup) {
  const CpuList core = largest_group(setup.topology, setup.cpus, &CpuPlace::core);
  BenchPlan plan;
  // `flops` are those of one step on one thread.
  const auto add_loop = [&](const char* name, const std::string& variant, std::size_t flops, auto run_loop) {
    const auto measure = [=](SmtPoint& point, const Sampling& sampling) {
      const TimedResult result = run_loop(point.cpus, sampling);
      const auto flops_of_core = static_cast<double>(flops * point.cpus.size());
      point.record(result.samples, result.verified);
      point.flops_per_s = result.samples.rate(flops_of_core);
      point.flops_per_cycle = result.samples.rate(flops_of_core / *point.clock_hz);
    };
    for (const CpuList& cpus : {CpuList{core.front()}, core.size() > 1 ? core : CpuList()}) {
      const SmtPoint point{{name, cpus}, variant, cpus.size() != 1};
      plan.points.push_back(
          plan_point(text("{}, {}, {}", name, variant, point.threads()), point, measure,
                     cpus.empty() ? why_no_pair(setup.topology, Relation::smt_siblings) : ""));
    }
  };
  for (std::size_t chains = 1; chains <= most_chains; ++chains) {
    add_loop("recursion", count_of(chains, "chain"), chains * smt_loop_elements,
             [chains](const CpuList& cpus, const Sampling& sampling) {
               return measure_recursion(cpus, chains, sampling);
             });
  }
  for (const bool is_unrolled : {false, true}) {
    add_loop("sum", is_unrolled ? "unrolled" : "scalar", smt_loop_elements,
             [is_unrolled](const CpuList& cpus, const Sampling& sampling) {
               return measure_scalar_sum(cpus, is_unrolled, sampling);
             });
  }
  add_loop("sum", "vector", smt_vector_elements, [&setup](const CpuList& cpus, const Sampling& sampling) {
    return measure_vector_sum(cpus, setup.topology, sampling);
  });
  return plan;
}

void view_smt(const Value& document, Report& report) {
  const char* unit = "flops per cycle and core";
  ComparisonChart recursion("Recursive update, a[i] = a[i-1] * s", {"Chains", "Threads", "Flops/cycle"}, unit,
                            2);
  ComparisonChart sums("Sum, s += a[i]", {"Code", "Threads", "Flops/cycle"}, unit, 2);
  for (const SmtPoint& point : points_in<SmtPoint>(document)) {
    ComparisonChart& chart = point.name == "sum" ? sums : recursion;
    chart.add(point.variant, point.threads(), point, point.flops_per_cycle, point.threads());
  }
  recursion.add_to(
      report,
      "Each multiplication waits for the last one of its chain, so more chains or threads fill the gaps.");
  sums.add_to(report, "One sum waits for each addition; several sums, or vectors of them, need not.");
}

}  // namespace

extern const ExperimentDefinition smt_experiment{
    .name = "smt",
    .summary = "what independent chains, vectors and SMT siblings gain",
    .synopsis = "smt [-c EXPR] [OPTION...]",
    .examples = R"(Examples:
  bench smt -o smt.svg        flops per cycle of one core, as bars
  bench smt -c K0             on a fast core of a hybrid CPU
)",
    .defaults = {.cpus_help = "use the first core among these that has siblings (default: all allowed CPUs)",
                 .sampling = {.total_seconds = 0.1}},
    .plan = [](CommandLine& /*has_no_options_of_its_own*/) { return plan_smt; },
    .view = view_smt};

}  // namespace numawise
