#include "report/comparison.hpp"
#include "test.hpp"

namespace numawise {
namespace {

std::vector<double> exponentials(std::vector<double> logs) {
  for (double& each : logs) each = std::exp(each);
  return logs;
}

TEST_CASE("an interval has the width that Student's table gives") {
  const auto reach = [](const std::vector<double>& logs, double confidence) {
    return std::log(confidence_interval(exponentials(logs), confidence)->second);
  };
  CHECK(std::abs(reach({-1, 0, 1}, 0.95) - 4.303 / std::sqrt(3)) < 0.001);
  CHECK(std::abs(reach({-1, -1, 1, 1}, 0.95) - 3.182 / std::sqrt(3)) < 0.001);
  CHECK(std::abs(reach({-1, -1, 0, 1, 1}, 0.99) - 4.604 / std::sqrt(5)) < 0.001);
  CHECK(!estimate_of({1, 2}).ci95);
}

TEST_CASE("one outlier among six samples does not widen the interval") {
  const Estimate estimate = estimate_of({2.0, 2.02, 1.98, 0.4, 2.01, 1.99});
  CHECK((estimate.interval()->first > 1.95 && estimate.interval()->second < 2.05));
}

TEST_CASE("noise is told from drift and from differences between alternatives") {
  std::vector<std::vector<double>> series(2);
  for (int i = 0; i < 200; ++i)
    series[i % 2].push_back((1 + i % 2) * std::exp(0.001 * i + (i % 4 < 2 ? 0.01 : 0)));
  CHECK((noise_of(series) > 0.008 && noise_of(series) < 0.015));
}

TEST_CASE("a race drops a clear loser, and is not misled by drift") {
  using Entrants = std::vector<std::size_t>;
  Race race(4);
  CHECK(race.undecided(0.02, 9) == Entrants{0, 1, 2, 3});
  race.withdraw(3);
  race.add(0, 0, 1.12);
  race.add(1, 0, 1.0);
  race.add(2, 0, 1.01);
  CHECK(race.undecided(0.02, 9) == Entrants{1, 2});
  CHECK(race.undecided(0.1, 9).size() == 3);
  for (std::size_t round = 1; round < 6; ++round) {
    race.add(1, round, 1.21);
    race.add(2, round, 1.2);
  }
  CHECK(race.ranking(0.05) == Entrants{2, 1, 0});
}

TEST_CASE("the present choice wins a race that is closer than its head start") {
  for (const double rival : {0.99, 0.95}) {
    Race race(2, 0.02);
    race.add(0, 0, 1);
    race.add(1, 0, rival);
    CHECK(race.ranking(0.01).front() == (rival > 0.98 ? 0 : 1));
  }
}

}  // namespace
}  // namespace numawise
