#include "kernels/emit.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "kernels/variant.hpp"

namespace numawise {
namespace {

using Op = Formula::Op;

constexpr const char* banner = "/* Generated from a kernel file. Do not edit. */\n";
constexpr std::size_t vectors_per_step = 8;
constexpr std::size_t lines_per_stream_step = 2;
constexpr std::size_t prefetch_distance_elements = 128;
constexpr std::size_t accumulators = 4;

/// A C expression. A product remembers its factors, in case a sum wants to fuse it.
struct Term {
  std::string code;
  std::string left_factor{};
  std::string right_factor{};
};

/// Writes one function. Arrays are p0, p1, ... and scalars s0, s1, ...: no name from the file reaches C.
class FunctionWriter {
 public:
  FunctionWriter(const Kernel& kernel, const Variant& variant)
      : kernel_(kernel), variant_(variant), set_(variant.set->suffix), lanes_(variant.set->lanes) {}

  std::string write() && {
    const std::size_t lines =
        variant_.streams > 1 ? lines_per_stream_step : vectors_per_step * lanes_ / line_elements;
    open(lines);
    out_ += "  for (; sweeps != 0; --sweeps) {\n";
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) out_ += text("    double* p{0} = start{0};\n", i);
    loop("steps", lines, variant_.streams);
    if (variant_.streams > 1) advance(text("{} * gap", variant_.streams - 1));
    if (lines * variant_.streams > 1) loop(text("lines % {}", lines * variant_.streams), 1, 1);
    out_ += "  }\n";
    close();
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::string broadcast(const std::string& value) const {
    return text("((real_{}){{{}}})", set_, join(std::vector(lanes_, value), ", "));
  }

  void open(std::size_t lines_per_step) {
    out_ +=
        text("TARGET_{}{} static uint64_t {}(double* const* arrays, const double* scalars, size_t lines,\n",
             set_, variant_.uses_fma ? "_fma" : "", variant_.name(kernel_));
    out_ += "    size_t sweeps) {\n  (void)scalars;\n";
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i)
      out_ += text("  double* const start{0} = arrays[{0}];\n", i);
    for (std::size_t i = 0; i < kernel_.scalars.size(); ++i) {
      out_ += text("  const real_{} s{} = {};\n", set_, i, broadcast(text("scalars[{}]", i)));
    }
    for (std::size_t i = 0; i < accumulators && !kernel_.written; ++i)
      out_ += text("  bits_{} sum{} = {{0}};\n", set_, i);
    out_ += text("  const size_t steps = lines / {};\n", lines_per_step * variant_.streams);
    if (variant_.streams > 1)
      out_ += text("  const size_t gap = steps * {};\n", lines_per_step * line_elements);
  }

  void close() {
    if (variant_.is_nontemporal) out_ += "  FINISH_STREAMING();\n";
    if (kernel_.written) {
      out_ += "  return 0;\n}\n";
      return;
    }
    for (std::size_t i = 1; i < accumulators; ++i) out_ += text("  sum0 += sum{};\n", i);
    std::vector<std::string> lanes;
    for (std::size_t lane = 0; lane < lanes_; ++lane)
      lanes.push_back(lanes_ == 1 ? "sum0" : text("sum0[{}]", lane));
    out_ += text("  return {};\n}}\n", join(lanes, " + "));
  }

  void advance(const std::string& elements) {
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) {
      out_ += text("      p{0} += {1}; OPAQUE(p{0});\n", i, elements);
    }
  }

  void loop(const std::string& count, std::size_t lines, std::size_t streams) {
    advance("0");
    out_ +=
        text("    for (const double* end = p0 + ({}) * {}; p0 != end;) {{\n", count, lines * line_elements);
    for (std::size_t stream = 0; stream < streams; ++stream) {
      const auto offset = [&](std::size_t element) {
        return stream == 0 ? text("{}", element) : text("{} * gap + {}", stream, element);
      };
      for (std::size_t element = 0; element < lines * line_elements; element += lanes_) {
        if (variant_.prefetches && element % line_elements == 0) prefetch(offset(element));
        if (!variant_.is_nontemporal) {
          access(offset(element), element / lanes_);
        } else if (!variant_.set->streams_in_pairs) {
          stream_out(offset(element), value_at(offset(element)));
        } else if (element / lanes_ % 2 == 0) {
          stream_out(offset(element), value_at(offset(element)) + ", " + value_at(offset(element + lanes_)));
        }
      }
    }
    advance(text("{}", lines * line_elements));
    out_ += "    }\n";
  }

