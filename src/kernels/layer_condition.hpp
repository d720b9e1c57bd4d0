#pragma once

#include <cstdint>

// What a Jacobi update costs in traffic, by how much of the grid a cache keeps. `cache_bytes` is what one
// thread can count on, usually half of its share.
namespace numawise {

struct GridLayers {
  int dimensions = 3;
  std::uint64_t row_sites = 0;
  std::uint64_t rows_per_layer = 1;  ///< In three dimensions.
};

enum class LayerCondition {
  layers,  ///< Two layers fit, so each site is loaded once. In two dimensions a layer is a row.
  rows,    ///< Only two rows do.
  none,
};

LayerCondition layer_condition(const GridLayers& grid, std::uint64_t cache_bytes);

/// The bytes that an update moves between that cache and the next level, write-allocate included.
double bytes_per_update(int dimensions, LayerCondition condition, bool has_nontemporal_stores);

/// The most rows that a block can have if two of its layers are to fit; 0 if not even one.
std::uint64_t largest_block_rows(std::uint64_t row_sites, std::uint64_t cache_bytes);

/// The same for the length of a row.
std::uint64_t longest_block_row(std::uint64_t cache_bytes);

}  // namespace numawise
