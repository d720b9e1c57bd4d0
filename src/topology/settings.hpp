#pragma once

#include <optional>
#include <string>

#include "topology/topology.hpp"

namespace numawise {

/// What a reader needs in order to judge or repeat a measurement. Null: this kernel does not say.
struct MachineSettings {
  std::string host;
  std::optional<std::string> cpu_name;
  std::string kernel;
  std::optional<std::string> governor;  ///< Several, joined by commas, if the allowed CPUs differ.
  std::optional<std::string> transparent_huge_pages;
  std::optional<bool> numa_balancing{};
  CpuSet allowed_cpus;
};

/// `topology` must be this machine's.
MachineSettings read_machine_settings(const Topology& topology);

std::string host_name();

}  // namespace numawise
