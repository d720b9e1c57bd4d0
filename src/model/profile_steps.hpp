#pragma once

#include <cstdint>
#include <memory>

#include "measure/stream.hpp"
#include "model/profile_plan.hpp"

// The kinds of step in a profile. Their results are those of the experiments, less what is seldom wanted:
// a fleet has thousands of profiles.
namespace numawise {

using SharedRequest = std::shared_ptr<const ProfileRequest>;

/// Four times the caches, where single experiments take sixteen: a profile has dozens of these runs.
std::uint64_t profile_memory_bytes(const Topology& topology, const CpuList& cpus);

ProfileStep stream_step(const SharedRequest& request, const StreamPlan& plan);
ProfileStep chase_step(const SharedRequest& request, int cpu, std::uint64_t size_bytes);
/// Bandwidth and latency, with the pages checked to be on `node`.
ProfileStep numa_step(const SharedRequest& request, const StreamPlan& plan, int node);
ProfileStep barrier_profile_step(const SharedRequest& request, const CpuList& cpus, bool is_native);

}  // namespace numawise
