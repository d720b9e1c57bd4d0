// Shows first touch and locality queues with oneTBB. Each iteration takes a block of data from the NUMA node
// on which it happens to run.
//
// To build and run it:
//   c++ -std=c++17 -O2 queues_tbb.cpp $(pkg-config --cflags --libs numawise tbb)
//   pin ./a.out
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdio>
#include <numawise/memory.hpp>
#include <numawise/queues.hpp>

namespace {

struct TbbStatic {
  void operator()(std::size_t count, const std::function<void(std::size_t, std::size_t)>& part) const {
    tbb::parallel_for(
        tbb::blocked_range<std::size_t>(0, count),
        [&](const auto& range) { part(range.begin(), range.end()); }, tbb::static_partitioner());
  }
};

}  // namespace

int main() try {
  constexpr std::size_t blocks = 512;
  constexpr std::size_t block_size = 8192;
  std::vector<double, numawise::FirstTouchAllocator<double, TbbStatic>> data(blocks * block_size);

  numawise::LocalityQueues queues;
  for (std::size_t block = 0; block < blocks; ++block)
    queues.enqueue(block, queues.domains().of_pages(&data[block * block_size], block_size * sizeof(double)));

  // TBB decides how many blocks each thread gets, and the queues decide which blocks those are.
  tbb::parallel_for(std::size_t{0}, blocks, [&](std::size_t) {
    double* own = &data[queues.dequeue_for_task() * block_size];
    for (std::size_t i = 0; i < block_size; ++i) own[i] += 1;
  });

  const numawise::FetchCounts counts = queues.counts();
  std::printf("%llu blocks were local, %llu stolen\n", static_cast<unsigned long long>(counts.local),
              static_cast<unsigned long long>(counts.stolen));
  return std::all_of(data.begin(), data.end(), [](double value) { return value == 1; }) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
