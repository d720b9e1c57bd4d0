#include "symbols/libraries.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

struct LibraryNames {
  Library library;
  /// Of files, up to the first dot or hyphen, after which come versions and the hashes of Python's wheels. A
  /// star stands for any ending.
  std::string_view stems;
};

constexpr std::array known_libraries{
    LibraryNames{Library::c_library, "libc libpthread libdl librt ld [vdso]"},
    LibraryNames{
        Library::language,
        "libstdc++ libc++ libc++abi libgcc_s libm libmvec libgfortran libquadmath libatomic libflang* "
        "libFortran* libifcore* libifport libimf libsvml libintlc libirc libnvf libnvc"},
    LibraryNames{
        Library::allocator,
        "libjemalloc libtcmalloc* libmimalloc libtbbmalloc* libmemkind libnuma libhugetlbfs libasan"},
    LibraryNames{Library::python, "python python2 python3 libpython* _multiarray_umath _ctypes libffi"},
    LibraryNames{Library::openmp, "libgomp libomp libomp5 libiomp5 libnvomp libcraymp"},
    LibraryNames{Library::threads, "libtbb libtbb_debug libtbbbind*"},
    LibraryNames{Library::mpi,
                 "libmpi libmpi_* libmpich* libmpifort* libmpicxx libmpl libopen libmca_* mca_* libpmi* "
                 "pmix_mca_* libucp libuct* libucs* libucm* libucc* libfabric libpsm2 libpsm_infinipath "
                 "libpsmx2 libpsm3 libibverbs libmlx4 libmlx5 librdmacm libhcoll libxpmem libcxi libefa"},
    LibraryNames{Library::recorder, "libnumawise-record libnumawise-pin"}};

constexpr std::array<std::string_view, 5> mpi_plugin_directories{"/openmpi3/", "/lib/openmpi/", "/ucx/",
                                                                 "/libfabric/", "/libibverbs/"};

bool has_stem(std::string_view name, std::string_view stem) {
  if (stem.ends_with('*')) return name.starts_with(stem.substr(0, stem.size() - 1));
  return name.starts_with(stem) &&
         (name.size() == stem.size() || name[stem.size()] == '.' || name[stem.size()] == '-');
}

}  // namespace

Library library_named(std::string_view path) {
  const std::string_view name = base_name(path);
  // A program may have any name, such as mca_solver.
  const bool is_shared = name.find(".so") != std::string_view::npos || name == "[vdso]";
  for (const auto& [library, stems] : known_libraries) {
    if (!is_shared && library != Library::python) continue;
    if (std::ranges::any_of(words(stems), [&](auto stem) { return has_stem(name, stem); })) return library;
  }
  const std::string_view directory = path.substr(0, path.size() - name.size());
  const bool is_plugin =
      std::ranges::any_of(mpi_plugin_directories, [&](auto end) { return directory.ends_with(end); });
  return is_shared && is_plugin ? Library::mpi : Library::none;
}

bool is_system_source(std::string_view path) {
  constexpr std::array<std::string_view, 9> parts{
      "/usr/include/", "/include/c++/",        "/lib/gcc/",
      "/lib64/gcc/",   "/lib/clang/",          "/libstdc++-v3/",
      "/libgfortran/", "/numpy/core/include/", "/numpy/_core/include/"};
  return std::ranges::any_of(parts, [&](auto part) { return path.find(part) != std::string_view::npos; });
}

}  // namespace numawise
