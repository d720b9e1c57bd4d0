#include "kernels/emit.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "kernels/c_spelling.hpp"

namespace numawise {
namespace {

using Op = Formula::Op;
using Form = Kernel::Form;

constexpr const char* banner = "/* Generated from a kernel file. Do not edit. */\n";
constexpr std::size_t accesses_per_step = 8;
/// A loop that only reads does two or three vectors in a cycle, so its branch weighs more.
constexpr std::size_t reads_per_step = 16;
constexpr std::size_t lines_per_stream_step = 2;
constexpr std::size_t prefetch_distance_bytes = 1024;
/// Enough to cover the latency of an addition on every port that has one.
constexpr std::size_t integer_sums = 4;
constexpr std::size_t floating_sums = 8;

/// A C expression. A product remembers its factors, in case a sum wants to fuse it.
struct Term {
  std::string code;
  std::string left_factor{};
  std::string right_factor{};
};

/// Writes one function. Arrays are p0, p1, ... and scalars s0, s1, ...; W is the bytes from one access to the
/// next.
class FunctionWriter {
 public:
  FunctionWriter(const Kernel& kernel, const Variant& variant)
      : kernel_(kernel),
        variant_(variant),
        set_(*variant.set),
        spell_(set_, kernel),
        is_strided_(kernel.steps_by_line && !set_.is_scalar()),
        width_(kernel.access_bytes() *
               std::max<std::size_t>(1, set_.register_bytes / kernel.element_bytes())),
        lead_(kernel.gathered == 0 ? 1 : 0) {
    if (kernel.form == Form::read) sums_ = integer_sums;
    if (kernel.form == Form::reduce) sums_ = kernel.repeats > 1 ? kernel.repeats : floating_sums;
  }

  std::string write() && {
    const std::size_t per_line = line_bytes / width_;
    const std::size_t accesses = accesses_in_step(per_line);
    open(accesses);
    out_ += "  for (; sweeps != 0; --sweeps) {\n";
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) out_ += text("    char* p{0} = start{0};\n", i);
    if (is_strided_) out_ += text("    size_t lanes = W / {};\n", line_bytes);
    if (kernel_.gathered) out_ += "    uint64_t index = first_index;\n";
    loop("gap", accesses, variant_.streams);
    if (variant_.streams > 1) advance(text("{} * gap", variant_.streams - 1));
    // Out of line, so that a sweep without a rest takes no branch around it.
    out_ += "    if (__builtin_expect(rest == 0, 1)) continue;\n";
    if (is_strided_) {
      strided_rest();
    } else if (set_.is_scalable) {
      predicated_rest();
    } else if (accesses * variant_.streams > per_line) {
      loop("rest", per_line, 1);
    }
    out_ += "  }\n";
    close();
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::size_t accesses_in_step(std::size_t per_line) const {
    if (is_strided_) return 2;
    if (variant_.streams > 1) return lines_per_stream_step * per_line;
    if (kernel_.gathered) return std::max<std::size_t>(per_line, 2);
    return std::max(per_line, kernel_.repeats > 1          ? 2
                              : kernel_.form == Form::read ? reads_per_step
                                                           : accesses_per_step);
  }

  void open(std::size_t accesses) {
    out_ += text(
        "TARGET_{}{} static uint64_t variant{}(const struct NumawiseOperands* operands, size_t lines, size_t "
        "sweeps) {{\n",
        set_.suffix, variant_.uses_fma ? "_fma" : "", variant_.suffix());
    out_ +=
        set_.is_scalable
            ? text("  const size_t W = svcntb() * {};\n  const svbool_t pg = svptrue_b8();\n  (void)pg;\n",
                   width_ / set_.register_bytes)
            : text("  const size_t W = {};\n", width_);
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i)
      out_ += text("  char* const start{0} = operands->arrays[{0}];\n", i);
    for (std::size_t i = 0; i < kernel_.scalars.size(); ++i) {
      out_ +=
          text("  const real_{} s{} = {};\n", set_.suffix, i, spell_.splat(text("operands->scalars[{}]", i)));
    }
    if (kernel_.gathered)
      out_ +=
          "  const uint64_t first_index = operands->first_index, gathered = operands->gathered_elements;\n";
    for (std::size_t i = 0; i < sums_; ++i) {
      const bool is_integer = kernel_.form == Form::read;
      out_ += text("  {}_{} sum{} = {};\n", is_integer ? "bits" : "real", set_.suffix, i,
                   is_integer ? spell_.zero_bits() : spell_.splat("0"));
    }
    out_ += text("  const size_t gap = lines * {} / ({} * W) * ({} * W);\n", line_bytes,
                 accesses * variant_.streams, accesses);
    out_ += text("  const size_t rest = lines * {} - {} * gap;\n", line_bytes, variant_.streams);
  }

