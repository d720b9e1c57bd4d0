#include "model/profile_plan.hpp"

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "measure/sync.hpp"
#include "measure/troubles.hpp"
#include "memory/capacity.hpp"
#include "model/cpu_health.hpp"
#include "model/profile_steps.hpp"
#include "report/cell.hpp"
#include "schedule/openmp.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

Value::Object measure_clocks(const CpuList& cpus) {
  std::vector<double> clocks;
  CpuSet shared;
  for (const CpuHealth& health : measure_cpu_health(cpus)) {
    if (!health.was_alone()) shared.insert(cpus[clocks.size()]);
    clocks.push_back(health.clock_hz);
  }
  std::vector<std::string> warnings;
  if (!shared.empty())
    warnings.push_back(
        Warning::of(Warning::Kind::busy, "other work took turns on CPU " + shared.to_list()).text);
  return {{"verified", Value()},
          {"cycles_per_s", to_value(summarize(clocks))},
          {"clocks_hz", clocks},
          {"warnings", warnings}};
}

/// Only the widest set is tried, which halves the trial.
CompiledKernel tuned_variants_of(const std::string& kernel) {
  CompiledKernel candidates = select_variants(kernel, Stores::any, false);
  const InstructionSet* widest = candidates.variants.back().variant.set;
  std::erase_if(candidates.variants, [&](const CompiledVariant& each) { return each.variant.set != widest; });
  return candidates;
}

CompiledKernel named_variant(const std::string& name) { return select_variants(name, Stores::any, false); }

class ProfilePlanner {
 public:
  explicit ProfilePlanner(const ProfileRequest& request)
      : request_(std::make_shared<ProfileRequest>(request)),
        cores_(one_per_core(request.topology, request.cpus)),
        first_{cores_.front()} {
    for (const int cpu : cores_) by_node_[topology().cpu(cpu).numa].push_back(cpu);
    teams_.push_back(first_);
    if (cores_.size() > 1) teams_.push_back(cores_);
  }

  std::vector<ProfileStep> plan() && {
    add_clocks();
    add_peaks();
    add_levels();
    add_transfers();
    add_curves();
    add_saturation();
    add_numa_map();
    add_barriers();
    return std::move(steps_);
  }

 private:
  [[nodiscard]] const Topology& topology() const { return request_->topology; }
  [[nodiscard]] static std::string team_name(const CpuList& cpus) { return count_of(cpus.size(), "core"); }

  [[nodiscard]] std::uint64_t memory_size(const CpuList& cpus) const {
    return request_->memory_size_bytes.value_or(profile_memory_bytes(topology(), cpus));
  }

