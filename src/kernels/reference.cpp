#include "kernels/reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace numawise {
namespace {

/// A prime, so that a loop that is off by some vectors, lines or pages meets other values.
constexpr std::size_t period = 1021;
/// FMA rounds once where the interpreter rounds twice.
constexpr double tolerance = 1e-12;

/// Never denormal, and different in each array. Every bit of the fraction is in use, or the sum of bit
/// patterns would wrap to 0 after some thousand sweeps.
double input_value(std::size_t array, std::size_t index) {
  return 1 + static_cast<double>((index * (2 * array + 3) + 17 * array) % period) / 17;
}

}  // namespace

Reference::Reference(const Kernel& kernel) : written_(kernel.written), patterns_(kernel.arrays.size()) {
  for (std::size_t i = 0; i < kernel.scalars.size(); ++i) scalars_.push_back(3 + static_cast<double>(i));
  std::vector<double> operands;
  for (std::size_t index = 0; index < period; ++index) {
    operands.clear();
    for (const auto& [is_array, position] : kernel.operands) {
      operands.push_back(is_array ? input_value(position, index) : scalars_[position]);
    }
    for (std::size_t array = 0; array < patterns_.size(); ++array) {
      patterns_[array].push_back(array == written_ ? kernel.formula.evaluate(operands)
                                                   : input_value(array, index));
    }
  }
}

void Reference::fill(std::span<double* const> arrays, std::size_t elements) const {
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    for (std::size_t start = 0; start < elements && array != written_; start += period) {
      std::copy_n(patterns_[array].begin(), std::min(period, elements - start), arrays[array] + start);
    }
  }
  spoil_output(arrays, elements);
}

void Reference::spoil_output(std::span<double* const> arrays, std::size_t elements) const {
  if (written_) std::fill_n(arrays[*written_], elements, std::numeric_limits<double>::quiet_NaN());
}

bool Reference::output_is_right(std::span<double* const> arrays, std::size_t elements) const {
  if (!written_) return true;
  const auto agree = [](double got, double wanted) {
    return std::abs(got - wanted) <= tolerance * std::abs(wanted);
  };
  for (std::size_t start = 0; start < elements; start += period) {
    const double* output = arrays[*written_] + start;
    if (!std::equal(output, output + std::min(period, elements - start), patterns_[*written_].begin(),
                    agree)) {
      return false;
    }
  }
  return true;
}

std::uint64_t Reference::return_value(std::size_t elements, std::size_t sweeps) const {
  if (written_) return 0;
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < period; ++index) {
    const std::size_t occurrences = elements / period + (index < elements % period ? 1 : 0);
    sum += std::bit_cast<std::uint64_t>(patterns_.front()[index]) * occurrences;
  }
  return sum * sweeps;
}

}  // namespace numawise
