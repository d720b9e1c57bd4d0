#include <cmath>

#include "counters/group.hpp"

namespace numawise {
namespace {

Reading derive(const Group::Derived& derived, const std::vector<Reading>& known) {
  std::vector<double> values;
  for (const std::size_t input : derived.inputs) {
    const Reading& reading = known.at(input);
    if (!reading.value) return reading;
    values.push_back(*reading.value);
  }
  const double result = derived.formula.evaluate(values);
  if (std::isfinite(result)) return Reading::of(result);
  return Reading::missing("the formula divides by zero or is otherwise undefined for these counts");
}

}  // namespace

std::vector<Reading> derive_metrics(const Group& group, std::span<const Reading> counts, double seconds) {
  std::vector<Reading> known{Reading::of(seconds)};
  known.insert(known.end(), counts.begin(), counts.end());
  for (const Group::Derived& quantity : group.quantities) known.push_back(derive(quantity, known));
  std::vector<Reading> metrics;
  metrics.reserve(group.metrics.size());
  for (const Group::Derived& metric : group.metrics) metrics.push_back(derive(metric, known));
  return metrics;
}

}  // namespace numawise
