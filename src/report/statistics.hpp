#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "report/value.hpp"

namespace numawise {

/// The median of some samples, and their spread. Quantiles interpolate linearly between samples.
struct Summary {
  double median = 0;
  double min = 0;
  double max = 0;
  double p05 = 0;
  double p25 = 0;
  double p75 = 0;
  double p95 = 0;
  /// Two of the samples that enclose the true median with at least 95% confidence, whatever their
  /// distribution. Fewer than six samples cannot give one.
  std::optional<std::pair<double, double>> ci95{};
  std::size_t samples = 0;
};

/// There must be at least one sample.
Summary summarize(std::vector<double> samples);

Value to_value(const Summary& summary);
/// Null unless the value is what to_value() makes.
std::optional<Summary> summary_from(const Value& value);

}  // namespace numawise
