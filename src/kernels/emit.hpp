#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernels/kernel.hpp"

namespace numawise {

/// C with every variant of the kernel, for all architectures; the preprocessor keeps the target's. It defines
/// the NumawiseCompiledKernel `numawise_kernel_<name>`. `source` is the kernel's file, and is embedded as
/// data.
std::string emit_kernel(const Kernel& kernel, std::string_view source);

/// C that defines numawise_built_in_kernels() over the kernels with these names.
std::string emit_index(std::span<const std::string> names);

}  // namespace numawise
