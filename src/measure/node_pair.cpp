#include "measure/node_pair.hpp"

#include <algorithm>

namespace numawise {

NodePairResult measure_node_pair(const StreamPlan& stream, const ChasePlan& chain, int memory_node,
                                 const Topology& topology, const Sampling& sampling) {
  StreamResult streamed = run_stream(stream, topology, sampling);
  const ChaseResult chased = Chase(chain, {}).measure(sampling);
  const std::optional<double> there = share_on_node(memory_node, {&streamed.pages.census, &chased.pages});
  streamed.verified = streamed.verified && chased.verified && there.value_or(1) == 1;
  std::ranges::copy(chased.samples.warnings, std::back_inserter(streamed.samples.warnings));
  return {std::move(streamed), chased.samples.time_per(1), there};
}

}  // namespace numawise
