#include "bench/solver_options.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/stream_options.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

constexpr auto policy_options = std::to_array<OldOption>(
    {{"", "placement", "POLICY",
      "first-touch (default), serial, interleave[:NODES],\nmembind:NODES, preferred:NODE, next-touch or "
      "queues",
      true},
     {"", "schedule", "NAME", "static (default), weighted, dynamic, guided, tasks,\nqueues or pattern", true},
     {"", "runtime", "NAME", "native (default; for tasks, openmp), openmp or tbb", true},
     {"", "steal", "ORDER", "nearest (default), farthest, cyclic or off", true},
     {"", "order", "ORDER", "submit blocks in ijk (default) or kji order", true},
     {"", "init", "NAME", "touch blocks first in static (default) or cyclic\nshares", true},
     {"", "partitioner", "NAME", "TBB's auto (default) or affinity", true},
     {"", "numa-balancing", "WHEN", "off (default), or as the system has it", true},
     {"", "no-pin", "", "let the threads move among the CPUs"}});

constexpr std::array order_names{"ijk", "kji"};
constexpr std::array init_names{"static", "cyclic"};
constexpr std::array partitioner_names{"auto", "affinity"};
constexpr std::array balancing_names{"off", "system"};

const char* word_for(const std::array<const char*, 2>& names, bool is_second) {
  return names[is_second ? 1 : 0];
}

/// Gives each policy that the option applies to once with each of its values.
template <typename Choice, std::size_t Count, typename Applies>
void multiply_by(std::vector<RunPolicy>& policies, const Tool& tool, std::string_view option,
                 const std::array<const char*, Count>& names, Choice RunPolicy::*member,
                 const Applies& applies, std::string_view need = "") {
  const std::vector<std::size_t> positions = chosen_positions(tool, option, names);
  if (positions.empty()) return;
  tool.require(option, std::ranges::any_of(policies, applies), need);
  std::vector<RunPolicy> product;
  for (const RunPolicy& policy : policies) {
    if (!applies(policy)) product.push_back(policy);
    for (std::size_t i = 0; applies(policy) && i < positions.size(); ++i)
      product.emplace_back(policy).*member = static_cast<Choice>(positions[i]);
  }
  policies = std::move(product);
}

/// By topic, and empty where a topic does not apply.
std::vector<std::string> policy_words(const RunPolicy& policy, bool leaves_out_defaults) {
  const auto unless_default = [&](bool is_set, const char* set, const char* usual) -> std::string {
    return is_set ? set : leaves_out_defaults ? "" : usual;
  };
  return {policy.placement_name(),
          policy.schedule_name(),
          policy.runtime_name(),
          policy.can_steal() ? text("steal {}", policy.steal_name()) : "",
          policy.has_order() ? word_for(order_names, policy.submits_slowest_innermost) : "",
          unless_default(policy.has_cyclic_init, "cyclic init", "static init"),
          policy.has_partitioner()
              ? text("{} partitioner", word_for(partitioner_names, policy.has_affinity_partitioner))
              : "",
          unless_default(policy.allows_balancing, "balancing", "no balancing"),
          unless_default(!policy.is_pinned, "not pinned", "pinned")};
}

std::string joined_words(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, ", ");
}

}  // namespace

Usage solver_usage(std::string_view summary, std::string_view synopsis, std::vector<OldOption> own,
                   std::string_view examples) {
  std::ranges::copy(policy_options, std::back_inserter(own));
  own.push_back({"g", "group", "GROUP", "count a group or events during the samples", true});
  return subcommand_usage(summary, synopsis, std::move(own), {"cpus", "huge-pages", "oversubscribe"},
                          examples);
}

std::vector<std::size_t> chosen_positions(const Tool& tool, std::string_view option,
                                          std::span<const char* const> names) {
  std::vector<std::size_t> positions;
  if (!tool.arguments().has(option)) return positions;
  const std::vector<std::string> valid(names.begin(), names.end());
  for (const std::string& word : chosen_words(tool, option, valid))
    positions.push_back(static_cast<std::size_t>(std::ranges::find(valid, word) - valid.begin()));
  return positions;
}

RunPolicy policy_placing(const Tool& tool, const ChosenCpus& chosen, std::string_view word) {
  RunPolicy policy{.huge_pages = requested_huge_pages(tool)};
  if (equal_ignoring_case(trim(word), "queues")) {
    policy.schedule = Schedule::queues;
  } else if (equal_ignoring_case(trim(word), "next-touch")) {
    policy.uses_next_touch = true;
  } else {
    policy.placement =
        parse_placement(word, chosen.topology, CpuSet(chosen.cpus), {"serial", "next-touch", "queues"});
  }
  return policy;
}

