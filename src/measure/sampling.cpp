#include "measure/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "measure/clock_probe.hpp"
#include "schedule/team.hpp"

namespace numawise {
namespace {

/// How many steps take about `seconds`. Finding out also warms up caches and clocks.
std::size_t calibrate(const Timeable& work, double seconds) {
  // Faulty code may take no time however often it runs, and must still get as far as its check.
  constexpr std::size_t most_steps = std::size_t{1} << 40U;
  for (std::size_t steps = work.steps_at_once; steps < most_steps; steps *= 4) {
    double taken = work.run(steps, {});
    if (taken < std::min(seconds / 4, 0.02)) continue;
    // A single interruption must not pass for a long step.
    if (taken < 0.05) taken = std::min(taken, work.run(steps, {}));
    if (taken < std::min(seconds / 8, 0.01)) continue;
    const double batches =
        static_cast<double>(steps) / static_cast<double>(work.steps_at_once) * seconds / taken;
    return static_cast<std::size_t>(std::ceil(batches)) * work.steps_at_once;
  }
  return most_steps;
}

/// Each thread looks at its clock the moment that its work ends, when the core still keeps the clock of that
/// load. That is kept apart from the samples, whose counters must see nothing else.
Reading measure_clock(const Timeable& work, std::size_t steps, double sample_seconds) {
  std::vector<double> clocks;
  const std::size_t short_steps = std::clamp(
      static_cast<std::size_t>(static_cast<double>(steps) * 0.003 / sample_seconds), std::size_t{1}, steps);
  for (double spent = 0;
       clocks.empty() || (clocks.size() < 5 * work.threads && spent < std::min(sample_seconds * 2, 0.02));) {
    const std::size_t first = clocks.size();
    clocks.resize(first + work.threads);
    spent += work.run(short_steps, [&](std::size_t thread) { clocks[first + thread] = probe_clock_hz(); });
  }
  return Reading::of(summarize(clocks).median);
}

}  // namespace

Summary Samples::rate(double amount_per_step) const {
  std::vector<double> rates;
  for (const double taken : seconds) rates.push_back(amount_per_step * static_cast<double>(steps) / taken);
  return summarize(rates);
}

Summary Samples::time_per(double parts_per_step, double scale) const {
  std::vector<double> times;
  for (const double taken : seconds)
    times.push_back(scale * taken / (parts_per_step * static_cast<double>(steps)));
  return summarize(times);
}

Samples take_samples(const Timeable& work, const Sampling& sampling) {
  double sample_seconds = sampling.total_seconds / static_cast<double>(sampling.samples);
  if (sampling.steps) {
    const std::size_t warm_up = calibrate(work, 0.01);
    sample_seconds = 0.01 * static_cast<double>(*sampling.steps) / static_cast<double>(warm_up);
  }
  Samples samples{sampling.steps ? *sampling.steps
                                 : std::max(sampling.least_steps, calibrate(work, sample_seconds))};
  samples.clock_hz = measure_clock(work, samples.steps, sample_seconds);
  const BusyWatch watch;
  // The threads can be reached only at the end of a run, so this takes one more.
  if (sampling.thread_begins) work.run(work.steps_at_once, sampling.thread_begins);
  if (sampling.before_samples) sampling.before_samples(work.thread_ids);
  while (samples.seconds.size() + 1 < sampling.samples)
    samples.seconds.push_back(work.run(samples.steps, {}));
  samples.seconds.push_back(work.run(samples.steps, sampling.thread_ends));
  if (sampling.after_samples) sampling.after_samples();
  for (const std::optional<Warning>& warning : {noise_warning(summarize(samples.seconds)), watch.warning()}) {
    if (warning) samples.warnings.push_back(*warning);
  }
  return samples;
}

Samples sample_on_cpus(const CpuList& cpus, const Sampling& sampling,
                       const std::function<void(std::size_t, std::size_t)>& loop) {
  Team team(cpus);
  const auto run = [&](std::size_t steps, const Team::Job& afterwards) {
    return team.time([&](std::size_t thread) { loop(thread, steps); }, afterwards);
  };
  return take_samples({run, cpus.size(), team.thread_ids()}, sampling);
}

}  // namespace numawise
