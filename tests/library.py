"""Programs that are built against the public library, as a user would build them."""

import functools
import shlex

from support import BUILD, CC, CXX, ROOT, output, program, require


@functools.cache
def library_flags(*more):
    found = output(
        "pkg-config",
        "--cflags",
        "--libs",
        "numawise",
        *more,
        env={"PKG_CONFIG_PATH": f"{BUILD}/lib/pkgconfig"},
    )
    return tuple(shlex.split(found))


def example(name):
    if name.endswith(".f90"):
        require("gfortran")
    language = ["-std=c++17"] if name.endswith(".cpp") else []
    flags = library_flags("tbb") if "tbb" in name else ("-fopenmp", *library_flags())
    compiler = "gfortran" if name.endswith(".f90") else None
    return program(f"../../examples/{name}", name.replace(".", "_"), *language, *flags, compiler=compiler)


def migrating():
    return program("migrating.c", "migrating", "-pthread", *library_flags())


def placing():
    return program("placing.cpp", "placing", "-std=c++17", *library_flags())


def contend_under_thread_sanitizer():
    """The schedulers are compiled again, so that the sanitizer sees their atomics."""
    schedulers = [f"-include{path}" for path in sorted((ROOT / "src/schedule").glob("*.cpp"))]
    others = [
        BUILD / "lib/libnumawise.a",
        *shlex.split(output("pkg-config", "--libs", "hwloc")),
        "-lnuma",
        "-pthread",
        "-ldl",
    ]
    others += shlex.split(output("pkg-config", "--cflags", "fmt"))
    flags = [
        "-std=c++20",
        "-DFMT_HEADER_ONLY",
        f"-I{ROOT}/src",
        f"-I{ROOT}/src/include",
        "-Wno-subobject-linkage",
    ]
    return program("contend.cpp", "contend", "-fsanitize=thread", "-g", *flags, *schedulers, *others)


def compiles_alone(header):
    driver = [*CC, "-xc", "-std=c99"] if header.suffix == ".h" else [*CXX, "-xc++", "-std=c++17"]
    output(
        *driver,
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        "-fsyntax-only",
        "-include",
        header,
        "-",
        input="int x;",
    )
