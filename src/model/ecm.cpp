#include "model/ecm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace numawise {

const char* InCoreTime::bottleneck() const {
  if (longest() == arithmetic) return "arithmetic";
  return longest() == loads ? "loads" : "stores";
}

std::optional<InCoreTime> in_core_time(const LoopModel& loop, const MachineModel& machine) {
  const bool needs_peak = loop.operations > 0;
  if (!machine.clock_hz || (loop.loads > 0 && !machine.load_cycles) ||
      (loop.stores > 0 && !machine.store_cycles) || (needs_peak && !machine.peak_flops_per_s) ||
      (loop.divisions > 0 && !machine.divide_cycles))
    return std::nullopt;
  // A narrow instruction is taken to cost what a wide one does.
  const double narrowness =
      loop.instruction_bytes && machine.vector_bytes ? *machine.vector_bytes / *loop.instruction_bytes : 1;
  InCoreTime time{narrowness * loop.loads * machine.load_cycles.value_or(0),
                  narrowness * loop.stores * machine.store_cycles.value_or(0)};
  if (needs_peak) {
    // At the peak, each operation does two flops on each of a line's eight numbers.
    const double flops_per_cycle =
        *machine.peak_flops_per_s / *machine.clock_hz / static_cast<double>(machine.cores);
    time.arithmetic = narrowness * loop.operations * 16 / flops_per_cycle;
  }
  // A divider works through a register piece by piece, so the width hardly matters.
  time.arithmetic = std::max(time.arithmetic, loop.divisions * machine.divide_cycles.value_or(0));
  return time;
}

double Ecm::cycles(std::size_t links, Overlap overlap) const {
  const auto end = transfers.begin() + static_cast<std::ptrdiff_t>(links);
  const std::size_t in_turn = overlap == Overlap::none      ? links
                              : overlap == Overlap::partial ? std::min<std::size_t>(links, 1)
                                                            : 0;
  const double sum = std::accumulate(transfers.begin(),
                                     transfers.begin() + static_cast<std::ptrdiff_t>(in_turn), core.loads);
  return std::max({core.longest(), sum, links > 0 ? *std::max_element(transfers.begin(), end) : 0});
}

double outermost_transfer(const Ecm& inner, double cycles, Overlap overlap) {
  const bool is_in_turn =
      overlap == Overlap::none || (overlap == Overlap::partial && inner.transfers.empty());
  if (!is_in_turn) return cycles;
  return std::max(0.0,
                  cycles - std::accumulate(inner.transfers.begin(), inner.transfers.end(), inner.core.loads));
}

std::optional<Ecm> predict_ecm(const LoopModel& loop, const MachineModel& machine) {
  const std::optional<InCoreTime> core = in_core_time(loop, machine);
  if (!core) return std::nullopt;
  Ecm ecm{*core};
  for (std::size_t i = 0; i < machine.links.size(); ++i) {
    const MachineModel::Link& link = machine.links[i];
    const bool is_memory = link.from == memory_level;
    const std::optional<MachineModel::Mix> mix = is_memory ? machine.mix_of(loop) : std::nullopt;
    ecm.transfers.push_back(mix ? mix->link_cycles
                                : link.cycles(is_memory ? loop.traffic.back() : loop.traffic_into(i)));
  }
  return ecm;
}

std::size_t Scaling::saturation_cores() const {
  return static_cast<std::size_t>(std::clamp(std::ceil(ceiling / one_core - 1e-9), 1.0, 1e9));
}

}  // namespace numawise
