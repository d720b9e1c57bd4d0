#pragma once

#include <optional>
#include <string>

#include "report/json_mapping.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// The "machine" member of a result: what a reader needs in order to judge or repeat a measurement.
/// Null or empty: the kernel, or the saved file, does not say.
struct MachineSettings {
  std::string host;
  std::optional<std::string> cpu_name;
  std::string kernel;
  std::optional<std::string> governor;  ///< Several, joined by commas, if the allowed CPUs differ.
  std::optional<std::string> transparent_huge_pages;
  std::optional<bool> numa_balancing{};
  CpuSet allowed_cpus;

  static void map_json(auto& json, auto& self) {
    json.or_null("host", self.host);
    json("cpu", self.cpu_name);
    json.or_null("kernel", self.kernel);
    json("governor", self.governor);
    json("thp", self.transparent_huge_pages);
    json("numa_balancing", self.numa_balancing);
    json("allowed_cpus", self.allowed_cpus);
  }
};

/// `topology` must be this machine's.
MachineSettings read_machine_settings(const Topology& topology);

std::string host_name();

}  // namespace numawise
