#pragma once

#include <span>

#include "kernels/compiled.h"
#include "kernels/variant.hpp"

namespace numawise {

/// Compiles these variants with $CC and loads them for good. The result is kept in the user's cache
/// directory, so the same loop needs no compiler the next time.
const NumawiseCompiledVariant* compile_variants(const Kernel& kernel, std::span<const Variant> variants);

}  // namespace numawise
