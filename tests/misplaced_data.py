"""The programs of tests/programs/analysis/placement.*, and what is true of each of their cases."""

import functools
import itertools
import os

import pytest

from library import library_flags
from support import ROOT, program

DIRECTORY = ROOT / "tests/programs/analysis"
LANGUAGES = ("c", "cpp", "f90")
LEVELS = ("O2", "O3")
DATA_KINDS = {
    *("serial_first_touch", "mismatched_first_touch", "shared_data"),
    *("changing_users", "spilled_pages", "wandering_threads"),
}
# Each case's finding, and the remote share of its array with equally many threads on each of two nodes.
TRUTH = {
    "healthy": (None, 0),
    "serial": ("serial_first_touch", 0.5),
    "reversed": ("mismatched_first_touch", 1),
    "changing": ("changing_users", 0.5),
    "dynamic": ("changing_users", 0.5),
    "wandering": ("wandering_threads", 0.5),
    "followed": (None, 0),
    "shared": ("shared_data", 0.5),
    "spread": (None, 0.5),
    "copied": (None, None),
}
TABLES = ("shared", "spread", "copied")
# The machine of the guest "pair".
PAIR = "package:2 [numa] l3:1(size=16MiB) core:2 pu:1"
# Past the caches, and so large that the huge page at the border between two nodes matters little.
MEGABYTES = 48


@functools.cache
def placement(language, level):
    """At O3 it has the widest vectors that both this machine and the guests can run."""
    vectors = ["-march=x86-64-v3"] if level == "O3" and os.uname().machine == "x86_64" else []
    helper = program("analysis/placement_team.c", "placement_team.o", "-c", "-fopenmp")
    flags = ["-g", f"-{level}", *vectors, "-fopenmp", helper, *library_flags()]
    flags += {"c": [], "cpp": ["-std=c++17"], "f90": []}[language]
    compiler = "gfortran" if language == "f90" else None
    return program(
        f"analysis/placement.{language}", f"placement_{language}_{level}", *flags, compiler=compiler
    )


def chosen_runs(covering, cases):
    """(language, level, case): those of `covering`, or before a release all."""
    if os.environ.get("TEST_RELEASE"):
        return list(itertools.product(LANGUAGES, LEVELS, cases))
    return [(*build.split(), case) for build, names in covering.items() for case in names.split()]


def line_that(does, language):
    lines = (DIRECTORY / f"placement.{language}").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.removesuffix(" */").endswith(f" {does}"))
    return number


def suspect_lines(language, case):
    """Those that allocate the case's array and that touch it first."""
    if language == "cpp" and case in ("serial", "shared"):
        return (line_that("allocates and touches a vector", language),) * 2
    return line_that("allocates suspect", language), line_that("touches", language)


def row_at(analysis, line):
    rows = [row for row in analysis["allocations"] if row["line"] == line and "placement." in row["file"]]
    assert len(rows) == 1, analysis["allocations"]
    return rows[0]


def data_findings(analysis):
    return [finding for finding in analysis["findings"] if finding["kind"] in DATA_KINDS]


def check_case(analysis, language, case, share_key):
    """Checks the findings, the lines and the shares under `share_key`."""
    kind, truth = TRUTH[case]
    allocates, touches = suspect_lines(language, case)
    findings = data_findings(analysis)
    assert [finding["kind"] for finding in findings] == ([kind] if kind else []), findings
    if truth is None:
        assert analysis["allocations"][0][share_key] <= 0.1
        return
    row = row_at(analysis, allocates)
    assert row[share_key] == pytest.approx(truth, abs=0.1)
    assert row["first_touch"]["line"] == touches
    lines = {allocates}
    if case not in TABLES:
        good = line_that("allocates good", language)
        lines |= {good} if case == "wandering" else set()
        assert row_at(analysis, good)[share_key] == pytest.approx(0.5 if good in lines else 0, abs=0.1)
    for finding in findings:
        assert finding["file"].endswith(f"placement.{language}") and finding["line"] in lines
        assert finding["predicted"] == (share_key == "predicted_remote_share") and 0 < finding["gain"] < 1
