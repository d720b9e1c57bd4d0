#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "tuning/search.hpp"

// Made-up programs on any machine, which stand in for real runs. The search sees only their noisy times.
namespace numawise {

enum class ModelledProgram { compute_bound, bandwidth_bound, serially_initialised, lock_bound, indifferent };

/// What a launch asks of a machine.
struct LaunchShape {
  struct NodeLoad {
    double threads = 0;
    double cores = 0;
    double all_cores = 0;
  };

  double threads = 0;
  double threads_per_core = 1;
  bool has_slow_core = false;
  std::map<int, NodeLoad> nodes;
  NodeLoad first_node;
  bool interleaves = false;
  bool has_fast_memory = false;
  bool balances = true;
  bool has_huge_pages = false;
  bool spins = false;
  bool sleeps = false;
  bool is_pinned = true;

  LaunchShape(const Candidate& launch, const Topology& topology, const std::map<int, double>& node_cores)
      : threads(static_cast<double>(launch.cpus.size())),
        interleaves(launch.mem == "interleave"),
        has_fast_memory(launch.mem.find(':') != std::string::npos),
        balances(launch.mem == "first-touch" && launch.label.find("no NUMA") == std::string::npos),
        has_huge_pages(launch.env.contains("GLIBC_TUNABLES")),
        spins(variable_in(launch.env, "OMP_WAIT_POLICY") == "active"),
        sleeps(variable_in(launch.env, "OMP_WAIT_POLICY") == "passive"),
        is_pinned(launch.is_pinned) {
    std::map<int, double> on_core;
    for (const int id : launch.cpus) {
      const Cpu& cpu = topology.cpu(id);
      NodeLoad& load = nodes[cpu.numa];
      load = {load.threads + 1, load.cores + (on_core[cpu.core]++ == 0 ? 1 : 0), node_cores.at(cpu.numa)};
      threads_per_core = std::max(threads_per_core, on_core[cpu.core]);
      has_slow_core |= cpu.kind > 0;
    }
    first_node = nodes[topology.cpu(launch.cpus.front()).numa];
  }
};

/// The seed chooses the program's traits, and then the noise.
class CostModel {
 public:
  CostModel(ModelledProgram program, unsigned seed) : program_(program), random_(seed) {}

  [[nodiscard]] double true_seconds(const LaunchShape& shape) const {
    if (program_ == ModelledProgram::indifferent) return 1;
    const double waiting = shape.sleeps ? 1 + sleeping_cost_ : shape.spins ? 0.995 : 1;
    const double unpinned = shape.is_pinned ? 1 : 1 + unpinned_cost_;
    const double seconds = program_ == ModelledProgram::compute_bound ? computing_seconds(shape)
                           : program_ == ModelledProgram::lock_bound  ? locking_seconds(shape)
                                                                      : streaming_seconds(shape);
    return seconds * waiting * unpinned;
  }

  /// With 5% noise, and a drift of 5% to either side over some hundred runs.
  TrialOutcome run(double seconds, const TrialLimits& limits) {
    using End = TrialOutcome::End;
    const double normal = std::sqrt(-2 * std::log(between(1e-9, 1))) * std::cos(between(0, 2 * M_PI));
    seconds *= std::exp(0.05 * normal + 0.05 * std::sin(drift_phase_ += drift_step_));
    const double limit = std::min(limits.command_seconds, limits.total_seconds);
    if (seconds <= limit) return {End::measured, seconds, seconds, seconds};
    return {limit < limits.total_seconds ? End::too_slow : End::out_of_time, 0, limit, limit};
  }

 private:
  double between(double low, double high) {
    return std::lerp(low, high, static_cast<double>(random_()) / 0x1p32);
  }

  /// Threads get equal shares, so the slowest sets the pace.
  [[nodiscard]] double computing_seconds(const LaunchShape& shape) const {
    const double shared = (1 + smt_gain_ * std::log2(shape.threads_per_core)) / shape.threads_per_core;
    const double speed = std::min(shared, shape.has_slow_core ? 0.55 : 1.0);
    return 20 * (serial_share_ + 1 / (shape.threads * speed)) * (shape.has_huge_pages ? 0.99 : 1);
  }

  [[nodiscard]] double locking_seconds(const LaunchShape& shape) const {
    const double contention = (1 + 0.5 * std::log2(shape.threads)) * (shape.nodes.size() > 1 ? 1.6 : 1);
    const double speed = shape.has_slow_core ? 0.55 : 1;
    return (locked_share_ * contention + (1 - locked_share_) / shape.threads * shape.threads_per_core) /
           speed;
  }

  /// A core draws a bandwidth of 1, and a part of a node's cores saturates its memory.
  [[nodiscard]] double streaming_seconds(const LaunchShape& shape) const {
    const auto ceiling = [&](const LaunchShape::NodeLoad& load) {
      return std::max(1.0, saturating_share_ * load.all_cores) * (shape.has_fast_memory ? 2.5 : 1);
    };
    double local = 0;
    double all_nodes = 0;
    for (const auto& [node, load] : shape.nodes) {
      local = std::max(local, load.threads / shape.threads / std::min(load.cores, ceiling(load)));
      all_nodes += ceiling(load);
    }
    const double remote_share = 1 - 1 / static_cast<double>(shape.nodes.size());
    const double remote = 1 + remote_cost_ * remote_share;
    double seconds = local * (shape.balances && shape.nodes.size() > 1 ? 1 + balancing_cost_ : 1);
    if (shape.interleaves) {
      seconds = std::max(local, 1 / all_nodes) * remote;
    } else if (program_ == ModelledProgram::serially_initialised && shape.nodes.size() > 1) {
      // All pages start on one node. Balancing moves some of them in time.
      const double misplaced = std::max(local, 1 / ceiling(shape.first_node)) * remote;
      seconds = shape.balances ? std::lerp(misplaced, local, 0.3) : misplaced;
    }
    return 20 * seconds * (shape.has_huge_pages ? 1 - huge_page_gain_ : 1) *
           (shape.threads_per_core > 1 ? 1.04 : 1);
  }

  ModelledProgram program_;
  std::mt19937 random_;
  double serial_share_ = between(0, 0.01);
  double smt_gain_ = between(-0.1, 0.3);
  double locked_share_ = between(0.4, 0.9);
  double saturating_share_ = between(0.3, 0.7);
  double remote_cost_ = between(0.3, 0.8);
  double balancing_cost_ = between(0, 0.04);
  double huge_page_gain_ = between(0, 0.15);
  double sleeping_cost_ = between(0, 0.2);
  double unpinned_cost_ = between(0, 0.3);
  double drift_phase_ = between(0, 2 * M_PI);
  double drift_step_ = 2 * M_PI / between(150, 400);
};

}  // namespace numawise
