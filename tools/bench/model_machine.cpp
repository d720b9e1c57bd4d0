#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "bench/model.hpp"
#include "bench/stream_options.hpp"
#include "common/profiles.hpp"
#include "measure/cpu_relations.hpp"
#include "measure/troubles.hpp"
#include "model/ceilings.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

void take_from_profile(const Value& profile, ModelMachine& machine) {
  machine.figures = machine_model_of(profile);
  const Topology topology = topology_from(profile["topology"]);
  const CpuSet cpus = CpuSet(profile["cpus"].ids()) & topology.online_cpus();
  if (cpus.empty()) throw Error("the profile names no CPUs", "make a new one with bench node");
  machine.caches = usable_caches(topology, one_per_core(topology, cpus.ids()));
  machine.source = text("the profile of {}, {}", profile["machine"]["host"].shown(), profile["time"].shown());
  machine.disturbance = disturbance_of(profile);
}

void take_links_from_options(const Arguments& arguments, MachineModel& figures) {
  const std::vector<std::string> widths = arguments.values("link-width");
  if (widths.empty()) return;
  figures.links.clear();
  for (const std::string& width : widths) {
    const double cycles = line_bytes / parse_positive(width, "--link-width");
    figures.links.push_back({text("L{}", figures.links.size() + 2), cycles, cycles});
  }
  if (!figures.clock_hz || !figures.bytes_per_s) return;
  const double cycles =
      line_bytes * *figures.clock_hz / figures.domain_bytes_per_s.value_or(*figures.bytes_per_s);
  figures.links.push_back({memory_level, cycles, cycles});
}

void take_from_options(const Tool& tool, ModelMachine& machine) {
  const Arguments& arguments = tool.arguments();
  MachineModel& figures = machine.figures;
  if (const auto cores = arguments.value("cores")) figures.cores = parse_count(*cores, max_cpus, "--cores");
  if (const auto clock = arguments.value("clock")) figures.clock_hz = parse_hertz(*clock);
  if (const auto peak = arguments.value("peak")) figures.peak_flops_per_s = parse_flops_per_s(*peak);
  if (const auto flops = arguments.value("flops-per-cycle")) {
    tool.require("flops-per-cycle", figures.clock_hz.has_value(), "--clock");
    figures.peak_flops_per_s =
        static_cast<double>(figures.cores) * parse_positive(*flops, "--flops-per-cycle") * *figures.clock_hz;
  }
  if (const auto bandwidth = arguments.value("bandwidth")) {
    figures.bytes_per_s = parse_bytes_per_s(*bandwidth);
    figures.domain_cores.reset();
    figures.domain_bytes_per_s.reset();
  }
  if (const auto width = arguments.value("load-width"))
    figures.load_cycles = line_bytes / parse_positive(*width, "--load-width");
  if (const auto width = arguments.value("store-width"))
    figures.store_cycles = line_bytes / parse_positive(*width, "--store-width");
  if (const auto cycles = arguments.value("divide-cycles"))
    figures.divide_cycles = parse_positive(*cycles, "--divide-cycles");
  take_links_from_options(arguments, figures);
  const std::vector<std::string> sizes = arguments.values("cache");
  if (!sizes.empty()) machine.caches.clear();
  for (const std::string& size : sizes)
    machine.caches.push_back(
        {sizes.size() == 1 ? "cache" : text("L{}", machine.caches.size() + 1), parse_size_bytes(size)});
  const auto has_its_unit = [](const CacheLevel& cache) { return cache.capacity_bytes >= 1000; };
  tool.require("cache", std::ranges::all_of(machine.caches, has_its_unit), "1kB or more");
}

}  // namespace

std::vector<OldOption> machine_figure_options() {
  return {{"", "bandwidth", "RATE", "of memory, as in 34GB/s"},
          {"", "peak", "RATE", "of all cores in double precision, as in 147GF/s"},
          {"", "cache", "SIZE", "what a thread can count on; may repeat, from L1 on", true},
          {"", "cores", "N", "how many (default: 1)"},
          {"", "clock", "RATE", "as in 2.7GHz"},
          {"", "flops-per-cycle", "N", "of a core, in place of --peak"},
          {"", "load-width", "BYTES", "what a core loads from L1 in a cycle"},
          {"", "store-width", "BYTES", "what it stores"},
          {"", "link-width", "BYTES", "what L2 moves in a cycle; repeat for L3", true},
          {"", "divide-cycles", "N", "for dividing a cache line of numbers"}};
}

ModelMachine requested_model_machine(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"peak", "flops-per-cycle"});
  tool.allow_one_of({"profile", "cores"});
  const bool has_figures = std::ranges::any_of(
      machine_figure_options(), [&](const OldOption& option) { return arguments.has(option.name); });
  const bool needs_own_profile = !has_figures && !arguments.has("profile");
  tool.require("cpus", needs_own_profile || arguments.has("measure"), "--measure, or this machine's profile");
  ModelMachine machine{{}, "the figures given"};
  if (needs_own_profile || arguments.has("measure")) machine.chosen = choose_bench_cpus(tool);
  if (needs_own_profile || arguments.has("profile")) {
    take_from_profile(requested_profile(tool, machine.chosen.value_or(ChosenCpus())), machine);
    if (has_figures) machine.source += ", and the figures given";
  } else if (machine.chosen) {
    machine.figures.cores = one_per_core(machine.chosen->topology, machine.chosen->cpus).size();
  }
  if (machine.chosen) machine.chosen->cpus = one_per_core(machine.chosen->topology, machine.chosen->cpus);
  take_from_options(tool, machine);
  if (machine.chosen && machine.chosen->cpus.size() != machine.figures.cores) {
    throw Error(text("the model is for {} cores, but {} would be measured", machine.figures.cores,
                     machine.chosen->cpus.size()),
                "choose as many with -c");
  }
  return machine;
}

}  // namespace numawise
