// Shows locality queues with OpenMP tasks. Each task takes a block of data from the NUMA node on which it
// happens to run.
//
// To build and run it:
//   c++ -std=c++17 -O2 -fopenmp queues_openmp.cpp $(pkg-config --cflags --libs numawise)
//   pin ./a.out
#include <algorithm>
#include <cstdio>
#include <numawise/memory.hpp>
#include <numawise/queues.hpp>

int main() try {
  constexpr std::size_t blocks = 512;
  constexpr std::size_t block_size = 8192;
  std::vector<double, numawise::FirstTouchAllocator<double>> data(blocks * block_size);
  numawise::LocalityQueues queues;

#pragma omp parallel
#pragma omp single
  for (std::size_t n = 0; n < blocks; ++n) {
    // OpenMP holds only a limited number of waiting tasks. Jumping through the blocks keeps the queues of all
    // nodes supplied.
    const std::size_t block = n * 67 % blocks;
    queues.enqueue(block, queues.domains().of_pages(&data[block * block_size], block_size * sizeof(double)));
#pragma omp task
    {
      double* own = &data[queues.dequeue_for_task() * block_size];
      for (std::size_t i = 0; i < block_size; ++i) own[i] += 1;
    }
  }

  const numawise::FetchCounts counts = queues.counts();
  std::printf("%llu blocks were local, %llu stolen\n", static_cast<unsigned long long>(counts.local),
              static_cast<unsigned long long>(counts.stolen));
  return std::all_of(data.begin(), data.end(), [](double value) { return value == 1; }) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
