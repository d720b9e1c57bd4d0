#include "base/formula.hpp"

#include "property.hpp"

namespace numawise {
namespace {

double value_of(const std::string& source, const std::vector<double>& values = {}) {
  return std::get<Formula>(parse_formula(source)).evaluate(values);
}

FormulaFault fault_of(const std::string& source) { return std::get<FormulaFault>(parse_formula(source)); }

struct Sample {
  std::string source;
  double value;
  int precedence;
};

/// A random tree, written with no more parentheses than its precedence needs.
Sample draw_sample(int depth) {
  if (depth == 0 || draw(0, 3) == 0) {
    const int number = draw(1, 9);
    return {std::to_string(number), static_cast<double>(number), 3};
  }
  const Sample left = draw_sample(depth - 1);
  const Sample right = draw_sample(depth - 1);
  const char op = draw_from<char>({'+', '-', '*', right.value == 0 ? '*' : '/'});
  const int precedence = op == '+' || op == '-' ? 1 : 2;
  const auto operand = [](const Sample& sample, int least) {
    return sample.precedence < least ? "(" + sample.source + ")" : sample.source;
  };
  double value = op == '+' ? left.value + right.value : left.value - right.value;
  if (precedence == 2) value = op == '*' ? left.value * right.value : left.value / right.value;
  return {operand(left, precedence) + draw_text({" "}, 1) + op + operand(right, precedence + 1), value,
          precedence};
}

}  // namespace

TEST_CASE("formulas follow the rules of arithmetic") {
  CHECK(value_of("-2 * -3 + 1.E-01*10") == 7);
  CHECK(value_of("max(1, min(5, 3)) + ABS(-2) + sqrt(9)") == 8);
  CHECK(value_of("x * (y - x)", {2, 5}) == 6);
  check_property([] {
    const Sample sample = draw_sample(5);
    RC_ASSERT(value_of(sample.source) == sample.value);
  });
}

TEST_CASE("a division by zero is never hidden") {
  for (const char* source : {"1/0", "1/(1/0)", "min(1/0, 2)", "0 * (0/0)"})
    CHECK(std::isnan(value_of(source)));
}

TEST_CASE("a fault says where it is") {
  CHECK(fault_of("1 + * 2").offset == 4);
  CHECK(fault_of("a b").cause == "expected an operator, found 'b'");
  CHECK(fault_of("(1").cause == "expected ')', found the end");
  CHECK(fault_of("2 * foo(1)").offset == 4);
  CHECK(fault_of("min(1)").cause == "expected ',', found ')'");
}

TEST_CASE("nesting is limited and length is not") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '(') + "1" + std::string(depth, ')');
  };
  CHECK(value_of(nested(200)) == 1);
  CHECK(fault_of(nested(201)).cause == "nested deeper than the limit of 200");
  std::string sum = "0";
  for (int i = 0; i < 400'000; ++i) sum += "+1";
  CHECK(value_of(sum) == 400'000);
}

TEST_CASE("any text is a formula or has a fault inside it") {
  check_property([] {
    const std::string source =
        draw_text({"a", "1", ".", "e", "(", ")", "[", "]", "+", "-", "/", ",", " ", "min"}, 8);
    const auto parsed = parse_formula(source);
    if (const auto* formula = std::get_if<Formula>(&parsed)) {
      int depth = 0;
      for (const Formula::Step& step : formula->steps) depth += 1 - operand_count(step.op);
      RC_ASSERT(depth == 1);
    } else {
      RC_ASSERT(std::get<FormulaFault>(parsed).offset <= source.size());
    }
  });
}

}  // namespace numawise
