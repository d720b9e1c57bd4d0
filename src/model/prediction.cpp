#include "model/prediction.hpp"

#include "base/format.hpp"

namespace numawise {
namespace {

template <typename Key>
std::optional<double> measured_at(const std::map<Key, double>& rates, const Key& key) {
  return rates.contains(key) ? std::optional(rates.at(key)) : std::nullopt;
}

std::optional<double> error_of(std::optional<double> predicted, std::optional<double> measured) {
  return predicted && measured ? std::optional(*predicted / *measured - 1) : std::nullopt;
}

RooflinePrediction predict_roofline(const LoopModel& loop, const MachineModel& machine,
                                    const LoopRates& measured) {
  RooflinePrediction roofline{machine.cores, machine.peak_flops_per_s, machine.bytes_per_s};
  // The most that the cores could do with all data in L1.
  std::optional<double> core_limit;
  if (const std::optional<InCoreTime> time = in_core_time(loop, machine); time && time->longest() > 0) {
    roofline.in_core = time;
    core_limit =
        static_cast<double>(machine.cores) * *machine.clock_hz * loop.updates_per_line / time->longest();
  } else if (loop.flops > 0 && machine.peak_flops_per_s) {
    core_limit = *machine.peak_flops_per_s * (loop.is_single ? 2 : 1) / loop.flops;
  }
  roofline.limits = Roofline::of(core_limit, machine.bytes_per_s, loop.bytes_per_update());
  if (const std::optional<double> limit = roofline.limits.limit()) {
    roofline.flops_per_s = *limit * loop.flops;
    roofline.bottleneck = roofline.limits.is_bound_by_data() ? "memory bandwidth"
                          : roofline.in_core                 ? roofline.in_core->bottleneck()
                                                             : "arithmetic";
  }
  roofline.measured_updates_per_s = measured_at(measured.by_cores, machine.cores);
  roofline.error = error_of(roofline.limits.limit(), roofline.measured_updates_per_s);
  return roofline;
}

EcmPrediction predict_levels(const LoopModel& loop, const MachineModel& machine, const Ecm& costs,
                             const LoopRates& measured) {
  EcmPrediction ecm{*machine.clock_hz, costs};
  for (std::size_t links = 0; links <= machine.links.size(); ++links) {
    LevelPrediction level{links == 0 ? "L1" : machine.links[links - 1].from};
    if (loop.bypasses_caches && level.level != memory_level) continue;
    if (const std::optional<double> rate = measured_at(measured.by_level, level.level))
      level.measured_cycles = ecm.clock_hz * loop.updates_per_line / *rate;
    for (std::size_t i = 0; i < overlaps.size(); ++i) {
      level.cycles[i] = costs.cycles(links, overlaps[i]);
      level.error[i] = error_of(level.measured_cycles, level.cycles[i]);
    }
    ecm.levels.push_back(level);
  }
  return ecm;
}

ScalingPrediction predict_scaling(const LoopModel& loop, const MachineModel& machine, const Ecm& costs,
                                  const LoopRates& measured) {
  ScalingPrediction scaling{machine.overlap, costs.cycles(machine.links.size(), machine.overlap)};
  scaling.rates = {*machine.clock_hz * loop.updates_per_line / scaling.cycles,
                   machine.domain_bytes_per_s.value_or(*machine.bytes_per_s) / loop.bytes_per_update()};
  for (std::size_t cores = 1; cores <= machine.domain_cores.value_or(machine.cores); ++cores) {
    const std::optional<double> rate = measured_at(measured.by_cores, cores);
    scaling.points.push_back({cores, scaling.rates.at(cores), rate, error_of(scaling.rates.at(cores), rate)});
  }
  return scaling;
}

}  // namespace

Prediction predict(const ModelledLoop& loop, const MachineModel& whole_machine,
                   const std::optional<LoopRates>& measured) {
  const MachineModel machine = whole_machine.for_loop(loop);
  const LoopRates rates = measured.value_or(LoopRates());
  Prediction prediction{loop, machine, measured, predict_roofline(loop, machine, rates)};
  const std::optional<Ecm> costs = predict_ecm(loop, machine);
  if (!costs) {
    prediction.ecm_reason =
        text("it needs a profile, or --clock, --load-width, --store-width, --link-width{} and the peak",
             loop.divisions > 0 ? ", --divide-cycles" : "");
  } else if (loop.traffic_depends_on_caches && loop.traffic.size() < machine.links.size()) {
    prediction.ecm_reason = "it needs a --cache for each level";
  } else {
    prediction.ecm = predict_levels(loop, machine, *costs, rates);
    if (!machine.links.empty() && machine.links.back().from == memory_level && machine.bytes_per_s)
      prediction.ecm->scaling = predict_scaling(loop, machine, *costs, rates);
  }
  return prediction;
}

}  // namespace numawise
