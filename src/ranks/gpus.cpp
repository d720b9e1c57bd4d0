#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "ranks/layout.hpp"

namespace numawise {
namespace {

/// Those of the first maker that has any. A node with GPUs for computing may have a small one for a screen
/// too.
std::vector<const Device*> computing_gpus(const Topology& topology) {
  for (const unsigned vendor : {Device::nvidia, Device::amd, Device::intel}) {
    std::vector<const Device*> gpus;
    for (const Device& device : topology.devices) {
      if (device.kind == Device::Kind::gpu && device.vendor_id == vendor) gpus.push_back(&device);
    }
    if (!gpus.empty()) return gpus;
  }
  throw Error("--gpus finds no GPU from NVIDIA, AMD or Intel on this node",
              "see topo --devices, or leave it out");
}

/// Lower is nearer.
std::tuple<bool, int, bool> distance_to(const Topology& topology, const CpuList& cpus, const Device& gpu) {
  const Cpu& first = topology.cpu(cpus.front());
  const NumaNode* home = topology.node(first.numa);
  int distance = INT32_MAX;
  bool shares_socket = false;
  for (const int id : gpu.near_cpus& topology.online_cpus()) {
    const Cpu& near = topology.cpu(id);
    if (home != nullptr && home->distances.contains(near.numa))
      distance = std::min(distance, home->distances.at(near.numa));
    shares_socket |= near.socket == first.socket;
  }
  return {(gpu.near_cpus & CpuSet(cpus)).empty(), distance, !shares_socket};
}

/// ROCm numbers GPUs in the order of the kernel driver's nodes, which need not be that of the bus.
std::optional<std::size_t> rocm_number(const Device& gpu) {
  std::size_t number = 0;
  for (std::size_t node = 0;; ++node) {
    const auto properties = read_system_text(text("/sys/class/kfd/kfd/topology/nodes/{}/properties", node));
    if (!properties && list_system_directory(text("/sys/class/kfd/kfd/topology/nodes/{}", node)).empty())
      return std::nullopt;
    if (field_number(properties.value_or(""), "simd_count").value_or(0) == 0) continue;
    const std::uint64_t location = field_number(*properties, "location_id").value_or(0);
    if (gpu.bus_id == text("{:04x}:{:02x}:{:02x}.{:x}", field_number(*properties, "domain").value_or(0),
                           location >> 8U, location >> 3U & 31U, location & 7U))
      return number;
    ++number;
  }
}

}  // namespace

std::vector<const Device*> plan_gpus(const Topology& topology, const std::vector<CpuList>& ranks) {
  const std::vector<const Device*> gpus = computing_gpus(topology);
  std::map<const Device*, std::size_t> loads;
  std::vector<const Device*> chosen;
  for (const CpuList& cpus : ranks) {
    chosen.push_back(std::ranges::min(gpus, {}, [&](const Device* gpu) {
      return std::pair(distance_to(topology, cpus, *gpu), loads[gpu]);
    }));
    ++loads[chosen.back()];
  }
  return chosen;
}

std::map<std::string, std::string> gpu_variables(const Topology& topology, const Device& gpu, bool is_live) {
  const std::vector<const Device*> gpus = computing_gpus(topology);
  const std::string position = std::to_string(std::ranges::find(gpus, &gpu) - gpus.begin());
  if (gpu.vendor_id == Device::nvidia)
    return {{"CUDA_VISIBLE_DEVICES", position}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}};
  if (gpu.vendor_id == Device::intel) {
    // Without the last, a card with two tiles would count as two devices.
    return {{"ZE_AFFINITY_MASK", position},
            {"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"},
            {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}};
  }
  if (!is_live) {
    const auto name =
        std::ranges::find_if(gpu.names, [](const std::string& each) { return each.starts_with("rsmi"); });
    return {{"ROCR_VISIBLE_DEVICES", name != gpu.names.end() ? name->substr(4) : position}};
  }
  const std::optional<std::size_t> number = rocm_number(gpu);
  if (!number)
    throw Error(text("ROCm's driver does not offer the GPU at {}", gpu.bus_id.value_or("n/a")),
                "load amdgpu, or leave out --gpus");
  return {{"ROCR_VISIBLE_DEVICES", std::to_string(*number)}};
}

}  // namespace numawise
