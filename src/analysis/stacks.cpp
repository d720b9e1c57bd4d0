#include "analysis/stacks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// Ten thousand ranks' files must stay quick to read.
constexpr std::size_t saved_stack_nodes = 300;
constexpr std::size_t most_merged_stack_nodes = 20'000;
constexpr std::size_t deepest_saved_stack = 1000;

bool fits_below(const StackRow& row, std::size_t callers) {
  return row.depth <= std::min(callers, deepest_saved_stack);
}

double valid_seconds(const StackRow& row) {
  return std::isfinite(row.seconds) && row.seconds > 0 ? row.seconds : 0;
}

}  // namespace

CallTree::Index CallTree::child(Index parent, Label label) {
  const auto [edge, is_new] = children_.try_emplace({parent, label}, static_cast<Index>(nodes_.size()));
  if (is_new) nodes_.push_back({parent, label});
  return edge->second;
}

std::vector<double> CallTree::totals() const {
  std::vector<double> sums(nodes_.size());
  for (std::size_t index = nodes_.size() - 1; index > root; --index) {
    sums[index] += nodes_[index].seconds;
    sums[nodes_[index].parent] += sums[index];
  }
  return sums;
}

void CallTree::prune(std::size_t count) {
  if (nodes_.size() <= count + 1) return;
  // A caller is at least as heavy as its callees and comes before them, so it is kept with them.
  const std::vector<double> sums = totals();
  const auto is_heavier = [&](Index a, Index b) { return sums[a] != sums[b] ? sums[a] > sums[b] : a < b; };
  std::vector<Index> order(nodes_.size());
  std::iota(order.begin(), order.end(), root);
  std::ranges::nth_element(order, order.begin() + static_cast<std::ptrdiff_t>(count), is_heavier);
  const auto is_kept = [&](Index index) { return !is_heavier(order[count], index); };

  CallTree pruned;
  std::vector<Index> moved_to(nodes_.size());
  for (Index index = 1; index < nodes_.size(); ++index) {
    const auto& [parent, label, seconds] = nodes_[index];
    moved_to[index] =
        is_kept(parent) ? pruned.child(moved_to[parent], is_kept(index) ? label : others) : moved_to[parent];
    pruned.add(moved_to[index], seconds);
  }
  *this = std::move(pruned);
}

CallTree::Index NamedStacks::child(CallTree::Index parent, const std::string& name) {
  if (name == other_calls_name) return tree_.child(parent, CallTree::others);
  const auto [known, is_new] = labels_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return tree_.child(parent, known->second);
}

void NamedStacks::add(std::span<const StackRow> rows) {
  if (tree_.nodes().size() > most_merged_stack_nodes) tree_.prune(most_merged_stack_nodes / 4);
  std::vector<CallTree::Index> path{CallTree::root};
  for (const StackRow& row : rows) {
    if (!fits_below(row, path.size() - 1)) continue;
    path.resize(row.depth + 1);
    path.push_back(child(path.back(), row.name));
    add(path.back(), valid_seconds(row));
  }
}

std::vector<StackRow> NamedStacks::rows() const {
  CallTree tree = tree_;
  tree.prune(saved_stack_nodes);
  const std::vector<double> sums = tree.totals();
  std::vector<std::vector<CallTree::Index>> callees(sums.size());
  for (CallTree::Index index = 1; index < sums.size(); ++index)
    callees[tree.nodes()[index].parent].push_back(index);

  std::vector<StackRow> found;
  std::vector<std::pair<CallTree::Index, std::size_t>> waiting{{CallTree::root, 0}};
  while (!waiting.empty()) {
    const auto [index, level] = waiting.back();
    waiting.pop_back();
    const CallTree::Node& node = tree.nodes()[index];
    if (index != CallTree::root) {
      found.push_back({level - 1, node.label == CallTree::others ? other_calls_name : names_[node.label],
                       std::round(node.seconds * 1e6) / 1e6});
    }
    std::ranges::stable_sort(callees[index], {}, [&](CallTree::Index callee) { return sums[callee]; });
    for (const CallTree::Index callee : callees[index]) waiting.emplace_back(callee, level + 1);
  }
  return found;
}

std::string folded_stacks(std::span<const StackRow> rows) {
  std::string folded;
  std::vector<std::string> path;
  for (const StackRow& row : rows) {
    if (!fits_below(row, path.size())) continue;
    path.resize(row.depth);
    std::ranges::replace(path.emplace_back(printable(row.name)), ';', ':');
    const double milliseconds = std::round(valid_seconds(row) * 1000);
    if (milliseconds > 0) folded += text("{} {:.0f}\n", join(path, ";"), milliseconds);
  }
  return folded;
}

}  // namespace numawise
