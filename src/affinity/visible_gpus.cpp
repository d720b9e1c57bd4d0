#include <unistd.h>

#include <algorithm>

#include "affinity/gpus.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

// Each maker's runtime numbers only the GPUs that the process may open, and its variable selects among those.
// So does Slurm, where it confines a job's devices.
namespace numawise {
namespace {

/// A device as a runtime counts it.
struct CountedGpu {
  std::string name;
  std::string bus_id;
  std::string uuid{};
  std::string device_file{};
  std::string spelling{};  ///< How the runtime's variable names it.
};
using CountedGpus = std::vector<CountedGpu>;
using PciGpus = std::vector<const Device*>;

/// Those of the first maker that has any. A machine with GPUs for computing may have a small one for a screen
/// too.
PciGpus computing_gpus(const Topology& topology) {
  for (const unsigned vendor : {Device::nvidia, Device::amd, Device::intel}) {
    PciGpus gpus;
    for (const Device& device : topology.devices) {
      if (device.kind == Device::Kind::gpu && device.vendor_id == vendor) gpus.push_back(&device);
    }
    if (!gpus.empty()) return gpus;
  }
  throw Error("there is no GPU from NVIDIA, AMD or Intel on this machine",
              "see topo --devices, or leave out --gpus and any layout with G");
}

CountedGpus numbered(CountedGpus gpus) {
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].spelling = std::to_string(i);
  return gpus;
}

/// A device cgroup answers access() as it does open(), which would wake the GPU. A container leaves files
/// out, but where all are absent the driver has yet to make them.
CountedGpus usable_gpus(CountedGpus gpus) {
  const auto permits = [](const CountedGpu& gpu, int mode) {
    return !gpu.device_file.empty() && access(system_path(gpu.device_file).c_str(), mode) == 0;
  };
  if (std::ranges::any_of(gpus, [&](const CountedGpu& gpu) { return permits(gpu, F_OK); }))
    std::erase_if(gpus, [&](const CountedGpu& gpu) { return !permits(gpu, R_OK | W_OK); });
  return numbered(std::move(gpus));
}

/// By number, or by a UUID or enough of its start.
std::optional<CountedGpu> gpu_named(const CountedGpus& gpus, std::string_view entry) {
  if (const auto number = to_unsigned(entry))
    return *number < gpus.size() ? std::optional(gpus[*number]) : std::nullopt;
  const std::string start = upper(entry);
  if (!start.starts_with("GPU-")) return std::nullopt;
  const auto matches = [&](const CountedGpu& gpu) { return upper(gpu.uuid).starts_with(start); };
  if (std::ranges::count_if(gpus, matches) == 1) return *std::ranges::find_if(gpus, matches);
  // NVIDIA's driver shows question marks for a GPU that it has not started yet.
  const auto hides_uuid = [](const CountedGpu& gpu) {
    return gpu.uuid.empty() || gpu.uuid.find('?') != std::string::npos;
  };
  return std::ranges::any_of(gpus, hides_uuid) ? std::optional(CountedGpu{start, ""}) : std::nullopt;
}

/// A MIG name holds the UUID of its GPU only in the older form, MIG-GPU-<uuid>/<instance>/<instance>.
std::optional<CountedGpu> gpu_or_mig_named(const CountedGpus& gpus, std::string_view entry) {
  if (!entry.starts_with("MIG-")) return gpu_named(gpus, entry);
  const std::string_view uuid = split(entry.substr(4), '/').front();
  const std::optional<CountedGpu> whole = gpus.size() == 1           ? gpus.front()
                                          : uuid.starts_with("GPU-") ? gpu_named(gpus, uuid)
                                                                     : std::nullopt;
  return CountedGpu{std::string(entry), whole ? whole->bus_id : ""};
}

/// What a variable leaves of the GPUs. As for the runtimes, the list ends at an entry that names none.
template <typename Find>
CountedGpus listed_gpus(const CountedGpus& gpus, const std::optional<std::string>& list, const Find& find) {
  if (!list) return gpus;
  CountedGpus listed;
  for (const std::string_view entry : split(*list, ',')) {
    std::optional<CountedGpu> gpu = find(gpus, trim(entry));
    if (!gpu) break;
    gpu->spelling = trim(entry);
    listed.push_back(*gpu);
  }
  return listed;
}

/// Unless told to go by the bus, CUDA and Level Zero put better models first. Telling them would then change
/// what the numbers in a given list mean.
bool list_depends_on_order(const PciGpus& devices, const CountedGpus& all, const CountedGpus& listed) {
  std::vector<std::optional<std::string>> models;
  for (const Device* device : devices) {
    if (std::ranges::count(all, device->bus_id.value_or(""), &CountedGpu::bus_id) > 0)
      models.push_back(device->model);
  }
  return listed.size() < all.size() &&
         std::ranges::adjacent_find(models, std::not_equal_to()) != models.end() &&
         std::ranges::any_of(listed, [](const CountedGpu& gpu) { return is_digit(gpu.spelling.front()); });
}

std::vector<VisibleGpu> selected_by(const char* variable, const CountedGpus& gpus, const Environment& others,
                                    bool knows_places) {
  std::vector<VisibleGpu> visible;
  for (const CountedGpu& gpu : gpus) {
    visible.push_back({gpu.name, knows_places ? gpu.bus_id : "", others});
    visible.back().variables[variable] = gpu.spelling;
  }
  return visible;
}

std::vector<VisibleGpu> visible_nvidia_gpus(const PciGpus& devices, const Environment& environment) {
  const std::string directory = "/proc/driver/nvidia/gpus";
  const bool has_driver = !list_system_directory(directory).empty();
  CountedGpus all;
  for (const Device* device : devices) {
    const std::string bus_id = device->bus_id.value_or("");
    const std::string facts = read_system_text(text("{}/{}/information", directory, bus_id)).value_or("");
    if ((has_driver && facts.empty()) || field_text(facts, "GPU Excluded") == "Yes") continue;
    const std::optional<std::uint64_t> minor = field_number(facts, "Device Minor");
    all.push_back({bus_id, bus_id, std::string(field_text(facts, "GPU UUID").value_or("")),
                   minor ? text("/dev/nvidia{}", *minor) : ""});
  }
  all = usable_gpus(all);
  const CountedGpus listed =
      listed_gpus(all, variable_in(environment, "CUDA_VISIBLE_DEVICES"), gpu_or_mig_named);
  if (variable_in(environment, "CUDA_DEVICE_ORDER") != "PCI_BUS_ID" &&
      list_depends_on_order(devices, all, listed))
    return selected_by("CUDA_VISIBLE_DEVICES", listed, {}, false);
  return selected_by("CUDA_VISIBLE_DEVICES", listed, {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}, true);
}

/// In the order of the kernel driver's nodes, which need not be that of the bus. Those that a device cgroup
/// withholds cannot be read.
CountedGpus rocm_gpus(const PciGpus& devices) {
  const std::string directory = "/sys/class/kfd/kfd/topology/nodes";
  const std::size_t nodes = list_system_directory(directory).size();
  CountedGpus gpus;
  for (std::size_t node = 0; node < nodes; ++node) {
    const std::string facts = read_system_text(text("{}/{}/properties", directory, node)).value_or("");
    const auto number = [&](const char* key) { return field_number(facts, key).value_or(0); };
    if (number("simd_count") == 0) continue;
    const std::uint64_t location = number("location_id");
    const std::string slot =
        text("{:04x}:{:02x}:{:02x}.", number("domain"), location >> 8U & 255U, location >> 3U & 31U);
    // The partitions of one GPU have their number where the PCI function would be.
    const auto device = std::ranges::find_if(
        devices, [&](const Device* each) { return each->bus_id.value_or("").starts_with(slot); });
    gpus.push_back({text("kfd{}", node), device == devices.end() ? "" : (*device)->bus_id.value_or(""),
                    text("GPU-{:016x}", number("unique_id")),
                    text("/dev/dri/renderD{}", number("drm_render_minor"))});
  }
  return usable_gpus(gpus);
}

/// ROCR_VISIBLE_DEVICES holds for every runtime. The variables of HIP and OpenCL select among what it leaves.
std::vector<VisibleGpu> visible_amd_gpus(const PciGpus& devices, const Environment& environment) {
  const std::optional<std::string> lower_list = variable_in(environment, "ROCR_VISIBLE_DEVICES");
  const CountedGpus lower_gpus = listed_gpus(rocm_gpus(devices), lower_list, gpu_named);
  std::vector<std::string> upper_names;
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (!variable_in(environment, name).value_or("").empty()) upper_names.emplace_back(name);
  }
  // Slurm gives several of them one list, and means the same GPUs by each.
  std::optional<std::string> upper_list =
      upper_names.empty() ? std::nullopt : variable_in(environment, upper_names.front());
  if (upper_list == lower_list) upper_list.reset();
  std::vector<VisibleGpu> visible;
  for (const CountedGpu& gpu : listed_gpus(lower_gpus, upper_list, gpu_named)) {
    const bool is_number = is_digit(gpu.spelling.front());
    const auto below = std::ranges::find(lower_gpus, gpu.name, &CountedGpu::name);
    visible.push_back(
        {gpu.name, gpu.bus_id, {{"ROCR_VISIBLE_DEVICES", (is_number ? *below : gpu).spelling}}});
    for (const std::string& name : upper_names)
      visible.back().variables[name] = is_number || name != upper_names.front() ? "0" : gpu.spelling;
  }
  return visible;
}

