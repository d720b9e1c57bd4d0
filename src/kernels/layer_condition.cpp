#include "kernels/layer_condition.hpp"

namespace numawise {

std::uint64_t longest_block_row(std::uint64_t cache_bytes) { return cache_bytes / (2 * sizeof(double)); }

std::uint64_t largest_block_rows(std::uint64_t row_sites, std::uint64_t cache_bytes) {
  return longest_block_row(cache_bytes) / row_sites;
}

LayerCondition layer_condition(const GridLayers& grid, std::uint64_t cache_bytes) {
  const std::uint64_t rows = largest_block_rows(grid.row_sites, cache_bytes);
  if (rows == 0) return LayerCondition::none;
  return grid.dimensions == 2 || rows >= grid.rows_per_layer ? LayerCondition::layers : LayerCondition::rows;
}

double bytes_per_update(int dimensions, LayerCondition condition, bool has_nontemporal_stores) {
  const int loads = condition == LayerCondition::layers ? 1
                    : condition == LayerCondition::rows ? 3
                                                        : 2 * dimensions - 1;
  return static_cast<double>(sizeof(double)) * (loads + (has_nontemporal_stores ? 1 : 2));
}

}  // namespace numawise
