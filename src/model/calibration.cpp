#include "model/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/dispatch.hpp"
#include "model/ecm.hpp"

namespace numawise {
namespace {

/// For one line of each array.
std::optional<double> line_seconds(const ProfilePoint& point, double updates_per_line) {
  const std::optional<Summary> rate = point.usable(point.bytes_per_s);
  if (!rate || !(point.bytes_per_update > 0)) return std::nullopt;
  return *point.bytes_per_update * updates_per_line / rate->median;
}

const LoopModel& model_of(std::string_view kernel) {
  static const auto models = [] {
    std::map<std::string_view, LoopModel> all;
    const auto add = [&](const char* name) {
      all[name] = model_of_kernel(find_kernel(name).kernel, nullptr);
    };
    std::ranges::for_each(mix_kernels, add);
    std::ranges::for_each(std::array{"load", "store", "divide"}, add);
    return all;
  }();
  return models.at(kernel);
}

class Calibration {
 public:
  Calibration(MachineModel machine, const Profile& profile)
      : machine_(std::move(machine)),
        transfers_(profile.points_of(ProfilePart::transfer)),
        mixes_(profile.points_of(ProfilePart::mix)) {
    for (const ProfilePoint& point : transfers_) {
      if (point.name == "load" && point.level == "L1" && point.clock_hz > 0)
        machine_.clock_hz = point.clock_hz;
    }
    machine_.load_cycles = cycles("load", "L1");
    machine_.store_cycles = cycles("store", "L1");
    machine_.divide_cycles = cycles("divide", "L1");
  }

  [[nodiscard]] MachineModel under(Overlap overlap) const {
    MachineModel machine = machine_;
    machine.overlap = overlap;
    for (const ProfilePoint& point : transfers_) {
      if (point.name == "update" && point.level != "L1") add_link(point.level, machine);
    }
    for (const char* kernel : mix_kernels) add_mix(kernel, machine);
    return machine;
  }

  /// Null if the profile has no scalar loop.
  [[nodiscard]] std::optional<double> misfit(const MachineModel& machine) const {
    const std::optional<double> in_core = cycles("ddot", "L1");
    if (!in_core) return std::nullopt;
    Ecm scalar{{.loads = *in_core}};
    double squares = 0;
    for (const MachineModel::Link& link : machine.links) {
      const auto mix = link.from == memory_level ? machine.mix_of(model_of("ddot")) : std::nullopt;
      scalar.transfers.push_back(mix ? mix->link_cycles : 2 * link.read_cycles);
      if (const std::optional<double> measured = cycles("ddot", link.from))
        squares += std::pow(std::log(scalar.cycles(scalar.transfers.size(), machine.overlap) / *measured), 2);
    }
    return squares;
  }

 private:
  [[nodiscard]] std::optional<double> cycles(const char* kernel, const std::string& level) const {
    for (const ProfilePoint& point : transfers_) {
      if (point.name != kernel || point.level != level || !machine_.clock_hz) continue;
      if (const auto seconds = line_seconds(point, model_of(kernel).updates_per_line))
        return *seconds * *machine_.clock_hz;
    }
    return std::nullopt;
  }

  /// What the transfer over the next link costs a kernel that takes `all_cycles`.
  static std::optional<double> cost_beyond(const MachineModel& inside, const char* kernel,
                                           std::optional<double> all_cycles) {
    if (!all_cycles) return std::nullopt;
    const LoopModel& loop = model_of(kernel);
    const double share_of_line = loop.updates_per_line * sizeof(double) / line_bytes;
    Ecm inner{{.loads = loop.loads * share_of_line * inside.load_cycles.value_or(0)}};
    for (const MachineModel::Link& link : inside.links) {
      if (link.from != memory_level) inner.transfers.push_back(link.cycles(loop.traffic.back()));
    }
    return outermost_transfer(inner, *all_cycles, inside.overlap);
  }

  void add_link(const std::string& level, MachineModel& machine) const {
    const auto cost = [&](const char* kernel) { return cost_beyond(machine, kernel, cycles(kernel, level)); };
    // Early profiles have load in place of sum, and no clstore.
    std::optional<double> read = cost("sum");
    if (!read) read = cost("load");
    const std::optional<double> update = cost("update");
    if (!read || !update) return;
    MachineModel::Link link{level, *read, std::max(0.0, *update - *read)};
    if (const auto store = cost("clstore")) link.allocate_cycles = std::max(0.0, *store - link.write_cycles);
    machine.links.push_back(link);
  }

  void add_mix(const char* kernel, MachineModel& machine) const {
    const LoopModel& loop = model_of(kernel);
    std::size_t all_cores = 1;
    for (const ProfilePoint& point : mixes_) all_cores = std::max(all_cores, point.cpus.size());
    const auto median_on = [&](std::size_t cores) {
      std::vector<double> rounds;
      for (const ProfilePoint& point : mixes_) {
        const std::optional<double> seconds = line_seconds(point, loop.updates_per_line);
        if (point.name == kernel && point.cpus.size() == cores && seconds) rounds.push_back(*seconds);
      }
      return rounds.empty() ? std::nullopt : std::optional(summarize(rounds).median);
    };
    std::optional<double> of_one = median_on(1);
    const std::optional<double> of_all = median_on(all_cores);
    if (!of_one && of_all && is_transfer_kernel(kernel)) {
      if (const auto alone = cycles(kernel, memory_level)) of_one = *alone / *machine.clock_hz;
    }
    if (!of_one || (!of_all && machine.cores > 1) || !machine.clock_hz) return;
    // As for the ceilings, fewer cores add their rates up to that of all.
    const double seconds = machine.cores == 1 ? *of_one
                           : machine.cores == all_cores
                               ? *of_all
                               : std::max(*of_one / static_cast<double>(machine.cores), *of_all);
    machine.mixes.push_back({loop.traffic.back(),
                             cost_beyond(machine, kernel, *of_one * *machine.clock_hz).value_or(0), seconds});
  }

  MachineModel machine_;
  std::vector<ProfilePoint> transfers_;
  std::vector<ProfilePoint> mixes_;
};

}  // namespace

MachineModel with_transfer_costs(MachineModel machine, const Profile& profile,
                                 std::optional<Overlap> overlap) {
  const Calibration calibration(std::move(machine), profile);
  MachineModel best = calibration.under(overlap.value_or(Overlap::none));
  if (overlap || !calibration.misfit(best)) return best;
  for (const Overlap rule : {Overlap::partial, Overlap::full}) {
    MachineModel other = calibration.under(rule);
    if (calibration.misfit(other) < calibration.misfit(best)) best = std::move(other);
  }
  best.is_overlap_fitted = true;
  return best;
}

}  // namespace numawise