std::vector<std::string> system_names_from(const std::string& directory, std::string_view start) {
  std::vector<std::string> names = list_system_directory(directory);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(start); });
  return names;
}

/// Each card's tiles, as the xe driver or else i915 shows them.
CountedGpus intel_tiles(const CountedGpus& cards) {
  CountedGpus tiles;
  for (const CountedGpu& card : cards) {
    const std::string device = "/sys/bus/pci/devices/" + card.bus_id;
    std::size_t count = system_names_from(device, "tile").size();
    for (const std::string& name : system_names_from(device + "/drm", "card"))
      count = std::max(count, system_names_from(text("{}/drm/{}/gt", device, name), "gt").size());
    for (std::size_t tile = 0; tile < std::max<std::size_t>(count, 1); ++tile)
      tiles.push_back({text("{}/{}", card.name, tile), card.bus_id});
  }
  return tiles;
}

/// "1" is a device, and "1.0" a tile of it.
std::optional<CountedGpu> gpu_or_tile_named(const CountedGpus& gpus, std::string_view entry) {
  const std::vector<std::string_view> parts = split(entry, '.');
  std::optional<CountedGpu> gpu = to_unsigned(parts.front()) ? gpu_named(gpus, parts.front()) : std::nullopt;
  for (std::size_t i = 1; gpu && i < parts.size(); ++i) gpu->name += text("/{}", parts[i]);
  return gpu;
}

