// Shows access patterns. The loop says which tile of a matrix each iteration touches, and the scheduler runs
// the iteration on the NUMA node of that tile. The loop runs first in an OpenMP region, and then on a
// ThreadTeam.
//
// To build and run it:
//   c++ -std=c++17 -O2 -fopenmp access_pattern.cpp $(pkg-config --cflags --libs numawise)
//   pin ./a.out
#include <algorithm>
#include <cstdio>
#include <numawise/pattern.hpp>

int main() try {
  constexpr std::int64_t side = 1024;
  constexpr std::int64_t tile = 32;
  numawise::ThreadTeam team;
  std::vector<double, numawise::FirstTouchAllocator<double>> storage(side * side);
  double* matrix = storage.data();

  const auto tiles = numawise::Pattern::array(matrix, sizeof(double), {side, side}, "^32,^32",
                                              {{0, side, tile}, {0, side, tile}});
  const auto raise_tile = [&](std::int64_t row, std::int64_t column) {
    for (std::int64_t i = row; i < row + tile; ++i) {
      for (std::int64_t j = column; j < column + tile; ++j) matrix[i * side + j] += 1;
    }
  };

  numawise::PatternScheduler scheduler;
#pragma omp parallel
  for (int sweep = 0; sweep < 3; ++sweep) scheduler.omp_for(tiles, raise_tile);
  scheduler.run(team, tiles, raise_tile);

  for (const numawise::IterationBlock& block : scheduler.blocks()) {
    std::printf("tiles %llu to %llu: domain %d\n", static_cast<unsigned long long>(block.begin),
                static_cast<unsigned long long>(block.end),
                block.domain ? static_cast<int>(*block.domain) : -1);
  }
  std::printf("%llu plan for 4 loops\n", static_cast<unsigned long long>(scheduler.plans_made()));
  return std::all_of(storage.begin(), storage.end(), [](double value) { return value == 4; }) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
