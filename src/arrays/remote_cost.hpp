#pragma once

#include "arrays/causes.hpp"
#include "arrays/data_placement.hpp"

namespace numawise {

struct Profile;

/// How much longer a remote access takes than a local one, and what faults cost as a result.
class RemoteCost {
 public:
  /// `profile` may be null.
  explicit RemoteCost(const Profile* profile);

  /// Completes "The gains assume that".
  [[nodiscard]] std::string assumption() const;
  /// The wall time that the fault has cost, or would add to the run on a predicted machine.
  [[nodiscard]] double lost_seconds(const DataFault& fault, bool is_predicted) const;
  [[nodiscard]] TimeAtStake time_at_stake(const std::vector<DataFault>& faults, bool is_predicted) const;

 private:
  /// The smaller and the larger of the profile's ratios for latency and for bandwidth.
  std::optional<std::pair<double, double>> ratios_{};
  std::string reason_{};  ///< Why there are none.
  double ratio_ = 2;
};

}  // namespace numawise
