#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"
#include "base/reading.hpp"
#include "measure/warnings.hpp"

namespace numawise {

struct Sampling {
  std::size_t samples = 15;
  double total_seconds = 0.2;          ///< What the samples should take together; each is at least one step.
  std::optional<std::size_t> steps{};  ///< In each sample, in place of a calibrated number.
  double trial_seconds = 0.12;         ///< Roughly what choosing a variant may take; more beyond the caches.
  /// Called around the samples, while the threads sleep. Between the two they do the samples' work and no
  /// other.
  std::function<void(const std::vector<pid_t>& thread_ids)> before_samples{};
  std::function<void()> after_samples{};
  /// Called on each working thread, before its first sample and after its last.
  std::function<void(std::size_t thread)> thread_begins{};
  std::function<void(std::size_t thread)> thread_ends{};
  std::size_t least_steps = 1;  ///< For a calibrated number.
};

/// Work that can be repeated any number of steps, on threads that stay the same.
struct Timeable {
  /// Returns the seconds taken. Each thread calls `afterwards`, if given, with its number as soon as it is
  /// done.
  std::function<double(std::size_t steps, const std::function<void(std::size_t)>& afterwards)> run;
  std::size_t threads = 1;
  std::vector<pid_t> thread_ids{};
  std::size_t steps_at_once = 1;  ///< A calibrated number of steps is a multiple of this.
};

struct Samples {
  std::size_t steps = 0;  ///< In each sample.
  std::vector<double> seconds{};
  Reading clock_hz{};               ///< The median over threads, under this work's own load.
  std::vector<Warning> warnings{};  ///< About noise and other work on the machine.

  /// The rate of something that each step does so much of.
  [[nodiscard]] Summary rate(double amount_per_step) const;
  /// The time of one of so many parts of a step, in seconds times `scale`.
  [[nodiscard]] Summary time_per(double parts_per_step, double scale = 1) const;
  /// The same in cycles of the measured clock.
  [[nodiscard]] Summary cycles_per(double parts_per_step) const {
    return time_per(parts_per_step, *clock_hz.value);
  }
};

/// For the experiments whose only result is a time.
struct TimedResult {
  Samples samples{};
  std::optional<bool> verified{};  ///< Null if there is nothing to verify.
};

/// Warms up, finds the steps that fill a sample, measures the clock, and takes the samples.
Samples take_samples(const Timeable& work, const Sampling& sampling);

/// The same for `loop(thread, steps)` on a new thread on each CPU.
Samples sample_on_cpus(const CpuList& cpus, const Sampling& sampling,
                       const std::function<void(std::size_t thread, std::size_t steps)>& loop);

}  // namespace numawise
