#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace numawise {

/// Arithmetic over named values, shared by group metrics and kernel files:
/// numbers, names, `name[index]`, + - * /, unary signs, parentheses, min, max, abs and sqrt.
struct Formula {
  enum class Op { number, variable, negate, abs, sqrt, add, subtract, multiply, divide, min, max };

  struct Step {
    Op op = Op::number;
    double number = 0;
    std::size_t variable = 0;  ///< Position in `variables`.
  };

  struct Variable {
    std::string name;
    std::string index;       ///< "i" for a[i]; empty for a plain name.
    std::size_t offset = 0;  ///< Of its first use in the source.
  };

  /// In postfix order, so that nothing needs recursion, however long the formula is.
  std::vector<Step> steps;
  /// Each once, in order of first use.
  std::vector<Variable> variables;

  /// `values` follows `variables`. A division by zero anywhere makes the result NaN.
  [[nodiscard]] double evaluate(std::span<const double> values) const;
};

/// How many values a step takes from the stack.
int operand_count(Formula::Op op);

struct FormulaFault {
  std::size_t offset = 0;
  std::string cause;
  bool is_past_limit = false;
};

/// A fault is a value, since the group reader tries several readings of one line.
std::variant<Formula, FormulaFault> parse_formula(std::string_view source);

/// A letter or underscore, then letters, digits and underscores.
bool is_identifier(std::string_view name);

}  // namespace numawise
