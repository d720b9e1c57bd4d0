#include "kernels/c_spelling.hpp"

#include "base/format.hpp"

namespace numawise {

CSpelling::CSpelling(const InstructionSet& set, const Kernel& kernel)
    : set_(set),
      lanes_(set.register_bytes / kernel.element_bytes()),
      is_strided_(kernel.steps_by_line && !set.is_scalar()) {}

std::string CSpelling::splat(const std::string& value) const {
  // Subtracting zero keeps every value, so compilers drop it and only spread the scalar.
  return set_.is_scalable ? text("SPLAT_sve((element){})", value)
                          : text("((element){} - (real_{}){{0}})", value, set_.suffix);
}

std::string CSpelling::zero_bits() const { return set_.is_scalable ? "SPLAT_BITS_sve(0)" : "{0}"; }

std::string CSpelling::load(const std::string& address) const {
  if (is_strided_) return text("load_lines_{}((const element*)({}), lanes)", set_.suffix, address);
  return set_.is_scalable ? text("svld1(pg, (const element*)({}))", address)
                          : text("(*(memory_{}*)({}))", set_.suffix, address);
}

std::string CSpelling::load_bits(const std::string& address) const {
  if (is_strided_)
    return set_.is_scalable ? text("AS_BITS_sve({})", load(address))
                            : text("(bits_{}){}", set_.suffix, load(address));
  return set_.is_scalable ? text("svld1(pg, (const element_bits*)({}))", address)
                          : text("*(memory_bits_{}*)({})", set_.suffix, address);
}

std::string CSpelling::gather(const std::string& array, const std::string& index) const {
  return set_.is_scalar() ? load(text("{} + numawise_random_index({}, gathered) * W", array, index))
                          : text("gather_{}((const element*){}, {}, gathered)", set_.suffix, array, index);
}

std::string CSpelling::store(const std::string& address, const std::string& value) const {
  if (is_strided_) return text("store_lines_{}((element*)({}), lanes, {});", set_.suffix, address, value);
  return set_.is_scalable ? text("svst1(pg, (element*)({}), {});", address, value)
                          : text("{} = {};", load(address), value);
}

std::string CSpelling::stream(const std::string& address, const std::string& values) const {
  return set_.is_scalable ? text("svstnt1(pg, (element*)({}), {});", address, values)
                          : text("STREAM_{}((element*)({}), {});", set_.suffix, address, values);
}

std::string CSpelling::negated(const std::string& value) const {
  return set_.is_scalable ? text("svneg_x(pg, {})", value) : text("(-{})", value);
}

std::string CSpelling::binary(Formula::Op op, const std::string& left, const std::string& right) const {
  const auto spell = [&](char sign, const char* name) {
    return set_.is_scalable ? text("sv{}_x(pg, {}, {})", name, left, right)
                            : text("({} {} {})", left, sign, right);
  };
  switch (op) {
    case Formula::Op::add: return spell('+', "add");
    case Formula::Op::subtract: return spell('-', "sub");
    case Formula::Op::multiply: return spell('*', "mul");
    default: return spell('/', "div");
  }
}

std::string CSpelling::fused(const std::string& left, const std::string& right,
                             const std::string& addend) const {
  return set_.is_scalable ? text("svmla_x(pg, {}, {}, {})", addend, left, right)
                          : text("FMA_{}({}, {}, {})", set_.suffix, left, right, addend);
}

std::string CSpelling::accumulate(const std::string& sum, const std::string& value) const {
  return set_.is_scalable ? text("{0} = svadd_m(pg, {0}, {1});", sum, value) : text("{} += {};", sum, value);
}

std::string CSpelling::accumulate_product(const std::string& sum, const std::string& left,
                                          const std::string& right) const {
  return set_.is_scalable ? text("{0} = svmla_m(pg, {0}, {1}, {2});", sum, left, right)
                          : text("{} = {};", sum, fused(left, right, sum));
}

std::string CSpelling::fold(const std::string& sum) const {
  if (set_.is_scalable) return text("total += svaddv(svptrue_b8(), {});", sum);
  if (set_.is_scalar()) return text("total += {};", sum);
  return text("for (int lane = 0; lane < {}; ++lane) total += {}[lane];", lanes_, sum);
}

}  // namespace numawise
