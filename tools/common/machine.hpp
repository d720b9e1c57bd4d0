#pragma once

#include "affinity/cpu_choice.hpp"
#include "common/tool.hpp"
#include "report/report.hpp"
#include "topology/settings.hpp"

namespace numawise {

/// From --topology and --allowed.
inline TopologySource topology_source(const Tool& tool) {
  return {tool.shared.topology, tool.shared.allowed};
}

/// An expression, on the machine that the tool was given.
inline CpuRequest cpu_request(const Tool& tool, const std::optional<std::string>& expression,
                              bool oversubscribe = false) {
  return {expression, topology_source(tool), oversubscribe, !tool.likwid_name.empty()};
}

inline ChosenCpus choose_cpus(const Tool& tool, const std::optional<std::string>& expression,
                              bool oversubscribe = false) {
  return choose_cpus(cpu_request(tool, expression, oversubscribe), tool);
}

}  // namespace numawise
