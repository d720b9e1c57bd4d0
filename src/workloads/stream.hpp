#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "kernels/dispatch.hpp"
#include "memory/census.hpp"
#include "memory/placement.hpp"

namespace numawise {

struct StreamPlan {
  CompiledKernel candidates;
  CpuList cpus;
  Placement placement;
  std::size_t lines = 0;  ///< In each array of each thread.

  /// Over all arrays and threads. One sweep moves this much.
  [[nodiscard]] std::uint64_t size_bytes() const;
};

/// Rounds the size down to whole lines in each array of each thread. Null: a size well past the caches.
StreamPlan plan_stream(CompiledKernel candidates, const Topology& topology, CpuList cpus, Placement placement,
                       std::optional<std::uint64_t> size_bytes);

struct Sampling {
  std::size_t samples = 15;
  double total_seconds = 0.3;  ///< What the samples should take together; each is at least one sweep.
  std::optional<std::size_t> sweeps{};  ///< In each sample, in place of a calibrated number.
};

struct StreamResult {
  struct Trial {
    std::string variant;
    double bytes_per_s = 0;
  };

  CompiledVariant variant{};
  std::vector<Trial> trials{};  ///< Fastest first; empty if there was no choice.
  std::size_t sweeps = 0;       ///< In each sample.
  std::vector<double> seconds{};
  bool verified = false;
  PageCensus pages{};
  /// The share of pages on another node than their thread. All pages are swept equally often.
  Reading remote_share{};
};

/// Throws if the arrays would not fit this machine's memory.
void check_stream_fits(const StreamPlan& plan);

/// Call check_stream_fits() first. `topology` must be this machine's.
StreamResult run_stream(const StreamPlan& plan, const Topology& topology, const Sampling& sampling);

}  // namespace numawise
