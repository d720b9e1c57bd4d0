#include "model/machine_model.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "kernels/kernel.hpp"
#include "measure/cpu_relations.hpp"
#include "model/roofline.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

void add_transfer_costs(const std::vector<ProfilePoint>& points, MachineModel& machine) {
  for (const ProfilePoint& point : points) {
    if (point.name == "load" && point.level == "L1" && point.clock_hz > 0) machine.clock_hz = point.clock_hz;
  }
  // What a plain kernel takes for one line of its array.
  const auto cycles = [&](const char* kernel, const std::string& level) -> std::optional<double> {
    for (const ProfilePoint& point : points) {
      const std::optional<Summary> rate = point.usable(point.bytes_per_s);
      if (point.name == kernel && point.level == level && rate && point.bytes_per_update > 0 &&
          machine.clock_hz)
        return *point.bytes_per_update * line_bytes / sizeof(double) / rate->median * *machine.clock_hz;
    }
    return std::nullopt;
  };
  machine.load_cycles = cycles("load", "L1");
  machine.store_cycles = cycles("store", "L1");
  machine.divide_cycles = cycles("divide", "L1");
  double load_before = machine.load_cycles.value_or(0);
  double writes_before = 0;
  for (const ProfilePoint& point : points) {
    const std::optional<double> load = cycles("load", point.level);
    const std::optional<double> update = cycles("update", point.level);
    if (point.name != "load" || point.level == "L1" || !load || !update) continue;
    // update reads what load reads, and writes it back.
    const double write = std::max(0.0, *update - *load - writes_before);
    machine.links.push_back({point.level, std::max(0.0, *load - load_before), write});
    load_before = std::max(load_before, *load);
    writes_before += write;
  }
}

void replace_links(const std::vector<double>& widths, MachineModel& machine) {
  machine.links.clear();
  for (const double width : widths)
    machine.links.push_back({text("L{}", machine.links.size() + 2), line_bytes / width, line_bytes / width});
  if (!machine.clock_hz || !machine.bytes_per_s) return;
  const double cycles =
      line_bytes * *machine.clock_hz / machine.domain_bytes_per_s.value_or(*machine.bytes_per_s);
  machine.links.push_back({memory_level, cycles, cycles});
}

}  // namespace

MachineModel machine_model_of(const Profile& profile) {
  const Topology topology = topology_from(profile.topology);
  const CpuSet cpus = profile.cpus & topology.online_cpus();
  if (cpus.empty()) throw Error("the profile names no CPUs", "make a new one with bench node");
  const Ceilings ceilings = ceilings_of(profile);
  MachineModel machine{.cores = ceilings.cores,
                       .peak_flops_per_s = ceilings.peak(false),
                       .bytes_per_s = ceilings.bandwidth(memory_level),
                       .caches = usable_caches(topology, one_per_core(topology, cpus.ids())),
                       .source = text("the profile of {}, {}", text_or_null(profile.machine.host).shown(),
                                      profile.time.value_or("n/a")),
                       .disturbance = profile.disturbance()};
  for (const ProfilePoint& point : profile.points_of(ProfilePart::peak)) {
    if (point.vector_bytes > machine.vector_bytes.value_or(0)) machine.vector_bytes = point.vector_bytes;
  }
  for (const ProfilePoint& point : profile.points_of(ProfilePart::scale)) {
    if (point.cpus.size() > machine.domain_cores.value_or(0)) machine.domain_cores = point.cpus.size();
  }
  if (machine.domain_cores && machine.bytes_per_s)
    machine.domain_bytes_per_s = *machine.bytes_per_s * static_cast<double>(*machine.domain_cores) /
                                 static_cast<double>(machine.cores);
  add_transfer_costs(profile.points_of(ProfilePart::transfer), machine);
  return machine;
}

MachineModel with_given_figures(MachineModel machine, const GivenFigures& given) {
  if (!given.empty())
    machine.source += machine.source.empty() ? "the figures given" : ", and the figures given";
  if (given.cores) machine.cores = *given.cores;
  if (given.clock_hz) machine.clock_hz = given.clock_hz;
  if (given.peak_flops_per_s) machine.peak_flops_per_s = given.peak_flops_per_s;
  if (given.flops_per_cycle) {
    if (!machine.clock_hz) throw Error("--flops-per-cycle needs --clock", "add it, or give a --profile");
    machine.peak_flops_per_s =
        static_cast<double>(machine.cores) * *given.flops_per_cycle * *machine.clock_hz;
  }
  if (given.bytes_per_s) {
    machine.bytes_per_s = given.bytes_per_s;
    machine.domain_cores.reset();
    machine.domain_bytes_per_s.reset();
  }
  if (given.load_width) machine.load_cycles = line_bytes / *given.load_width;
  if (given.store_width) machine.store_cycles = line_bytes / *given.store_width;
  if (given.divide_cycles) machine.divide_cycles = given.divide_cycles;
  if (!given.link_widths.empty()) replace_links(given.link_widths, machine);
  if (!given.cache_bytes.empty()) machine.caches.clear();
  for (const std::uint64_t size : given.cache_bytes)
    machine.caches.push_back(
        {given.cache_bytes.size() == 1 ? "cache" : text("L{}", machine.caches.size() + 1), size});
  return machine;
}

}  // namespace numawise
