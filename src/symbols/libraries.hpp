#pragma once

#include <array>
#include <string_view>

namespace numawise {

/// The well-known libraries that a program runs on, as opposed to those that do its work.
enum class Library {
  none,       ///< The program itself, or a library such as BLAS.
  c_library,  ///< With the loader and the vdso.
  language,   ///< The runtimes of C++ and Fortran, and the mathematical functions.
  allocator,
  python,  ///< The interpreter, and the core of NumPy.
  openmp,
  threads,  ///< oneTBB.
  mpi,      ///< With the libraries below it, such as UCX, libfabric and PMIx.
  recorder  ///< Our own, preloaded.
};

inline auto names_of(Library /*library*/) {
  return std::array{"none",   "c_library", "language", "allocator", "python",
                    "openmp", "threads",   "mpi",      "recorder"};
}

/// From the file's path, or from its name alone.
Library library_named(std::string_view path);

/// Whether a source file belongs to the compiler or the system, as <vector> does.
bool is_system_source(std::string_view path);

}  // namespace numawise
