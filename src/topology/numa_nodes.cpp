#include "topology/hwloc_session.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

using NodesById = std::map<int, NumaNode>;

/// From the best-placed CPUs. Firmware may give one figure for all accesses, or one for reads.
std::optional<double> declared(const HwlocSession& hwloc, hwloc_obj_t node, std::array<const char*, 2> names,
                               double unit) {
  for (const char* name : names) {
    hwloc_memattr_id_t id = 0;
    hwloc_location initiator{};
    hwloc_uint64_t value = 0;
    if (hwloc_memattr_get_by_name(hwloc.get(), name, &id) == 0 &&
        hwloc_memattr_get_best_initiator(hwloc.get(), id, node, 0, &initiator, &value) == 0 && value > 0) {
      return static_cast<double>(value) * unit;
    }
  }
  return std::nullopt;
}

/// hwloc gives a node without CPUs the CPU set of its neighbours, and does not record which node owns them.
/// The owner is taken to be the narrowest node, and among equals the first: Linux numbers nodes with CPUs
/// before those without.
NodesById nodes_from_hwloc(const HwlocSession& hwloc, const CpuSet& online) {
  std::vector<hwloc_obj_t> objects = hwloc.objects(HWLOC_OBJ_NUMANODE);
  std::ranges::sort(objects, {}, [](hwloc_obj_t object) {
    return std::pair(hwloc_bitmap_weight(object->cpuset), object->os_index);
  });
  const NodeSet allowed = to_id_set(hwloc_topology_get_allowed_nodeset(hwloc.get()));
  // No machine is without memory, but synthetic ones often leave its size out.
  const bool knows_sizes = hwloc_get_root_obj(hwloc.get())->total_memory > 0;
  CpuSet unowned = online;
  NodesById nodes;
  for (hwloc_obj_t object : objects) {
    if (object->os_index >= max_numa_nodes) {
      throw Error(text("NUMA node {} is past the limit of {} nodes", object->os_index, max_numa_nodes),
                  "use a smaller machine");
    }
    NumaNode& node = nodes[static_cast<int>(object->os_index)];
    node.id = static_cast<int>(object->os_index);
    node.near_cpus = to_id_set(object->cpuset);
    node.cpus = node.near_cpus & unowned;
    if (knows_sizes) node.memory_bytes = object->attr->numanode.local_memory;
    node.allowed = allowed.contains(node.id);
    if (object->subtype != nullptr) node.memory_type = object->subtype;
    node.declared_bytes_per_s = declared(hwloc, object, {"Bandwidth", "ReadBandwidth"}, 0x1p20);
    node.declared_latency_s = declared(hwloc, object, {"Latency", "ReadLatency"}, 1e-9);
    unowned = unowned - node.cpus;
  }
  return nodes;
}

void add_hwloc_distances(const HwlocSession& hwloc, NodesById& nodes) {
  hwloc_distances_s* matrix = nullptr;
  unsigned count = 1;
  const int status = hwloc_distances_get_by_type(hwloc.get(), HWLOC_OBJ_NUMANODE, &count, &matrix,
                                                 HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  if (status != 0 || count == 0) return;
  const auto id = [&](std::size_t index) { return static_cast<int>(matrix->objs[index]->os_index); };
  for (std::size_t from = 0; from < matrix->nbobjs; ++from) {
    for (std::size_t to = 0; to < matrix->nbobjs; ++to) {
      nodes[id(from)].distances[id(to)] = static_cast<int>(matrix->values[from * matrix->nbobjs + to]);
    }
  }
  hwloc_distances_release(hwloc.get(), matrix);
}

/// Besides ownership, this supplies what hwloc lacks: free memory, and the distance of an only node.
void correct_from_kernel(NodesById& nodes, const CpuSet& online) {
  const NodeSet ids = read_system_ids("/sys/devices/system/node/online").value_or(NodeSet());
  for (const int id : ids) {
    const std::string directory = text("/sys/devices/system/node/node{}/", id);
    NumaNode& node = nodes.try_emplace(id, NumaNode{.id = id, .allowed = false}).first->second;
    if (const auto cpus = read_system_ids(directory + "cpulist")) node.cpus = *cpus & online;
    if (!node.cpus.empty()) node.near_cpus = node.cpus;
    const std::string memory = read_system_text(directory + "meminfo").value_or("");
    node.free_bytes = field_number(memory, "MemFree");
    if (!node.memory_bytes) node.memory_bytes = field_number(memory, "MemTotal");
    if (!node.distances.empty()) continue;
    const std::string row = read_system_text(directory + "distance").value_or("");
    const std::vector<std::string_view> distances = words(row);
    if (distances.size() != ids.size()) continue;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      if (const auto value = to_unsigned(distances[i]))
        node.distances[ids.ids()[i]] = static_cast<int>(*value);
    }
  }
}

}  // namespace

Topology load_nodes() {
  NodesById nodes;
  correct_from_kernel(nodes, read_system_ids("/sys/devices/system/cpu/online").value_or(CpuSet()));
  Topology topology;
  for (auto& entry : nodes) topology.nodes.push_back(std::move(entry.second));
  return topology;
}

std::vector<NumaNode> read_numa_nodes(const HwlocSession& hwloc, const CpuSet& online, bool is_live) {
  NodesById nodes = nodes_from_hwloc(hwloc, online);
  add_hwloc_distances(hwloc, nodes);
  if (is_live) correct_from_kernel(nodes, online);
  std::vector<NumaNode> result;
  for (auto& entry : nodes) result.push_back(std::move(entry.second));
  return result;
}

}  // namespace numawise
