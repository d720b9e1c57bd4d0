#pragma once

#include <cstdint>
#include <functional>

#include "measure/sampling.hpp"
#include "measure/stream_plan.hpp"
#include "memory/placement.hpp"
#include "report/value.hpp"
#include "topology/topology.hpp"

// The measurements that make up a node's profile.
namespace numawise {

struct ProfileStep {
  /// The first members of its result: "part", "label", "name", "cpus" and others.
  Value::Object plan;
  double estimated_seconds = 0;
  std::uint64_t size_bytes = 0;
  Placement placement{};
  /// Gives the remaining members, among them "verified" and "warnings".
  std::function<Value::Object()> measure{};
  std::string obstacle{};
};

struct ProfileRequest {
  Topology topology;
  CpuList cpus;
  Sampling sampling{.samples = 9, .total_seconds = 0.08};
  /// For all that is to run from memory, in place of a size past the caches.
  std::optional<std::uint64_t> memory_size_bytes{};
};

std::vector<ProfileStep> plan_profile(const ProfileRequest& request);

/// Throws if a step would not fit this machine's memory.
void check_profile_fits(const std::vector<ProfileStep>& steps);

}  // namespace numawise
