#include "solvers/policy.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "schedule/openmp.hpp"
#include "solvers/dispatcher.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

/// Why a policy's choices do not go together; empty if they do.
std::string conflict_in(const RunPolicy& policy) {
  const Schedule schedule = policy.schedule;
  if (policy.balancing == Balancing::system && !policy.placement.nodes.empty())
    return "NUMA balancing never moves pages under " + policy.placement_name;
  if (policy.runtime != Runtime::tbb) return "";
  if (schedule == Schedule::weighted || schedule == Schedule::guided || schedule == Schedule::pattern)
    return text("TBB has no {} schedule", word_for(schedule));
  if (policy.init == Init::cyclic) return "TBB has no cyclic initialisation";
  if (schedule == Schedule::queues && policy.steal == Steal::off)
    return "TBB may leave a domain without threads, so it needs stealing";
  return "";
}

/// One entry for each choice, which is empty where the choice does not apply.
std::vector<std::string> policy_words(const RunPolicy& policy, bool leaves_out_defaults) {
  const auto unless_default = [&](bool is_set, const char* set, const char* usual) -> std::string {
    return is_set ? set : leaves_out_defaults ? "" : usual;
  };
  return {policy.placement_name,
          word_for(policy.schedule),
          word_for(policy.runtime),
          policy.can_steal() ? text("steal {}", word_for(policy.steal)) : "",
          policy.has_order() ? word_for(policy.order) : "",
          unless_default(policy.init == Init::cyclic, "cyclic init", "static init"),
          policy.has_partitioner() ? text("{} partitioner", word_for(policy.partitioner)) : "",
          unless_default(policy.balancing == Balancing::system, "balancing", "no balancing"),
          unless_default(!policy.is_pinned, "not pinned", "pinned")};
}

std::string joined_words(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, ", ");
}

void label_by_differences(std::vector<RunPolicy>& policies) {
  std::vector<std::vector<std::string>> all;
  for (const RunPolicy& policy : policies) all.push_back(policy_words(policy, false));
  for (std::size_t choice = 0; choice < all.front().size(); ++choice) {
    std::set<std::string> seen;
    for (const std::vector<std::string>& own : all) seen.insert(own[choice]);
    seen.erase("");
    for (std::vector<std::string>& own : all) own[choice] = seen.size() > 1 ? own[choice] : "";
  }
  for (std::size_t i = 0; i < policies.size(); ++i) policies[i].label = joined_words(all[i]);
}

/// Replaces each policy that an option applies to by one for each of the option's values.
template <typename Choice>
void multiply_by(std::vector<RunPolicy>& policies, const std::vector<Choice>& values,
                 Choice RunPolicy::*member, const std::function<bool(const RunPolicy&)>& applies = {}) {
  std::vector<RunPolicy> product;
  for (const RunPolicy& policy : policies) {
    if (values.empty() || (applies && !applies(policy))) {
      product.push_back(policy);
      continue;
    }
    for (const Choice value : values) product.emplace_back(policy).*member = value;
  }
  policies = std::move(product);
}

/// --placement queues is short for first touch with --schedule queues.
bool means_queues(const std::string& placement) { return equal_ignoring_case(trim(placement), "queues"); }

std::vector<RunPolicy> combine_policies(const PolicyOptions& options) {
  std::vector<RunPolicy> policies;
  for (const std::string& word : options.placements)
    policies.push_back(means_queues(word) ? RunPolicy{.schedule = Schedule::queues} : RunPolicy{word});
  if (policies.empty()) policies.emplace_back();
  const auto has_no_queues = [](const RunPolicy& policy) { return policy.schedule != Schedule::queues; };
  multiply_by(policies, options.schedules, &RunPolicy::schedule, has_no_queues);
  multiply_by(policies, options.runtimes, &RunPolicy::runtime);
  for (RunPolicy& policy : policies) {
    if (options.runtimes.empty() && policy.schedule == Schedule::tasks) policy.runtime = Runtime::openmp;
    if (options.schedules.empty() && policy.runtime == Runtime::tbb && has_no_queues(policy))
      policy.schedule = Schedule::tasks;
    policy.is_pinned = !options.is_unpinned;
  }
  multiply_by(policies, options.steals, &RunPolicy::steal, &RunPolicy::can_steal);
  multiply_by(policies, options.orders, &RunPolicy::order, &RunPolicy::has_order);
  multiply_by(policies, options.inits, &RunPolicy::init);
  multiply_by(policies, options.partitioners, &RunPolicy::partitioner, &RunPolicy::has_partitioner);
  multiply_by(policies, options.balancings, &RunPolicy::balancing);
  return policies;
}

