#pragma once

#include "measure/latency.hpp"
#include "measure/stream.hpp"

namespace numawise {

/// One cell of a NUMA map.
struct NodePairResult {
  /// It is verified only if the chain is too and all pages are on the node, and has the warnings of both.
  StreamResult stream;
  Summary latency_s;
  std::optional<double> share_on_node;
};

/// Bandwidth, and then latency, with the memory that both plans put on `memory_node`.
NodePairResult measure_node_pair(const StreamPlan& stream, const ChasePlan& chain, int memory_node,
                                 const Topology& topology, const Sampling& sampling);

}  // namespace numawise
