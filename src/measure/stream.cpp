#include "measure/stream.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "measure/stream_arrays.hpp"
#include "measure/variant_trial.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

/// A run that is so much slower than its trial gets a second look.
constexpr double most_slowdown = 1.15;

/// Its times are for one sweep of the whole arrays.
VariantTrial trial_of(StreamArrays& arrays, const StreamPlan& plan, const Topology& topology,
                      double seconds) {
  // Past the caches, a longer array ranks the variants no differently.
  const double share = std::min(1.0, static_cast<double>(beyond_caches_bytes(topology, plan.cpus())) /
                                         static_cast<double>(plan.size_bytes()));
  const std::vector<CompiledVariant>& variants = plan.candidates.variants;
  std::vector<bool> is_plain;
  for (const CompiledVariant& each : variants) is_plain.push_back(each.variant.is_plain());
  const double run_seconds = seconds / static_cast<double>(VariantTrial::most_runs(variants.size()));
  // Non-temporal stores to cached data are a hundred times slower, so each variant has its own count.
  const auto timer = [=, &arrays, &variants,
                      sweep_seconds = std::vector<double>(variants.size())](std::size_t i) mutable {
    double& last = sweep_seconds[i];
    const bool is_new = last == 0;
    if (is_new) last = arrays.time(variants[i].loop, 1, share);
    const double sweeps = std::ceil(run_seconds / last);
    if (!is_new || sweeps > 1)
      last = arrays.time(variants[i].loop, static_cast<std::size_t>(sweeps), share) / sweeps;
    return last / share;
  };
  return {is_plain, timer};
}

}  // namespace

void check_stream_fits(const StreamPlan& plan) {
  std::uint64_t total = 0;
  std::map<std::string, std::uint64_t> by_placement;
  for (const Workgroup& group : plan.workgroups) {
    total += StreamArrays::footprint_bytes(plan, group);
    by_placement[group.placement.name()] += StreamArrays::footprint_bytes(plan, group);
  }
  check_fits(total, {});
  for (const Workgroup& group : plan.workgroups) {
    if (!group.placement.nodes.empty()) check_fits(by_placement[group.placement.name()], group.placement);
  }
}

StreamResult run_stream(const StreamPlan& plan, const Topology& topology, const Sampling& sampling) {
  StreamArrays arrays(plan);
  StreamResult result;
  const std::vector<CompiledVariant>& variants = plan.candidates.variants;
  const auto measure = [&](std::size_t chosen) {
    result.variant = variants[chosen];
    arrays.reset_results();
    const auto run = [&](std::size_t sweeps, const Team::Job& afterwards) {
      return arrays.time(result.variant.loop, sweeps, 1, afterwards);
    };
    result.samples = take_samples({run, arrays.thread_ids().size(), arrays.thread_ids()}, sampling);
    result.verified = arrays.results_are_right(result.variant.loop);
  };
  if (variants.size() == 1) {
    measure(0);
  } else {
    VariantTrial trial = trial_of(arrays, plan, topology, sampling.trial_seconds);
    const std::size_t chosen = trial.choose();
    measure(chosen);
    // Markers cannot take back what they have counted.
    if (result.verified && !sampling.thread_begins &&
        result.samples.time_per(1).median > most_slowdown * trial.median_seconds(chosen)) {
      if (const std::size_t other = trial.choose_again(chosen); other != chosen) measure(other);
    }
    for (std::size_t i = 0; i < variants.size(); ++i)
      result.trials.push_back({variants[i].name, plan.work_per_sweep().bytes / trial.median_seconds(i)});
    std::ranges::stable_sort(result.trials, std::greater(), &StreamResult::Trial::bytes_per_s);
  }
  result.huge_page_share = arrays.share_in_huge_pages();
  result.pages = arrays.locate_pages(topology);
  return result;
}

}  // namespace numawise
