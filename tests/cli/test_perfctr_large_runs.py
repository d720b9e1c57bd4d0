"""What keeps counting cheap on a large machine, and the results of very many regions small in memory."""

import csv
import io
import json

import pytest

from counting import START_UP_FAULTS, by_name, measured, require_counting
from likwid import alias
from support import MARKER_FLAGS, output, program, refusal, require, run

REGIONS = 4500


def test_totals_follow_the_threads_with_one_counter_for_each_event(tmp_path, two_cpus):
    require_counting()
    require("strace")
    steps = (
        program("start_tasks.c", "touch", "-pthread", "-ldl"),
        f"c{two_cpus[0]}",
        "p1000",
        "t",
        f"c{two_cpus[1]}",
        "p3000",
    )
    (group,) = measured(tmp_path, "--totals", *steps)["groups"]
    faults = by_name(group["events"])["page-faults"]
    assert 4000 <= faults["total"] <= 4000 + START_UP_FAULTS and set(faults["values"]) == {None}
    assert all(metric["total"] is not None and set(metric["values"]) == {None} for metric in group["metrics"])

    def inherited_counters(*options):
        trace = run(
            "strace", "-e", "perf_event_open", "perfctr", "-g", "page-faults", *options, "true"
        ).stderr
        return trace.count("enable_on_exec=1")

    assert inherited_counters("--totals") == 2 < inherited_counters()


def test_totals_need_threads_that_stay_on_the_counted_cpus(two_cpus):
    assert "-C" in refusal("perfctr", "--totals", "-c", f"P:{two_cpus[0]}", "true")


@pytest.mark.parametrize("is_likwids", [False, True])
def test_many_regions_come_in_parts_that_make_one_result(is_likwids, tmp_path):
    require_counting()
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    arguments = (alias("perfctr") if is_likwids else "perfctr", "-C", "N:0", "-g", "page-faults", "-m")
    names = [f"region {number}" for number in range(REGIONS)]
    text = output(*arguments, marked, f"r{REGIONS}")
    assert text.count("CPU name") == 1
    assert [line[7:].split(",")[0] for line in text.splitlines() if line.startswith("Region r")] == names

    output(*arguments, "-o", tmp_path / "out.csv", marked, f"r{REGIONS}")
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [row[1][7:] for row in rows if row[0] == "TABLE"] == names
    assert len({len(row) for row in rows if not row[0].endswith(":")}) == 1

    output(*arguments, "-o", tmp_path / "out.json", marked, f"r{REGIONS}")
    assert [region["name"] for region in json.loads((tmp_path / "out.json").read_text())["regions"]] == names
