#include "workloads/stream.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "memory/capacity.hpp"
#include "workloads/clock_probe.hpp"
#include "workloads/disturbance.hpp"
#include "workloads/stream_arrays.hpp"

namespace numawise {
namespace {

/// A working set of which the threads' caches hold too little to matter.
std::uint64_t beyond_caches_bytes(const Topology& topology, const CpuList& cpus) {
  const CpuSet used(cpus);
  std::uint64_t cache_bytes = 0;
  for (const Cache* cache : topology.last_level_caches()) {
    if (!(cache->cpus & used).empty()) cache_bytes += cache->size_bytes.value_or(0);
  }
  return std::max<std::uint64_t>(16 * cache_bytes, 256'000'000);
}

/// How many sweeps take about `seconds`. Finding out also warms up caches and clocks.
std::size_t calibrate(StreamArrays& arrays, NumawiseLoop* loop, std::size_t lines, double seconds) {
  for (std::size_t sweeps = 1;; sweeps *= 4) {
    double taken = arrays.time(loop, lines, sweeps);
    if (taken < std::min(seconds / 4, 0.02)) continue;
    // A single interruption must not pass for a long sweep.
    if (taken < 0.05) taken = std::min(taken, arrays.time(loop, lines, sweeps));
    if (taken < std::min(seconds / 8, 0.01)) continue;
    return static_cast<std::size_t>(std::ceil(static_cast<double>(sweeps) * seconds / taken));
  }
}

/// Successive halving: time all, drop the slower half, and repeat. Noise only ever slows a run, so each is
/// judged by its best. Close rivals meet several times, and hopeless variants cost one run each.
const CompiledVariant& choose_fastest(StreamArrays& arrays, const StreamPlan& plan, std::size_t lines,
                                      const Sampling& sampling, std::vector<StreamResult::Trial>& trials) {
  const double trial_seconds =
      sampling.trial_seconds / static_cast<double>(2 * plan.candidates.variants.size());
  struct Entry {
    const CompiledVariant* variant;
    double bytes_per_s = 0;
  };
  std::vector<Entry> entries;
  for (const CompiledVariant& variant : plan.candidates.variants) entries.push_back({&variant});
  const auto sweep_bytes =
      static_cast<double>(lines * line_elements * plan.candidates.kernel.bytes() * plan.cpus.size());
  const auto fastest_first = [](const Entry& a, const Entry& b) { return a.bytes_per_s > b.bytes_per_s; };

  for (std::size_t remaining = entries.size(); remaining > 1; remaining = (remaining + 1) / 2) {
    const std::span round(entries.data(), remaining);
    for (Entry& entry : round) {
      if (sampling.is_interrupted()) break;
      // Non-temporal stores to cached data are a hundred times slower, so each variant has its own count.
      NumawiseLoop* loop = entry.variant->loop;
      const double expected =
          entry.bytes_per_s > 0 ? sweep_bytes / entry.bytes_per_s : arrays.time(loop, lines, 1);
      const double sweeps = std::ceil(trial_seconds / expected);
      const double seconds = arrays.time(loop, lines, static_cast<std::size_t>(sweeps));
      entry.bytes_per_s = std::max(entry.bytes_per_s, sweep_bytes * sweeps / seconds);
    }
    std::ranges::stable_sort(round, fastest_first);
  }
  if (entries.size() > 1) {
    for (const Entry& entry : entries) trials.push_back({entry.variant->name, entry.bytes_per_s});
  }
  return *entries.front().variant;
}

void add_page_locations(StreamResult& result, const std::vector<PageCensus>& censuses, const CpuList& cpus,
                        const Topology& topology) {
  double all = 0;
  double remote = 0;
  for (std::size_t thread = 0; thread < censuses.size(); ++thread) {
    if (!censuses[thread].reason.empty()) {
      result.pages = censuses[thread];
      result.remote_share = Reading::missing(result.pages.reason);
      return;
    }
    for (const auto& [node, pages] : censuses[thread].pages) {
      result.pages.pages[node] += pages;
      all += static_cast<double>(pages);
      if (node != topology.cpu(cpus[thread]).numa) remote += static_cast<double>(pages);
    }
  }
  result.remote_share = all > 0 ? Reading::of(remote / all) : Reading::missing("no page is resident");
}

}  // namespace

std::uint64_t StreamPlan::size_bytes() const {
  return lines * line_bytes * candidates.kernel.arrays.size() * cpus.size();
}

Work StreamPlan::work_per_sweep() const {
  const auto updates = static_cast<double>(lines * line_elements * cpus.size());
  const Kernel& kernel = candidates.kernel;
  return {updates, updates * static_cast<double>(kernel.flops()),
          updates * static_cast<double>(kernel.bytes())};
}

const char* name_of(StreamMode mode) { return mode == StreamMode::shared ? "shared" : "throughput"; }

StreamMode parse_stream_mode(std::string_view word) {
  for (const StreamMode mode : {StreamMode::throughput, StreamMode::shared}) {
    if (equal_ignoring_case(word, name_of(mode))) return mode;
  }
  throw Error("unknown mode " + quote(word), "use throughput or shared");
}

Work timed_work(const StreamPlan& plan, const StreamResult& result) {
  const Work work = plan.work_per_sweep();
  const double sweeps = static_cast<double>(result.sweeps) * static_cast<double>(result.seconds.size());
  return {work.updates * sweeps, work.flops * sweeps, work.bytes * sweeps};
}

Summary rate_of(const StreamResult& result, double amount_per_sweep) {
  std::vector<double> rates;
  for (const double seconds : result.seconds)
    rates.push_back(amount_per_sweep * static_cast<double>(result.sweeps) / seconds);
  return summarize(rates);
}

StreamPlan plan_stream(CompiledKernel candidates, const Topology& topology, CpuList cpus, Placement placement,
                       std::optional<std::uint64_t> size_bytes) {
  StreamPlan plan{std::move(candidates), std::move(cpus), std::move(placement), 1};
  const std::uint64_t smallest = plan.size_bytes();
  const std::uint64_t size = size_bytes.value_or(beyond_caches_bytes(topology, plan.cpus));
  if (size < smallest) {
    throw Error(
        text("{} cannot be shared among {} and {}", count_of(size, "byte"),
             count_of(plan.candidates.kernel.arrays.size(), "array"), count_of(plan.cpus.size(), "thread")),
        text("use at least {} bytes, or a unit as in 32kB", smallest));
  }
  plan.lines = size / smallest;
  return plan;
}

void check_stream_fits(const StreamPlan& plan) {
  check_fits(StreamArrays::footprint_bytes(plan.candidates.kernel, plan.cpus.size(), plan.lines),
             plan.placement);
}

StreamResult run_stream(const StreamPlan& plan, const Topology& topology, const Sampling& sampling) {
  StreamArrays arrays(plan);

  StreamResult result;
  // Past the caches, a longer array ranks the variants no differently.
  const std::size_t trial_lines = beyond_caches_bytes(topology, plan.cpus) / (plan.size_bytes() / plan.lines);
  result.variant = choose_fastest(arrays, plan, std::min(plan.lines, trial_lines), sampling, result.trials);

  arrays.reset_results();
  NumawiseLoop* loop = result.variant.loop;
  const double sample_seconds = sampling.total_seconds / static_cast<double>(sampling.samples);
  if (sampling.sweeps) arrays.time(loop, plan.lines, 1);  // The warm-up that calibrating would have been.
  result.sweeps = sampling.sweeps ? *sampling.sweeps : calibrate(arrays, loop, plan.lines, sample_seconds);
  std::vector<double> clocks(plan.cpus.size());
  const Team::Job probe = [&](std::size_t member) { clocks[member] = probe_clock_hz(); };
  arrays.time(loop, plan.lines, result.sweeps, probe);
  result.clock_hz = Reading::of(summarize(clocks).median);
  if (sampling.before_samples) sampling.before_samples(arrays.thread_ids());
  while (result.seconds.size() < sampling.samples && !sampling.is_interrupted()) {
    result.seconds.push_back(arrays.time(loop, plan.lines, result.sweeps));
  }
  if (sampling.after_samples) sampling.after_samples();
  if (sampling.is_interrupted()) return {.interrupted = true};
  if (const auto warning = noise_warning(summarize(result.seconds))) result.warnings.push_back(*warning);
  result.huge_page_share = arrays.share_in_huge_pages();
  result.verified = arrays.results_are_right();
  add_page_locations(result, arrays.locate_pages(), plan.cpus, topology);
  return result;
}

}  // namespace numawise
