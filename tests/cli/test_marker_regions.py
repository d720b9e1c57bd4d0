"""The marker library under perfctr -m. Page faults are the counted event, since they are exact everywhere."""

import csv
import io
import json
import os
import re
import shlex
import sys

import pytest

from counting import by_name, measured, require_counting
from support import BUILD, MARKER_FLAGS, ROOT, output, program, refusal, require, run

# Markers themselves may touch a few new pages inside an outer region.
SLACK = 12


@pytest.fixture(scope="module")
def marked():
    require_counting()
    return program("marked.c", "marked", *MARKER_FLAGS, "-pthread")


@pytest.fixture
def regions(marked, tmp_path):
    def run_steps(*steps, options=("-g", "page-faults")):
        result = measured(tmp_path, "-m", *options, marked, *steps)
        return by_name(result["regions"]) | {None: result}

    return run_steps


def faults(region, group=0):
    return region["groups"][group]["events"][0]


def about(count):
    return pytest.approx(count + SLACK / 2, abs=SLACK / 2)


def test_regions_nest_overlap_and_accumulate(regions):
    found = regions(
        "p50", "+outer", "p100", "+a", "p200", "+b", "p400", "-a", "p800", "-b", "-outer", "+a", "p30", "-a"
    )
    assert [name for name in found if name] == ["outer", "a", "b"]
    assert [(found[name]["calls"], faults(found[name])["total"]) for name in ("outer", "a", "b")] == [
        (1, about(1500)),
        (2, about(630)),
        (1, about(1200)),
    ]
    assert found[None]["warnings"] == []


def test_time_is_that_of_the_clock(regions):
    found = regions("+long", "s100", "-long", "+short", "-short")
    assert 0.1 <= found["long"]["seconds"] < found[None]["seconds"]
    assert found["short"]["seconds"] < found["long"]["seconds"] / 2


def test_recursion_counts_each_event_once(regions):
    region = regions("+r", "p100", "+r", "p100", "-r", "p100", "-r")["r"]
    assert (region["calls"], faults(region)["total"]) == (2, about(300))


def test_any_name_stays_text_in_every_format(marked, regions):
    names = ["solve", "solve_x", "", 'a,"b" <c>', "line\nbreak", "=1+1", "Größe", "x" * 100_000]
    steps = [sign + name for name in names for sign in "+-"]
    assert [name for name in regions(*steps) if name is not None] == names
    rows = list(csv.reader(io.StringIO(output("perfctr", "-m", "-O", marked, *steps))))
    assert [row[1] for row in rows if row[0] == "TABLE" and row[2] == "Group 1 Raw"] == [
        f"Region {name}" for name in names
    ]
    assert "Region line\\nbreak, Group 1" in output("perfctr", "-m", marked, *steps)


def test_a_call_stands_under_the_cpu_that_it_began_on(regions, two_cpus):
    a, b = two_cpus
    steps = [f"c{a}", "+r", "p100", "-r", f"c{b}", "+r", "p300", f"c{a}", "p300", "-r", "+only", "-only"]
    found = regions(*steps, options=("-c", f"P:{a},{b}", "-g", "page-faults"))
    assert faults(found["r"])["values"] == [about(100), about(600)]
    assert (found["r"]["moves"], found["r"]["groups"][0]["calls_by_cpu"]) == (1, [1, 1])
    assert (faults(found["only"])["values"][1], faults(found["only"])["reason"]) == (None, None)
    narrow = regions(*steps, options=("-c", f"P:{a}", "-g", "page-faults"))
    assert narrow[None]["warnings"] == ["region 'r': left out 1 call on CPUs that are not measured"]


def test_threads_have_their_own_counts_and_overlap_in_time(regions, two_cpus):
    region = regions(
        "t", "+r", "p500", "s200", "-r", options=("-C", "P:{},{}".format(*two_cpus), "-g", "page-faults")
    )["r"]
    assert (region["calls"], faults(region)["values"]) == (2, [about(500), about(500)])
    assert region["groups"][0]["seconds"] == pytest.approx(region["seconds"])


def test_children_are_merged(marked, regions, tmp_path):
    found = regions("+whole", "+r", "p100", "-r", "f", "+r", "p200", "s20", "-r", "-whole")
    assert (found["r"]["calls"], found["whole"]["calls"], found[None]["warnings"]) == (3, 1, [])
    assert 500 <= faults(found["r"])["total"] < 560  # A child also copies the pages that it writes.
    one = shlex.join([str(marked), "+r", "s50", "-r"])
    (region,) = measured(tmp_path, "-m", "sh", "-c", f"{one}; {one}")["regions"]
    # Rates are per the time of both, since one came after the other.
    assert region["calls"] == 2 and region["groups"][0]["seconds"] >= region["seconds"] + 0.05


