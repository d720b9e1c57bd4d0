#include "analysis/vector_use.hpp"

#include "test.hpp"

namespace numawise {
namespace {

VectorUse run_with_scalar_loop() {
  const LoopShape shape{
      .instructions = 20, .arithmetic = 14, .vector_bytes = 8, .element_bytes = 8, .arithmetic_cycles = 7};
  return {.loops = {{.place = {.function = "f"}, .shape = shape, .seconds = 5}},
          .sampled_seconds = 10,
          .cpu_vector_bytes = 64,
          .useful_vector_bytes = 32};
}

TEST_CASE("the gain of vectors is half of what the lanes promise, for the loop's share of the run") {
  const auto found = narrow_vectors_finding(run_with_scalar_loop(), 10);
  REQUIRE(found);
  CHECK(std::abs(*found->gain - 0.5 * (1 - 1 / 2.5)) < 1e-9);
  CHECK(found->text.find("1 number at a time, where this CPU can do 8") != std::string::npos);
  CHECK_FALSE(narrow_vectors_finding(run_with_scalar_loop(), 100));
}

TEST_CASE("each reason why vectors would not help removes the finding") {
  const std::vector<void (*)(HotLoop&)> changes{
      [](HotLoop& loop) { loop.shape.vector_bytes = 32; },
      [](HotLoop& loop) { loop.shape.vector_bytes = 16, loop.shape.is_avx = true; },
      [](HotLoop& loop) { loop.shape.is_plain = false; },
      [](HotLoop& loop) { loop.shape.updates_in_place = true; },
      [](HotLoop& loop) { loop.shape.inner_branches = 1; },
      [](HotLoop& loop) { loop.shape.instructions = 50; },
      [](HotLoop& loop) { loop.shape.chain_cycles = 4; },
      [](HotLoop& loop) { loop.memory_seconds = 2; },
      [](HotLoop& loop) { loop.seconds = 1; }};
  for (std::size_t number = 0; number < changes.size(); ++number) {
    VectorUse use = run_with_scalar_loop();
    changes[number](use.loops[0]);
    INFO("change " << number);
    CHECK_FALSE(narrow_vectors_finding(use, 10));
  }
}

}  // namespace
}  // namespace numawise
