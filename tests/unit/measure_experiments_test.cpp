#include <set>

#include "measure/chain.hpp"
#include "measure/curve_analysis.hpp"
#include "measure/warnings.hpp"
#include "property.hpp"

namespace numawise {

TEST_CASE("plateaus are the flat runs of each level, without the slopes between them") {
  const std::vector<CacheLevel> levels{{"L1", 32}, {"L2", 512}};
  const std::vector<Plateau> found = find_plateaus({{2, 60},
                                                    {4, 98},
                                                    {8, 100},
                                                    {16, 102},
                                                    {32, 70},
                                                    {64, 50},
                                                    {128, 51},
                                                    {256, 49},
                                                    {512, 30},
                                                    {1024, 15},
                                                    {2048, 10},
                                                    {4096, 10}},
                                                   levels);
  CHECK(found.at(0).height.value == 100);
  CHECK(std::pair(found.at(0).from_bytes, found.at(0).to_bytes) ==
        std::pair(std::uint64_t{4}, std::uint64_t{16}));
  CHECK(found.at(1).height.value == 50);
  CHECK(found.at(2).level == "memory");
  CHECK(found.at(2).height.value == 10);
  CHECK_FALSE(find_plateaus({{64, 50}, {128, 35}, {256, 20}}, levels).at(1).height.value);
}

TEST_CASE("a curve saturates only if it levels off") {
  CHECK(find_saturation({{1, 10}, {2, 20}, {3, 29}, {4, 31}, {5, 31}, {6, 30}})->x == 3);
  CHECK(find_saturation({{1, 30}, {2, 31}})->x == 1);
  CHECK_FALSE(find_saturation({{1, 10}}));
  std::vector<CurvePoint> linear;
  for (std::uint64_t threads = 1; threads <= 64; ++threads) {
    linear.push_back({threads, 10 * static_cast<double>(threads)});
    CHECK_FALSE(find_saturation(linear));
  }
}

TEST_CASE("a shuffle visits every line once") {
  check_property([] {
    const auto count = static_cast<std::uint64_t>(draw(2, 600));
    const Shuffle shuffle(count);
    std::set<std::uint64_t> seen;
    for (std::uint64_t position = 0; position < count; ++position) seen.insert(shuffle.at(position));
    RC_ASSERT(seen.size() == count && *seen.rbegin() == count - 1);
  });
}

TEST_CASE("a shuffle has no stride for a prefetcher to find") {
  const Shuffle shuffle(4096);
  std::set<std::uint64_t> strides;
  for (std::uint64_t position = 1; position < 4096; ++position)
    strides.insert(shuffle.at(position) - shuffle.at(position - 1));
  CHECK(strides.size() > 2000);
}

TEST_CASE("noise is a wide middle half, and not one outlier") {
  CHECK_FALSE(noise_warning(summarize({100, 101, 102, 99, 98, 500})));
  CHECK(noise_warning(summarize({100, 120, 140, 80, 90, 110})));
}

}  // namespace numawise
