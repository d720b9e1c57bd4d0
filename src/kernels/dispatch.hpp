#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/compiled.h"
#include "kernels/variant.hpp"

namespace numawise {

struct CompiledVariant {
  Variant variant;
  std::string name;  ///< As -t accepts it.
  NumawiseLoop* loop = nullptr;
};

/// A kernel with its variants for the architecture that this program was built for.
struct CompiledKernel {
  Kernel kernel;
  std::vector<CompiledVariant> variants{};

  /// Of plain variants, the one that a compiler would make: the widest, but scalar where it has to gather.
  [[nodiscard]] const CompiledVariant& as_compiled() const {
    return kernel.is_contiguous() ? variants.back() : variants.front();
  }
};

/// Each in double and then in single precision.
std::vector<CompiledKernel> built_in_kernels();

/// The kernel that a request such as triad_sp_avx or mine.txt:sp_avx is about, with all its variants. Those
/// of a file have no code yet.
CompiledKernel find_kernel(const std::string& request);

/// Whether this CPU, and the operating system, can run the variant.
bool runs_here(const Variant& variant);

enum class Stores { any, regular, nontemporal };
/// Reads auto, regular or nt.
Stores parse_stores(std::string_view word);

/// The kernel that the request means, with only the variants that it leaves open and this CPU runs: one if it
/// names a width, else all that could be the fastest. Never none.
CompiledKernel select_variants(std::string_view request, Stores stores, bool plain_only);

/// Compiles the variants that have no code yet.
void provide_code(CompiledKernel& compiled);

}  // namespace numawise
