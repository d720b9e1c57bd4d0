#include "report/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace numawise {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

/// The number of samples below the true median is binomial with p = 1/2. This is the largest k for which
/// fewer than k lie below with a probability of at most 2.5%.
std::size_t interval_rank(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_term = -n * std::log(2.0);
  double tail = 0;
  for (std::size_t k = 0;; ++k) {
    tail += std::exp(log_term);
    if (tail > 0.025) return k;
    log_term += std::log((n - static_cast<double>(k)) / static_cast<double>(k + 1));
  }
}

}  // namespace

Summary summarize(std::vector<double> samples) {
  if (samples.empty()) throw Error("there are no samples to summarize");
  std::ranges::sort(samples);
  Summary summary{.median = quantile(samples, 0.5),
                  .min = samples.front(),
                  .max = samples.back(),
                  .p05 = quantile(samples, 0.05),
                  .p25 = quantile(samples, 0.25),
                  .p75 = quantile(samples, 0.75),
                  .p95 = quantile(samples, 0.95),
                  .samples = samples.size()};
  if (const std::size_t rank = interval_rank(samples.size()); rank > 0) {
    summary.ci95 = {samples[rank - 1], samples[samples.size() - rank]};
  }
  return summary;
}

Value to_value(const Summary& summary) {
  const Value interval =
      summary.ci95 ? Value(Value::Array{summary.ci95->first, summary.ci95->second}) : Value();
  return Value::Object{{"median", summary.median}, {"min", summary.min}, {"max", summary.max},
                       {"p05", summary.p05},       {"p25", summary.p25}, {"p75", summary.p75},
                       {"p95", summary.p95},       {"ci95", interval},   {"samples", summary.samples}};
}

std::optional<Summary> summary_from(const Value& value) {
  Summary summary{.samples = value["samples"].count().value_or(0)};
  for (const auto& [key, field] : {std::pair("median", &Summary::median),
                                   {"min", &Summary::min},
                                   {"max", &Summary::max},
                                   {"p05", &Summary::p05},
                                   {"p25", &Summary::p25},
                                   {"p75", &Summary::p75},
                                   {"p95", &Summary::p95}}) {
    const std::optional<double> number = value[key].number();
    if (!number) return std::nullopt;
    summary.*field = *number;
  }
  const Value::Array& ends = value["ci95"].items();
  if (ends.size() == 2 && ends[0].number() && ends[1].number())
    summary.ci95 = {*ends[0].number(), *ends[1].number()};
  return summary;
}

}  // namespace numawise
