"""On a terminal perfctr prints one compact table for each group. Anywhere else it keeps the full tables."""

import re

import pytest

from counting import require_counting
from likwid import alias
from support import MARKER_FLAGS, output, program
from terminals import on_terminal


def labels(text):
    """What is left without numbers and padding."""
    return re.sub(r"[-+\d.e% ]", "", text)


def test_each_group_is_one_table_with_a_column_for_each_cpu(two_cpus):
    require_counting()
    shown = on_terminal(
        "perfctr", "-C", "P:{},{}".format(*two_cpus), "-g", "SOFTWARE", "-g", "page-faults", "true"
    )
    assert re.findall(r"^Group .*", shown, re.MULTILINE) == ["Group 1: SOFTWARE", "Group 2: Custom"]
    assert len(re.findall(r"^ +Total +CPU {} +CPU {}$".format(*two_cpus), shown, re.MULTILINE)) == 2
    total, *parts = map(int, re.findall(r"^page-faults +(\d+) +(\d+) +(\d+)$", shown, re.MULTILINE)[-1])
    assert total == sum(parts) > 0
    assert "STAT" not in shown and "For every CPU" not in shown


@pytest.mark.parametrize("columns", [0, 30, 50, 80])
def test_tables_and_reasons_fit_the_width(columns):
    shown = on_terminal("perfctr", "-g", "SOFTWARE", "-g", "nosuchpmu/event=1/", "true", columns=columns)
    tables = shown[shown.index("Group 1") :]
    assert max(map(len, tables.splitlines())) <= (columns or 80)
    assert "the kernel offers no PMU 'nosuchpmu'" in " ".join(tables.split())


def test_a_region_has_its_calls_in_the_same_table():
    require_counting()
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    shown = on_terminal("perfctr", "-C", "0", "-m", "-g", "page-faults", marked, "+a", "-a", "+a", "=a", "-a")
    assert re.search(
        r"Region a, Group 1: Custom\n +CPU \d+\n-+\nCalls +2\nRuntime \[s\] .*\npage-faults ", shown
    )
    assert "Declared work: " in shown and "|" not in shown


@pytest.mark.parametrize("options", [["--stats"], ["-O"]])
def test_the_full_tables_can_be_asked_for(options):
    line = ("perfctr", "-C", "0", *options, "-g", "page-faults", "true")
    assert labels(on_terminal(*line)) == labels(output(*line))


def test_files_aliases_and_ranks_keep_the_full_tables(tmp_path):
    words = ("-C", "0", "-g", "page-faults", "true")
    assert on_terminal("perfctr", "-o", tmp_path / "run.txt", *words) == ""
    assert labels((tmp_path / "run.txt").read_text()) == labels(output("perfctr", *words))
    assert labels(on_terminal(alias("perfctr"), *words)) == labels(output(alias("perfctr"), *words))
    # mpirun gives its ranks a terminal even when its own output goes to a file.
    assert "HWThread" in on_terminal("perfctr", *words, env={"MPI_LOCALRANKID": "0"})
