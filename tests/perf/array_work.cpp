// Loops on which the table of allocations costs the most. Each prints its seconds and its peak megabytes.
//   array_work stream MEGABYTES SWEEPS    allocates three arrays, and runs a triad on them
//   array_work blocks ROUNDS              allocates, fills and frees small blocks with malloc
//   array_work nodes ROUNDS               the same with the nodes of a std::list
#include <omp.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <list>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr long blocks_in_round = 1000;

bool stream(long megabytes, long sweeps) {
  const long count = megabytes * 1000000 / 24;
  const std::unique_ptr<double[]> a(new double[count]);
  const std::unique_ptr<double[]> b(new double[count]);
  const std::unique_ptr<double[]> c(new double[count]);
#pragma omp parallel for
  for (long i = 0; i < count; ++i) a[i] = b[i] = c[i] = 1;
  for (long sweep = 0; sweep < sweeps; ++sweep) {
#pragma omp parallel for
    for (long i = 0; i < count; ++i) a[i] = b[i] + 3 * c[i];
  }
  return a[count - 1] == 4;
}

bool allocate_blocks(long rounds) {
  std::vector<long*> blocks(blocks_in_round);
  long sum = 0;
  for (long round = 0; round < rounds; ++round) {
    for (long i = 0; i < blocks_in_round; ++i) {
      blocks[i] = static_cast<long*>(std::malloc(16 + i % 7 * 16));
      *blocks[i] = 1;
    }
    for (long* block : blocks) {
      sum += *block;
      std::free(block);
    }
  }
  return sum == rounds * blocks_in_round;
}

bool allocate_nodes(long rounds) {
  long sum = 0;
  for (long round = 0; round < rounds; ++round) {
    const std::list<long> nodes(blocks_in_round, 1);
    sum = std::accumulate(nodes.begin(), nodes.end(), sum);
  }
  return sum == rounds * blocks_in_round;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const std::string loop = arguments[1];
  const long first = std::atol(arguments[2]);
  const double start = omp_get_wtime();
  const bool is_right = loop == "stream"   ? stream(first, std::atol(arguments[count - 1]))
                        : loop == "blocks" ? allocate_blocks(first)
                                           : allocate_nodes(first);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%f %f\n", omp_get_wtime() - start, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  return is_right ? 0 : 1;
}
