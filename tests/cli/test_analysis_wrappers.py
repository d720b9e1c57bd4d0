"""The recorder's wrappers of OpenMP, MPI and locks leave a program's behaviour alone."""

import sys

import pytest

from analysis import analysis_program, analyzed
from support import CC, LLVM, ROOT, output

SOURCE = "waits_unchanged.c"
LIBRARY = ("-shared", "-fPIC")
CLANG = f"clang-{LLVM}"
CALL_EACH = """
import ctypes, sys
first, second = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
print(first.constructs(), second.constructs(), first.constructs())
"""


def test_probes_cancellation_and_special_mutexes():
    program = analysis_program(SOURCE, "-DPROBES", "-pthread", "-ldl", name="waits-probes")
    assert analyzed(program)["process"].stdout == output(program) == "0 0 0\n0\n0\n0\n0\n0\n1 1\n1\n"


def test_a_program_that_overwrites_its_clocks_still_gets_a_report():
    analysis = analyzed(analysis_program(SOURCE, "-DSCRIBBLE", f"-I{ROOT}/src", name="waits-scribble"))
    assert all(0 <= share <= 1 for share in analysis["time"].values())


def test_python_loads_two_copies_of_libgomp(tmp_path):
    """As wheels do, the first library brings a copy under another name."""
    library = analysis_program(
        SOURCE, "-fopenmp", *LIBRARY, "-Wl,-rpath,$ORIGIN", name="waits-gnu.so", compiler="gcc"
    )
    runtime = output(*CC, "-print-file-name=libgomp.so.1").strip()
    for source, target in ((runtime, "libgomp-a1.1"), (library, "wheel.so")):
        with open(source, "rb") as file:
            (tmp_path / target).write_bytes(file.read().replace(b"libgomp.so.1\0", b"libgomp-a1.1\0"))
    command = (sys.executable, "-c", CALL_EACH, tmp_path / "wheel.so", library)
    analysis = analyzed(*command)
    assert analysis["process"].stdout == output(*command)
    calls = [region["calls"] for region in analysis["parallel_regions"] if region["name"] == "constructs"]
    assert sorted(calls) == [1] * 4 + [2] * 4


def test_python_loads_libomp():
    library = analysis_program(SOURCE, "-fopenmp", *LIBRARY, name="waits-llvm.so", compiler=CLANG)
    command = (sys.executable, "-c", CALL_EACH, library, library)
    analysis = analyzed(*command)
    assert analysis["process"].stdout == output(*command)
    assert [region["calls"] for region in analysis["parallel_regions"] if region["name"] == "constructs"] == [
        3
    ] * 4


def test_code_from_gcc_may_run_on_libomp(tmp_path):
    """conda puts libomp in libgomp's place."""
    runtime = output(CLANG, "-print-resource-dir").split("/lib/clang")[0] + "/lib/libomp.so.5"
    (tmp_path / "libgomp.so.1").symlink_to(runtime)
    program = analysis_program("waits_openmp.c", "-fopenmp", name="waits-libgomp", compiler="gcc")
    analysis = analyzed(program, "barriers", "0.05", env={"LD_LIBRARY_PATH": str(tmp_path)})
    (region,) = analysis["parallel_regions"]
    assert (region["name"], region["calls"]) == ("barriers", int(analysis["process"].stdout.splitlines()[1]))


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_own_ompt_tool_comes_first(variable):
    tool = analysis_program(SOURCE, "-DTOOL", *LIBRARY, name="waits-tool.so")
    program = analysis_program("waits_openmp.c", "-fopenmp", name="waits-libomp", compiler=CLANG)
    analysis = analyzed(program, "healthy", "0.3", env={variable: str(tool)})
    assert "the user's tool has started" in analysis["process"].stderr
    assert analysis["parallel_regions"] == []
    assert any("has another tool" in note for note in analysis["notes"])
