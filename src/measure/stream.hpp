#pragma once

#include <string>
#include <vector>

#include "measure/sampling.hpp"
#include "measure/stream_plan.hpp"
#include "memory/census.hpp"

namespace numawise {

struct PageLocations {
  PageCensus census{};
  /// The share of the bytes accessed that lie on another node than the thread that accesses them.
  Reading remote_share{};
};

struct StreamResult {
  struct Trial {
    std::string variant;
    double bytes_per_s = 0;
  };

  CompiledVariant variant{};
  std::vector<Trial> trials{};  ///< Medians, fastest first; empty if there was no choice.
  Samples samples{};            ///< A step is a sweep.
  bool verified = false;
  PageLocations pages{};
  Reading huge_page_share{};
};

/// Throws if the arrays would not fit this machine's memory.
void check_stream_fits(const StreamPlan& plan);

/// Call check_stream_fits() and provide_code() first. `topology` must be this machine's.
StreamResult run_stream(const StreamPlan& plan, const Topology& topology, const Sampling& sampling);

}  // namespace numawise
