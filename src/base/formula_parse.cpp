#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>

#include "base/format.hpp"
#include "base/formula.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using Op = Formula::Op;

constexpr int max_nesting = 200;

struct Function {
  std::string_view name;
  Op op;
};
constexpr auto functions =
    std::to_array<Function>({{"min", Op::min}, {"max", Op::max}, {"abs", Op::abs}, {"sqrt", Op::sqrt}});

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// Recursive descent. Each rule appends its steps, and returns false once there is a fault.
class FormulaParser {
 public:
  explicit FormulaParser(std::string_view source) : source_(source) {}

  std::variant<Formula, FormulaFault> parse() && {
    if (sum() && (at_end() || expected("an operator"))) return std::move(formula_);
    return std::move(fault_);
  }

 private:
  bool at_end() {
    while (at_ < source_.size() && is_blank(source_[at_])) ++at_;
    return at_ == source_.size();
  }

  bool take(char c) {
    if (at_end() || source_[at_] != c) return false;
    ++at_;
    return true;
  }

  std::string_view take_name() {
    if (at_end()) return {};
    const std::size_t start = at_;
    while (at_ < source_.size() && is_name_character(source_[at_])) ++at_;
    return source_.substr(start, at_ - start);
  }

  bool fail(std::size_t offset, std::string cause, bool is_past_limit = false) {
    fault_ = {offset, std::move(cause), is_past_limit};
    return false;
  }

  bool expected(std::string_view what) {
    const std::string found = at_end() ? "the end" : quote(source_.substr(at_, 20));
    return fail(at_, text("expected {}, found {}", what, found));
  }

  bool emit(Op op) {
    formula_.steps.push_back({.op = op});
    return true;
  }

  bool sum() {
    if (depth_++ > max_nesting)
      return fail(at_, text("nested deeper than the limit of {}", max_nesting), true);
    for (bool good = product(); good;) {
      if (take('+')) {
        good = product() && emit(Op::add);
      } else if (take('-')) {
        good = product() && emit(Op::subtract);
      } else {
        --depth_;
        return true;
      }
    }
    return false;
  }

  bool product() {
    for (bool good = signed_operand(); good;) {
      if (take('*')) {
        good = signed_operand() && emit(Op::multiply);
      } else if (take('/')) {
        good = signed_operand() && emit(Op::divide);
      } else {
        return true;
      }
    }
    return false;
  }

  bool signed_operand() {
    if (take('-')) return operand() && emit(Op::negate);
    take('+');
    return operand();
  }

  bool operand() {
    if (take('(')) return sum() && (take(')') || expected("')'"));
    if (!at_end() && (is_digit(source_[at_]) || source_[at_] == '.')) return number();
    const std::size_t start = at_;
    const std::string_view name = take_name();
    if (name.empty()) return expected("a number, a name or '('");
    return take('(') ? call(name, start) : variable(name, start);
  }

  bool number() {
    double value = 0;
    const auto [stop, failure] =
        std::from_chars(source_.data() + at_, source_.data() + source_.size(), value);
    if (failure != std::errc{}) return expected("a number that fits a double");
    at_ = static_cast<std::size_t>(stop - source_.data());
    formula_.steps.push_back({.op = Op::number, .number = value});
    return true;
  }

  bool call(std::string_view name, std::size_t start) {
    const auto* function = std::ranges::find(functions, lower(name), &Function::name);
    if (function == functions.end()) {
      return fail(start, text("unknown function {} (there are min, max, abs and sqrt)", quote(name)));
    }
    if (!sum()) return false;
    if (operand_count(function->op) == 2 && !((take(',') || expected("','")) && sum())) return false;
    return (take(')') || expected("')'")) && emit(function->op);
  }

  bool variable(std::string_view name, std::size_t start) {
    std::string_view index;
    if (take('[')) {
      index = take_name();
      if (index.empty()) return expected("an index");
      if (!take(']')) return expected("']'");
    }
    const auto [known, is_new] = positions_.try_emplace({name, index}, formula_.variables.size());
    if (is_new) formula_.variables.push_back({std::string(name), std::string(index), start});
    formula_.steps.push_back({.op = Op::variable, .variable = known->second});
    return true;
  }

  std::string_view source_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions_;
  Formula formula_;
  FormulaFault fault_;
};

}  // namespace

std::variant<Formula, FormulaFault> parse_formula(std::string_view source) {
  return FormulaParser(source).parse();
}

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_name_character);
}

}  // namespace numawise