  /// A size for each level that has one of its own, and for memory.
  [[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> level_sizes(const CpuList& cpus) const {
    std::vector<std::pair<std::string, std::uint64_t>> sizes;
    const std::vector<CacheLevel> levels = cache_levels(topology(), cpus);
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

  void add_stream(const char* part, const std::string& label, const CompiledKernel& kernel,
                  const CpuList& cpus, std::uint64_t size, const Value::Object& more) {
    steps_.push_back(stream_step(request_, plan_stream(kernel, topology(), cpus, {}, size)));
    title_last(part, label, more);
  }

  void title_last(const char* part, const std::string& label, const Value::Object& more) {
    Value::Object& plan = steps_.back().plan;
    plan.insert(plan.begin(), {{"part", part}, {"label", label}});
    plan.insert(plan.end(), more.begin(), more.end());
  }

  void add_clocks() {
    const CpuList cpus = CpuSet(request_->cpus).ids();
    steps_.push_back(
        {{{"name", "clock"}, {"cpus", cpus}}, 0.2, 0, {}, [cpus] { return measure_clocks(cpus); }});
    title_last("clock", "clock of each CPU", {});
  }

  void add_peaks() {
    for (const char* name : {"peakflops", "peakflops_sp"}) {
      const CompiledKernel all = find_kernel(name);
      const bool has_fma = select_variants(name, Stores::any, true).variants.front().variant.uses_fma;
      for (const CompiledVariant& each : all.variants) {
        if (!runs_here(each.variant) || each.variant.uses_fma != has_fma || !each.variant.is_plain())
          continue;
        const char* precision = all.kernel.is_single ? "single" : "double";
        const std::string width(each.variant.set->title);
        for (const CpuList& team : teams_) {
          add_stream("peak", text("peak, {}, {}, {}", width, precision, team_name(team)),
                     {all.kernel, {each}}, team, innermost_size(team),
                     {{"width", width},
                      {"precision", precision},
                      {"vector_bytes", each.variant.set->register_bytes}});
        }
      }
    }
  }

  void add_levels() {
    for (const CpuList& team : teams_) {
      for (const auto& [level, size] : level_sizes(team)) {
        for (const char* kernel : {"load", "copy", "triad"}) {
          add_stream("level", text("{} in {}, {}", kernel, level, team_name(team)), tuned_variants_of(kernel),
                     team, size, {{"level", level}});
        }
      }
    }
    for (const auto& [level, size] : level_sizes(first_)) {
      steps_.push_back(chase_step(request_, first_.front(), size));
      title_last("latency", "latency of " + level, {{"level", level}});
    }
  }

  /// What the ECM model takes its costs from.
  void add_transfers() {
    const auto add = [&](const char* kernel, const std::string& level, std::uint64_t size) {
      add_stream("transfer", text("plain {} in {}", kernel, level), named_variant(plain_variant_of(kernel)),
                 first_, size, {{"level", level}});
    };
    for (const char* kernel : {"store", "divide"}) add(kernel, "L1", innermost_size(first_));
    for (const auto& [level, size] : level_sizes(first_)) {
      for (const char* kernel : {"load", "update"}) add(kernel, level, size);
    }
  }

  void add_curves() {
    const std::uint64_t largest = memory_size(first_);
    const std::vector<CacheLevel> levels = cache_levels(topology(), first_);
    const std::vector<std::uint64_t> sizes =
        sizes_between(std::min<std::uint64_t>(4096, largest), largest, 1);
    for (const std::uint64_t size : sizes) {
      add_stream("sweep", "triad on " + size_text(size), named_variant(plain_variant_of("triad")), first_,
                 size, {{"level", level_holding(levels, size)}});
    }
    for (const std::uint64_t size : sizes) {
      steps_.push_back(chase_step(request_, first_.front(), size));
      title_last("chase", "a chain of " + size_text(size), {{"level", level_holding(levels, size)}});
    }
  }

  /// Within the first core's node. The map shows whether the others are like it.
  void add_saturation() {
    const CpuList& all = by_node_.at(topology().cpu(first_.front()).numa);
    for (const std::size_t count : thread_counts(all.size(), 4)) {
      const CpuList cpus(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
      add_stream("scale", text("plain triad in memory, {}", team_name(cpus)),
                 named_variant(plain_variant_of("triad")), cpus, memory_size(all),
                 {{"level", memory_level}, {"threads", count}});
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

  void add_numa_map() {
    std::vector<const NumaNode*> memories;
    for (const NumaNode& node : topology().nodes) {
      if (node.has_memory() && node.allowed) memories.push_back(&node);
    }
    // Cells grow with the square. Past this many, one row stands for the remote ones.
    const bool is_whole = memories.size() * by_node_.size() <= 100;
    for (const auto& [node, cpus] : by_node_) {
      for (const NumaNode* memory : memories) {
        const bool is_local = home_of(*memory) == node;
        if (!is_whole && !is_local && node != by_node_.begin()->first) continue;
        const std::uint64_t size = std::min(memory_size(cpus), memory->free_bytes.value_or(UINT64_MAX) / 2);
        steps_.push_back(numa_step(request_,
                                   plan_stream(named_variant(plain_variant_of("triad")), topology(), cpus,
                                               placement_on(topology(), memory->id), size),
                                   memory->id));
        title_last("numa", text("triad from node {} to node {}", node, memory->id),
                   {{"cpu_node", node},
                    {"memory_node", memory->id},
                    {"is_local", is_local},
                    {"distance", topology().distance(node, memory->id)}});
      }
    }
  }

  void add_barriers() {
    std::vector<SyncTeam> teams = plan_pairs(topology(), request_->cpus);
    std::erase_if(teams, [](const SyncTeam& team) { return !team.obstacle.empty(); });
    std::ranges::copy(plan_domains(topology(), request_->cpus), std::back_inserter(teams));
    for (const SyncTeam& team : teams) {
      for (const bool is_native : {false, true}) {
        const char* runtime = is_native ? "native" : "openmp";
        steps_.push_back(barrier_profile_step(request_, team.cpus, is_native));
        steps_.back().obstacle = team.obstacle.empty() && !is_native ? OpenMpTeam::obstacle() : team.obstacle;
        title_last("barrier", text("{} barrier, {}", runtime, team.name),
                   {{"team", team.name}, {"runtime", runtime}});
      }
    }
  }

  SharedRequest request_;
  CpuList cores_;
  CpuList first_;
  std::vector<CpuList> teams_;
  std::map<int, CpuList> by_node_;
  std::vector<ProfileStep> steps_;
};

}  // namespace

std::vector<ProfileStep> plan_profile(const ProfileRequest& request) {
  return ProfilePlanner(request).plan();
}

void check_profile_fits(const std::vector<ProfileStep>& steps) {
  for (const ProfileStep& step : steps) check_fits(step.size_bytes, step.placement);
}

}  // namespace numawise
