#include "kernels/reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/format.hpp"

namespace numawise {
namespace {

using Form = Kernel::Form;

/// A prime, so that a loop that is off by some vectors, lines or pages meets other values.
constexpr std::size_t period = 1021;
constexpr std::size_t most_gathers_checked = 65'536;

double element_at(const Kernel& kernel, const char* array, std::size_t index) {
  return kernel.is_single ? reinterpret_cast<const float*>(array)[index]
                          : reinterpret_cast<const double*>(array)[index];
}

double in_precision(const Kernel& kernel, double value) {
  return kernel.is_single ? static_cast<float>(value) : value;
}

/// Writes `pattern` again and again.
void tile(const Kernel& kernel, char* start, std::size_t lines, const std::vector<double>& pattern) {
  const std::vector<float> singles(pattern.begin(), pattern.end());
  const void* bytes = kernel.is_single ? static_cast<const void*>(singles.data()) : pattern.data();
  const std::size_t size = pattern.size() * kernel.element_bytes();
  for (std::size_t done = 0; done < lines * line_bytes; done += size)
    std::memcpy(start + done, bytes, std::min(size, lines * line_bytes - done));
}

template <typename Element>
bool follows_pattern(const char* array, std::size_t elements, const std::vector<double>& low,
                     const std::vector<double>& high) {
  for (std::size_t start = 0; start < elements; start += period) {
    const Element* values = reinterpret_cast<const Element*>(array) + start;
    for (std::size_t i = 0; i < std::min(period, elements - start); ++i) {
      if (!(values[i] >= low[i] && values[i] <= high[i]) && !std::isnan(low[i])) return false;
    }
  }
  return true;
}

}  // namespace

Reference::Reference(const Kernel& kernel) : kernel_(kernel) {
  for (std::size_t i = 0; i < kernel.scalars.size(); ++i) scalars_.push_back(3 + static_cast<double>(i));
  for (std::size_t index = 0; index < period; ++index) terms_.push_back(result(index, index, 1));
  const auto undefined = static_cast<std::size_t>(
      std::ranges::count_if(terms_, [](double term) { return !std::isfinite(term); }));
  if (undefined > (kernel.form == Form::reduce ? 0 : period / 2)) {
    throw Error(
        text("the loop of {} divides by zero or overflows on bench's inputs, so it cannot be verified",
             kernel.name),
        "avoid dividing by a difference, and very large constants");
  }
  if (kernel.form != Form::reduce) return;
  double largest = 1;
  for (const double term : terms_) largest = std::max(largest, std::abs(term));
  sums_exactly_ =
      largest <= 64 && std::ranges::all_of(terms_, [](double term) { return term == std::trunc(term); });
  // Whole numbers add up without rounding while their sum fits the fraction.
  const double exact_lines = (kernel.is_single ? 0x1p24 : 0x1p53) / largest /
                             static_cast<double>(kernel.line_elements() * kernel.repeats);
  lines_per_sum_ = sums_exactly_ ? std::bit_floor(static_cast<std::size_t>(exact_lines))
                                 : std::size_t{1} << (kernel.is_single ? 10U : 20U);
}

/// Never zero or denormal, and different in each array. A sum gets small whole numbers, so that it is exact.
/// Other loops get full fractions, or a sum of bit patterns would wrap to 0 after some thousand sweeps.
double Reference::input(std::size_t array, std::uint64_t index) const {
  const std::uint64_t step = (index % period * (2 * array + 3) + 17 * array) % period;
  if (kernel_.form == Form::reduce) return static_cast<double>(1 + step * step % period % 3);
  return in_precision(kernel_, 1 + static_cast<double>(step) / 17);
}

double Reference::result(std::uint64_t index, std::uint64_t gathered_index, std::size_t sweeps) const {
  double value = kernel_.written ? input(*kernel_.written, index) : 0;
  std::vector<double> operands;
  for (std::size_t sweep = 0; sweep < (kernel_.is_in_place() ? sweeps : 1); ++sweep) {
    operands.clear();
    for (const auto& [is_array, position] : kernel_.operands) {
      if (!is_array) {
        operands.push_back(scalars_[position]);
      } else {
        operands.push_back(position == kernel_.written
                               ? value
                               : input(position, position == kernel_.gathered ? gathered_index : index));
      }
    }
    value = in_precision(kernel_, kernel_.formula.evaluate(operands));
  }
  return value;
}

void Reference::write_input(std::size_t array, char* start, std::uint64_t first_index,
                            std::size_t lines) const {
  std::vector<double> pattern;
  for (std::size_t index = 0; index < period; ++index) pattern.push_back(input(array, first_index + index));
  tile(kernel_, start, lines, pattern);
}

void Reference::fill(const NumawiseOperands& operands, std::size_t lines) const {
  for (std::size_t array = 0; array < kernel_.arrays.size(); ++array) {
    const std::uint64_t first = array == kernel_.gathered ? operands.first_index : 0;
    if (array != kernel_.written)
      write_input(array, operands.arrays[array] + first * kernel_.element_bytes(), first, lines);
  }
  reset_output(operands, lines);
}

void Reference::reset_output(const NumawiseOperands& operands, std::size_t lines) const {
  if (!kernel_.written) return;
  char* output = operands.arrays[*kernel_.written];
  if (kernel_.is_in_place()) return write_input(*kernel_.written, output, 0, lines);
  tile(kernel_, output, lines, std::vector(period, std::numeric_limits<double>::quiet_NaN()));
}

LoopOutcome Reference::run(NumawiseLoop* loop, const NumawiseOperands& operands, std::size_t lines,
                           std::size_t sweeps) const {
  if (kernel_.form != Form::reduce) return {loop(&operands, lines, sweeps)};
  LoopOutcome outcome;
  const std::size_t at_once = std::max<std::size_t>(1, lines_per_sum_ / lines);
  for (std::size_t done = 0; done < sweeps; done += at_once) {
    NumawiseOperands piece = operands;
    for (std::size_t first = 0; first < lines; first += lines_per_sum_) {
      for (std::size_t array = 0; array < kernel_.arrays.size(); ++array)
        piece.arrays[array] = operands.arrays[array] + first * line_bytes;
      outcome.sum += std::bit_cast<double>(
          loop(&piece, std::min(lines_per_sum_, lines - first), std::min(at_once, sweeps - done)));
    }
  }
  return outcome;
}

std::vector<std::uint64_t> Reference::occurrences(std::size_t lines) const {
  const std::uint64_t updates = lines * kernel_.updates_per_line();
  const std::size_t stride = kernel_.line_elements() / kernel_.updates_per_line();
  std::vector<std::uint64_t> counts(period, updates / period);
  for (std::size_t update = 0; update < updates % period; ++update) ++counts[update * stride % period];
  return counts;
}

bool Reference::outcome_is_right(const LoopOutcome& outcome, std::size_t lines, std::size_t sweeps) const {
  if (kernel_.form == Form::assign) return true;
  const std::vector<std::uint64_t> counts = occurrences(lines);
  std::uint64_t bits = 0;
  double sum = 0;
  double magnitude = 0;
  for (std::size_t index = 0; index < period; ++index) {
    const double term = terms_[index];
    bits += counts[index] * (kernel_.is_single ? std::bit_cast<std::uint32_t>(static_cast<float>(term))
                                               : std::bit_cast<std::uint64_t>(term));
    sum += static_cast<double>(counts[index]) * term;
    magnitude += static_cast<double>(counts[index]) * std::abs(term);
  }
  if (kernel_.form == Form::read)
    return ((outcome.bits ^ bits * sweeps) & (kernel_.is_single ? UINT32_MAX : UINT64_MAX)) == 0;
  const double times = static_cast<double>(sweeps) * static_cast<double>(kernel_.repeats);
  const double tolerance = sums_exactly_ ? 1e-15 : (kernel_.is_single ? 1e-3 : 1e-9);
  return std::abs(outcome.sum - sum * times) <= tolerance * magnitude * times;
}

bool Reference::output_is_right(const NumawiseOperands& operands, std::size_t lines,
                                std::size_t sweeps) const {
  if (!kernel_.written) return true;
  std::vector<double> wanted;
  for (std::size_t index = 0; index < period; ++index) wanted.push_back(result(index, index, sweeps));
  // FMA rounds once where the interpreter rounds twice, and a difference may be far smaller than its terms.
  std::vector<double> sizes;
  for (const double value : wanted) sizes.push_back(std::isfinite(value) ? std::abs(value) : 0);
  std::ranges::nth_element(sizes, sizes.begin() + period / 2);
  const double share =
      (kernel_.is_single ? 2e-5 : 1e-12) * (kernel_.is_in_place() ? static_cast<double>(sweeps) : 1);
  const auto margin = [&](double value) {
    return std::isfinite(value) ? share * (std::abs(value) + sizes[period / 2]) + 1e-37 : std::nan("");
  };

  const char* output = operands.arrays[*kernel_.written];
  const std::size_t elements = lines * kernel_.line_elements();
  if (kernel_.is_contiguous()) {
    std::vector<double> low;
    std::vector<double> high;
    for (const double value : wanted) {
      low.push_back(value - margin(value));
      high.push_back(value + margin(value));
    }
    return kernel_.is_single ? follows_pattern<float>(output, elements, low, high)
                             : follows_pattern<double>(output, elements, low, high);
  }
  const std::size_t stride = kernel_.gathered ? elements / most_gathers_checked + 1 : kernel_.line_elements();
  for (std::size_t index = kernel_.gathered ? (elements - 1) % stride : 0; index < elements;
       index += stride) {
    const double value =
        kernel_.gathered
            ? result(index, numawise_random_index(operands.first_index + index, operands.gathered_elements),
                     sweeps)
            : wanted[index % period];
    if (std::isfinite(value) && !(std::abs(element_at(kernel_, output, index) - value) <= margin(value)))
      return false;
  }
  return true;
}

}  // namespace numawise