def test_results_survive_a_crash(marked, tmp_path):
    result = run(
        "perfctr",
        "-m",
        "-g",
        "page-faults",
        "-o",
        tmp_path / "out.json",
        marked,
        "+r",
        "p100",
        "-r",
        "+r",
        "k",
    )
    assert result.returncode == -9 and "region 'r': left out 1 call that never stopped" in result.stderr
    assert faults(json.loads((tmp_path / "out.json").read_text())["regions"][0])["total"] == about(100)


def test_misuse_is_reported_and_never_fatal(regions):
    found = regions("-early", "0", "+good", "!good", "-good", "-good", "=idle", "+open")
    assert [name for name in found if name] == ["good"]
    assert [
        re.sub(r"(region '\w+'|ignored).*?(\w+)$", r"\1 \2", warning) for warning in found[None]["warnings"]
    ] == [
        *("ignored name", "region 'early' thread", "region 'good' thread", "region 'good' work"),
        *("region 'idle' call", "region 'open' stopped"),
    ]


def test_declared_work_is_labelled_and_gives_rates(marked, regions):
    steps = ["=r", "+r", "s20", "=r", "-r"]
    region = regions(*steps, options=("-g", "TIME"))["r"]
    rates = {"flops_per_s": 6e6 / region["seconds"], "bytes_per_s": 4e6 / region["seconds"]}
    assert region["declared"] == pytest.approx({"flops": 6e6, "bytes": 4e6, "flops_per_byte": 1.5} | rates)
    assert re.search(
        r"^\| Declared \[FLOP/Byte\] +\| +1\.5000 \|", output("perfctr", "-m", marked, *steps), re.MULTILINE
    )


def test_an_event_that_cannot_be_counted_leaves_time_and_calls(regions):
    region = regions("+r", "s10", "-r", options=("-g", "absent_pmu/event=1/"))["r"]
    assert (region["calls"], region["seconds"] >= 0.01, faults(region)["total"]) == (1, True, None)
    assert "no PMU 'absent_pmu'" in faults(region)["reason"]


def test_groups_take_turns_when_the_program_says(regions):
    options = ("-T", "1h", "-g", "page-faults", "-g", "minor-faults")
    found = regions("+r", "p100", "-r", "+first", "-first", "n", "+r", "p300", "-r", options=options)
    assert [faults(found["r"], group)["total"] for group in (0, 1)] == [about(100), about(300)]
    assert "never ran in this group's turn" in faults(found["first"], 1)["reason"]


def test_groups_take_turns_by_the_clock(regions):
    region = regions(
        *["+r", "p10", "s10", "-r"] * 20, options=("-T", "30ms", "-g", "faults", "-g", "minor-faults")
    )["r"]
    calls = [sum(group["calls_by_cpu"]) for group in region["groups"]]
    assert sum(calls) == 20 and min(calls) > 0
    assert [faults(region, group)["total"] for group in (0, 1)] == [about(10 * count) for count in calls]


def test_csv_has_likwids_rows(marked):
    text = output("perfctr", "-f", "-O", "-C", "N:0", "-m", marked, "+loop", "-loop")
    rows = [[field for field in row if field] for row in csv.reader(io.StringIO(text))]
    start = rows.index(["TABLE", "Region loop", "Group 1 Raw", "SOFTWARE", "4"])
    assert [row[0] for row in rows[start + 1 : start + 6]] == [
        "Region Info",
        "RDTSC Runtime [s]",
        "call count",
        "Event",
        "task-clock",
    ]
    assert ["TABLE", "Region loop", "Group 1 Metric", "SOFTWARE", "5"] in rows


def test_the_limit_on_regions(marked):
    result = run("perfctr", "-m", "-C", "N:0", "-g", "TIME", "-O", marked, "r100005")
    assert "ignored 10 marker calls past the limit of 100000 regions" in result.stderr
    assert result.stdout.count("\ncall count,1") == 100_000


