#include "measure/stream.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "measure/stream_arrays.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

/// Successive halving: time all, drop the slower half, and repeat. Noise only ever slows a run, so each is
/// judged by its best. Close rivals meet several times, and hopeless variants cost one run each.
const CompiledVariant& choose_fastest(StreamArrays& arrays, const StreamPlan& plan, double share,
                                      const Sampling& sampling, std::vector<StreamResult::Trial>& trials) {
  struct Entry {
    const CompiledVariant* variant;
    double bytes_per_s = 0;
  };
  std::vector<Entry> entries;
  for (const CompiledVariant& variant : plan.candidates.variants) entries.push_back({&variant});
  if (entries.size() == 1) return *entries.front().variant;
  constexpr std::size_t final_rounds = 2;
  const double trial_seconds =
      sampling.trial_seconds / static_cast<double>(2 * (entries.size() + final_rounds));
  const double sweep_bytes = share * plan.work_per_sweep().bytes;
  const auto run_round = [&](std::size_t remaining) {
    const std::span round(entries.data(), remaining);
    for (Entry& entry : round) {
      // Non-temporal stores to cached data are a hundred times slower, so each variant has its own count.
      NumawiseLoop* loop = entry.variant->loop;
      const bool is_new = entry.bytes_per_s == 0;
      double seconds = is_new ? arrays.time(loop, 1, share) : sweep_bytes / entry.bytes_per_s;
      const double sweeps = std::ceil(trial_seconds / seconds);
      if (!is_new || sweeps > 1) seconds = arrays.time(loop, static_cast<std::size_t>(sweeps), share);
      entry.bytes_per_s = std::max(entry.bytes_per_s, sweep_bytes * sweeps / seconds);
    }
    std::ranges::stable_sort(round, std::greater(), &Entry::bytes_per_s);
  };
  for (std::size_t remaining = entries.size(); remaining > 1; remaining = (remaining + 1) / 2)
    run_round(remaining);
  for (std::size_t round = 0; round < final_rounds; ++round) run_round(2);
  for (const Entry& entry : entries) trials.push_back({entry.variant->name, entry.bytes_per_s});
  return *entries.front().variant;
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
  // Past the caches, a longer array ranks the variants no differently.
  const double trial_share = static_cast<double>(beyond_caches_bytes(topology, plan.cpus())) /
                             static_cast<double>(plan.size_bytes());
  result.variant = choose_fastest(arrays, plan, std::min(1.0, trial_share), sampling, result.trials);

  arrays.reset_results();
  NumawiseLoop* loop = result.variant.loop;
  const auto run = [&](std::size_t sweeps, const Team::Job& afterwards) {
    return arrays.time(loop, sweeps, 1, afterwards);
  };
  result.samples = take_samples({run, arrays.thread_ids().size(), arrays.thread_ids()}, sampling);
  result.verified = arrays.results_are_right(loop);
  result.huge_page_share = arrays.share_in_huge_pages();
  result.pages = arrays.locate_pages(topology);
  return result;
}

}  // namespace numawise
