"""The portable tarballs: what they hold, and using them as a plain user outside the checkout."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import probes
from analysis import line_of
from kernel_code import HOST
from portable import portable
from probes import in_order, masks
from support import CC, CXX, ROOT, TWO_SOCKETS, document, output, program, run, unavailable, unprivileged

ARCHITECTURES = sorted({HOST, "aarch64"})
INSIDE_PROGRAMS = (
    "libnumawise-pin.so",
    "libnumawise-record.so",
    "libnumawise-marker.so.1",
    "libnumawise.so.1",
)


def binaries(tree):
    files = [path for path in tree.rglob("*") if path.is_file() and not path.is_symlink()]
    return [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]


def dynamic_entries(build, path, kinds):
    return re.findall(rf"\((?:{kinds})\).*\[(.*)\]", output(build.tool("readelf"), "-d", path))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_nothing_needs_more_than_glibc_2_28_and_the_tarball(architecture):
    build = portable(architecture)
    bundled = build.tree / "lib/numawise/bundled"
    found = binaries(build.tree)
    assert {"topo", "pin", "perfctr", "bench", "libgomp.so.1", *INSIDE_PROGRAMS} <= {
        path.name for path in found
    }
    for path in found:
        symbols = output(build.tool("readelf"), "--dyn-syms", "--wide", path)
        assert all(int(minor) <= 28 for minor in re.findall(r"UND \S+@GLIBC_2\.(\d+)", symbols)), path
        may_use_bundled = path.parent in (bundled, bundled.parent)
        # Every system has libgcc_s, and a program must have just one for its exceptions.
        places = [build.glibc, *([bundled] if may_use_bundled else [])]
        for library in set(dynamic_entries(build, path, "NEEDED")) - {"libgcc_s.so.1"}:
            assert any((place / library).exists() for place in places), (path, library)
        run_paths = set(dynamic_entries(build, path, "RPATH|RUNPATH"))
        assert run_paths <= ({"$ORIGIN", "$ORIGIN/bundled"} if may_use_bundled else set()), path


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_libraries_offer_nothing_of_what_they_carry(architecture):
    build = portable(architecture)
    for name in INSIDE_PROGRAMS:
        offered = output(build.tool("nm"), "-D", "--defined-only", "-C", build.tree / "lib" / name)
        if name == "libnumawise-record.so":  # It stands in for the program's allocators.
            offered = re.sub(" operator (new|delete)", " wrapper", offered)
        assert offered and not re.search(
            r" [A-Za-z] (hwloc_|fmt::|std::|operator |__cxa_|_Unwind_)", offered
        ), name


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_what_is_carried_has_its_licence(architecture):
    tree = portable(architecture).tree
    licences = tree / "share/doc/numawise/licences"
    texts = {
        part.name: " ".join(path.read_text(errors="replace") for path in part.rglob("*") if path.is_file())
        for part in licences.iterdir()
        if part.is_dir()
    }
    assert "GNU GENERAL PUBLIC LICENSE" in (licences / "GPL-3.0").read_text()
    packages = {"libz": "libzlib", "libbz2": "bzip2", "libtbb": "tbb", "libstdc++": "libstdcxx"}
    packages |= {"libgcc_s": "libgcc", "libscotcherr": "libscotch", "libzstd": "zstd"}
    packages |= dict.fromkeys(("libdw", "libelf", "libelfutils"), "elfutils")
    decoder = "capstone" if architecture == "aarch64" else "zydis"
    carried = [path.name.split(".so")[0] for path in (tree / "lib/numawise/bundled").iterdir()]
    for name in [
        "hwloc",
        "fmt",
        "cli11",
        "rapidjson",
        "elfutils",
        decoder,
        *(packages.get(name, name) for name in carried),
    ]:
        assert any(part.startswith(name) and len(text) > 500 for part, text in texts.items()), name


def test_topologies_open_with_an_old_hwloc_that_has_libxml2_as_rhels_does():
    """conda-forge's oneTBB brings such an hwloc along, though the tarball does not use it."""
    libraries = portable(HOST).work / "libraries/lib"
    if not (libraries / "libhwloc.so.15").exists():
        (unavailable if HOST == "x86_64" else pytest.skip)("conda-forge's oneTBB brought no hwloc along")
    machine = document("topo", "--topology", TWO_SOCKETS, env={"LD_LIBRARY_PATH": str(libraries)})
    assert len(machine["cpus"]) == 16


@pytest.fixture(scope="module")
def home():
    """A directory that any user can read, with the unpacked tarball as numawise."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o755)
        portable(HOST).unpack(directory).rename(directory / "numawise")
        yield directory


@pytest.fixture(scope="module")
def on_this_system(home):
    """Runs a command of the tarball as a plain user. ./team is built by the system's compiler."""
    output(*CC, "-D_GNU_SOURCE", "-fopenmp", ROOT / "examples/hello_threads.c", "-o", home / "team")
    shutil.copy(probes.threads(), home / "threads")
    shutil.copy(program("analysis/functions.c", "functions_here", "-g"), home / "functions")
    settings = {"HOME": "/nonexistent", "PATH": f"{home}/numawise/bin:/usr/bin:/bin"}
    return lambda *command: output(*command, env=settings, cwd=home, **unprivileged())


