#include "topology/load.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <tuple>
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"
#include "topology/hwloc_session.hpp"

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

/// Makers let their best cores boost a little higher, and hwloc before 2.13 can make a kind of each step.
bool differ_only_in_turbo(const std::vector<CoreKind>& kinds, const std::vector<double>& capacities) {
  constexpr double least_share = 0.9;
  if (!capacities.empty() && std::ranges::min(capacities) < least_share * std::ranges::max(capacities))
    return false;
  const CoreKind& best = kinds.front();
  return std::ranges::all_of(kinds, [&](const CoreKind& kind) {
    return kind.name == best.name && kind.base_hz == best.base_hz && best.max_hz &&
           kind.max_hz > least_share * *best.max_hz;
  });
}

/// Fastest first. Kinds that hwloc cannot rank cannot be told apart by speed, and count as one.
std::vector<CoreKind> read_kinds(const HwlocSession& hwloc) {
  std::vector<CoreKind> kinds;
  std::vector<double> capacities;
  for (int index = hwloc_cpukinds_get_nr(hwloc.get(), 0); index-- > 0;) {
    int rank = -1;
    CoreKind& kind = kinds.emplace_back();
    for (const hwloc_info_s& info : hwloc.kind_infos(static_cast<unsigned>(index), rank)) {
      const std::string_view name = info.name;
      const std::optional<std::uint64_t> number = to_unsigned(info.value);
      if (name == "LinuxCapacity") capacities.push_back(static_cast<double>(number.value_or(0)));
      if (name == "CoreType") kind.name = info.value;
      if (name == "FrequencyBaseMHz" && number) kind.base_hz = static_cast<double>(*number) * 1e6;
      if (name == "FrequencyMaxMHz" && number) kind.max_hz = static_cast<double>(*number) * 1e6;
    }
    if (rank < 0) return {CoreKind()};
  }
  if (kinds.empty()) return {CoreKind()};
  return differ_only_in_turbo(kinds, capacities) ? std::vector{kinds.back()} : kinds;
}

std::vector<Cpu> read_cpus(const HwlocSession& hwloc, int kinds) {
  Numbering cores;
  Numbering dies;
  Numbering sockets;
  std::vector<Cpu> cpus;
  for (hwloc_obj_t unit : hwloc.objects(HWLOC_OBJ_PU)) {
    if (unit->os_index >= max_cpus) {
      throw Error(text("CPU {} is past the limit of {} CPUs", unit->os_index, max_cpus),
                  "use a smaller machine");
    }
    hwloc_obj_t package = ancestor_or(unit, HWLOC_OBJ_PACKAGE, nullptr);
    Cpu cpu{.id = static_cast<int>(unit->os_index),
            .core = cores(ancestor_or(unit, HWLOC_OBJ_CORE, unit)),
            .die = dies(ancestor_or(unit, HWLOC_OBJ_DIE, package)),
            .socket = sockets(package)};
    if (!cpus.empty() && cpus.back().core == cpu.core) cpu.thread = cpus.back().thread + 1;
    if (kinds > 1) {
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
      if (attributes.linesize > 0) cache.line_bytes = attributes.linesize;
      if (attributes.associativity > 0) cache.ways = attributes.associativity;
      if (attributes.associativity < 0 && cache.size_bytes && cache.line_bytes) {  // Fully associative.
        cache.ways = std::max<std::uint64_t>(1, *cache.size_bytes / *cache.line_bytes);
      }
      if (const auto inclusive = info_of(object, "Inclusive")) cache.is_inclusive = *inclusive == "1";
      if (!cache.cpus.empty()) caches.push_back(std::move(cache));
    }
  }
  return caches;
}

