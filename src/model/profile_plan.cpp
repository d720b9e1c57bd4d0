#include <algorithm>

#include "base/format.hpp"
#include "measure/numa.hpp"
#include "measure/sync.hpp"
#include "measure/variant_trial.hpp"
#include "memory/capacity.hpp"
#include "model/calibration.hpp"
#include "model/profile.hpp"

namespace numawise {
namespace {

// For the estimate alone: a modest server.
constexpr double assumed_core_bytes_per_s = 10e9;
constexpr double assumed_node_bytes_per_s = 30e9;
constexpr double assumed_fault_bytes_per_s = 1.5e9;  ///< Making, filling and checking a core's arrays.
constexpr double assumed_chain_bytes_per_s = 0.4e9;
constexpr double point_overhead_seconds = 0.04;

double estimate_seconds(const BenchSetup& setup, const StreamPlan& plan) {
  const CpuList cpus = plan.cpus();
  const bool is_bound = plan.workgroups.front().placement.policy == Placement::Policy::membind;
  const auto nodes = static_cast<double>(
      is_bound ? 1 : std::max<std::size_t>(1, setup.topology.nodes_of(CpuSet(cpus)).size()));
  const auto threads = static_cast<double>(cpus.size());
  const auto size = static_cast<double>(plan.size_bytes());
  const double sweep = size / std::min(threads * assumed_core_bytes_per_s, nodes * assumed_node_bytes_per_s);
  const std::size_t variants = plan.candidates.variants.size();
  const Sampling& sampling = setup.sampling;
  const double trial = variants > 1 ? std::max(sampling.trial_seconds,
                                               static_cast<double>(VariantTrial::most_runs(variants)) * sweep)
                                    : 0;
  return point_overhead_seconds + size / (std::min(threads, 4 * nodes) * assumed_fault_bytes_per_s) + trial +
         std::max(sampling.total_seconds, static_cast<double>(sampling.samples + 3) * sweep);
}

double estimate_seconds(const BenchSetup& setup, std::uint64_t chain_bytes) {
  return point_overhead_seconds + setup.sampling.total_seconds +
         static_cast<double>(chain_bytes) / assumed_chain_bytes_per_s;
}

/// Four times the caches, where single experiments take sixteen: a profile has dozens of these runs.
std::uint64_t profile_memory_bytes(const Topology& topology, const CpuList& cpus) {
  return std::max<std::uint64_t>(beyond_caches_bytes(topology, cpus) / 4, 256'000'000);
}

/// Only the widest set is tried, which halves the trial.
CompiledKernel tuned_variants_of(const std::string& kernel) {
  CompiledKernel candidates = select_variants(kernel, Stores::any, false);
  const InstructionSet* widest = candidates.variants.back().variant.set;
  std::erase_if(candidates.variants, [&](const CompiledVariant& each) { return each.variant.set != widest; });
  return candidates;
}

CompiledKernel plain_kernel(const std::string& name) {
  return select_variants(plain_variant_of(name), Stores::any, false);
}

class ProfilePlanner {
 public:
  ProfilePlanner(const BenchSetup& setup, std::optional<std::uint64_t> memory_size_bytes)
      : setup_(setup), topology_(setup.topology), memory_size_bytes_(memory_size_bytes) {
    const CpuList cores = one_per_core(topology_, setup.cpus);
    for (const int cpu : cores) by_node_[topology_.cpu(cpu).numa].push_back(cpu);
    first_ = {cores.front()};
    teams_.push_back(first_);
    if (cores.size() > 1) teams_.push_back(cores);
  }

  BenchPlan plan() && {
    plan_.points.push_back(plan_cpu_clocks(CpuSet(setup_.cpus).ids()));
    add_peaks();
    add_mixes(teams_.back(), 1);
    add_levels();
    add_transfers();
    add_mixes(teams_.back(), 2);
    add_curves();
    if (teams_.size() > 1) add_mixes(first_, 1);
    add_loads();
    add_saturation();
    add_numa_map();
    add_mixes(teams_.back(), 3);
    add_barriers();
    return std::move(plan_);
  }