@pytest.fixture(scope="module")
def on_old_glibc(home):
    """The same in a root that has nothing but glibc 2.28, and the OpenMP runtime that ./team needs."""
    if run("unshare", "-rm", "true", **unprivileged()).returncode != 0:
        unavailable("a root of its own needs a user namespace")
    build, root = portable(HOST), home / "root"
    shutil.copytree(build.glibc, root / "lib64")
    (root / "lib").symlink_to("lib64")
    for library in ("libgomp.so.1", "libgcc_s.so.1"):
        shutil.copy(build.work / "toolchain/lib" / library, root / "lib64")
    build.unpack(root).rename(root / "numawise")
    for name, source, flag in (
        ("team", "../../examples/hello_threads.c", "-fopenmp"),
        ("threads", "threads.c", "-pthread"),
        ("functions", "analysis/functions.c", "-g"),
    ):
        shutil.copy(program(source, f"{name}_old", flag, compiler=build.tool("gcc")), root / name)
    for part in ("proc", "sys", "dev"):
        (root / part).mkdir()
    enter = 'for part in proc sys dev; do mount --rbind /$part $part; done; exec unshare --root=. "$@"'
    start = ("unshare", "-rm", "sh", "-ec", enter, "sh")
    settings = {"HOME": "/nonexistent", "PATH": "/numawise/bin:/usr/bin:/bin"}

    def inside(*command):
        return output(*start, *command, env=settings, cwd=root, **unprivileged())

    assert "version 2.28" in inside("/lib64/libc.so.6")
    return inside


@pytest.fixture(params=["on_this_system", "on_old_glibc"])
def use(request):
    return request.getfixturevalue(request.param)


def test_topo(use):
    cpus = json.loads(use("topo", "--json"))["cpus"]
    assert {cpu["id"] for cpu in cpus if cpu["allowed"]} == os.sched_getaffinity(0)


def test_pin(use, two_cpus):
    reverse = "P:{},{}".format(*two_cpus)
    assert masks(use("pin", "-c", reverse, "./threads", "pool", 1)) == in_order(two_cpus)
    report = use("pin", "-c", "N", "--verify", "./team")
    assert set(map(int, re.findall(r"may run on CPU (\d+)$", report, re.MULTILINE))) == os.sched_getaffinity(
        0
    )
    assert re.search(r"^Findings", report, re.MULTILINE)


def test_likwids_names_are_in_a_folder_of_their_own(on_this_system, home):
    assert sorted(os.listdir(home / "numawise/bin")) == ["bench", "perfctr", "pin", "topo"]
    assert all(path.exists() for path in (home / "numawise/likwid").rglob("*"))
    assert "Sockets:" in on_this_system("numawise/likwid/bin/likwid-topology")


def test_perfctr(use):
    report = use("perfctr", "-C", "N", "--json", "-g", "SOFTWARE", "./team")
    events = json.loads(report[report.index("{") :])["groups"][0]["events"]
    faults = next(event["total"] for event in events if event["name"] == "page-faults")
    assert faults >= 1000 * len(os.sched_getaffinity(0))


def test_an_analysis_names_source_lines(use):
    top = json.loads(use("perfctr", "--analyze", "--json", "./functions", 10))["functions"][0]
    assert (top["name"], top["line"]) == ("half", line_of("functions.c", "double half("))


def test_bench(use):
    (triad,) = json.loads(use("bench", "--json", "-t", "triad", "--size", "32kB", "-s", "20ms"))["results"]
    assert triad["verified"] and re.search("_(sse|avx|neon|sve)", triad["variant"])
    has_tbb = any((portable(HOST).tree / "lib/numawise/bundled").glob("libtbb*"))
    runtimes = ["--runtime=native", "--runtime=openmp", *(["--runtime=tbb"] if has_tbb else [])]
    small = ("--size", "32x32x32", "--sweeps", 2, "--samples", 1, "--bandwidth", "1GB/s")
    results = json.loads(use("bench", "jacobi", "--json", *small, *runtimes))["results"]
    assert [each["verified"] for each in results] == [True] * len(runtimes)


@pytest.mark.parametrize("wrapper", [("pin",), ("pin", "--verify"), ("perfctr", "-m", "-C", "N")])
def test_nothing_carried_reaches_the_wrapped_program(on_this_system, home, wrapper):
    def libraries(*start):
        return set(
            re.findall(r"/\S+\.so\S*$", on_this_system(*start, "cat", "/proc/self/maps"), re.MULTILINE)
        )

    more = {Path(path).name for path in libraries(*wrapper) - libraries()}
    # A system may keep these parts of glibc apart.
    assert {name for name in more if not re.match("lib(pthread|dl|rt)", name)} == {"libnumawise-pin.so"}
    assert not re.search("^(LD_LIBRARY_PATH|HWLOC_)", on_this_system(*wrapper, "env"), re.MULTILINE)


def test_the_systems_compiler_builds_against_its_libraries(on_this_system, home):
    tree = home / "numawise"
    shared = (f"-I{tree}/include", f"-L{tree}/lib", f"-Wl,-rpath,{tree}/lib", "-fopenmp")
    examples = tree / "share/numawise/examples"
    for name, library in (("shared", "-lnumawise-marker"), ("static", tree / "lib/libnumawise-marker.a")):
        output(*CC, "-O1", examples / "heat.c", *shared, library, "-lm", "-ldl", "-o", home / name)
        assert "Region " in on_this_system("perfctr", "-m", f"./{name}", 50)
    # The library has a C++ runtime of its own, and its exceptions must still reach the program.
    source = """#include <numawise/team.hpp>
        #include <stdexcept>
        int main() {
          try { numawise::ThreadTeam team({1 << 20}); }
          catch (const std::runtime_error& error) { return !*error.what(); }
          return 1;
        }"""
    output(*CXX, "-std=c++17", "-xc++", "-", *shared, "-lnumawise", "-o", home / "throwing", input=source)
    on_this_system("./throwing")