  void prefetch(const std::string& offset) {
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) {
      const bool is_written = i == kernel_.written;
      if (is_written && variant_.is_nontemporal) continue;
      out_ += text("      __builtin_prefetch(p{} + {} + {}, {});\n", i, offset, prefetch_distance_elements,
                   is_written ? 1 : 0);
    }
  }

  /// Adding up what is read costs one simple instruction, and proves that every element was read.
  void access(const std::string& offset, std::size_t vector) {
    if (kernel_.written) {
      out_ += text("      *(memory_{}*)(p{} + {}) = {};\n", set_, *kernel_.written, offset, value_at(offset));
    } else {
      out_ += text("      sum{0} += *(memory_bits_{1}*)(p0 + {2});\n", vector % accumulators, set_, offset);
    }
  }

  void stream_out(const std::string& offset, const std::string& values) {
    out_ += text("      STREAM_{}(p{} + {}, {});\n", set_, kernel_.written.value_or(0), offset, values);
  }

  [[nodiscard]] Term leaf(const Formula::Step& step, const std::string& offset) const {
    if (step.op == Op::number) return {broadcast(text("{:a}", step.number))};
    const Kernel::Operand& operand = kernel_.operands[step.variable];
    if (!operand.is_array) return {text("s{}", operand.position)};
    return {text("(*(memory_{}*)(p{} + {}))", set_, operand.position, offset)};
  }

  [[nodiscard]] Term combine(Op op, const Term& left, const Term& right) const {
    if (op == Op::multiply) return {text("({} * {})", left.code, right.code), left.code, right.code};
    if (op == Op::divide) return {text("({} / {})", left.code, right.code)};
    const char sign = op == Op::add ? '+' : '-';
    if (variant_.uses_fma && !right.left_factor.empty()) {
      return {text("FMA_{}({}{}, {}, {})", set_, sign, right.left_factor, right.right_factor, left.code)};
    }
    if (variant_.uses_fma && !left.left_factor.empty()) {
      return {text("FMA_{}({}, {}, {}{})", set_, left.left_factor, left.right_factor, sign, right.code)};
    }
    return {text("({} {} {})", left.code, sign, right.code)};
  }

  [[nodiscard]] std::string value_at(const std::string& offset) const {
    std::vector<Term> stack;
    for (const Formula::Step& step : kernel_.formula.steps) {
      if (operand_count(step.op) == 0) {
        stack.push_back(leaf(step, offset));
      } else if (step.op == Op::negate) {
        stack.back() = {text("(-{})", stack.back().code)};
      } else {
        const Term right = std::move(stack.back());
        stack.pop_back();
        stack.back() = combine(step.op, stack.back(), right);
      }
    }
    return stack.back().code;
  }

  const Kernel& kernel_;
  const Variant& variant_;
  std::string_view set_;
  std::size_t lanes_;
  std::string out_;
};

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    const bool is_safe = is_letter(c) || is_digit(c) || c == ' ';
    literal += is_safe ? std::string(1, c) : text("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

void check_symbol(const std::string& name) {
  if (is_identifier(name)) return;
  throw Error("bad kernel name " + quote(name), "name the file with letters, digits and underscores");
}

}  // namespace

std::string emit_kernel(const Kernel& kernel, std::string_view source) {
  check_symbol(kernel.name);
  std::string functions;
  std::string table;
  for (const Variant& variant : variants_of(kernel)) {
    const std::string guard = text("#ifdef HAVE_{}\n", variant.set->suffix);
    functions += text("\n{}{}#endif\n", guard, FunctionWriter(kernel, variant).write());
    table += text("{0}  {{\"{1}\", {1}}},\n#endif\n", guard, variant.name(kernel));
  }
  return text(
      "{0}#include \"kernels/vector_ops.h\"\n{1}\n"
      "static const struct NumawiseCompiledVariant variants[] = {{\n{2}  {{NULL, NULL}}}};\n\n"
      "const struct NumawiseCompiledKernel numawise_kernel_{3} = {{\"{3}\", {4}, variants}};\n",
      banner, functions, table, kernel.name, string_literal(source));
}

std::string emit_index(std::span<const std::string> names) {
  std::string declarations;
  std::string entries;
  for (const std::string& name : names) {
    check_symbol(name);
    declarations += text("extern const struct NumawiseCompiledKernel numawise_kernel_{};\n", name);
    entries += text("&numawise_kernel_{}, ", name);
  }
  return text(
      "{}#include \"kernels/compiled.h\"\n\n{}\n"
      "const struct NumawiseCompiledKernel* const* numawise_built_in_kernels(void) {{\n"
      "  static const struct NumawiseCompiledKernel* const kernels[] = {{{}NULL}};\n  return kernels;\n}}\n",
      banner, declarations, entries);
}

}  // namespace numawise
