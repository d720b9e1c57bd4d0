#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernels/variant.hpp"

namespace numawise {

/// C with these variants of the kernel; the preprocessor keeps those of the target's architecture. It defines
/// the array of NumawiseCompiledVariant `numawise_variants_<symbol>`. Nothing from the kernel's file reaches
/// the C as text.
std::string emit_variants(const Kernel& kernel, std::span<const Variant> variants, const std::string& symbol);

struct KernelText {
  std::string name;
  std::string source;
};

/// C that defines numawise_built_in_kernels over the symbols NAME and NAME_sp of each.
std::string emit_index(std::span<const KernelText> kernels);

}  // namespace numawise
