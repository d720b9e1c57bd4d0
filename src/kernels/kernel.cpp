#include "kernels/kernel.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "kernels/compiled.h"

namespace numawise {
namespace {

using Line = SourceFile::Line;
using Op = Formula::Op;

constexpr std::size_t max_steps = 500;
/// With an operand and a constant, this many fill the registers of x86.
constexpr std::uint64_t max_repeats = 14;
constexpr const char* example = "write it like 'loop a[i] = b[i] + s * c[i]' or 'loop s += a[i]'";

class LoopReader {
 public:
  LoopReader(const SourceFile& file, const Line& line) : file_(file), line_(line) {}

  void read(std::string_view loop, Kernel& kernel) const {
    kernel.loop = loop;
    std::string target;
    const std::string_view right = split_off_target(loop, kernel, target);
    kernel.formula = formula(right);
    if (kernel.form == Kernel::Form::read &&
        (kernel.formula.steps.size() != 1 || !is_array_at_i(kernel.formula))) {
      throw error(loop, "a loop assigns to one array, adds to a scalar, or reads one array", example);
    }
    std::map<std::string, std::string> indices;
    if (!target.empty()) indices[target] = kernel.form == Kernel::Form::assign ? "i" : "sum";
    for (const Formula::Variable& variable : kernel.formula.variables) {
      check_use(indices, variable, right);
      if (variable.index.empty() && std::ranges::count(kernel.scalars, variable.name) == 0)
        kernel.scalars.push_back(variable.name);
    }
    list_arrays(indices, loop, kernel);
    if (kernel.form == Kernel::Form::assign) kernel.written = position(kernel.arrays, target);
    for (const Formula::Variable& variable : kernel.formula.variables) {
      const bool is_array = !variable.index.empty();
      kernel.operands.push_back(
          {is_array, position(is_array ? kernel.arrays : kernel.scalars, variable.name)});
    }
  }

 private:
  static std::size_t position(const std::vector<std::string>& names, const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  }

  static bool is_array_at_i(const Formula& lone) {
    return lone.variables.size() == 1 && lone.variables[0].index == "i";
  }

  [[nodiscard]] Error error(std::string_view place, const std::string& cause,
                            const std::string& remedy) const {
    return file_.error_at(line_, place, cause, remedy);
  }

  /// Returns the formula, and sets the kernel's form.
  std::string_view split_off_target(std::string_view loop, Kernel& kernel, std::string& target) const {
    const std::size_t equals = loop.find('=');
    if (equals == std::string_view::npos) return loop;
    const bool adds = equals > 0 && loop[equals - 1] == '+';
    const Formula left = formula(loop.substr(0, equals - (adds ? 1 : 0)));
    if (left.steps.size() != 1 || left.variables.empty() || left.variables[0].index == "random") {
      throw error(loop, "a loop assigns to one array, or adds to a scalar", example);
    }
    target = left.variables[0].name;
    std::string_view right = loop.substr(equals + 1);
    kernel.form = is_array_at_i(left) ? Kernel::Form::assign : Kernel::Form::reduce;
    if (kernel.form == Kernel::Form::assign && adds) {
      throw error(loop.substr(equals - 1), "+= is for scalars", "write it like 'a[i] = a[i] + b[i]'");
    }
    if (kernel.form == Kernel::Form::assign || adds) return right;
    right = trim(right);
    const std::string_view rest = trim(right.substr(std::min(target.size(), right.size())));
    if (lower(right).starts_with(target) && rest.starts_with('+')) return rest.substr(1);
    throw error(loop, "a loop assigns to one array, or adds to a scalar", example);
  }

  [[nodiscard]] Formula formula(std::string_view source) const {
    auto parsed = parse_formula(lower(source));
    if (const auto* fault = std::get_if<FormulaFault>(&parsed))
      throw error(source.substr(fault->offset), fault->cause, example);
    Formula result = std::get<Formula>(std::move(parsed));
    if (result.steps.size() > max_steps)
      throw error(source, text("more than {} terms", max_steps), "shorten it");
    for (const Formula::Step& step : result.steps) {
      if (step.op == Op::abs || step.op == Op::sqrt || step.op == Op::min || step.op == Op::max) {
        throw error(trim(source), "a loop cannot call functions", "use + - * / only");
      }
    }
    for (const Formula::Variable& variable : result.variables) {
      if (variable.index.empty() ? variable.name != "i" : variable.index == "i" || variable.index == "random")
        continue;
      throw error(source.substr(variable.offset),
                  "i is the index of every array that is not read at [random]", example);
    }
    return result;
  }

