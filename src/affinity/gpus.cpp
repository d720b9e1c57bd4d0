#include "affinity/gpus.hpp"

#include <algorithm>
#include <set>

#include "affinity/rank_shares.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

std::int64_t gpu_cost(const Topology& topology, const CpuSet& cpus, const std::string& bus_id) {
  const auto gpu =
      std::ranges::find_if(topology.devices, [&](const Device& device) { return device.bus_id == bus_id; });
  return cost_of_reaching(topology, cpus, gpu == topology.devices.end() ? CpuSet() : gpu->near_cpus);
}

/// The others only say how the GPUs are numbered.
bool is_list_of_gpus(const std::string& variable) {
  return variable.ends_with("_DEVICES") || variable.ends_with("_MASK") || variable.ends_with("_ORDINAL");
}

void require_gpus(std::size_t rank, std::size_t visible, std::size_t wanted) {
  if (visible == 0) {
    throw Error(text("--gpus finds no GPU that local rank {} may use", rank),
                "ask the batch system for some, as with --gpus-per-node, and check that the driver is loaded "
                "and what CUDA_VISIBLE_DEVICES or its like lists");
  }
  if (visible < wanted) {
    throw Error(text("--gpus-per-rank is {}, but local rank {} may use only {}", wanted, rank,
                     count_of(visible, "GPU")),
                "lower it, or ask the batch system for more");
  }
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

std::vector<std::vector<VisibleGpu>> plan_gpus(const Topology& topology, const std::vector<CpuList>& ranks,
                                               const std::vector<std::vector<VisibleGpu>>& visible_by_rank,
                                               std::size_t each) {
  std::map<std::string, std::size_t> places;
  std::vector<PlaceCosts> costs(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const VisibleGpu& gpu : visible_by_rank[rank]) {
      const std::size_t place = places.try_emplace(gpu.name, places.size()).first->second;
      costs[rank][place] = gpu_cost(topology, CpuSet(ranks[rank]), gpu.bus_id);
    }
    require_gpus(rank, costs[rank].size(), each);
  }
  const std::vector<std::size_t> chosen = assign_evenly(costs, places.size(), each);
  std::vector<std::vector<VisibleGpu>> gpus(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto own = std::span(chosen).subspan(rank * each, each);
    std::set<std::size_t> left(own.begin(), own.end());
    std::ranges::copy_if(visible_by_rank[rank], std::back_inserter(gpus[rank]),
                         [&](const VisibleGpu& gpu) { return left.erase(places.at(gpu.name)) > 0; });
  }
  return gpus;
}

Environment variables_for(const std::vector<VisibleGpu>& gpus) {
  Environment joined = gpus.front().variables;
  for (std::size_t i = 1; i < gpus.size(); ++i) {
    for (const auto& [name, value] : gpus[i].variables) {
      // Beside ROCR_VISIBLE_DEVICES, the others count among the GPUs that it leaves.
      const bool is_relative =
          joined.contains("ROCR_VISIBLE_DEVICES") && name != "ROCR_VISIBLE_DEVICES" && value == "0";
      if (is_list_of_gpus(name)) joined[name] += text(",{}", is_relative ? std::to_string(i) : value);
    }
  }
  return joined;
}

std::optional<std::string> gpu_list_in(const Environment& environment) {
  for (const char* name :
       {"ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (std::optional<std::string> list = variable_in(environment, name); list && !list->empty()) return list;
  }
  return std::nullopt;
}

std::string name_of_gpu(const Topology& topology, const VisibleGpu& gpu) {
  const auto device =
      std::ranges::find_if(topology.devices, [&](const Device& each) { return each.bus_id == gpu.bus_id; });
  return device == topology.devices.end() ? gpu.name : text("G{}", device - topology.devices.begin());
}

}  // namespace numawise
