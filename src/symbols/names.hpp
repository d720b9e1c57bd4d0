#pragma once

#include <string>
#include <string_view>

namespace numawise {

/// A linker's name as the source has it: "solver::Grid<>::sweep" without parameters and template arguments,
/// or "module::procedure". Copies and parts that the compiler has made of a function, such as "sweep.cold"
/// and "sweep._omp_fn.0", get that function's name.
std::string readable_name(std::string_view symbol);

/// Whether a function is the body of an OpenMP construct.
bool is_openmp_body(std::string_view symbol);

/// Whether a readable name is that of an allocator or a standard library, which may be linked statically.
bool is_library_function(std::string_view name);

}  // namespace numawise