  void close() {
    if (variant_.stores != StoreKind::regular) out_ += "  FINISH_STREAMING();\n";
    out_ += text("  {} total = 0;\n", kernel_.form == Form::reduce ? "double" : "element_bits");
    // Adding the registers first keeps the end of a call short, which matters when each sweep is one.
    for (std::size_t i = 1; i < sums_; ++i)
      out_ += text("  {}\n", spell_.accumulate("sum0", text("sum{}", i)));
    if (sums_ > 0) out_ += text("  {}\n", spell_.fold("sum0"));
    out_ += kernel_.form == Form::reduce ? "  return bits_of(total);\n}\n" : "  return total;\n}\n";
  }

  void advance(const std::string& bytes) {
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) {
      out_ += text("      p{0} += {1}; OPAQUE(p{0});\n", i, i == kernel_.gathered ? "0" : bytes);
    }
  }

  void loop(const std::string& bytes, std::size_t accesses, std::size_t streams) {
    advance("0");
    out_ += text("    for (const char* end = p{0} + {1}; p{0} != end;) {{\n", lead_, bytes);
    for (std::size_t stream = 0; stream < streams; ++stream) {
      const bool is_nontemporal = variant_.stores == StoreKind::nontemporal ||
                                  (variant_.stores == StoreKind::mixed && stream % 2 == 0);
      const auto offset = [&](std::size_t access) { return text("{} * gap + {} * W", stream, access); };
      for (std::size_t access = 0; access < accesses; ++access) {
        if (variant_.prefetches && access * width_ % line_bytes == 0)
          prefetch(offset(access), is_nontemporal);
        if (!is_nontemporal || !set_.streams_in_pairs) {
          statement(offset(access), stream * accesses + access, is_nontemporal);
        } else if (access % 2 == 0) {
          line(spell_.stream(target(offset(access)),
                             value_at(offset(access)).code + ", " + value_at(offset(access + 1)).code));
        }
      }
    }
    advance(text("{} * W", accesses));
    if (kernel_.gathered) line(text("index += {} * W / sizeof(element);", accesses));
    out_ += "    }\n";
  }

  void predicated_rest() {
    out_ +=
        "    for (size_t at = 0; at < rest; at += W) {\n      const svbool_t active = svwhilelt_b8_u64(at, "
        "rest);\n#define pg active\n";
    statement("at", 0, variant_.stores != StoreKind::regular);
    out_ += "#undef pg\n    }\n";
  }

  void strided_rest() {
    out_ += text(
        "    for (size_t at = 0; at < rest; at += W) {{\n"
        "      lanes = (rest - at < W ? rest - at : W) / {};\n",
        line_bytes);
    statement("at", 0, false);
    out_ += "    }\n";
  }

  void line(const std::string& code) { out_ += text("      {}\n", code); }
  [[nodiscard]] std::string target(const std::string& offset) const {
    return text("p{} + {}", kernel_.written.value_or(0), offset);
  }

