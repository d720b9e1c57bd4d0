// Places arrays from OpenMP's threads, and asks the kernel where their pages went.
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
  // The constructor writes every element from this thread, and so decides where all pages go.
  const std::vector<double> plain(count);
  show("plain", plain.data());

  // These two have their pages made beforehand, by the threads that schedule(static) gives them to.
  const std::vector<double, numawise::FirstTouchAllocator<double>> placed(count);
  show("vector", placed.data());
  const std::unique_ptr<Particle[]> particles(new Particle[count]);
  show("objects", particles.get());

  // Where accesses follow no partition, spread the pages evenly.
  const numawise::PlacedMemory table(count * sizeof(double), {numawise::PagePolicy::interleave});
  numawise::first_touch(table.data(), count, sizeof(double), numawise::OpenMpStatic());
  show("interleaved", table.data());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
