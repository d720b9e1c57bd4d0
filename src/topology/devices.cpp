#include "topology/devices.hpp"

#include <algorithm>
#include <tuple>

#include "base/format.hpp"

namespace numawise {
namespace {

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

CpuSet cpus_near(const HwlocSession& hwloc, hwloc_obj_t object) {
  return to_id_set(hwloc_get_non_io_ancestor_obj(hwloc.get(), object)->cpuset);
}

}  // namespace

std::vector<Device> read_devices(const HwlocSession& hwloc) {
  std::vector<Device> devices;
  for (hwloc_obj_t object : hwloc.objects(HWLOC_OBJ_PCI_DEVICE)) {
    const PciAttributes& pci = object->attr->pcidev;
    const std::optional<Device::Kind> kind = kind_of(pci);
    if (!kind) continue;
    Device device{*kind, text("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func),
                  model_of(object)};
    for (hwloc_obj_t child = object->io_first_child; child != nullptr; child = child->next_sibling) {
      if (child->name != nullptr) device.names.emplace_back(child->name);
    }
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

}  // namespace numawise
