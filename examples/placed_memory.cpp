// Shows placed memory. It allocates four arrays in different ways, and prints how many pages of each are on
// each NUMA node.
//
// To build and run it:
//   c++ -std=c++17 -O2 -fopenmp placed_memory.cpp $(pkg-config --cflags --libs numawise)
//   pin ./a.out
#include <cstdio>
#include <numawise/memory.hpp>
#include <vector>

namespace {

constexpr std::size_t count = std::size_t{1} << 21U;

struct Particle : numawise::FirstTouchArrays<> {
  double mass = 1;
};

void show(const char* name, const void* array) {
  std::printf("%-12s", name);
  for (const auto& [node, pages] : numawise::page_census(array, count * sizeof(double)))
    std::printf(" node %d: %llu", node, static_cast<unsigned long long>(pages));
  std::printf("\n");
}

}  // namespace

int main() try {
  // The constructor writes every element from this thread, so all pages go to this thread's node.
  const std::vector<double> plain(count);
  show("plain", plain.data());

  // In these two arrays, each page is created by the thread that would get it under schedule(static).
  const std::vector<double, numawise::FirstTouchAllocator<double>> placed(count);
  show("vector", placed.data());
  const std::unique_ptr<Particle[]> particles(new Particle[count]);
  show("objects", particles.get());

  // If any thread may access any element, spread the pages evenly over the nodes.
  const numawise::PlacedMemory table(count * sizeof(double), {numawise::PagePolicy::interleave});
  numawise::first_touch(table.data(), count, sizeof(double), numawise::OpenMpStatic());
  show("interleaved", table.data());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
