#pragma once

#include "model/profile.hpp"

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

/// The most that some of the profile's cores can do.
struct Ceilings {
  struct Ceiling {
    std::string name;
    double height = 0;
  };

  std::size_t cores = 0;
  /// Flop/s for each width, narrowest first.
  std::vector<Ceiling> double_peaks{};
  std::vector<Ceiling> single_peaks{};
  /// Bytes/s for each level, innermost first: the best kernel's traffic, with write-allocate outside L1.
  std::vector<Ceiling> bandwidths{};

  [[nodiscard]] std::optional<double> peak(bool is_single) const;
  [[nodiscard]] std::optional<double> bandwidth(std::string_view level) const;
};

/// For fewer cores than the profile's, one core's figures are multiplied, up to those of all. Null: all.
Ceilings ceilings_of(const Profile& profile, std::optional<std::size_t> cores = std::nullopt);

struct RooflinePoint {
  std::string name;
  double flops_per_byte = 0;
  double flops_per_s = 0;
};

/// A roof for each level under the peak, the scalar peak, and the points.
LinePlot roofline_plot(const std::string& title, const Ceilings& ceilings, bool is_single,
                       const std::vector<RooflinePoint>& points);

}  // namespace numawise
