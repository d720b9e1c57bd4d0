#include "model/ceilings.hpp"

#include <algorithm>

#include "kernels/kernel.hpp"
#include "results/figures.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

std::size_t threads_of(const Value& result) { return result["cpus"].items().size(); }

/// Bytes per second, with the lines that stores read first.
std::optional<double> traffic_of(const Value& result) {
  const std::optional<Summary> rate = figure_in(result, "bytes_per_s");
  const double bytes = result["bytes_per_update"].number().value_or(0);
  if (!rate || bytes <= 0) return std::nullopt;
  const double allocated =
      result["level"] == "L1" ? 0 : result["write_allocate_bytes_per_update"].number().value_or(0);
  return rate->median * (1 + std::clamp(allocated / bytes, 0.0, 1.0));
}

/// The best figure under each name, for one core and for all, in order of first use.
class BestFigures {
 public:
  void add(const std::string& name, std::size_t threads, std::optional<double> figure) {
    if (!figure) return;
    auto entry = std::ranges::find(entries_, name, &Entry::name);
    if (entry == entries_.end()) entry = entries_.insert(entry, {name});
    double& best = threads == 1 ? entry->one : entry->all;
    best = std::max(best, *figure);
  }

  [[nodiscard]] std::vector<Ceilings::Ceiling> for_cores(std::size_t cores, std::size_t all_cores) const {
    std::vector<Ceilings::Ceiling> ceilings;
    for (const Entry& entry : entries_) {
      const double multiplied = entry.one * static_cast<double>(cores);
      const double height = cores == 1           ? entry.one
                            : cores == all_cores ? entry.all
                                                 : std::min(multiplied, entry.all);
      if (height > 0) ceilings.push_back({entry.name, height});
    }
    return ceilings;
  }

 private:
  struct Entry {
    std::string name;
    double one = 0;
    double all = 0;
  };
  std::vector<Entry> entries_;
};

/// What a plain kernel takes for one line of its array.
std::optional<double> seconds_per_line(const Value& profile, const char* kernel, const Value& level) {
  for (const Value* result : results_in_part(profile, "transfer")) {
    const std::optional<Summary> rate = figure_in(*result, "bytes_per_s");
    if ((*result)["name"] == kernel && (*result)["level"] == level && rate)
      return (*result)["bytes_per_update"].number().value_or(0) * line_bytes / sizeof(double) / rate->median;
  }
  return std::nullopt;
}

void add_transfer_costs(const Value& profile, MachineModel& machine) {
  const auto cycles = [&](const char* kernel, const Value& level) {
    const std::optional<double> seconds = seconds_per_line(profile, kernel, level);
    return seconds > 0 && machine.clock_hz ? std::optional(*seconds * *machine.clock_hz) : std::nullopt;
  };
  machine.load_cycles = cycles("load", "L1");
  machine.store_cycles = cycles("store", "L1");
  machine.divide_cycles = cycles("divide", "L1");
  double load_before = machine.load_cycles.value_or(0);
  double writes_before = 0;
  for (const Value* result : results_in_part(profile, "transfer")) {
    const Value& level = (*result)["level"];
    const std::optional<double> load = cycles("load", level);
    const std::optional<double> update = cycles("update", level);
    if ((*result)["name"] != "load" || level == "L1" || !load || !update) continue;
    // update reads what load reads, and writes it back.
    const double write = std::max(0.0, *update - *load - writes_before);
    machine.links.push_back({level.shown(), std::max(0.0, *load - load_before), write});
    load_before = std::max(load_before, *load);
    writes_before += write;
  }
}

}  // namespace

std::vector<const Value*> results_in_part(const Value& profile, std::string_view part) {
  std::vector<const Value*> found;
  for (const Value& result : profile["results"].items()) {
    if (result["part"].string() == part && is_usable(result)) found.push_back(&result);
  }
  return found;
}

std::optional<double> Ceilings::peak(bool is_single) const {
  const std::vector<Ceiling>& peaks = is_single ? single_peaks : double_peaks;
  return peaks.empty() ? std::nullopt : std::optional(std::ranges::max(peaks, {}, &Ceiling::height).height);
}

std::optional<double> Ceilings::bandwidth(std::string_view level) const {
  const auto found = std::ranges::find(bandwidths, level, &Ceiling::name);
  return found == bandwidths.end() ? std::nullopt : std::optional(found->height);
}

Ceilings ceilings_of(const Value& profile, std::optional<std::size_t> cores) {
  BestFigures doubles;
  BestFigures singles;
  BestFigures bandwidths;
  std::size_t all_cores = 1;
  for (const Value* result : results_in_part(profile, "peak")) {
    all_cores = std::max(all_cores, threads_of(*result));
    if (const auto rate = figure_in(*result, "flops_per_s"))
      ((*result)["precision"] == "single" ? singles : doubles)
          .add((*result)["width"].shown(), threads_of(*result), rate->median);
  }
  for (const Value* result : results_in_part(profile, "level"))
    bandwidths.add((*result)["level"].shown(), threads_of(*result), traffic_of(*result));
  const std::size_t used = std::clamp<std::size_t>(cores.value_or(all_cores), 1, all_cores);
  return {used, doubles.for_cores(used, all_cores), singles.for_cores(used, all_cores),
          bandwidths.for_cores(used, all_cores)};
}

MachineModel machine_model_of(const Value& profile) {
  const Ceilings ceilings = ceilings_of(profile);
  MachineModel machine{.cores = ceilings.cores,
                       .peak_flops_per_s = ceilings.peak(false),
                       .bytes_per_s = ceilings.bandwidth(memory_level)};
  for (const Value* result : results_in_part(profile, "peak")) {
    if (const auto bytes = (*result)["vector_bytes"].number(); bytes > machine.vector_bytes && bytes > 0)
      machine.vector_bytes = bytes;
  }
  for (const Value* result : results_in_part(profile, "transfer")) {
    const std::optional<double> clock = (*result)["clock_hz"].number();
    if ((*result)["name"] == "load" && (*result)["level"] == "L1" && clock > 0) machine.clock_hz = clock;
  }
  for (const Value* result : results_in_part(profile, "scale")) {
    if (threads_of(*result) > machine.domain_cores) machine.domain_cores = threads_of(*result);
  }
  if (machine.domain_cores > 0U && machine.bytes_per_s)
    machine.domain_bytes_per_s = *machine.bytes_per_s * static_cast<double>(*machine.domain_cores) /
                                 static_cast<double>(machine.cores);
  add_transfer_costs(profile, machine);
  return machine;
}

}  // namespace numawise
