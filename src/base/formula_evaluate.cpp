#include <cmath>
#include <limits>

#include "base/formula.hpp"

namespace numawise {
namespace {

using Op = Formula::Op;

double apply(Op op, double operand) {
  if (op == Op::negate) return -operand;
  return op == Op::abs ? std::abs(operand) : std::sqrt(operand);
}

double apply(Op op, double left, double right) {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  if (std::isnan(left) || std::isnan(right)) return undefined;
  switch (op) {
    case Op::add: return left + right;
    case Op::subtract: return left - right;
    case Op::multiply: return left * right;
    case Op::divide: return right == 0 ? undefined : left / right;
    case Op::min: return std::fmin(left, right);
    default: return std::fmax(left, right);
  }
}

}  // namespace

int operand_count(Op op) {
  if (op == Op::number || op == Op::variable) return 0;
  return op == Op::negate || op == Op::abs || op == Op::sqrt ? 1 : 2;
}

double Formula::evaluate(std::span<const double> values) const {
  std::vector<double> stack;
  for (const Step& step : steps) {
    if (operand_count(step.op) == 0) {
      stack.push_back(step.op == Op::number ? step.number : values[step.variable]);
    } else if (operand_count(step.op) == 1) {
      stack.back() = apply(step.op, stack.back());
    } else {
      const double right = stack.back();
      stack.pop_back();
      stack.back() = apply(step.op, stack.back(), right);
    }
  }
  return stack.back();
}

}  // namespace numawise