/// Without the second, a card with two tiles would count as two devices.
Environment intel_card_numbering() {
  return {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}};
}

std::vector<VisibleGpu> visible_intel_gpus(const PciGpus& devices, const Environment& environment) {
  CountedGpus all;
  for (const Device* device : devices) {
    const std::string bus_id = device->bus_id.value_or("");
    const auto files = system_names_from(text("/sys/bus/pci/devices/{}/drm", bus_id), "renderD");
    all.push_back({bus_id, bus_id, "", files.empty() ? "" : "/dev/dri/" + files.front()});
  }
  all = usable_gpus(all);
  const std::string mask = variable_in(environment, "ZE_AFFINITY_MASK").value_or("");
  if (mask.empty()) return selected_by("ZE_AFFINITY_MASK", all, intel_card_numbering(), true);
  // A given mask keeps its meaning, so the hierarchy stays. By default, plain numbers count tiles.
  if (variable_in(environment, "ZE_FLAT_DEVICE_HIERARCHY") != "COMPOSITE" &&
      mask.find('.') == std::string::npos)
    all = intel_tiles(all);
  const CountedGpus listed = listed_gpus(all, mask, gpu_or_tile_named);
  if (variable_in(environment, "ZE_ENABLE_PCI_ID_DEVICE_ORDER") != "1" &&
      list_depends_on_order(devices, all, listed))
    return selected_by("ZE_AFFINITY_MASK", listed, {}, false);
  return selected_by("ZE_AFFINITY_MASK", listed, {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}}, true);
}

}  // namespace

std::vector<VisibleGpu> visible_gpus(const Topology& topology, const Environment& environment) {
  const PciGpus devices = computing_gpus(topology);
  switch (devices.front()->vendor_id) {
    case Device::nvidia: return visible_nvidia_gpus(devices, environment);
    case Device::amd: return visible_amd_gpus(devices, environment);
    default: return visible_intel_gpus(devices, environment);
  }
}

std::vector<VisibleGpu> all_gpus_of(const Topology& topology) {
  const PciGpus devices = computing_gpus(topology);
  CountedGpus gpus;
  for (const Device* device : devices) {
    const std::string position = std::to_string(gpus.size());
    // A recording may hold ROCm's own number.
    const auto name =
        std::ranges::find_if(device->names, [](const std::string& each) { return each.starts_with("rsmi"); });
    gpus.push_back({position, device->bus_id.value_or(""), "", "",
                    name != device->names.end() ? name->substr(4) : position});
  }
  switch (devices.front()->vendor_id) {
    case Device::nvidia:
      return selected_by("CUDA_VISIBLE_DEVICES", gpus, {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}, true);
    case Device::amd: return selected_by("ROCR_VISIBLE_DEVICES", gpus, {}, true);
    default: return selected_by("ZE_AFFINITY_MASK", gpus, intel_card_numbering(), true);
  }
}

}  // namespace numawise
