#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace numawise {

/// A node of a tree of calls. Its caller is the nearest earlier row whose depth is one less.
struct StackRow {
  std::size_t depth = 0;
  std::string name{};
  double seconds = 0;  ///< CPU time in it, without the rows below it.

  static void map_json(auto& json, auto& self) {
    json("depth", self.depth);
    json("name", self.name);
    json("seconds", self.seconds);
  }
};

/// Time by call stack. A frame is a number whose meaning is up to the user.
class CallTree {
 public:
  using Label = std::uint64_t;
  using Index = std::uint32_t;
  struct Node {
    Index parent = 0;  ///< It comes before its children.
    Label label = 0;
    double seconds = 0;
  };

  static constexpr Index root = 0;
  /// Stands for the calls that have been pruned.
  static constexpr Label others = UINT64_MAX;

  /// Adds the node if it is new.
  Index child(Index parent, Label label);
  void add(Index node, double seconds) { nodes_[node].seconds += seconds; }
  /// Keeps that many of the heaviest nodes, and gives the rest's time to `others` below their callers.
  void prune(std::size_t count);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  /// For each node, its time and that of all below it.
  [[nodiscard]] std::vector<double> totals() const;

 private:
  using Edge = std::pair<Index, Label>;
  struct EdgeHash {
    std::size_t operator()(const Edge& edge) const noexcept {
      return edge.first * 0x9e3779b97f4a7c15U + edge.second;
    }
  };

  std::vector<Node> nodes_{1};
  std::unordered_map<Edge, Index, EdgeHash> children_;
};

/// Time by stack of names, from one run or from many ranks. Its memory is bounded.
class NamedStacks {
 public:
  CallTree::Index child(CallTree::Index parent, const std::string& name);
  void add(CallTree::Index node, double seconds) { tree_.add(node, seconds); }
  /// Skips the rows of a damaged file that fit nowhere.
  void add(std::span<const StackRow> rows);

  /// A few hundred, whose time adds up to all that was added.
  [[nodiscard]] std::vector<StackRow> rows() const;

 private:
  CallTree tree_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, CallTree::Label> labels_;
};

/// The name of the row that stands for many small calls.
constexpr const char* other_calls_name = "[other]";

/// Lines such as "main;solve;dot 1250", in milliseconds of CPU time, which flame-graph viewers read.
std::string folded_stacks(std::span<const StackRow> rows);

}  // namespace numawise
