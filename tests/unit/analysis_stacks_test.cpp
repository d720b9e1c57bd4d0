#include "analysis/stacks.hpp"

#include "property.hpp"

namespace numawise {
namespace {

TEST_CASE("pruning keeps all the time, and the heaviest stack") {
  check_property([] {
    CallTree tree;
    tree.add(tree.child(tree.child(CallTree::root, 0), 100), 1000);
    const int stacks = draw(0, 200);
    for (int stack = 0; stack < stacks; ++stack) {
      CallTree::Index node = CallTree::root;
      for (int depth = draw(1, 5); depth > 0; --depth) node = tree.child(node, draw(0, 4));
      tree.add(node, 1);
    }
    const auto kept = static_cast<std::size_t>(draw(2, 50));
    tree.prune(kept);
    RC_ASSERT(tree.nodes().size() <= 2 * (kept + 1));
    RC_ASSERT(tree.totals().front() == 1000.0 + stacks);
    RC_ASSERT(tree.nodes()[tree.child(tree.child(CallTree::root, 0), 100)].seconds == 1000.0);
  });
}

TEST_CASE("ranks' stacks add up, and are folded in milliseconds") {
  const std::vector<StackRow> first{{0, "main", 0}, {1, "dot", 0.25}, {1, "a;b\n", 0.001}};
  const std::vector<StackRow> damaged{{0, "main", NAN}, {7, "lost", 1}, {1, "dot", 1}, {2, "inner", -1}};
  NamedStacks merged;
  merged.add(first);
  merged.add(damaged);
  CHECK(folded_stacks(merged.rows()) == "main;dot 1250\nmain;a:b\\n 1\n");
  CHECK(folded_stacks(damaged) == "main;dot 1000\n");
}

TEST_CASE("the saved stacks do not grow with the number of different ones") {
  NamedStacks stacks;
  for (int rank = 0; rank < 25'000; ++rank) {
    stacks.add(std::vector<StackRow>{{0, "main", 1}, {1, std::to_string(rank), 1}});
  }
  const std::vector<StackRow> rows = stacks.rows();
  CHECK(rows.size() < 400);
  CHECK(std::accumulate(rows.begin(), rows.end(), 0.0,
                        [](double sum, auto& row) { return sum + row.seconds; }) == 50'000);
  CHECK(rows[1].name == other_calls_name);
}

}  // namespace
}  // namespace numawise
