#pragma once

#include <optional>

namespace numawise {

/// The roofline model: work gets done as fast as the slower of the cores and the data path allows. "Work" is
/// flops or updates, as long as it is the same throughout.
struct Roofline {
  std::optional<double> core_limit{};  ///< Work per second.
  std::optional<double> data_limit{};

  static Roofline of(std::optional<double> peak, std::optional<double> bytes_per_s, double bytes_per_work) {
    return {peak,
            bytes_per_s && bytes_per_work > 0 ? std::optional(*bytes_per_s / bytes_per_work) : std::nullopt};
  }

  [[nodiscard]] bool is_bound_by_data() const {
    return data_limit && (!core_limit || *data_limit <= *core_limit);
  }
  [[nodiscard]] std::optional<double> limit() const { return is_bound_by_data() ? data_limit : core_limit; }
};

}  // namespace numawise
