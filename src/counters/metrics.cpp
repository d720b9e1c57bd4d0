#include <cmath>

#include "counters/group.hpp"

namespace numawise {

std::vector<Event> Group::events() const {
  std::vector<Event> all;
  for (const Counter& counter : counters) all.push_back(counter.event);
  return all;
}

Derivation derive(const Group& group, std::span<const Reading> counts, double seconds,
                  const MachineConstants& constants) {
  Derivation derivation;
  const auto value_of = [&](const Group::Input& input) {
    using Kind = Group::Input::Kind;
    switch (input.kind) {
      case Kind::time: return Reading::of(seconds);
      case Kind::sockets: return Reading::of(constants.sockets);
      case Kind::numa_domains: return Reading::of(constants.numa_domains);
      case Kind::counter: return counts[input.index];
      case Kind::quantity: return derivation.quantities.at(input.index);
      default:
        return constants.nominal_hz.value ? Reading::of(1 / *constants.nominal_hz.value)
                                          : constants.nominal_hz;
    }
  };
  const auto evaluate = [&](const Group::Derived& derived) {
    if (!derived.obstacle.empty()) return Reading::missing(derived.obstacle);
    std::vector<double> values;
    for (const Group::Input& input : derived.inputs) {
      Reading reading = value_of(input);
      if (!reading.value) return reading;
      values.push_back(*reading.value);
    }
    const double result = derived.formula.evaluate(values);
    return std::isfinite(result) ? Reading::of(result) : Reading::missing(undefined_reason);
  };
  for (const Group::Derived& quantity : group.quantities) derivation.quantities.push_back(evaluate(quantity));
  for (const Group::Derived& metric : group.metrics) derivation.metrics.push_back(evaluate(metric));
  return derivation;
}

}  // namespace numawise
