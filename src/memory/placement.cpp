#include "memory/placement.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using Policy = Placement::Policy;

struct Spelling {
  Policy policy;
  std::string_view name;
};
constexpr auto spellings = std::to_array<Spelling>({{Policy::first_touch, "first-touch"},
                                                    {Policy::serial, "serial"},
                                                    {Policy::interleave, "interleave"},
                                                    {Policy::membind, "membind"},
                                                    {Policy::preferred, "preferred"}});

Policy parse_policy(std::string_view name, const std::vector<std::string>& other_words) {
  const auto* found = std::ranges::find(spellings, lower(name), &Spelling::name);
  if (found != spellings.end()) return found->policy;
  std::vector<std::string> names = other_words;
  for (const Spelling& each : spellings) {
    if (each.policy != Policy::serial) names.emplace_back(each.name);
  }
  throw Error(
      "unknown placement " + quote(name),
      suggest(name, names) + text("use first-touch, {}{}interleave[:NODES], membind:NODES or preferred:NODE",
                                  join(other_words, ", "), other_words.empty() ? "" : ", "));
}

NodeSet parse_nodes(std::string_view list, std::string_view source, const Topology& topology) {
  const auto refusal = [&](const std::string& cause) {
    return Error(text("bad placement {}: {}", quote(source), cause),
                 "the nodes with usable memory are " + topology.usable_nodes().to_list());
  };
  if (equal_ignoring_case(trim(list), "all")) return topology.usable_nodes();
  const std::optional<NodeSet> nodes = NodeSet::from_list(list, max_numa_nodes);
  if (!nodes || nodes->empty()) throw refusal("expected ':' and node numbers such as 0,2-3");
  for (const int id : *nodes) {
    const NumaNode* node = topology.node(id);
    if (node == nullptr) throw refusal(text("there is no node {}", id));
    if (!node->has_memory()) throw refusal(text("node {} has no memory", id));
    if (!node->allowed) throw refusal(text("node {} is outside this job's cpuset", id));
  }
  return *nodes;
}

}  // namespace

std::string Placement::name() const {
  const std::string_view word = std::ranges::find(spellings, policy, &Spelling::policy)->name;
  return nodes.empty() ? std::string(word) : text("{}:{}", word, nodes.to_list());
}

Placement parse_placement(std::string_view source, const Topology& topology, const CpuSet& cpus,
                          const std::vector<std::string>& other_words) {
  const std::size_t colon = source.find(':');
  const bool has_nodes = colon != std::string_view::npos;
  const Policy policy = parse_policy(trim(source.substr(0, colon)), other_words);
  if (policy == Policy::first_touch || policy == Policy::serial) {
    if (!has_nodes) return {policy};
    throw Error(text("bad placement {}: it takes no nodes", quote(source)), "use membind:NODES to name them");
  }
  if (policy == Policy::interleave && !has_nodes) return {policy, memory_near(topology, cpus)};
  const NodeSet nodes = parse_nodes(has_nodes ? source.substr(colon + 1) : "", source, topology);
  if (policy == Policy::preferred && nodes.size() > 1) {
    throw Error(text("bad placement {}: it takes one node", quote(source)), "use membind:NODES for several");
  }
  return {policy, nodes};
}

}  // namespace numawise
