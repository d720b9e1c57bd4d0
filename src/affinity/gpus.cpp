#include "affinity/gpus.hpp"

#include <algorithm>

#include "affinity/rank_shares.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// What the kernel assumes where the firmware declares nothing.
constexpr int usual_local_distance = 10;
constexpr int usual_remote_distance = 20;

/// The NUMA distance between the nearest of the rank's nodes and of the GPU's. Of equal sums, that with more
/// ranks on their GPU's own CPUs, or else on its socket, costs less.
std::int64_t gpu_cost(const Topology& topology, const CpuSet& cpus, const std::string& bus_id) {
  const auto gpu =
      std::ranges::find_if(topology.devices, [&](const Device& device) { return device.bus_id == bus_id; });
  const CpuSet near = gpu == topology.devices.end() ? CpuSet() : gpu->near_cpus & topology.online_cpus();
  std::optional<int> distance;
  const NodeSet near_nodes = topology.nodes_of(near);
  for (const int from : topology.nodes_of(cpus)) {
    for (const int to : near_nodes) {
      const int each =
          topology.distance(from, to).value_or(from == to ? usual_local_distance : usual_remote_distance);
      distance = std::min(each, distance.value_or(each));
    }
  }
  IdSet sockets;
  for (const int cpu : near) sockets.insert(topology.cpu(cpu).socket);
  const bool shares_socket =
      std::ranges::any_of(cpus, [&](int cpu) { return sockets.contains(topology.cpu(cpu).socket); });
  const int tie_break = !(near & cpus).empty() ? 0 : shares_socket ? 1 : 2;
  constexpr std::int64_t above_all_tie_breaks = std::int64_t{2} * max_cpus + 1;
  return distance.value_or(usual_remote_distance) * above_all_tie_breaks + tie_break;
}

}  // namespace

std::string gpus_as_line(const std::vector<VisibleGpu>& visible) {
  std::vector<std::string> entries;
  for (const VisibleGpu& gpu : visible) entries.push_back(text("{}={}", gpu.bus_id, printable(gpu.name)));
  return join(entries, ",");
}

std::vector<VisibleGpu> gpus_from_line(std::string_view line) {
  std::vector<VisibleGpu> visible;
  for (const std::string_view entry : split(line, ',')) {
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
      visible.push_back({std::string(entry.substr(equals + 1)), std::string(entry.substr(0, equals))});
  }
  return visible;
}

std::vector<std::size_t> plan_gpus(const Topology& topology, const std::vector<CpuList>& ranks,
                                   const std::vector<std::vector<VisibleGpu>>& visible_by_rank) {
  std::map<std::string, std::size_t> places;
  std::vector<PlaceCosts> costs(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (visible_by_rank[rank].empty()) {
      throw Error(
          text("--gpus finds no GPU that local rank {} may use", rank),
          "ask the batch system for some, as with --gpus-per-node, and check that the driver is loaded "
          "and what CUDA_VISIBLE_DEVICES or its like lists");
    }
    for (const VisibleGpu& gpu : visible_by_rank[rank]) {
      const std::size_t place = places.try_emplace(gpu.name, places.size()).first->second;
      costs[rank][place] = gpu_cost(topology, CpuSet(ranks[rank]), gpu.bus_id);
    }
  }
  std::vector<std::size_t> positions;
  for (const std::size_t place : assign_evenly(costs, places.size())) {
    const std::vector<VisibleGpu>& visible = visible_by_rank[positions.size()];
    const auto gpu =
        std::ranges::find_if(visible, [&](const VisibleGpu& each) { return places.at(each.name) == place; });
    positions.push_back(static_cast<std::size_t>(gpu - visible.begin()));
  }
  return positions;
}

}  // namespace numawise