  void check_use(std::map<std::string, std::string>& indices, const Formula::Variable& variable,
                 std::string_view source) const {
    const std::string& before = indices.try_emplace(variable.name, variable.index).first->second;
    if (before == variable.index) return;
    const char* fault = "read at both i and random";
    if (before.empty() || variable.index.empty()) fault = "both an array and a scalar";
    if (before == "sum") fault = "both the sum and one of its terms";
    throw error(source.substr(variable.offset), text("{} is {}", quote(variable.name), fault),
                "use another name here");
  }

  void list_arrays(const std::map<std::string, std::string>& indices, std::string_view loop,
                   Kernel& kernel) const {
    for (const auto& [name, index] : indices) {
      if (index != "i" && index != "random") continue;
      if (index == "random" && (kernel.gathered || kernel.form != Kernel::Form::assign)) {
        throw error(loop, "[random] is for one array, in an assignment",
                    "write it like 'a[i] = a[i] + b[random]'");
      }
      if (index == "random") kernel.gathered = kernel.arrays.size();
      kernel.arrays.push_back(name);
    }
    if (kernel.arrays.empty()) throw error(loop, "the loop has no array", example);
    if (kernel.arrays.size() > NUMAWISE_MOST_ARRAYS)
      throw error(loop, text("more than {} arrays", int{NUMAWISE_MOST_ARRAYS}), "use fewer");
  }

  const SourceFile& file_;
  const Line& line_;
};

void read_modifier(const SourceFile& file, const Line& line, Kernel& kernel) {
  const std::vector<std::string_view> parts = words(line.content());
  const std::string value = parts.size() == 2 ? lower(parts[1]) : "";
  if (equal_ignoring_case(parts[0], "step")) {
    if (value != "line" && value != "element")
      throw file.error_at(line, parts.back(), "unknown step", "use 'step line' or 'step element'");
    kernel.steps_by_line = value == "line";
    if (kernel.steps_by_line && kernel.gathered)
      throw file.error_at(line, parts[0], "a loop with [random] cannot step by lines", "remove one");
    return;
  }
  kernel.repeats = to_unsigned(value).value_or(0);
  if (kernel.repeats < 1 || kernel.repeats > max_repeats) {
    throw file.error_at(line, parts.back(), "bad number of repeats", text("use 1 to {}", max_repeats));
  }
  if (kernel.form != Kernel::Form::reduce)
    throw file.error_at(line, parts[0], "only a sum can be repeated", "write the loop like 's += a[i] * t'");
}

}  // namespace

Kernel Kernel::in_single_precision() const {
  Kernel single = *this;
  single.name += "_sp";
  single.is_single = true;
  return single;
}

bool Kernel::reads(std::size_t array) const {
  return std::ranges::any_of(
      operands, [&](const Operand& operand) { return operand.is_array && operand.position == array; });
}

std::size_t Kernel::flops() const {
  const auto operations = std::ranges::count_if(
      formula.steps, [](const Formula::Step& step) { return operand_count(step.op) == 2; });
  return (static_cast<std::size_t>(operations) + (form == Form::reduce ? 1 : 0)) * repeats;
}

bool Kernel::can_fuse() const {
  std::vector<Op> made_by;
  for (const Formula::Step& step : formula.steps) {
    const auto inputs = made_by.end() - operand_count(step.op);
    const bool is_sum = step.op == Op::add || step.op == Op::subtract;
    if (is_sum && std::find(inputs, made_by.end(), Op::multiply) != made_by.end()) return true;
    made_by.erase(inputs, made_by.end());
    made_by.push_back(step.op);
  }
  return form == Form::reduce && made_by.back() == Op::multiply;
}

Kernel parse_kernel(const SourceFile& file) {
  Kernel kernel{file.stem()};
  std::vector<const Line*> modifiers;
  for (const Line& line : file.lines()) {
    const std::string_view content = line.content();
    if (content.empty()) continue;
    const std::string_view first = words(content).front();
    const std::string keyword = lower(first);
    const std::string_view rest = trim(content.substr(first.size()));
    if (keyword == "about") {
      kernel.about += text("{}{}", kernel.about.empty() ? "" : " ", rest);
    } else if (keyword == "step" || keyword == "repeat") {
      modifiers.push_back(&line);
    } else if (keyword != "loop") {
      const std::vector<std::string> keywords{"about", "loop", "step", "repeat"};
      throw file.error_at(line, first, "unknown keyword " + quote(first),
                          suggest_and_list(first, keywords, "keywords"));
    } else if (kernel.loop.empty()) {
      LoopReader(file, line).read(rest, kernel);
    } else {
      throw file.error_at(line, first, "a second loop", "keep one loop to a file");
    }
  }
  if (kernel.loop.empty()) throw file.error("no loop", example);
  for (const Line* line : modifiers) read_modifier(file, *line, kernel);
  return kernel;
}

}  // namespace numawise
