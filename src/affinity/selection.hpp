#pragma once

#include <string>
#include <vector>

#include "affinity/expression.hpp"
#include "topology/topology.hpp"

namespace numawise {

struct CpuSelection {
  CpuList cpus;  ///< Never empty, and all allowed.
  std::vector<std::string> notes;
};

/// Nothing is cut, wrapped or doubled silently: an expression that does not fit is an error.
/// `oversubscribe` lets the E: form go round its domain again.
CpuSelection select_cpus(const CpuExpression& expression, const Topology& topology, bool oversubscribe);

/// For LIKWID's scripts, in which a confined process may name its own CPUs: if the plain numbers cannot be
/// positions among the allowed CPUs, and all are allowed CPUs, they become the kernel's numbers.
CpuExpression with_own_cpus_by_number(CpuExpression expression, const CpuSet& allowed);

/// What a tool uses when it is given no expression: all allowed CPUs, cores first.
constexpr const char* default_expression = "N:scatter";

/// The CPUs that a list names more than once.
CpuSet repeated_cpus(const CpuList& cpus);

}  // namespace numawise
