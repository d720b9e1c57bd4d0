#include "schedule/scotch.hpp"

#include <set>

#include "base/error.hpp"
#include "schedule/module.hpp"
#include "schedule/scotch_module.h"

namespace numawise {
namespace {

const Module<NumawiseScotch>& scotch_module() {
  static const auto loaded = Module<NumawiseScotch>::load("scotch.so", "numawise_scotch", "Scotch");
  return loaded;
}

}  // namespace

std::string scotch_obstacle() { return scotch_module().obstacle; }

void partition_square(int side, const std::vector<int>& weights, int parts, std::vector<int>& owners) {
  const bool has_owners = !owners.empty();
  owners.resize(weights.size());
  if (parts == 1) return;
  if (!scotch_obstacle().empty()) throw Error(scotch_obstacle());
  std::vector<int> offsets{0};
  std::vector<int> edges;
  const auto at = [&](int x, int y) { return (y + side) % side * side + (x + side) % side; };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const std::set<int> neighbours{at(x - 1, y), at(x + 1, y), at(x, y - 1), at(x, y + 1)};
      edges.insert(edges.end(), neighbours.begin(), neighbours.end());
      offsets.push_back(static_cast<int>(edges.size()));
    }
  }
  if (scotch_module().calls->partition(side * side, offsets.data(), edges.data(), weights.data(), parts,
                                       has_owners ? 1 : 0, owners.data()) != 0)
    throw Error("Scotch could not partition the blocks");
}

}  // namespace numawise
