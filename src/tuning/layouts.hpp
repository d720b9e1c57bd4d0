#pragma once

#include <string>
#include <vector>

#include "topology/topology.hpp"

// The sets of CPUs that are worth trying on a machine. `bounds` are the CPUs that may be used.
namespace numawise {

struct Layout {
  /// One list without a launcher, else one for each rank. All are equally long.
  std::vector<CpuList> lists{};
  std::string manner{};  ///< Such as "scattered"; empty for neighbouring cores without SMT.

  [[nodiscard]] CpuList cpus() const;
};

std::vector<Layout> thread_layouts(const Topology& topology, const CpuSet& bounds);

std::vector<Layout> rank_layouts(const Topology& topology, const CpuSet& bounds);
/// Ranks that are spread over the machine. Each gets `threads` CPUs, or as many as all can have.
Layout rank_layout(const Topology& topology, const CpuSet& bounds, std::size_t ranks, std::size_t threads);

/// More and more cores of the first NUMA domain, and then more and more whole domains.
std::vector<Layout> scaling_layouts(const Topology& topology, const CpuSet& bounds, bool has_rank_per_core);

/// What pin's -c, or its --ranks, must be to give exactly these CPUs.
std::string cpu_expression_for(const CpuList& cpus, const Topology& topology);
std::string rank_expression_for(const Layout& layout, const Topology& topology);

}  // namespace numawise
