#include "measure/smt.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "measure/timed_loops.hpp"

namespace numawise {
namespace {

/// One thread's arrays, each a line longer than it need be so that they start in different cache sets.
struct alignas(4096) SmtArrays {
  std::array<std::array<double, smt_loop_elements + 8>, most_chains> values{};
  bool is_right = true;
};

}  // namespace

TimedResult measure_recursion(const CpuList& cpus, std::size_t chains, const Sampling& sampling) {
  std::vector<SmtArrays> own(cpus.size());
  // With a factor of -1 the values alternate for ever, and a multiplication takes as long as with any other.
  const auto start_of = [](std::size_t chain) { return 1.5 + static_cast<double>(chain); };
  for (SmtArrays& arrays : own) {
    for (std::size_t chain = 0; chain < chains; ++chain)
      arrays.values.at(chain)[smt_loop_elements - 1] = start_of(chain);
  }
  Team team(cpus);
  const auto run = [&](std::size_t sweeps, const Team::Job& afterwards) {
    return team.time(
        [&](std::size_t member) {
          std::array<double*, most_chains> starts{};
          for (std::size_t chain = 0; chain < chains; ++chain)
            starts.at(chain) = own[member].values.at(chain).data();
          update_recursively(std::span(starts).first(chains), smt_loop_elements, -1, sweeps);
        },
        afterwards);
  };
  TimedResult result{take_samples({run, cpus.size()}, sampling), true};
  for (const SmtArrays& arrays : own) {
    for (std::size_t i = 0; i < chains * smt_loop_elements; ++i) {
      const std::size_t chain = i / smt_loop_elements;
      if (arrays.values.at(chain)[i % smt_loop_elements] != (i % 2 == 0 ? -1 : 1) * start_of(chain))
        result.verified = false;
    }
  }
  return result;
}

TimedResult measure_scalar_sum(const CpuList& cpus, bool is_unrolled, const Sampling& sampling) {
  std::vector<SmtArrays> own(cpus.size());
  for (SmtArrays& arrays : own) std::iota(arrays.values[0].begin(), arrays.values[0].end(), 1);
  constexpr double sum_of_sweep = smt_loop_elements * (smt_loop_elements + 1) / 2.0;
  Team team(cpus);
  const auto run = [&](std::size_t sweeps, const Team::Job& afterwards) {
    return team.time(
        [&](std::size_t member) {
          const std::span<const double> values(own[member].values[0].data(), smt_loop_elements);
          own[member].is_right &= (is_unrolled ? sum_unrolled : sum_in_one_chain)(values, sweeps) ==
                                  sum_of_sweep * static_cast<double>(sweeps);
        },
        afterwards);
  };
  Samples samples = take_samples({run, cpus.size()}, sampling);
  return {std::move(samples), std::ranges::all_of(own, &SmtArrays::is_right)};
}

}  // namespace numawise
