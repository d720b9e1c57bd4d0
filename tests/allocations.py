"""What the tests of the table of allocations share."""

import pytest

from analysis import analysis_program, analyzed, line_of
from support import run, unavailable

MIB = 1 << 20
JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}
ALLOCATORS = pytest.mark.parametrize("env", [{}, JEMALLOC], ids=["glibc", "jemalloc"])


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


def assert_callers_of_filling_are_named(analysis):
    """In a run of allocations.c in the mode "storms"."""
    for name in ("set", "copied"):
        row = row_at(analysis, "allocations.c", name)
        assert row["first_touch"]["line"] == line_of("allocations.c", f"[{name} touch]"), row["first_touch"]


def analyzed_with(env, *command):
    if env == JEMALLOC and run("true", env=env).stderr:
        unavailable("jemalloc is not installed")
    return analyzed(*command, env=env)
