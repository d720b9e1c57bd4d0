#pragma once

#include <string>

#include "kernels/variant.hpp"

namespace numawise {

/// How generated C spells each operation for an instruction set: with operators on vector types, or for SVE
/// with intrinsics under the predicate `pg`. Addresses are expressions of type char*. For a loop that steps
/// by lines, a vector has its lanes in successive lines, and only the first `lanes` of them are accessed.
class CSpelling {
 public:
  CSpelling(const InstructionSet& set, const Kernel& kernel);

  [[nodiscard]] std::string splat(const std::string& value) const;
  [[nodiscard]] std::string zero_bits() const;
  [[nodiscard]] std::string load(const std::string& address) const;
  [[nodiscard]] std::string load_bits(const std::string& address) const;
  /// From the random places of `array` that belong to the loop's `index` and to those after it.
  [[nodiscard]] std::string gather(const std::string& array, const std::string& index) const;
  [[nodiscard]] std::string store(const std::string& address, const std::string& value) const;
  /// `values` are two, joined by a comma, for a set that streams in pairs.
  [[nodiscard]] std::string stream(const std::string& address, const std::string& values) const;
  [[nodiscard]] std::string negated(const std::string& value) const;
  [[nodiscard]] std::string binary(Formula::Op op, const std::string& left, const std::string& right) const;
  [[nodiscard]] std::string fused(const std::string& left, const std::string& right,
                                  const std::string& addend) const;
  /// Statements that leave alone the lanes past the end of an array.
  [[nodiscard]] std::string accumulate(const std::string& sum, const std::string& value) const;
  [[nodiscard]] std::string accumulate_product(const std::string& sum, const std::string& left,
                                               const std::string& right) const;
  /// A statement that adds the register's lanes to `total`.
  [[nodiscard]] std::string fold(const std::string& sum) const;

 private:
  const InstructionSet& set_;
  std::size_t lanes_;
  bool is_strided_;
};

}  // namespace numawise
