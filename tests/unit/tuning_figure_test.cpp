#include "test.hpp"
#include "tuning/figure_pattern.hpp"

namespace numawise {
namespace {

TEST_CASE("a pattern finds the figure that a program prints", "[tuning]") {
  const auto figure = [](const char* pattern, const char* line) {
    return FigurePattern(pattern).in_line(line);
  };
  CHECK(figure("rate: ([0-9.]+)", "step 7, rate: 12.5 of 99") == 12.5);
  CHECK(figure(R"(([\d.]+) MLUP/s)", "3 threads: 250.5 MLUP/s") == 250.5);
  CHECK(figure(R"(t=\s*([\d\.e\-]+))", "t=  2.5e-1\\") == 0.25);
  CHECK(figure(R"(\d+ GB/s)", "run 2: 40 GB/s") == 40);
  CHECK(figure("L2 rate.*", "L2 rate is 1.5D+03") == 1500);
  CHECK(figure("Time", "Time.......5") == 5);
  CHECK(figure("gain", "gain = -3") == -3);
  CHECK(!figure("MLUP/s", "250 MLUP/s at 20 degrees"));
  CHECK(!figure("rate (.*)", "rate nan"));
  CHECK(!figure("rate", "speed 3"));
}

}  // namespace
}  // namespace numawise
