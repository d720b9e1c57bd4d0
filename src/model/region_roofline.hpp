#pragma once

#include "counters/view.hpp"
#include "model/roofline.hpp"

namespace numawise {

/// A marked region under the machine's ceilings.
struct RegionPoint {
  enum class Source { counted, declared };
  friend constexpr auto names_of(Source /*source*/) { return std::array{"counted", "declared"}; }

  std::string region;
  std::size_t cores = 0;
  bool is_single = false;  ///< Most of its flops were counted in single precision.
  std::optional<double> flops_per_s{};
  std::optional<Source> flops_source{};
  std::optional<double> bytes_per_s{};
  std::optional<Source> bytes_source{};
  /// These four are known only if both rates are. Otherwise there is a reason.
  std::optional<double> flops_per_byte{};
  std::string ceiling{};
  std::optional<double> ceiling_flops_per_s{};
  std::optional<double> share_of_ceiling{};
  std::string reason{};

  static void map_json(auto& json, auto& self) {
    json("region", self.region);
    json("cores", self.cores);
    json("flops_per_s", self.flops_per_s);
    json("flops_source", self.flops_source);
    json("bytes_per_s", self.bytes_per_s);
    json("bytes_source", self.bytes_source);
    json("flops_per_byte", self.flops_per_byte);
    json.or_null("ceiling", self.ceiling);
    json("ceiling_flops_per_s", self.ceiling_flops_per_s);
    json("share_of_ceiling", self.share_of_ceiling);
    json.or_null("reason", self.reason);
  }
};

/// For perfctr --roofline. Its JSON members stand beside those of the counters.
class RegionRoofline {
 public:
  /// Throws if the profile lacks the ceilings, so construct it before the command runs.
  explicit RegionRoofline(Profile profile);

  void add(const RegionResult& region, const Topology& topology, const Columns& columns);
  void add_table(std::vector<Block>& blocks, CounterTables& tables) const;
  /// Warns if they show only the ceilings.
  [[nodiscard]] Report plots(const std::string& program, const Messages& messages) const;

  [[nodiscard]] bool is_disturbed() const { return disturbance_.has_value(); }

  static void map_json(auto& json, auto& self) {
    json("profile_disturbance", self.disturbance_);
    json("roofline", self.points_);
  }

 private:
  Profile profile_;
  std::optional<std::string> disturbance_;
  std::map<std::size_t, Ceilings> ceilings_by_cores_;
  std::vector<RegionPoint> points_;
};

}  // namespace numawise