std::optional<std::string> cpu_info(const HwlocSession& hwloc, const char* name) {
  for (hwloc_obj_t object = hwloc_get_obj_by_type(hwloc.get(), HWLOC_OBJ_PU, 0); object != nullptr;
       object = object->parent) {
    if (auto value = info_of(object, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string> read_cpu_type(const HwlocSession& hwloc) {
  std::vector<std::string> parts;
  for (const auto& [label, name] : {std::pair("", "CPUVendor"),
                                    {"family ", "CPUFamilyNumber"},
                                    {"model ", "CPUModelNumber"},
                                    {"implementer ", "CPUImplementer"},
                                    {"part ", "CPUPart"}}) {
    if (const auto value = cpu_info(hwloc, name)) parts.push_back(label + *value);
  }
  return parts.empty() ? cpu_info(hwloc, "Architecture") : join(parts, " ");
}

std::uint64_t read_arm_revision(const HwlocSession& hwloc) {
  const auto number = [&](const char* name) {
    return std::strtoull(cpu_info(hwloc, name).value_or("").c_str(), nullptr, 0);
  };
  return cpu_info(hwloc, "CPUImplementer") ? number("CPUVariant") << 4U | number("CPURevision") : 0;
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

using PciAttributes = hwloc_obj_attr_u::hwloc_pcidev_attr_s;

/// By PCI class. Servers have a VGA chip for the console; of that class, only the GPU makers' devices count.
std::optional<Device::Kind> kind_of(const PciAttributes& pci) {
  const bool is_from_gpu_maker =
      pci.vendor_id == Device::nvidia || pci.vendor_id == Device::amd || pci.vendor_id == Device::intel;
  const unsigned code = pci.class_id;
  if ((code == 0x0300 && is_from_gpu_maker) || code == 0x0302 || code == 0x0380 || code == 0x1200) {
    return Device::Kind::gpu;
  }
  if (code >> 8U == 0x02 || code == 0x0c06) return Device::Kind::network;
  return std::nullopt;
}

/// Names come with recordings; a live machine has them only through a plugin that is too slow to load.
std::string model_of(hwloc_obj_t object) {
  const PciAttributes& pci = object->attr->pcidev;
  const std::optional<std::string> vendor = info_of(object, "PCIVendor");
  const std::optional<std::string> device = info_of(object, "PCIDevice");
  if (vendor && device) return text("{} {}", *vendor, *device);
  return text("PCI {:04x}:{:04x}", pci.vendor_id, pci.device_id);
}

std::string bus_id_of(hwloc_obj_t object) {
  const PciAttributes& pci = object->attr->pcidev;
  return text("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

CpuSet cpus_near(const HwlocSession& hwloc, hwloc_obj_t object) {
  return to_id_set(hwloc_get_non_io_ancestor_obj(hwloc.get(), object)->cpuset);
}

/// GPUs and then network cards, each by bus address.
std::vector<Device> read_devices(const HwlocSession& hwloc) {
  std::vector<Device> devices;
  for (hwloc_obj_t object : hwloc.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const PciAttributes& pci = object->attr->pcidev;
    const std::optional<Device::Kind> kind = kind_of(pci);
    if (!kind) continue;
    Device device{*kind, bus_id_of(object), model_of(object)};
    for (hwloc_obj_t child = object->io_first_child; child != nullptr; child = child->next_sibling) {
      if (child->name == nullptr) continue;
      device.names.emplace_back(child->name);
      if (child->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) device.rdma_names.emplace_back(child->name);
    }
    device.is_ethernet = pci.class_id == 0x0200;
    device.near_cpus = cpus_near(hwloc, object);
    device.vendor_id = pci.vendor_id;
    devices.push_back(std::move(device));
  }
  for (hwloc_obj_t object : hwloc.objects(HWLOC_OBJ_OS_DEVICE)) {
    const bool is_network = object->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK;
    if (!is_network || object->parent->type == HWLOC_OBJ_PCI_DEVICE || object->name == nullptr) continue;
    devices.push_back(
        {.kind = Device::Kind::network, .names = {object->name}, .near_cpus = cpus_near(hwloc, object)});
  }
  std::ranges::stable_sort(devices, {},
                           [](const Device& device) { return std::tie(device.kind, device.bus_id); });
  return devices;
}

std::vector<Device> read_disks(const HwlocSession& hwloc) {
  std::vector<Device> disks;
  for (hwloc_obj_t object : hwloc.objects(HWLOC_OBJ_OS_DEVICE)) {
    if (object->attr->osdev.type != HWLOC_OBJ_OSDEV_BLOCK || object->name == nullptr) continue;
    disks.push_back({.kind = Device::Kind::disk,
                     .model = info_of(object, "Model"),
                     .names = {object->name},
                     .near_cpus = cpus_near(hwloc, object)});
    if (object->parent->type == HWLOC_OBJ_PCI_DEVICE) disks.back().bus_id = bus_id_of(object->parent);
  }
  std::ranges::sort(disks, {}, &Device::names);
  return disks;
}

}  // namespace

Topology load_topology(const TopologySource& source) {
  const HwlocSession hwloc(source);
  Topology topology{.cpu_name = cpu_info(hwloc, "CPUModel"),
                    .cpu_type = read_cpu_type(hwloc),
                    .cpu_stepping = cpu_info(hwloc, "CPUStepping"),
                    .arm_revision = read_arm_revision(hwloc),
                    .caches = read_caches(hwloc),
                    .kinds = read_kinds(hwloc),
                    .devices = read_devices(hwloc),
                    .disks = read_disks(hwloc)};
  topology.cpus = read_cpus(hwloc, static_cast<int>(topology.kinds.size()));
  const CpuSet online = topology.online_cpus();
  topology.nodes = read_numa_nodes(hwloc, online, !source.description);
  topology.offline_cpus = to_id_set(hwloc_topology_get_complete_cpuset(hwloc.get())) - online;

  const CpuSet allowed = read_allowed(hwloc, source, online);
  topology.outside_cpuset =
      online - (source.allowed ? allowed : to_id_set(hwloc_topology_get_allowed_cpuset(hwloc.get())));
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

std::optional<Topology> load_cpu_numbers() {
  const std::optional<CpuSet> online = read_system_ids("/sys/devices/system/cpu/online");
  if (!online) return std::nullopt;
  const CpuSet allowed = own_affinity();
  Topology topology;
  for (const int id : *online) {
    topology.positions.emplace(id, topology.cpus.size());
    topology.cpus.push_back({.id = id, .core = id, .allowed = allowed.contains(id)});
  }
  return topology;
}

std::string export_topology(const TopologySource& source) {
  const HwlocSession hwloc(source);
  return hwloc.to_xml(
      read_allowed(hwloc, source, to_id_set(hwloc_topology_get_topology_cpuset(hwloc.get()))));
}

}  // namespace numawise
