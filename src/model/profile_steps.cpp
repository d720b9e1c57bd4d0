#include "model/profile_steps.hpp"

#include <algorithm>

#include "measure/node_pair.hpp"
#include "measure/sync.hpp"
#include "schedule/openmp.hpp"

namespace numawise {
namespace {

// For the estimate alone: a modest server.
constexpr double assumed_core_bytes_per_s = 10e9;
constexpr double assumed_node_bytes_per_s = 30e9;
constexpr double assumed_fault_bytes_per_s = 1.5e9;  ///< Making, filling and checking a core's arrays.
constexpr double assumed_chain_bytes_per_s = 0.4e9;
constexpr double step_overhead_seconds = 0.04;

double estimate(const ProfileRequest& request, const StreamPlan& plan) {
  const CpuList cpus = plan.cpus();
  const bool is_bound = plan.workgroups.front().placement.policy == Placement::Policy::membind;
  const auto nodes = static_cast<double>(
      is_bound ? 1 : std::max<std::size_t>(1, request.topology.nodes_of(CpuSet(cpus)).size()));
  const auto threads = static_cast<double>(cpus.size());
  const auto size = static_cast<double>(plan.size_bytes());
  const double sweep = size / std::min(threads * assumed_core_bytes_per_s, nodes * assumed_node_bytes_per_s);
  const auto variants = static_cast<double>(plan.candidates.variants.size());
  const Sampling& sampling = request.sampling;
  const double trial = variants > 1 ? std::max(sampling.trial_seconds, (2 * variants + 4) * sweep) : 0;
  return step_overhead_seconds + size / (std::min(threads, 4 * nodes) * assumed_fault_bytes_per_s) + trial +
         std::max(sampling.total_seconds, static_cast<double>(sampling.samples + 3) * sweep);
}

void add_outcome(Value::Object& members, std::optional<bool> verified, const Samples& samples) {
  members.insert(
      members.end(),
      {{"verified", verified}, {"clock_hz", samples.clock_hz.value}, {"warnings", samples.warnings}});
}

Value::Object stream_figures(const StreamPlan& plan, const StreamResult& result) {
  const Work work = plan.work_per_sweep();
  const Kernel& kernel = plan.kernel();
  if (kernel.repeats > 1)
    return {{"variant", result.variant.name}, {"flops_per_s", to_value(result.samples.rate(work.flops))}};
  return {{"variant", result.variant.name},
          {"bytes_per_update", kernel.bytes()},
          {"write_allocate_bytes_per_update", result.variant.variant.write_allocate_bytes(kernel)},
          {"bytes_per_s", to_value(result.samples.rate(work.bytes))}};
}

}  // namespace

std::uint64_t profile_memory_bytes(const Topology& topology, const CpuList& cpus) {
  return std::max<std::uint64_t>(beyond_caches_bytes(topology, cpus) / 4, 256'000'000);
}

ProfileStep stream_step(const SharedRequest& request, const StreamPlan& plan) {
  return {{{"name", plan.kernel().name}, {"cpus", plan.cpus()}, {"size_bytes", plan.size_bytes()}},
          estimate(*request, plan),
          plan.size_bytes(),
          plan.workgroups.front().placement,
          [request, plan] {
            const StreamResult result = run_stream(plan, request->topology, request->sampling);
            Value::Object members = stream_figures(plan, result);
            add_outcome(members, result.verified, result.samples);
            return members;
          }};
}

ProfileStep chase_step(const SharedRequest& request, int cpu, std::uint64_t size_bytes) {
  const ChasePlan plan = ChasePlan::on(request->topology, cpu, size_bytes, {}, HugePages::on);
  return {{{"name", "chase"}, {"cpus", CpuList{cpu}}, {"size_bytes", plan.size_bytes}},
          step_overhead_seconds + request->sampling.total_seconds +
              static_cast<double>(size_bytes) / assumed_chain_bytes_per_s,
          plan.size_bytes,
          {},
          [request, plan] {
            const ChaseResult result = Chase(plan, {}).measure(request->sampling);
            Value::Object members{{"latency_s", to_value(result.samples.time_per(1))}};
            add_outcome(members, result.verified, result.samples);
            return members;
          }};
}

ProfileStep numa_step(const SharedRequest& request, const StreamPlan& plan, int node) {
  ProfileStep step = stream_step(request, plan);
  // One core follows the chain, so it need only outgrow that core's caches.
  const int cpu = plan.cpus().front();
  const std::uint64_t chain_bytes = std::min(step.size_bytes, profile_memory_bytes(request->topology, {cpu}));
  const ChasePlan chain = ChasePlan::on(request->topology, cpu, chain_bytes, step.placement, HugePages::on);
  step.estimated_seconds += chase_step(request, cpu, chain_bytes).estimated_seconds;
  step.measure = [request, plan, chain, node] {
    const NodePairResult pair = measure_node_pair(plan, chain, node, request->topology, request->sampling);
    Value::Object members = stream_figures(plan, pair.stream);
    members.insert(members.end(),
                   {{"latency_s", to_value(pair.latency_s)}, {"share_on_memory_node", pair.share_on_node}});
    add_outcome(members, pair.stream.verified, pair.stream.samples);
    return members;
  };
  return step;
}

ProfileStep barrier_profile_step(const SharedRequest& request, const CpuList& cpus, bool is_native) {
  return {{{"name", "barrier"}, {"cpus", cpus}},
          step_overhead_seconds + request->sampling.total_seconds,
          0,
          {},
          [=] {
            const TimedResult result =
                (is_native ? measure_own_barrier : measure_openmp_barrier)(cpus, request->sampling);
            Value::Object members{{"library", is_native ? "native" : OpenMpTeam::runtime_name()},
                                  {"latency_s", to_value(result.samples.time_per(1))},
                                  {"cycles", to_value(result.samples.cycles_per(1))}};
            add_outcome(members, result.verified, result.samples);
            return members;
          }};
}

}  // namespace numawise
