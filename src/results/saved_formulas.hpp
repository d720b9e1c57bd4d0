#pragma once

#include "counters/group.hpp"
#include "report/value.hpp"

// A group's formulas in a rank's result, so that metrics can be taken of the sums over all ranks on a machine
// that has neither the group's file nor its CPU.
namespace numawise {

Value formulas_value(const Group& group, const MachineConstants& constants);

struct SavedFormulas {
  Group group;  ///< Only its quantities and metrics.
  MachineConstants constants;
};

/// Null if they are absent, or do not fit so many events and metrics.
std::optional<SavedFormulas> formulas_from(const Value& saved, std::size_t events, std::size_t metrics);

}  // namespace numawise