  void prefetch(const std::string& offset, bool is_nontemporal) {
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) {
      if (i == kernel_.written && is_nontemporal) continue;
      line(text("__builtin_prefetch(p{} + {} + {}, {});", i, offset, prefetch_distance_bytes,
                i == kernel_.written ? 1 : 0));
    }
  }

  void statement(const std::string& offset, std::size_t access, bool is_nontemporal) {
    if (kernel_.form == Form::assign) {
      const std::string value = value_at(offset).code;
      line(is_nontemporal ? spell_.stream(target(offset), value) : spell_.store(target(offset), value));
    } else if (kernel_.form == Form::read) {
      // Adding up what is read costs one simple instruction, and proves that every element was read.
      line(spell_.accumulate(text("sum{}", access % sums_), spell_.load_bits("p0 + " + offset)));
      // Compilers reorder integer sums, and would read the lines of a step out of order.
      if (!set_.is_scalar() && !set_.is_scalable) line(text("OPAQUE_VALUE(sum{});", access % sums_));
    } else if (kernel_.repeats == 1) {
      accumulate(access % sums_, value_at(offset));
    } else {
      repeat(offset);
    }
  }

  void accumulate(std::size_t sum, const Term& term) {
    const std::string name = text("sum{}", sum);
    const bool fuses = variant_.uses_fma && !term.left_factor.empty();
    line(fuses ? spell_.accumulate_product(name, term.left_factor, term.right_factor)
               : spell_.accumulate(name, term.code));
  }

  void repeat(const std::string& offset) {
    line("{");
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i)
      line(text("real_{} v{} = {};", set_.suffix, i, spell_.load(text("p{} + {}", i, offset))));
    for (std::size_t copy = 0; copy < kernel_.repeats; ++copy) {
      for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) line(text("OPAQUE_VALUE(v{});", i));
      accumulate(copy, value_at(offset));
    }
    line("}");
  }

  [[nodiscard]] Term leaf(const Formula::Step& step, const std::string& offset) const {
    if (step.op == Op::number) return {spell_.splat(text("{:a}", step.number))};
    const auto& [is_array, position] = kernel_.operands[step.variable];
    if (!is_array) return {text("s{}", position)};
    if (kernel_.repeats > 1) return {text("v{}", position)};
    if (position == kernel_.gathered)
      return {spell_.gather(text("p{}", position), text("index + ({}) / sizeof(element)", offset))};
    return {spell_.load(text("p{} + {}", position, offset))};
  }

  [[nodiscard]] Term combine(Op op, const Term& left, const Term& right) const {
    if (op == Op::multiply) return {spell_.binary(op, left.code, right.code), left.code, right.code};
    const auto with_sign = [&](const std::string& code) {
      return op == Op::add ? code : spell_.negated(code);
    };
    if (op != Op::divide && variant_.uses_fma && !right.left_factor.empty()) {
      return {spell_.fused(with_sign(right.left_factor), right.right_factor, left.code)};
    }
    if (op != Op::divide && variant_.uses_fma && !left.left_factor.empty()) {
      return {spell_.fused(left.left_factor, left.right_factor, with_sign(right.code))};
    }
    return {spell_.binary(op, left.code, right.code)};
  }

  [[nodiscard]] Term value_at(const std::string& offset) const {
    std::vector<Term> stack;
    for (const Formula::Step& step : kernel_.formula.steps) {
      if (operand_count(step.op) == 0) {
        stack.push_back(leaf(step, offset));
      } else if (step.op == Op::negate) {
        stack.back() = {spell_.negated(stack.back().code)};
      } else {
        const Term right = std::move(stack.back());
        stack.pop_back();
        stack.back() = combine(step.op, stack.back(), right);
      }
    }
    return stack.back();
  }

  const Kernel& kernel_;
  const Variant& variant_;
  const InstructionSet& set_;
  CSpelling spell_;
  bool is_strided_;  ///< Each lane has a line of its own.
  std::size_t width_;
  std::size_t lead_;  ///< An array that is walked, whose pointer ends the loops.
  std::size_t sums_ = 0;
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

std::string emit_variants(const Kernel& kernel, std::span<const Variant> variants,
                          const std::string& symbol) {
  check_symbol(symbol);
  std::string functions;
  std::string table;
  for (const Variant& variant : variants) {
    const std::string guard = text("#ifdef HAVE_{}\n", variant.set->suffix);
    functions += text("\n{}{}#endif\n", guard, FunctionWriter(kernel, variant).write());
    table += text("{0}  {{\"{1}\", variant{1}}},\n#endif\n", guard, variant.suffix());
  }
  return text(
      "{}#define ELEMENT_BYTES {}\n#include \"kernels/{}.h\"\n{}\n"
      "const struct NumawiseCompiledVariant numawise_variants_{}[] = {{\n{}  {{NULL, NULL}}}};\n",
      banner, kernel.element_bytes(), kernel.is_contiguous() ? "vector_ops" : "gather_ops", functions, symbol,
      table);
}

std::string emit_index(std::span<const KernelText> kernels) {
  std::string declarations;
  std::string entries;
  for (const auto& [name, source] : kernels) {
    check_symbol(name);
    declarations += text(
        "extern const struct NumawiseCompiledVariant numawise_variants_{0}[], numawise_variants_{0}_sp[];\n",
        name);
    entries += text("  {{\"{0}\", {1}, numawise_variants_{0}, numawise_variants_{0}_sp}},\n", name,
                    string_literal(source));
  }
  return text(
      "{}#include \"kernels/compiled.h\"\n\n{}\n"
      "const struct NumawiseCompiledKernel numawise_built_in_kernels[] = {{\n{}  {{NULL, NULL, NULL, "
      "NULL}}}};\n",
      banner, declarations, entries);
}

}  // namespace numawise
