#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/compiled.h"
#include "kernels/variant.hpp"

namespace numawise {

struct CompiledVariant {
  Variant variant;
  std::string name;
  NumawiseLoop* loop = nullptr;
};

/// A kernel with its variants for the architecture that this program was built for.
struct CompiledKernel {
  Kernel kernel;
  std::vector<CompiledVariant> variants{};
};

std::vector<CompiledKernel> built_in_kernels();
/// The built-in kernel whose name `name` is or starts with, as "triad_avx" does.
CompiledKernel find_kernel(const std::string& name);

/// Whether this CPU, and the operating system, can run the variant.
bool runs_here(const Variant& variant);

enum class Stores { any, regular, nontemporal };
/// Reads auto, regular or nt.
Stores parse_stores(std::string_view word);

/// The kernel that `name` means, with only the variants that it leaves open and this CPU runs: one if the
/// name has a width, else all that could be the fastest. Never none.
CompiledKernel select_variants(std::string_view name, Stores stores, bool plain_only);

}  // namespace numawise