def test_outside_perfctr_markers_are_silent(marked, tmp_path):
    (tmp_path / "stranger").write_bytes(b"x" * 100_000)
    for environment in (
        {},
        {"NUMAWISE_MARKER_FILE": "/absent"},
        {"NUMAWISE_MARKER_FILE": str(tmp_path / "stranger")},
    ):
        result = run(marked, "-a", "+a", "0", "!a", "-a", env=environment)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert (tmp_path / "stranger").read_bytes() == b"x" * 100_000
    assert "marked no region" in run("perfctr", "-m", "true").stderr
    assert "--marker excludes --timeline" in refusal("perfctr", "-m", "-t", "1s", "true")


def test_the_scope_guard(tmp_path):
    scope = program("marked_scope.cpp", "marked_scope", "-std=c++11", *MARKER_FLAGS)
    (region,) = measured(tmp_path, "-m", scope)["regions"]
    assert (region["name"], region["calls"], region["declared"]["bytes"]) == ("scope", 3, 24)


def test_code_for_likwid_builds_unchanged(tmp_path, two_cpus):
    require_counting()
    include, library = f"-I{BUILD}/include/numawise/likwid", BUILD / "lib/numawise"
    assert output(program("marked_likwid.c", "unmarked", include, "-fopenmp")).split()[2] == "-1"
    flags = [include, "-fopenmp", "-DLIKWID_PERFMON", f"-L{library}", f"-Wl,-rpath,{library}", "-llikwid"]
    built = program("marked_likwid.c", "marked_likwid", *flags)
    said = output(
        "perfctr", "-m", "-C", "N:0-1", "-g", "page-faults,cs", "-o", tmp_path / "out.json", built
    ).split()
    found = by_name(json.loads((tmp_path / "out.json").read_text())["regions"])
    assert {name: region["calls"] for name, region in found.items()} == {"solve": 4, "solve_x": 2}
    assert [float(word) for word in said[:3]] == [2, faults(found["solve"])["values"][0], 2]
    assert float(said[3]) == pytest.approx(found["solve"]["groups"][0]["seconds_by_cpu"][0], rel=0.01)


def test_fortran_through_pkg_config(tmp_path):
    require("gfortran", "pkg-config")
    flags = output(
        "pkg-config",
        "--cflags",
        "--libs",
        "numawise-likwid",
        env={"PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")},
    )
    output(
        "gfortran",
        "-Wall",
        "-Werror",
        ROOT / "tests/programs/marked.f90",
        "-o",
        tmp_path / "marked",
        *shlex.split(flags),
    )
    assert output("perfctr", "-m", "-o", tmp_path / "out.json", tmp_path / "marked").split() == ["2"]
    found = by_name(json.loads((tmp_path / "out.json").read_text())["regions"])
    assert (found["theirs"]["calls"], found["own"]["calls"], found["own"]["declared"]["flops"]) == (2, 2, 20)


def test_the_library_exports_only_its_interface():
    listing = output("nm", "-D", "--defined-only", BUILD / "lib/libnumawise-marker.so")
    symbols = [line.split()[-1] for line in listing.splitlines()]
    symbols = set(symbols) - {"_init", "_fini", "_edata", "_end", "__bss_start"}  # From older linkers.
    assert [name for name in symbols if not name.startswith(("numawise_marker_", "likwid_"))] == []
    assert os.readlink(BUILD / "lib/libnumawise-marker.so") == "libnumawise-marker.so.1"


def test_a_region_written_as_the_released_static_library_writes_it(tmp_path):
    """Such programs have these offsets compiled in, and know nothing of the channel's header."""
    script = """if True:
        import mmap, os, struct
        path = os.environ["NUMAWISE_MARKER_FILE"]
        assert os.readlink(path) == "/memfd:numawise-markers (deleted)"
        file = os.open(path, os.O_RDWR)
        header = mmap.mmap(file, 96)
        magic, version, _, counters, *_, size, used = struct.unpack_from("8IdQQ", header)
        assert (magic, version, used % 65536) == (0x6B72616D, 1, 0) and used + 65536 <= size
        struct.pack_into("Q", header, 48, used + 65536)
        cpu = min(os.sched_getaffinity(0))
        fields = (1024, 1, counters, 3, 1, 0, -1, cpu, 0, 7, 9, 1, 10, 0, 0, 0, 0, 0)
        record = struct.pack("4IQIiiI7Q2d", *fields)
        os.pwrite(file, record + bytes(32 * counters) + b"old", used)
    """
    (region,) = measured(tmp_path, "-m", "-g", "page-faults", sys.executable, "-c", script)["regions"]
    assert (region["name"], region["calls"]) == ("old", 7)
