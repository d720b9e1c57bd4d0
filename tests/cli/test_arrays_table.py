"""The table of allocations, against programs that time their own use of each block."""

import collections
import mmap
import re
import sys
from pathlib import Path

import pytest

from analysis import METHODS, analysis_program, analyzed, line_of
from support import ROOT, output, require, run, unavailable

MIB = 1 << 20
JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}
ALLOCATORS = pytest.mark.parametrize("env", [{}, JEMALLOC], ids=["glibc", "jemalloc"])
PYTHON = "/usr/bin/python3"


def c_program():
    return analysis_program("allocations.c", "-fopenmp", name="allocations_c")


def row_at(analysis, source, mark):
    line = line_of(source, f"[{mark}]")
    rows = [row for row in analysis["allocations"] if row["line"] == line and row["file"].endswith(source)]
    assert len(rows) == 1, (mark, [(row["name"], row["line"]) for row in analysis["allocations"]])
    return rows[0]


def row_named(analysis, text):
    (row,) = (row for row in analysis["allocations"] if text in row["name"])
    return row


def assert_shares_agree(analysis, rows, tolerance):
    """With the program's own clocks. Filling the blocks takes time too, so each is a share of these rows."""
    seconds = collections.Counter()
    for line in analysis["process"].stdout.splitlines():
        seconds[line.split()[0]] += float(line.split()[1])
    assert seconds.keys() == rows.keys()
    total = sum(row["access_share"] for row in rows.values())
    assert total > 0.8
    for name, row in rows.items():
        assert row["access_share"] / total == pytest.approx(
            seconds[name] / seconds.total(), abs=tolerance
        ), name
    assert analysis["memory_accesses"]["resolved_share"] >= 0.9


def analyzed_with(env, *command):
    if env == JEMALLOC and run("true", env=env).stderr:
        unavailable("jemalloc is not installed")
    return analyzed(*command, env=env)


@pytest.mark.parametrize("env", [{}, JEMALLOC, METHODS["timer"]], ids=["glibc", "jemalloc", "timer"])
def test_each_kind_of_memory_has_its_row_and_its_share(env):
    analysis = analyzed_with(env, c_program(), "kinds")
    calls = ["malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "memalign", "mmap", "mremap"]
    rows = {name: row_at(analysis, "allocations.c", name) for name in [*calls, "static"]}
    for name in ("one", "other"):
        rows[name] = row_named(analysis, f"allocations.c:{line_of('allocations.c', f'[{name} caller]')})")
        assert rows[name]["line"] == line_of("allocations.c", "[helper]")
    for name, row in rows.items():
        assert (row["size_bytes"], row["blocks"]) == (4 * MIB, 1), name
        assert sum(row["pages"].values()) == pytest.approx(4 * MIB / mmap.PAGESIZE, rel=0.05), name
        if env == METHODS["timer"]:
            assert row["first_touch"]["threads"] is None and "perf events" in row["first_touch"]["reason"]
        else:
            assert row["first_touch"]["threads"] == 1, name
    rows |= {"stack": row_named(analysis, "stacks"), "file": row_named(analysis, "memfd:table")}
    kinds = [rows[name]["kind"] for name in ("malloc", "mmap", "static", "stack", "file")]
    assert kinds == ["heap", "mapping", "variable", "stack", "file"]
    assert rows["static"]["name"] == "static_table"
    assert_shares_agree(analysis, rows, 0.05)
    shares = [row["access_share"] for row in analysis["allocations"]]
    assert shares == sorted(shares, reverse=True)


def test_a_reused_address_belongs_to_the_block_of_its_moment():
    analysis = analyzed(c_program(), "reuse")
    rows = {name: row_at(analysis, "allocations.c", name) for name in ("first", "second")}
    assert [(row["size_bytes"], row["blocks"]) for row in rows.values()] == [(4 * MIB, 50)] * 2
    assert_shares_agree(analysis, rows, 0.1)


@ALLOCATORS
def test_many_small_blocks_from_one_line_are_one_row(env):
    analysis = analyzed_with(env, c_program(), "small")
    rows = {name: row_at(analysis, "allocations.c", name) for name in ("hot", "cold")}
    for row in rows.values():
        assert row["kind"] == "small_blocks"
        assert row["size_bytes"] == pytest.approx(400000 * 64, rel=0.35)
    assert_shares_agree(analysis, rows, 0.15)


def test_first_touch_names_the_line_and_the_threads():
    analysis = analyzed(c_program(), "touch")
    rows = {name: row_at(analysis, "allocations.c", name) for name in ("serial", "parallel", "huge")}
    for name, shares in (
        ("serial", {"0": 1}),
        ("parallel", {"0": 0.75, "1": 0.25}),
        ("huge", {"0": 0.75, "1": 0.25}),
    ):
        touch = rows[name]["first_touch"]
        assert (touch["line"], touch["threads"]) == (line_of("allocations.c", f"[{name} touch]"), len(shares))
        assert touch["shares"] == pytest.approx(shares, abs=0.1), name
        # Two of them were freed before the end.
        assert sum(rows[name]["pages"].values()) == pytest.approx(64 * MIB / mmap.PAGESIZE, rel=0.05)
        assert rows[name]["memory_policy"] == "default"
    assert rows["serial"]["users"]["threads"] == 2
    assert rows["parallel"]["users"]["shares"]["1"] > 0.5

    unseen = row_at(analysis, "allocations.c", "by kernel")["first_touch"]
    assert unseen["threads"] is None and "read()" in unseen["reason"]

    huge_bytes = int(re.search(r"AnonHugePages: +(\d+)", analysis["process"].stderr)[1]) * 1024
    listed = sum((row["huge_page_share"] or 0) * (row["size_bytes"] or 0) for row in analysis["allocations"])
    assert listed == pytest.approx(huge_bytes, rel=0.1, abs=4 * MIB)


def test_a_forked_child_has_its_parents_blocks():
    row = row_at(analyzed(c_program(), "fork"), "allocations.c", "inherited")
    assert row["access_share"] > 0.8 and row["size_bytes"] == 4 * MIB
    assert list(row["first_touch"]["shares"]) == ["0"] and "1" in row["users"]["shares"]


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
        assert row["access_share"] > 0.08, mark


@ALLOCATORS
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_form_of_new_has_the_users_line(env, level):
    analysis = analyzed_with(env, analysis_program("allocations.cpp", level, name=f"allocations_cpp{level}"))
    assert_each_new_is_named(analysis)
    touch = row_at(analysis, "allocations.cpp", "vector")["first_touch"]
    assert touch["line"] == line_of("allocations.cpp", "[vector]")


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
        assert row["size_bytes"] == 4 * MIB and row["access_share"] == pytest.approx(0.5, abs=0.15)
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
        assert row["access_share"] > 0.1
    assert analysis["memory_accesses"]["resolved_share"] >= 0.9
