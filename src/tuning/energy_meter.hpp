#pragma once

#include "counters/counter_set.hpp"

namespace numawise {

/// The energy of the sockets that hold some CPUs, and of their memory where the processor reports that.
class EnergyMeter {
 public:
  /// Throws with the reason if this user cannot measure it here.
  EnergyMeter(const Topology& topology, const CpuList& cpus);

  /// Since the last call.
  Reading take_joules();

 private:
  PerfCalls kernel_;
  std::optional<CounterSet> counters_;
};

}  // namespace numawise