 private:
  using Part = ProfilePart;

  [[nodiscard]] static std::string team_name(const CpuList& cpus) { return count_of(cpus.size(), "core"); }

  [[nodiscard]] static ProfilePoint point_in(Part part, const std::string& level) {
    ProfilePoint point{{}, part};
    point.level = level;
    return point;
  }

  [[nodiscard]] std::uint64_t memory_size(const CpuList& cpus) const {
    return memory_size_bytes_.value_or(profile_memory_bytes(topology_, cpus));
  }

  /// The size at which `bench model` measures a loop, as far as memory allows. At a smaller one, the last
  /// cache keeps enough to make the models several percent too hopeful.
  [[nodiscard]] std::uint64_t calibration_size(const CpuList& cpus) const {
    if (memory_size_bytes_ || setup_.is_hypothetical)
      return memory_size_bytes_.value_or(beyond_caches_bytes(topology_, cpus));
    std::uint64_t free_bytes = 0;
    for (const NumaNode& node : topology_.nodes) {
      if (node.allowed) free_bytes += node.free_bytes.value_or(0);
    }
    const std::uint64_t room = std::min(free_bytes, cgroup_headroom_bytes().value_or(UINT64_MAX));
    return std::clamp(room / 2, memory_size(cpus), beyond_caches_bytes(topology_, cpus));
  }

