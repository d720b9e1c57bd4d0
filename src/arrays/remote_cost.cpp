#include "arrays/remote_cost.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "model/profile.hpp"

namespace numawise {
namespace {

/// The mean of a figure between different nodes over that within a node. Nodes without CPUs are left out,
/// since first touch puts nothing there.
std::optional<double> remote_over_local(const std::vector<ProfilePoint>& points,
                                        std::optional<Summary> ProfilePoint::*figure) {
  NodeSet with_cpus;
  for (const ProfilePoint& point : points) {
    if (point.cpu_node) with_cpus.insert(*point.cpu_node);
  }
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const ProfilePoint& point : points) {
    const std::optional<Summary>& value = point.*figure;
    if (!value || !std::isfinite(value->median) || value->median <= 0 ||
        !with_cpus.contains(point.memory_node.value_or(no_node)))
      continue;
    const std::size_t side = point.cpu_node == point.memory_node ? 0 : 1;
    sums.at(side) += value->median;
    counts.at(side) += 1;
  }
  if (counts[0] == 0 || counts[1] == 0) return std::nullopt;
  return sums[1] / counts[1] / (sums[0] / counts[0]);
}

/// What a slowdown costs. `seconds` include it if it was measured, and do not if it is predicted.
double cost_of_slowdown(double seconds, double slowdown, bool is_predicted) {
  return seconds * (is_predicted ? slowdown - 1 : 1 - 1 / slowdown);
}

}  // namespace

RemoteCost::RemoteCost(const Profile* profile) {
  if (profile == nullptr) {
    reason_ = "add --profile with a file that bench node made on a machine with several nodes";
    return;
  }
  const std::vector<ProfilePoint> points = profile->points_of(ProfilePart::numa);
  std::vector<double> ratios;
  if (const auto latency = remote_over_local(points, &ProfilePoint::latency_s))
    ratios.push_back(std::max(1.0, *latency));
  if (const auto bandwidth = remote_over_local(points, &ProfilePoint::bytes_per_s))
    ratios.push_back(std::max(1.0, 1 / *bandwidth));
  if (ratios.empty()) {
    reason_ = "the profile has no figures for remote memory; make one on a machine with several nodes";
    return;
  }
  ratios_ = std::pair(std::ranges::min(ratios), std::ranges::max(ratios));
  ratio_ = std::sqrt(ratios_->first * ratios_->second);
}

std::string RemoteCost::assumption() const {
  if (!ratios_) return "a remote access takes twice as long as a local one";
  return text("a remote access takes {:.2f} times as long as a local one, as in the profile", ratio_);
}

double RemoteCost::lost_seconds(const DataFault& fault, bool is_predicted) const {
  return cost_of_slowdown(fault.remote_seconds(), ratio_, is_predicted);
}

TimeAtStake RemoteCost::time_at_stake(const std::vector<DataFault>& faults, bool is_predicted) const {
  if (!ratios_) return {.reason = reason_};
  double low = 0;
  double high = 0;
  for (const DataFault& fault : faults) {
    low += cost_of_slowdown(fault.remote_seconds(), ratios_->first, is_predicted);
    // At worst the code is bound by bandwidth, and waits for the memory of the busiest node.
    const double crowding = std::max(1.0, fault.busiest_share * static_cast<double>(fault.nodes));
    high += std::max(cost_of_slowdown(fault.remote_seconds(), ratios_->second, is_predicted),
                     cost_of_slowdown(fault.wall_seconds, crowding, is_predicted));
  }
  return {.low_seconds = low, .high_seconds = high};
}

}  // namespace numawise
