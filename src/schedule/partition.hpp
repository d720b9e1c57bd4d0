#pragma once

#include <functional>
#include <span>

#include "base/id_set.hpp"
#include "include/numawise/pattern.hpp"

// Ways to cut a loop into blocks, as pure functions.
namespace numawise {

/// Gives the node of the page at each address, or a negative number.
using NodeFinder = std::function<void(std::span<const void* const> addresses, std::span<int> nodes)>;

/// Neighbouring iterations whose pages lie in one domain, or nowhere yet, form a block. The smallest are then
/// merged until there are at most twice as many as domains. Long loops and large tiles are sampled.
std::vector<IterationBlock> partition_by_pages(const Pattern& pattern, const Domains& domains,
                                               const NodeFinder& find);

/// Cuts `count` items into shares in proportion to the weights. Returns where each begins, and the end.
std::vector<std::size_t> weighted_borders(std::size_t count, std::span<const double> weights);

/// A static schedule in which threads whose neighbour is on another node, and whose edge data is therefore
/// remote, get less work.
class BorderWeights {
 public:
  /// `nodes` are those of the threads, in the order of their shares.
  explicit BorderWeights(const std::vector<int>& nodes);

  /// False if all threads are of one kind, so that there is nothing to weigh.
  [[nodiscard]] bool can_differ() const;
  /// Given how long each thread was busy under the present weights, changes them so that both kinds
  /// take equally long.
  void calibrate(std::span<const double> busy_seconds);
  [[nodiscard]] std::vector<double> weights() const;
  /// From 0.5 to 1. The other threads have a weight of 1.
  [[nodiscard]] double border_weight() const { return border_weight_; }
  [[nodiscard]] const std::vector<bool>& is_at_border() const { return is_at_border_; }

 private:
  std::vector<bool> is_at_border_;
  double border_weight_ = 1;
};

}  // namespace numawise
