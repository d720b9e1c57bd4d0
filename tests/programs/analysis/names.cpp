// Spends its time in a template's method, in a lambda, and in filling vectors.
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace solver {

volatile double sink;

template <typename Cell, typename Names = std::map<std::string, Cell>>
struct Grid {
  std::vector<Cell> cells = std::vector<Cell>(1000, 1);

  [[gnu::noinline]] Cell sweep(const Names& /*names*/, int rounds) const {
    Cell sum = sink;
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < cells.size(); ++i) sum = sum / 2 + cells[i];  // sweep's line
    }
    return sum;
  }
};

[[gnu::noinline]] void fill(std::size_t size) {
  std::vector<double> values(size);  // allocation
  asm volatile("" : : "r"(values.data()) : "memory");
}

}  // namespace solver

int main() {
  solver::sink = solver::Grid<double>().sweep({}, 20'000);
  solver::sink = solver::Grid<float>().sweep({}, 20'000);
  [](long steps) __attribute__((noinline)) {
    double value = solver::sink;
    for (long step = 0; step < steps; ++step) value = value * 0.999 + 1;
    solver::sink = value;
  }
  (30'000'000);
  solver::fill(8'000'000);
}
