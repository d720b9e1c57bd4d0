# shellcheck shell=sh
# What each group of packages holds, and how its members are detected. Read by scripts/packages.
#
#   need NAME DEBIAN RHEL SUSE CONDA TEST...
#
# NAME is for people. The next four are its packages, or - where there is none. TEST looks for what the package
# provides, so one from a module system, Spack or conda counts too.

program() { command -v "$1"; }
# holds LIBRARY HEADER CONDITION: the preprocessor's condition is true after that header of that library.
# shellcheck disable=SC2046,SC2086 # The compiler and its flags are lists of words.
holds() {
  printf '#include <%s>\n#if !(%s)\n#error\n#endif\n' "$2" "$3" |
    $CXX -std=c++17 $($PKG_CONFIG --cflags "$1" 2>/dev/null) $CPPFLAGS -E -x c++ -
}
header() { holds "$1" stddef.h "__has_include(<$2>)"; }
new_compiler() { holds - stddef.h '__GNUC__ >= 11 || __clang_major__ >= 16'; }
c_compiler() { program "${CC%% *}"; }
pytest() { for python in /usr/bin/python3 python3 "$DEPS/bin/python3"; do "$python" -c "$python_test" && return; done; }
python_test='import sys, pytest, pytest_timeout; sys.exit(sys.version_info < (3, 10) or pytest.version_tuple < (7,))'
shared_library() { /sbin/ldconfig -p | grep -F "$1"; }
scotch() { header - scotch/scotch.h || header - scotch.h; }
catch2() { header catch2 catch2/catch_all.hpp || header catch2 catch2/catch.hpp; }
# shellcheck disable=SC2154 # scripts/packages sets it.
pillow() { "$("$scripts/packages" python)" -c 'import PIL'; }
dejavu() { find /usr/share/fonts -name DejaVuSans-Bold.ttf | grep .; }
is_arm() { [ "$(uname -m)" = aarch64 ]; }
# Debian installs them with hwloc unless told otherwise, and lstopo then loads them.
hwloc_plugins() { ls /usr/lib/*/hwloc/*.so; }

# The oldest that can build numawise, of those that are installed or else of those that Debian has.
llvm_version() {
  for version in $(seq 16 40); do
    if program "clang-$version" >/dev/null; then echo "$version" && return; fi
  done
  apt-cache pkgnames clang- 2>/dev/null | sed -n 's/^clang-\([0-9]*\)$/\1/p' | sort -n |
    awk '$1 >= 16 && !oldest { oldest = $1 } END { print oldest ? oldest : 16 }'
}

# on_debian PACKAGE TEST...: one that the tests use under Debian's name or path.
on_debian() {
  debian_name=$1
  shift
  need "$debian_name" "$debian_name" - - - "$@"
}

need_zydis() { need 'Zydis 4' libzydis-dev zydis-devel zydis-devel - holds - Zydis/Zydis.h 'defined ZYDIS_MAX_OPERAND_COUNT_VISIBLE'; }
need_capstone() { need Capstone libcapstone-dev capstone-devel libcapstone-devel - header - capstone/capstone.h; }

group_build() {
  conda_target=linux-$(if is_arm; then echo aarch64; else echo 64; fi)
  need 'a C compiler' gcc gcc gcc "gcc_impl_$conda_target" c_compiler
  # RHEL 8 has a newer one only as a toolset, and SLES 15 under another name.
  need 'g++ 11 or clang 16, or later' g++ 'gcc-c++ gcc-toolset-13-gcc-c++' gcc13-c++ \
    "gxx_impl_$conda_target=13 sysroot_$conda_target=2.28" new_compiler
  need pkg-config pkg-config pkgconf-pkg-config pkg-config pkg-config program "${PKG_CONFIG%% *}"
  need 'hwloc 2.4 or later' libhwloc-dev hwloc-devel hwloc-devel 'libhwloc>=2.4' \
    holds hwloc hwloc.h 'HWLOC_API_VERSION >= 0x20400'
  need libnuma libnuma-dev numactl-devel libnuma-devel libnuma header numa numaif.h
  need 'fmt 8 or later' libfmt-dev fmt-devel fmt-devel 'fmt>=8' holds fmt fmt/format.h 'FMT_VERSION >= 80000'
  need 'CLI11 2.1 or later' libcli11-dev cli11-devel cli11-devel 'cli11>=2.1' \
    holds CLI11 CLI/Version.hpp 'CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 201'
  need 'RapidJSON 1.1 or later' rapidjson-dev rapidjson-devel rapidjson-devel 'rapidjson>=1.1' \
    holds RapidJSON rapidjson/rapidjson.h 'RAPIDJSON_MAJOR_VERSION * 100 + RAPIDJSON_MINOR_VERSION >= 101'
}

group_optional() {
  need oneTBB libtbb-dev tbb-devel tbb-devel 'tbb-devel>=2021' header tbb oneapi/tbb/version.h
  need Scotch libscotch-dev scotch-devel scotch-devel libscotch scotch
  need 'libdw, for perfctr --analyze' libdw-dev elfutils-devel libdw-devel elfutils header libdw elfutils/libdw.h
  if is_arm; then need_capstone; else need_zydis; fi
  # Its module files are of use only to the compiler that the site's users have.
  need gfortran gfortran gcc-gfortran gcc-fortran - program gfortran
}

group_test() {
  need Catch2 catch2 catch-devel Catch2-devel catch2 catch2
  need RapidCheck librapidcheck-dev rapidcheck-devel - rapidcheck header - rapidcheck.h
  for_pytest='python3-pytest python3-pytest-timeout'
  need 'pytest 7 with pytest-timeout on Python 3.10, or later' "$for_pytest" "$for_pytest" "$for_pytest" \
    'python>=3.10 pytest>=7 pytest-timeout' pytest
}

# The independent tools that the tests compare with.
group_oracles() {
  need hwloc-calc hwloc-nox hwloc hwloc libhwloc program hwloc-calc
  need numactl numactl numactl numactl numactl program numactl
  need perf linux-perf perf perf linux-perf program perf
  need strace strace strace strace strace program strace
  need 'Pillow' python3-pil python3-pillow python3-Pillow pillow pillow
  need 'the font DejaVu Sans' fonts-dejavu-core dejavu-sans-fonts dejavu-fonts - dejavu
  need objdump binutils binutils binutils binutils program objdump
  need libdebuginfod libdebuginfod1 elfutils-debuginfod-client libdebuginfod1 - shared_library libdebuginfod.so.1
  need libpfm4 libpfm4 libpfm libpfm4 - shared_library libpfm.so.4
}

group_sanitizers() {
  llvm=$(llvm_version)
  on_debian "clang-$llvm" program "clang-$llvm"
  on_debian "libclang-rt-$llvm-dev" test -d "/usr/lib/llvm-$llvm/lib/clang/$llvm/lib/linux"
}

group_runtimes() {
  group_sanitizers
  on_debian "libomp-$llvm-dev" test -e "/usr/lib/llvm-$llvm/lib/libomp.so"
  on_debian libopenmpi-dev program mpicc.openmpi
  on_debian openmpi-bin program mpirun.openmpi
  on_debian mpich program mpirun.mpich
  on_debian libmpich-dev program mpicc.mpich
  on_debian libopenblas-pthread-dev pkg-config --exists openblas
  on_debian python3-numpy /usr/bin/python3 -c 'import numpy'
  on_debian python3-pandas /usr/bin/python3 -c 'import pandas'
  on_debian python3-pyte /usr/bin/python3 -c 'import pyte'
  on_debian libncursesw6 shared_library libncursesw.so.6
  on_debian libjemalloc2 sh -c '/sbin/ldconfig -p | grep -q libjemalloc.so.2'
  on_debian likwid program likwid-bench
  need pkill procps procps-ng procps - program pkill
  need 'GNU time' time time time - test -x /usr/bin/time
}

# The guests run Debian's kernels, which apt fetches.
group_guest() {
  is_arm || on_debian qemu-system-x86 program qemu-system-x86_64
  on_debian qemu-system-arm program qemu-system-aarch64
  on_debian qemu-user program qemu-aarch64
  on_debian python3-pytest-xdist /usr/bin/python3 -c 'import xdist'
  on_debian cpio program cpio
  on_debian xz-utils program xz
  on_debian zstd program zstd
}

group_bench() {
  need python3 python3 python3 python3 python program python3
  need LIKWID likwid - - - program likwid-bench
  need 'GNU time' time time time - test -x /usr/bin/time
  need lstopo hwloc-nox hwloc hwloc libhwloc program lstopo-no-graphics
  need perf linux-perf perf perf linux-perf program perf
  on_debian libhwloc-plugins hwloc_plugins
  on_debian hpcc program hpcc
  on_debian lammps program lmp
  on_debian lammps-examples test -d /usr/share/lammps/examples
  on_debian openmpi-bin program mpirun.openmpi
  on_debian "libomp5-$(llvm_version)" shared_library libomp.so.5
}

group_deb() {
  on_debian dpkg-dev program dpkg-shlibdeps
  on_debian binutils program strip
  on_debian git program git
}

group_rpm() {
  need rpmbuild rpm rpm-build rpm-build - program rpmbuild
  need git git git-core git-core git program git
}

group_conda() {
  need rattler-build - - - rattler-build program rattler-build
  need git git git-core git-core git program git
}

group_site() {
  need CMake cmake cmake cmake cmake program cmake
  need 'Environment Modules' environment-modules environment-modules Modules - program modulecmd
  need zsh zsh zsh zsh zsh program zsh
  on_debian systemd program systemd-analyze
  on_debian lintian program lintian
  on_debian python3-venv /usr/bin/python3 -c 'import ensurepip'
}

group_lint() {
  if is_arm; then need_zydis; else need_capstone; fi
  on_debian git program git
  on_debian clang-format-16 program clang-format-16
  on_debian clang-tidy-16 program clang-tidy-16
  on_debian shellcheck program shellcheck
  on_debian mandoc program mandoc
  on_debian python3-venv /usr/bin/python3 -c 'import ensurepip'
}
