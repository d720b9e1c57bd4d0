#include <random>

#include "measure/variant_trial.hpp"
#include "test.hpp"

namespace numawise {
namespace {

/// Of 200 trials among candidates whose first is plain, how many choose `wanted`. `noisy` gives a run's time.
template <typename Noisy>
int times_chosen(std::size_t wanted, std::size_t candidates, Noisy noisy) {
  std::mt19937 generator(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<bool> is_plain(candidates);
  is_plain.front() = true;
  int chosen = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::size_t runs = 0;
    const auto timer = [&](std::size_t candidate) {
      ++runs;
      return noisy(candidate, generator) * std::lognormal_distribution(0.0, 0.03)(generator);
    };
    chosen += VariantTrial(is_plain, timer).choose() == wanted ? 1 : 0;
    REQUIRE(runs <= VariantTrial::most_runs(candidates));
  }
  return chosen;
}

TEST_CASE("a variant that is now and then the fastest, and mostly slow, does not win") {
  CHECK(times_chosen(0, 20, [](std::size_t candidate, std::mt19937& generator) {
          return candidate == 0 ? 1 / 49.0 : generator() % 4 == 0 ? 1 / 50.0 : 1 / 27.0;
        }) >= 190);
}

TEST_CASE("the plain variant wins most ties, and loses to a clearly faster one") {
  CHECK(times_chosen(0, 3, [](std::size_t, std::mt19937&) { return 1.0; }) >= 140);
  CHECK(times_chosen(
            17, 30, [](std::size_t candidate, std::mt19937&) { return candidate == 17 ? 0.9 : 1.0; }) >= 190);
}

TEST_CASE("a second look forgets the times that have misled the first") {
  std::vector<double> seconds{1, 0.8, 1.5, 2, 2, 2};
  VariantTrial trial({true, false, false, false, false, false},
                     [&](std::size_t each) { return seconds[each]; });
  REQUIRE(trial.choose() == 1);
  CHECK(trial.choose_again(1) == 1);
  seconds[1] = 1.3;
  CHECK(trial.choose_again(1) == 0);
  CHECK(trial.median_seconds(1) == 1.3);
}

}  // namespace
}  // namespace numawise
