#include "model/machine_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "kernels/kernel.hpp"
#include "measure/cpu_relations.hpp"
#include "model/calibration.hpp"
#include "model/roofline.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

void replace_links(const std::vector<double>& widths, MachineModel& machine) {
  machine.links.clear();
  machine.mixes.clear();
  if (std::exchange(machine.is_overlap_fitted, false)) machine.overlap = Overlap::none;
  for (const double width : widths)
    machine.links.push_back({text("L{}", machine.links.size() + 2), line_bytes / width, line_bytes / width});
  if (!machine.clock_hz || !machine.bytes_per_s) return;
  const double cycles =
      line_bytes * *machine.clock_hz / machine.domain_bytes_per_s.value_or(*machine.bytes_per_s);
  machine.links.push_back({memory_level, cycles, cycles});
}

}  // namespace

std::optional<MachineModel::Mix> MachineModel::mix_of(const LoopModel& loop) const {
  const LineTraffic& lines = loop.traffic.back();
  const Mix* below = nullptr;
  const Mix* above = nullptr;
  const Mix* reading = nullptr;
  for (const Mix& mix : mixes) {
    if (mix.lines.written == 0) reading = &mix;
    if (mix.lines.allocated != lines.allocated || mix.lines.written != lines.written) continue;
    if (mix.lines.loaded <= lines.loaded) below = &mix;
    if (mix.lines.loaded > lines.loaded && above == nullptr) above = &mix;
  }
  if (below == nullptr || loop.bypasses_caches) return std::nullopt;
  const double further = lines.loaded - below->lines.loaded;
  if (above == nullptr) {
    // The more arrays a loop reads, the more it is like one that only reads.
    const Mix& like = reading != nullptr ? *reading : *below;
    const double times = further / like.lines.total();
    return Mix{lines, below->link_cycles + times * like.link_cycles, below->seconds + times * like.seconds};
  }
  const double share = further / (above->lines.loaded - below->lines.loaded);
  return Mix{lines, std::lerp(below->link_cycles, above->link_cycles, share),
             std::lerp(below->seconds, above->seconds, share)};
}

MachineModel MachineModel::for_loop(const LoopModel& loop) const {
  MachineModel machine = *this;
  const std::optional<Mix> mix = mix_of(loop);
  if (!mix || !bytes_per_s) return machine;
  machine.bytes_per_s = mix->lines.total() * line_bytes / mix->seconds;
  if (domain_bytes_per_s) *machine.domain_bytes_per_s *= *machine.bytes_per_s / *bytes_per_s;
  return machine;
}

MachineModel machine_model_of(const Profile& profile, std::optional<std::size_t> cores,
                              std::optional<Overlap> overlap) {
  const Topology topology = topology_from(profile.topology);
  const CpuSet cpus = profile.cpus & topology.online_cpus();
  if (cpus.empty()) throw Error("the profile names no CPUs", "make a new one with bench node");
  const Ceilings ceilings = ceilings_of(profile, cores);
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
    if (point.cpus.size() > machine.domain_cores.value_or(0))
      machine.domain_cores = std::min(point.cpus.size(), machine.cores);
  }
  if (machine.domain_cores && machine.bytes_per_s)
    machine.domain_bytes_per_s = *machine.bytes_per_s * static_cast<double>(*machine.domain_cores) /
                                 static_cast<double>(machine.cores);
  return with_transfer_costs(machine, profile, overlap);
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
    machine.mixes.clear();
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
