#include "kernels/kernel.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using Line = SourceFile::Line;
using Op = Formula::Op;

constexpr std::size_t max_arrays = 8;
constexpr std::size_t max_steps = 500;
constexpr const char* example = "write it like 'loop a[i] = b[i] + s * c[i]'";

class LoopReader {
 public:
  LoopReader(const SourceFile& file, const Line& line) : file_(file), line_(line) {}

  void read(std::string_view loop, Kernel& kernel) const {
    const std::size_t equals = loop.find('=');
    const bool assigns = equals != std::string_view::npos;
    const std::string_view right = assigns ? loop.substr(equals + 1) : loop;
    kernel.loop = loop;
    kernel.formula = formula(right);
    const std::string target = assigns ? lone_array(loop.substr(0, equals)) : lone_array(loop);
    if (assigns) kernel.arrays.push_back(target);
    for (const Formula::Variable& variable : kernel.formula.variables) {
      check_name(kernel, variable, right);
      (variable.index.empty() ? kernel.scalars : kernel.arrays).push_back(variable.name);
    }
    if (kernel.arrays.size() > max_arrays)
      throw error(loop, text("more than {} arrays", max_arrays), "use fewer");

    std::ranges::sort(kernel.arrays);
    if (assigns) kernel.written = position(kernel.arrays, target);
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

  [[nodiscard]] Error error(std::string_view place, const std::string& cause,
                            const std::string& remedy) const {
    return file_.error_at(line_, place, cause, remedy);
  }

  [[nodiscard]] Formula formula(std::string_view source) const {
    auto parsed = parse_formula(source);
    if (const auto* fault = std::get_if<FormulaFault>(&parsed)) {
      throw error(source.substr(fault->offset), fault->cause, example);
    }
    Formula result = std::get<Formula>(std::move(parsed));
    if (result.steps.size() > max_steps)
      throw error(source, text("more than {} terms", max_steps), "shorten it");
    for (const Formula::Step& step : result.steps) {
      if (step.op == Op::abs || step.op == Op::sqrt || step.op == Op::min || step.op == Op::max) {
        throw error(trim(source), "a loop cannot call functions", "use + - * / only");
      }
    }
    for (const Formula::Variable& variable : result.variables) {
      if (variable.index.empty() ? variable.name != "i" : variable.index == "i") continue;
      throw error(source.substr(variable.offset), "i is the index of every array, and nothing else", example);
    }
    return result;
  }

  [[nodiscard]] std::string lone_array(std::string_view source) const {
    const Formula parsed = formula(source);
    if (parsed.steps.size() != 1 || parsed.variables.empty() || parsed.variables.front().index.empty()) {
      throw error(source, "a loop assigns to one array, or reads one", example);
    }
    return parsed.variables.front().name;
  }

  void check_name(const Kernel& kernel, const Formula::Variable& variable, std::string_view source) const {
    const bool was_array = std::ranges::count(kernel.arrays, variable.name) > 0;
    if (!was_array && std::ranges::count(kernel.scalars, variable.name) == 0) return;
    const char* fault = was_array && !variable.index.empty() ? "read and written" : "an array and a scalar";
    throw error(source.substr(variable.offset), text("{} is both {}", quote(variable.name), fault),
                "use another name here");
  }

  const SourceFile& file_;
  const Line& line_;
};

}  // namespace

std::size_t Kernel::flops() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      formula.steps, [](const Formula::Step& step) { return operand_count(step.op) == 2; }));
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
  return false;
}

Kernel parse_kernel(const SourceFile& file) {
  Kernel kernel{file.stem()};
  for (const Line& line : file.lines()) {
    const std::string_view content = line.content();
    if (content.empty()) continue;
    const std::string_view keyword = words(content).front();
    const std::string_view rest = trim(content.substr(keyword.size()));
    if (equal_ignoring_case(keyword, "about")) {
      kernel.about += text("{}{}", kernel.about.empty() ? "" : " ", rest);
    } else if (!equal_ignoring_case(keyword, "loop")) {
      const std::vector<std::string> keywords{"about", "loop"};
      throw file.error_at(line, keyword, "unknown keyword " + quote(keyword),
                          suggest_and_list(keyword, keywords, "keywords"));
    } else if (kernel.loop.empty()) {
      LoopReader(file, line).read(rest, kernel);
    } else {
      throw file.error_at(line, keyword, "a second loop", "keep one loop to a file");
    }
  }
  if (kernel.loop.empty()) throw file.error("no loop", example);
  return kernel;
}

}  // namespace numawise