void note_what_cannot_differ(const std::vector<RunPolicy>& policies, const BenchSetup& setup) {
  if (setup.is_hypothetical) return;
  if (setup.topology.nodes.size() == 1) {
    if (policies.size() > 1 || policies.front().description() != RunPolicy().description())
      setup.messages.note(
          "this machine has one NUMA node, so all pages are local and the policies cannot differ in "
          "locality");
  } else if (std::ranges::count(policies, Balancing::system, &RunPolicy::balancing) > 0 &&
             read_machine_settings(setup.topology).numa_balancing != true) {
    setup.messages.note(
        "automatic NUMA balancing is off in this kernel, so --numa-balancing system changes nothing");
  }
}

}  // namespace

bool RunPolicy::has_order() const {
  return runtime != Runtime::tbb && schedule != Schedule::fixed && schedule != Schedule::weighted &&
         schedule != Schedule::pattern;
}

bool RunPolicy::has_partitioner() const {
  return runtime == Runtime::tbb && (schedule == Schedule::tasks || schedule == Schedule::queues);
}

std::string RunPolicy::obstacle() const {
  if (!conflict_in(*this).empty() || runtime == Runtime::native) return conflict_in(*this);
  return runtime == Runtime::openmp ? OpenMpTeam::obstacle() : tbb_obstacle();
}

std::string RunPolicy::description() const { return joined_words(policy_words(*this, true)); }

void declare_huge_pages(CommandLine& line, HugePages& huge_pages) {
  line.value("--huge-pages", "WHEN", huge_pages, "auto (default: for large arrays), on or off",
             parse_huge_pages);
}

void declare_policy_options(CommandLine& line, PolicyOptions& options) {
  const auto some_policy = [&options](bool (RunPolicy::*is_suitable)() const) {
    return [&options, is_suitable] { return std::ranges::any_of(combine_policies(options), is_suitable); };
  };
  const std::size_t first = line.options.size();
  line.values("--placement", "POLICY", options.placements,
              "first-touch (default), serial, interleave[:NODES], membind:NODES, preferred:NODE, next-touch "
              "or queues");
  declare_choices(line, "--schedule", "NAME", options.schedules,
                  "static (default), weighted, dynamic, guided, tasks, queues or pattern")
      .needs("a placement other than queues", [&options] {
        return options.placements.empty() || !std::ranges::all_of(options.placements, means_queues) ||
               options.schedules == std::vector{Schedule::queues};
      });
  declare_choices(line, "--runtime", "NAME", options.runtimes,
                  "native (default; for tasks, openmp), openmp or tbb");
  declare_choices(line, "--steal", "ORDER", options.steals,
                  "from which domain an idle thread takes blocks: nearest (default), farthest, cyclic or off")
      .needs("--schedule queues or pattern", some_policy(&RunPolicy::can_steal));
  declare_choices(line, "--order", "ORDER", options.orders, "submit blocks in ijk (default) or kji order")
      .needs("--schedule dynamic, guided, tasks or queues, on another runtime than tbb",
             some_policy(&RunPolicy::has_order));
  declare_choices(line, "--init", "NAME", options.inits,
                  "share out the first touch of the blocks in static (default) or cyclic order");
  declare_choices(line, "--partitioner", "NAME", options.partitioners, "TBB's auto (default) or affinity")
      .needs("--runtime tbb with tasks or queues", some_policy(&RunPolicy::has_partitioner));
  declare_choices(line, "--numa-balancing", "WHEN", options.balancings,
                  "off (default), or system to leave it as the kernel has it");
  line.flag("--no-pin", options.is_unpinned, "let the threads move among the CPUs");
  for (std::size_t i = first; i < line.options.size(); ++i) line.options[i].excludes({"--study"});
  declare_huge_pages(line, options.huge_pages);
}

std::vector<RunPolicy> choose_policies(const PolicyOptions& options, const BenchSetup& setup,
                                       std::vector<RunPolicy> (*study)()) {
  std::vector<RunPolicy> policies = options.is_study ? study() : combine_policies(options);
  for (RunPolicy& policy : policies) {
    policy.huge_pages = options.huge_pages;
    if (equal_ignoring_case(trim(policy.placement_name), "next-touch")) {
      policy.placement_name = "next-touch";
      continue;
    }
    policy.placement = parse_placement(policy.placement_name, setup.topology, CpuSet(setup.cpus),
                                       {"serial", "next-touch", "queues"});
    policy.placement_name = policy.placement.name();
  }
  if (std::ranges::none_of(policies, &std::string::empty, conflict_in))
    throw Error(conflict_in(policies.front()),
                "change one of the two; bench-solvers(1) lists what goes together");
  if (policies.front().label.empty()) label_by_differences(policies);
  note_what_cannot_differ(policies, setup);
  return policies;
}

}  // namespace numawise
