#include "topology/load.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "topology/hwloc_session.hpp"
#include "topology/numa_nodes.hpp"

namespace numawise {
namespace {

/// Numbers objects from 0 in the order in which they are first met.
class Numbering {
 public:
  int operator()(hwloc_obj_t object) {
    return numbers_.try_emplace(object, static_cast<int>(numbers_.size())).first->second;
  }

 private:
  std::map<hwloc_obj_t, int> numbers_;
};

hwloc_obj_t ancestor_or(hwloc_obj_t object, hwloc_obj_type_t type, hwloc_obj_t fallback) {
  for (; object != nullptr; object = object->parent) {
    if (object->type == type) return object;
  }
  return fallback;
}

std::vector<Cpu> read_cpus(const HwlocSession& hwloc) {
  // Kinds come slowest first. Without a ranking they cannot be told apart by speed, and count as one.
  const int kinds = hwloc_cpukinds_get_nr(hwloc.get(), 0);
  int efficiency = -1;
  if (kinds > 1) hwloc_cpukinds_get_info(hwloc.get(), 0, nullptr, &efficiency, nullptr, nullptr, 0);

  Numbering cores;
  Numbering dies;
  Numbering sockets;
  std::vector<Cpu> cpus;
  for (hwloc_obj_t unit : hwloc.objects(HWLOC_OBJ_PU)) {
    if (unit->os_index >= max_cpus) {
      throw Error(text("CPU {} is past the limit of {} CPUs", unit->os_index, max_cpus));
    }
    hwloc_obj_t package = ancestor_or(unit, HWLOC_OBJ_PACKAGE, nullptr);
    Cpu cpu{.id = static_cast<int>(unit->os_index),
            .core = cores(ancestor_or(unit, HWLOC_OBJ_CORE, unit)),
            .die = dies(ancestor_or(unit, HWLOC_OBJ_DIE, package)),
            .socket = sockets(package)};
    if (!cpus.empty() && cpus.back().core == cpu.core) cpu.thread = cpus.back().thread + 1;
    if (efficiency >= 0) {
      cpu.kind = kinds - 1 - std::max(0, hwloc_cpukinds_get_by_cpuset(hwloc.get(), unit->cpuset, 0));
    }
    cpus.push_back(cpu);
  }
  return cpus;
}

CacheType cache_type(hwloc_obj_cache_type_t type) {
  if (type == HWLOC_OBJ_CACHE_DATA) return CacheType::data;
  return type == HWLOC_OBJ_CACHE_INSTRUCTION ? CacheType::instruction : CacheType::unified;
}

std::vector<Cache> read_caches(const HwlocSession& hwloc) {
  constexpr std::array types{HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L1ICACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L2ICACHE,
                             HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L3ICACHE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L5CACHE};
  std::vector<Cache> caches;
  for (const hwloc_obj_type_t type : types) {
    for (hwloc_obj_t object : hwloc.objects(type)) {
      const auto& attributes = object->attr->cache;
      Cache cache{.level = static_cast<int>(attributes.depth),
                  .type = cache_type(attributes.type),
                  .cpus = to_id_set(object->cpuset)};
      if (attributes.size > 0) cache.size_bytes = attributes.size;
      if (!cache.cpus.empty()) caches.push_back(std::move(cache));
    }
  }
  return caches;
}

/// Servers have a VGA chip for the console; of that class, only the GPU makers' devices count.
bool is_gpu(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& device) {
  constexpr unsigned vga = 0x0300;
  constexpr std::array<unsigned, 3> compute_classes{0x0302, 0x0380, 0x1200};
  constexpr std::array<unsigned, 3> gpu_makers{0x10de, 0x1002, 0x8086};
  if (device.class_id == vga) return std::ranges::count(gpu_makers, device.vendor_id) > 0;
  return std::ranges::count(compute_classes, device.class_id) > 0;
}

std::vector<Gpu> read_gpus(const HwlocSession& hwloc) {
  std::vector<Gpu> gpus;
  for (hwloc_obj_t object : hwloc.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const auto& device = object->attr->pcidev;
    if (!is_gpu(device)) continue;
    gpus.push_back({text("{:04x}:{:02x}:{:02x}.{:x}", device.domain, device.bus, device.dev, device.func),
                    to_id_set(hwloc_get_non_io_ancestor_obj(hwloc.get(), object)->cpuset)});
  }
  std::ranges::sort(gpus, {}, &Gpu::bus_id);
  return gpus;
}

std::optional<std::string> read_cpu_name(const HwlocSession& hwloc) {
  for (hwloc_obj_t object = hwloc_get_obj_by_type(hwloc.get(), HWLOC_OBJ_PU, 0); object != nullptr;
       object = object->parent) {
    if (const char* name = hwloc_obj_get_info_by_name(object, "CPUModel")) return std::string(trim(name));
  }
  return std::nullopt;
}

CpuSet parse_allowed(const std::string& list, const CpuSet& online) {
  const std::optional<CpuSet> allowed = CpuSet::from_list(list);
  const std::string remedy = "list some of the online CPUs, " + online.to_list();
  if (!allowed || allowed->empty()) throw Error("bad CPU list " + quote(list) + " for --allowed", remedy);
  const CpuSet absent = *allowed - online;
  if (absent.empty()) return *allowed;
  throw Error(text("--allowed names CPUs that the machine does not have online: {}", absent.to_list()),
              remedy);
}

CpuSet read_allowed(const HwlocSession& hwloc, const TopologySource& source, const CpuSet& online) {
  if (source.allowed) return parse_allowed(*source.allowed, online);
  // The mask is narrower than the cpuset under taskset or a launcher's binding.
  return source.description ? to_id_set(hwloc_topology_get_allowed_cpuset(hwloc.get())) : own_affinity();
}

}  // namespace

Topology load_topology(const TopologySource& source) {
  const HwlocSession hwloc(source);
  Topology topology{.cpu_name = read_cpu_name(hwloc), .cpus = read_cpus(hwloc), .caches = read_caches(hwloc)};
  const CpuSet online = topology.online_cpus();
  topology.nodes = read_numa_nodes(hwloc, online, !source.description);
  topology.gpus = read_gpus(hwloc);

  const CpuSet allowed = read_allowed(hwloc, source, online);
  std::map<int, int> node_of_cpu;
  for (const NumaNode& node : topology.nodes) {
    for (const int id : node.cpus) node_of_cpu[id] = node.id;
  }
  for (Cpu& cpu : topology.cpus) {
    topology.positions.emplace(cpu.id, topology.positions.size());
    cpu.allowed = allowed.contains(cpu.id);
    if (const auto owner = node_of_cpu.find(cpu.id); owner != node_of_cpu.end()) cpu.numa = owner->second;
  }
  return topology;
}

}  // namespace numawise