  /// A size for each level that has one of its own, and for memory.
  [[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> level_sizes(const CpuList& cpus) const {
    std::vector<std::pair<std::string, std::uint64_t>> sizes;
    const std::vector<CacheLevel> levels = cache_levels(topology_, cpus);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      if (const auto size = size_inside(levels, i)) sizes.emplace_back(levels[i].name, *size);
    }
    sizes.emplace_back(memory_level, memory_size(cpus));
    return sizes;
  }

  /// Where the caches are not known, this much fits any first level.
  [[nodiscard]] std::uint64_t innermost_size(const CpuList& cpus) const {
    const auto sizes = level_sizes(cpus);
    return sizes.front().first == "L1" ? sizes.front().second : 8192 * cpus.size();
  }

  /// Adds an experiment's point, of which only a ProfilePoint's members are kept. `point` has those that the
  /// experiment does not know.
  void add(ProfilePoint point, PlannedPoint planned, double estimated_seconds) {
    const auto known = from_value<ProfilePoint>(planned.members);
    point.label = planned.label;
    point.name = known.name;
    point.cpus = known.cpus;
    point.size_bytes = known.size_bytes;
    point.is_only_planned = true;
    planned.members = to_value(point).members();
    planned.estimated_seconds = estimated_seconds;
    planned.measure = [part = point.part, measure_all = planned.measure](const Sampling& sampling) {
      Value::Object members = measure_all(sampling).members();
      members.emplace_back("part", to_value(part));  // It decides which members are read.
      auto measured = from_value<ProfilePoint>(members);
      if (part == Part::peak) {
        measured.bytes_per_s.reset();
        measured.bytes_per_update = measured.write_allocate_bytes_per_update = std::nullopt;
      } else {
        measured.flops_per_s.reset();
      }
      return to_value(measured);
    };
    plan_.points.push_back(std::move(planned));
  }

  void add_stream(const ProfilePoint& point, const std::string& label, const CompiledKernel& kernel,
                  const CpuList& cpus, std::uint64_t size) {
    const StreamPlan stream = plan_stream(kernel, topology_, cpus, {}, size);
    add(point, plan_stream_point(label, stream, topology_), estimate_seconds(setup_, stream));
  }

  void add_chase(const ProfilePoint& point, const std::string& label, std::uint64_t size) {
    add(point, plan_chase(label, ChasePlan::on(topology_, first_.front(), size, {}, HugePages::on)),
        estimate_seconds(setup_, size));
  }

  void add_peaks() {
    for (const char* name : {"peakflops", "peakflops_sp"}) {
      const CompiledKernel all = find_kernel(name);
      const bool has_fma = select_variants(name, Stores::any, true).variants.front().variant.uses_fma;
      for (const CompiledVariant& each : all.variants) {
        if (!runs_here(each.variant) || each.variant.uses_fma != has_fma || !each.variant.is_plain())
          continue;
        ProfilePoint point{{}, Part::peak};
        point.width = each.variant.set->title;
        point.precision = all.kernel.is_single ? "single" : "double";
        point.vector_bytes = each.variant.set->register_bytes;
        for (const CpuList& team : teams_) {
          add_stream(point, text("peak, {}, {}, {}", point.width, point.precision, team_name(team)),
                     {all.kernel, {each}}, team, innermost_size(team));
        }
      }
    }
  }

  void add_levels() {
    for (const CpuList& team : teams_) {
      for (const auto& [level, size] : level_sizes(team)) {
        for (const char* kernel : {"load", "copy", "triad"}) {
          add_stream(point_in(Part::level, level), text("{} in {}, {}", kernel, level, team_name(team)),
                     tuned_variants_of(kernel), team, size);
        }
      }
    }
    for (const auto& [level, size] : level_sizes(first_))
      add_chase(point_in(Part::latency, level), "latency of " + level, size);
  }

  /// What the ECM model takes its costs from.
  void add_transfers() {
    const auto add_transfer = [&](const char* kernel, const std::string& level, std::uint64_t size) {
      add_stream(point_in(Part::transfer, level), text("plain {} in {}", kernel, level), plain_kernel(kernel),
                 first_, size);
    };
    for (const char* kernel : {"load", "store", "divide"}) add_transfer(kernel, "L1", innermost_size(first_));
    auto sizes = level_sizes(first_);
    sizes.back().second = calibration_size(first_);
    for (const auto& [level, size] : sizes) {
      for (const char* kernel : transfer_kernels) {
        if (level != "L1") add_transfer(kernel, level, size);
      }
      add_stream(point_in(Part::transfer, level), "scalar ddot in " + level,
                 select_variants("ddot_scalar", Stores::any, false), first_, size);
    }
  }

  /// What both models take the speed of memory from. A slow spell must not decide that, so all cores do it
  /// in several rounds.
  void add_mixes(const CpuList& team, int round) {
    for (const char* kernel : mix_kernels) {
      if (team != teams_.back() && is_transfer_kernel(kernel)) continue;
      add_stream(point_in(Part::mix, memory_level),
                 text("plain {} in memory, {}, round {}", kernel, team_name(team), round),
                 plain_kernel(kernel), team, calibration_size(team));
    }
  }

  /// Within the first core's node.
  void add_loads() {
    const CpuList& cpus = by_node_.at(topology_.cpu(first_.front()).numa);
    if (cpus.size() < 2) return;
    std::vector<MemoryLoad> loads;
    for (const std::optional<std::size_t> reads : {std::optional<std::size_t>(), {2}, {1}}) {
      for (const std::size_t pause : {1024U, 256U, 64U, 0U}) loads.push_back({pause, reads});
    }
    const ChasePlan chain = ChasePlan::on(topology_, cpus.front(), memory_size(cpus), {}, HugePages::on);
    std::uint64_t bytes_to_link = chain.size_bytes;
    for (const PlannedPoint& planned : plan_loaded_chases(chain, cpus, loads)) {
      ProfilePoint point = point_in(Part::loaded, memory_level);
      point.reads_per_write = from_value<ProfilePoint>(planned.members).reads_per_write;
      add(point, planned, estimate_seconds(setup_, std::exchange(bytes_to_link, 0)));
    }
  }

  void add_curves() {
    const std::uint64_t largest = memory_size(first_);
    const std::vector<CacheLevel> levels = cache_levels(topology_, first_);
    const std::vector<std::uint64_t> sizes =
        sizes_between(std::min<std::uint64_t>(4096, largest), largest, 1);
    for (const std::uint64_t size : sizes) {
      add_stream(point_in(Part::sweep, level_holding(levels, size)), "triad on " + size_text(size),
                 plain_kernel("triad"), first_, size);
    }
    for (const std::uint64_t size : sizes)
      add_chase(point_in(Part::chase, level_holding(levels, size)), "a chain of " + size_text(size), size);
  }

  /// Within the first core's node. The map shows whether the others are like it.
  void add_saturation() {
    const CpuList& all = by_node_.at(topology_.cpu(first_.front()).numa);
    for (const std::size_t count : thread_counts(all.size(), 4)) {
      const CpuList cpus(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
      ProfilePoint point = point_in(Part::scale, memory_level);
      point.threads = count;
      add_stream(point, "plain triad in memory, " + team_name(cpus), plain_kernel("triad"), cpus,
                 memory_size(all));
    }
  }

  /// The node whose cores a memory node serves best; no_node if none of the chosen ones is near it.
  [[nodiscard]] int home_of(const NumaNode& memory) const {
    if (by_node_.contains(memory.id)) return memory.id;
    for (const auto& [node, cpus] : by_node_) {
      if (memory.cpus.empty() && memory.near_cpus.contains(cpus.front())) return node;
    }
    return no_node;
  }

  void add_node_pair(int node, const NumaNode& memory) {
    const CpuList& cpus = by_node_.at(node);
    const Placement placement = placement_on(topology_, memory.id);
    const std::uint64_t size = std::min(memory_size(cpus), memory.free_bytes.value_or(UINT64_MAX) / 2);
    const StreamPlan stream = plan_stream(plain_kernel("triad"), topology_, cpus, placement, size);
    // One core follows the chain, so it need only outgrow that core's caches.
    const std::uint64_t chain_bytes =
        std::min(stream.size_bytes(), profile_memory_bytes(topology_, {cpus.front()}));
    const ChasePlan chain = ChasePlan::on(topology_, cpus.front(), chain_bytes, placement, HugePages::on);
    ProfilePoint point{{}, Part::numa};
    point.cpu_node = node;
    point.memory_node = memory.id;
    point.is_local = home_of(memory) == node;
    point.distance = topology_.distance(node, memory.id);
    add(point,
        plan_node_pair(text("triad from node {} to node {}", node, memory.id), stream, chain, memory.id,
                       topology_),
        estimate_seconds(setup_, stream) + estimate_seconds(setup_, chain_bytes));
  }

  void add_numa_map() {
    std::vector<const NumaNode*> memories;
    for (const NumaNode& node : topology_.nodes) {
      if (node.has_memory() && node.allowed) memories.push_back(&node);
    }
    // Cells grow with the square. Past this many, one row stands for the remote ones.
    const bool is_whole = memories.size() * by_node_.size() <= 100;
    for (const auto& [node, cpus] : by_node_) {
      for (const NumaNode* memory : memories) {
        if (is_whole || home_of(*memory) == node || node == by_node_.begin()->first)
          add_node_pair(node, *memory);
      }
    }
  }

  void add_barriers() {
    std::vector<SyncTeam> teams = plan_pairs(topology_, setup_.cpus);
    std::erase_if(teams, [](const SyncTeam& team) { return !team.obstacle.empty(); });
    std::ranges::copy(plan_domains(topology_, setup_.cpus), std::back_inserter(teams));
    for (const SyncTeam& team : teams) {
      for (const char* runtime : {"openmp", "native"}) {
        ProfilePoint point{{}, Part::barrier};
        point.team = team.name;
        point.runtime = runtime;
        add(point, plan_barrier(team, runtime), estimate_seconds(setup_, 0));
      }
    }
  }

  const BenchSetup& setup_;
  const Topology& topology_;
  std::optional<std::uint64_t> memory_size_bytes_;
  CpuList first_;
  std::vector<CpuList> teams_;
  std::map<int, CpuList> by_node_;
  BenchPlan plan_;
};

}  // namespace

BenchPlan plan_profile(const BenchSetup& setup, std::optional<std::uint64_t> memory_size_bytes) {
  return ProfilePlanner(setup, memory_size_bytes).plan();
}

}  // namespace numawise
