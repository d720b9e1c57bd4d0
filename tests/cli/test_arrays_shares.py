"""The table of allocations, against a program that times its own use of each block."""

import collections
import mmap
import re

import pytest

from allocations import ALLOCATORS, JEMALLOC, MIB, analyzed_with, c_program, row_at, row_named
from analysis import METHODS, analyzed, line_of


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
