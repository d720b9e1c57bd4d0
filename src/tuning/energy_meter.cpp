#include "tuning/energy_meter.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "counters/event_names.hpp"

namespace numawise {

EnergyMeter::EnergyMeter(const Topology& topology, const CpuList& cpus) {
  const CounterHost host;
  const Columns columns(cpus, topology);
  std::vector<Event> events{resolve_event(host, "power/energy-pkg/")};
  const std::string obstacle = probe_events(kernel_, events, columns).front();
  if (!obstacle.empty())
    throw Error(text("energy cannot be measured here: {}", obstacle),
                "see perfctr --doctor, or use --goal time");
  const Event memory = resolve_event(host, "power/energy-ram/");
  if (probe_events(kernel_, {memory}, columns).front().empty()) events.push_back(memory);
  counters_.emplace(kernel_, Target(), events, columns);
  counters_->start();
}

Reading EnergyMeter::take_joules() {
  Count sum;
  for (const std::vector<Count>& event : counters_->take()) {
    for (const Count& count : event) sum += count;
  }
  return sum.reading;
}

}  // namespace numawise