std::vector<RunPolicy> requested_policies(const Tool& tool, const ChosenCpus& chosen) {
  const Arguments& arguments = tool.arguments();
  std::vector<RunPolicy> policies;
  for (const std::string& word : arguments.values("placement"))
    policies.push_back(policy_placing(tool, chosen, word));
  if (policies.empty()) policies.push_back(policy_placing(tool, chosen, "first-touch"));
  const auto always = [](const RunPolicy&) { return true; };
  const auto is_open = [](const RunPolicy& policy) { return policy.schedule != Schedule::queues; };
  if (std::ranges::any_of(policies, is_open) ||
      chosen_positions(tool, "schedule", schedule_names) != std::vector{std::size_t(Schedule::queues)})
    multiply_by(policies, tool, "schedule", schedule_names, &RunPolicy::schedule, is_open,
                "a placement other than queues");
  multiply_by(policies, tool, "runtime", runtime_names, &RunPolicy::runtime, always);
  for (RunPolicy& policy : policies) {
    if (!arguments.has("runtime") && policy.schedule == Schedule::tasks) policy.runtime = Runtime::openmp;
    if (!arguments.has("schedule") && policy.runtime == Runtime::tbb && is_open(policy))
      policy.schedule = Schedule::tasks;
    policy.is_pinned = !arguments.has("no-pin");
  }
  multiply_by(policies, tool, "steal", steal_names, &RunPolicy::steal, std::mem_fn(&RunPolicy::can_steal),
              "--schedule queues or pattern");
  multiply_by(policies, tool, "order", order_names, &RunPolicy::submits_slowest_innermost,
              std::mem_fn(&RunPolicy::has_order),
              "--schedule dynamic, guided, tasks or queues, on another runtime than tbb");
  multiply_by(policies, tool, "init", init_names, &RunPolicy::has_cyclic_init, always);
  multiply_by(policies, tool, "partitioner", partitioner_names, &RunPolicy::has_affinity_partitioner,
              std::mem_fn(&RunPolicy::has_partitioner), "--runtime tbb with tasks or queues");
  multiply_by(policies, tool, "numa-balancing", balancing_names, &RunPolicy::allows_balancing, always);
  if (std::ranges::none_of(policies, [](const RunPolicy& policy) { return policy.conflict().empty(); }))
    throw Error(policies.front().conflict(), "choose otherwise; bench(1) lists what goes together");
  return policies;
}

void refuse_policy_options_with_study(const Tool& tool) {
  for (const OldOption& option : policy_options) tool.allow_one_of({"study", option.name});
}

std::vector<std::string> distinguishing_labels(const std::vector<RunPolicy>& policies) {
  std::vector<std::vector<std::string>> all;
  for (const RunPolicy& policy : policies) all.push_back(policy_words(policy, false));
  for (std::size_t topic = 0; topic < all.front().size(); ++topic) {
    std::set<std::string> seen;
    for (const std::vector<std::string>& own : all) seen.insert(own[topic]);
    seen.erase("");
    for (std::vector<std::string>& own : all) own[topic] = seen.size() > 1 ? own[topic] : "";
  }
  std::vector<std::string> labels;
  for (const std::vector<std::string>& own : all) labels.push_back(joined_words(own));
  return labels;
}

std::string describe(const RunPolicy& policy) { return joined_words(policy_words(policy, true)); }

Value::Object policy_members(const RunPolicy& policy) {
  const auto if_it_applies = [](bool applies, const char* word) { return applies ? Value(word) : Value(); };
  return {
      {"placement", policy.placement_name()},
      {"schedule", policy.schedule_name()},
      {"runtime", policy.runtime_name()},
      {"steal", if_it_applies(policy.can_steal(), policy.steal_name())},
      {"order", if_it_applies(policy.has_order(), word_for(order_names, policy.submits_slowest_innermost))},
      {"init", word_for(init_names, policy.has_cyclic_init)},
      {"partitioner",
       if_it_applies(policy.has_partitioner(), word_for(partitioner_names, policy.has_affinity_partitioner))},
      {"pinned", policy.is_pinned},
      {"numa_balancing", word_for(balancing_names, policy.allows_balancing)},
      {"huge_pages", name_of(policy.huge_pages)}};
}

void note_what_cannot_differ(const Tool& tool, const ChosenCpus& chosen,
                             const std::vector<RunPolicy>& policies) {
  if (topology_source(tool).is_hypothetical()) return;
  const auto any = [&](const auto& holds) { return std::ranges::any_of(policies, holds); };
  const bool is_about_pages = policies.size() > 1 || describe(policies.front()) != describe(RunPolicy());
  if (chosen.topology.nodes.size() == 1) {
    if (is_about_pages)
      tool.note(
          "this machine has one NUMA node, so all pages are local and the policies cannot differ in "
          "locality");
  } else if (any(std::mem_fn(&RunPolicy::allows_balancing)) &&
             read_machine_settings(chosen.topology).numa_balancing != true) {
    tool.note("automatic NUMA balancing is off in this kernel, so --numa-balancing system changes nothing");
  }
}

}  // namespace numawise
