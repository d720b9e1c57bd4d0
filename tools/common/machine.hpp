#pragma once

#include "common/tool.hpp"
#include "report/report.hpp"
#include "topology/load.hpp"

namespace numawise {

/// From --topology and --allowed.
TopologySource topology_source(const Tool& tool);

/// Throws if the tool was given a command although it may only plan.
void refuse_command_when_planning(const Tool& tool);

struct ChosenCpus {
  Topology topology;
  CpuList cpus;
};

/// Loads the topology and applies an expression to it; null means all allowed CPUs, cores first.
ChosenCpus choose_cpus(const Tool& tool, const std::optional<std::string>& expression);

/// The same, with a topology that lacks what TopologySource::is_for_placing_only leaves out, where the
/// expression allows.
ChosenCpus choose_cpus_for_placing(const Tool& tool, const std::optional<std::string>& expression);

/// The same CPUs on this machine, for a caller that needs no topology: only what the expression needs is
/// read.
CpuList choose_cpus_quickly(const Tool& tool, const std::optional<std::string>& expression);

/// The "machine" member that every measurement carries.
Value machine_value(const Topology& topology);

/// Every domain with its allowed CPUs.
Report domains_report(const Tool& tool);

}  // namespace numawise
