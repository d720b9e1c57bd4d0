"""The table of allocations names the user's line in each language, and under each allocator."""

import sys
from pathlib import Path

from allocations import (
    ALLOCATORS,
    MIB,
    analyzed_with,
    assert_callers_of_filling_are_named,
    c_program,
    row_at,
    row_named,
)
from analysis import analysis_program, analyzed, line_of
from support import ROOT, output, require, run, unavailable

PYTHON = "/usr/bin/python3"


def test_a_forked_child_has_its_parents_blocks():
    row = row_at(analyzed(c_program(), "fork"), "allocations.c", "inherited")
    assert row["access_share"] > 0.8 and row["size_bytes"] == 4 * MIB
    assert list(row["first_touch"]["shares"]) == ["0"] and "1" in row["users"]["shares"]


@ALLOCATORS
def test_a_storm_of_allocations_hides_no_later_array(env):
    analysis = analyzed_with(env, c_program(), "random")
    assert row_at(analysis, "allocations.c", "afterwards")["size_bytes"] == 4 * MIB


def test_memset_and_memcpy_have_their_callers_line_without_a_sampled_stack():
    assert_callers_of_filling_are_named(analyzed(c_program(), "storms"))


def test_damaged_records_do_not_stop_the_report():
    analysis = analyzed(c_program(), "damage")
    assert "damaged" in analysis["process"].stdout
    assert analysis["memory_accesses"]["samples"] > 0


def test_a_static_program_has_mappings_and_symbols():
    analysis = analyzed(
        analysis_program("allocations.c", "-static", "-fopenmp", name="allocations_static"), "kinds"
    )
    assert row_named(analysis, "static_table")["size_bytes"] == 4 * MIB
    assert analysis["allocations"][0]["name"].startswith("mapping at 0x")
    assert analysis["memory_accesses"]["resolved_share"] >= 0.9


def assert_each_new_is_named(analysis):
    for mark in ("vector", "unique", "array", "nothrow", "aligned"):
        row = row_at(analysis, "allocations.cpp", mark)
        assert (row["size_bytes"], row["blocks"]) == (4 * MIB, 1), mark


@ALLOCATORS
def test_each_form_of_new_has_the_users_line(env):
    assert_each_new_is_named(analyzed_with(env, analysis_program("allocations.cpp", name="allocations_cpp")))


def test_the_line_is_not_in_the_standard_library_even_without_inlining():
    analysis = analyzed(analysis_program("allocations.cpp", "-O0", name="allocations_unoptimized"))
    for mark in ("vector", "unique"):
        row = row_at(analysis, "allocations.cpp", mark)
        assert row["first_touch"]["line"] == row["line"]


def test_new_works_in_a_library_that_a_c_program_loads():
    library = analysis_program("allocations.cpp", "-shared", "-fPIC", name="allocations.so")
    call = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).use_each_new())"
    assert_each_new_is_named(analyzed(sys.executable, "-S", "-c", call, library))


def test_a_program_with_address_sanitizer_still_runs():
    flags = ("-fsanitize=address", "-DSKIP_FAILURE")
    program = analysis_program("allocations.cpp", *flags, name="allocations_asan", compiler="g++")
    assert row_at(analyzed(program), "allocations.cpp", "array")["size_bytes"] == 4 * MIB


def test_fortran_has_allocatable_and_module_arrays(tmp_path):
    require("gfortran")
    source = ROOT / "tests/programs/analysis/allocations.f90"
    output("gfortran", "-O2", "-g", source, "-o", "allocations", cwd=tmp_path)
    analysis = analyzed(tmp_path / "allocations")
    for mark, touch in (("allocate", "[touch]"), ("module", "[copy]")):
        row = row_at(analysis, "allocations.f90", mark)
        assert row["size_bytes"] == 4 * MIB and row["access_share"] > 0.1
        assert row["first_touch"]["line"] == line_of("allocations.f90", touch)
    assert "fixed" in row["name"]


def test_numpys_arrays_have_their_python_lines():
    if not Path(PYTHON).exists() or run(PYTHON, "-c", "import numpy").returncode != 0:
        unavailable("the system's Python has no NumPy")
    analysis = analyzed(
        PYTHON, ROOT / "tests/programs/analysis/allocations.py", env={"OPENBLAS_NUM_THREADS": "1"}
    )
    for mark, function in (("ones", "<module>"), ("doubled", "<module>"), ("zeros", "in_thread")):
        row = row_at(analysis, "allocations.py", mark)
        assert (row["name"], row["size_bytes"]) == (function, 32 * MIB)
        assert row["samples"] > 0
    assert analysis["memory_accesses"]["resolved_share"] >= 0.9
