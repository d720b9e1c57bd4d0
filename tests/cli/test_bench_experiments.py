"""bench's experiments on the host, and their plans for other machines. Nothing here depends on speed."""

import csv
import io
import json
import os
import pty
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from counting import require_counting
from support import ENVIRONMENT, ROOT, TWO_SOCKETS, document, output, recorded_machines, refusal, run

BRIEF = ("-s", "2ms", "--samples", "6")
SMALL = {
    "sweep": ("-t", "copy_scalar", "--size", "64kB"),
    "scale": ("-t", "copy_scalar", "--size", "64kB"),
    "numa": ("-t", "copy_scalar", "--size", "1MB"),
    "latency": ("--size", "64kB"),
    "sync": (),
    "smt": (),
}
every_experiment = pytest.mark.parametrize("name", SMALL)


def results_of(name, *arguments, **options):
    return document("bench", name, *SMALL[name], *BRIEF, *arguments, **options)


def plan_of(name, *arguments, machine=TWO_SOCKETS):
    return document("bench", name, "--topology", machine, *arguments)["runs"]


@every_experiment
def test_each_has_a_table_a_plot_csv_json_and_svg(name, tmp_path):
    arguments = ["bench", name, *SMALL[name], *BRIEF]
    text = output(*arguments)
    assert "95% from" in text and re.search(r"\|#|\+-{5}|shades:| @@", text)
    rows = list(csv.reader(io.StringIO(output(*arguments, "-O")), strict=True))
    assert rows[0][0] == "TABLE" and int([field for field in rows[0] if field][-1]) > 0
    output(*arguments, "-o", tmp_path / "plot.svg")
    assert len(list(ElementTree.parse(tmp_path / "plot.svg").iter())) > 10
    result = results_of(name)
    assert (result["schema"], result["experiment"], result["complete"]) == ("numawise.results/1", name, True)
    for each in result["results"]:
        assert each["verified"] or each["name"] == "barrier" or each["reason"]
        assert "seconds" not in each or (each["seconds"]["ci95"] and 1e8 < each["clock_hz"] < 1e10)


@every_experiment
def test_the_man_page_has_every_option_of_the_help(name):
    text = output("bench", name, "-h")
    assert max(len(line) for line in text.splitlines()) <= 80 and f"  bench {name}" in text
    page = (ROOT / "man/bench.1").read_text().replace("\\-", "-")
    assert [
        option for option in re.findall(r"^ +(?:-\w, )*(--[a-z-]+)", text, re.MULTILINE) if option not in page
    ] == []


@every_experiment
@pytest.mark.parametrize("machine", recorded_machines())
def test_each_plans_for_any_machine(name, machine):
    allowed = {cpu["id"] for cpu in document("topo", "--topology", machine)["cpus"] if cpu["allowed"]}
    runs = plan_of(name, machine=machine)
    assert runs and all(
        set(each["cpus"]) <= allowed and len(set(each["cpus"])) == len(each["cpus"]) for each in runs
    )


def test_a_sweep_names_the_level_of_each_size():
    caches = {
        cache["level"]: cache["size_bytes"]
        for cache in document("topo", "--topology", TWO_SOCKETS)["caches"]
        if cache["type"] != "instruction"
    }
    runs = plan_of("sweep", "-t", "load", "-c", "S0:0-1", "--points", "1")
    sizes = [each["size_bytes"] for each in runs]
    assert sizes == sorted(set(sizes)) and sizes[0] == 4096 and sizes[-1] >= 16 * caches[3]
    largest = {each["level"]: each["size_bytes"] for each in runs}
    for level, capacity in (("L1", 2 * caches[1]), ("L2", 2 * caches[2]), ("L3", caches[3])):
        assert capacity / 2 < largest[level] <= capacity


def test_scale_compares_placements_in_memory_and_orders_of_cpus():
    runs = plan_of("scale", "--level", "memory", "--level", "l1")
    curves = {}
    for each in runs:
        curves.setdefault((each["level"], each["placement"]), []).append(each["cpus"])
    assert list(curves) == [
        ("memory", "first-touch"),
        ("memory", "serial"),
        ("memory", "interleave:0-1"),
        ("L1", "first-touch"),
    ]
    assert all(curve == [list(range(count)) for count in range(1, 9)] for curve in curves.values())
    orders = plan_of("scale", "--size", "1GB", "--placement", "serial", "-c", "S0:0-1", "-c", "S:scatter:2")
    assert [each["cpus"] for each in orders] == [[0], [0, 1], [0], [0, 4]]


def test_sync_and_smt_pick_their_teams_by_topology():
    teams = {each["team"]: each["cpus"] for each in plan_of("sync", "--part", "barrier")}
    assert teams == {
        **{"smt-siblings": [0, 8], "shared-cache": [0, 1], "same-socket": [], "other-socket": [0, 4]},
        **{"socket": [0, 1, 2, 3], "node": list(range(8)), "node-with-smt": teams["node-with-smt"]},
    }
    assert sorted(teams["node-with-smt"]) == list(range(16))
    loops = [(each["variant"], each["cpus"]) for each in plan_of("smt")]
    variants = ["1 chain", "2 chains", "3 chains", "4 chains", "5 chains", "scalar", "unrolled", "vector"]
    assert loops == [(variant, cpus) for variant in variants for cpus in ([0], [0, 8])]


def test_figures_follow_from_steps_time_and_clock(two_cpus):
    chase = results_of("latency", "--part", "size")["results"][0]
    assert chase["latency_s"]["min"] == pytest.approx(chase["seconds"]["min"] / chase["steps"])
    assert chase["latency_cycles"]["min"] == pytest.approx(chase["latency_s"]["min"] * chase["clock_hz"])
    (pair,) = results_of("latency", "--part", "cores", "-c", "N:0-1")["results"]
    assert pair["latency_s"]["min"] == pytest.approx(pair["seconds"]["min"] / pair["steps"] / 2)
    three = next(each for each in results_of("smt")["results"] if each["variant"] == "3 chains")
    assert three["flops_per_s"]["max"] == pytest.approx(3 * 256 * three["steps"] / three["seconds"]["min"])


def test_openmp_settings_neither_shrink_nor_move_the_teams(two_cpus):
    environment = {"OMP_PROC_BIND": "true", "OMP_PLACES": f"{{{two_cpus[0]}}}", "OMP_NUM_THREADS": "1"}
    environment |= {"OMP_PROC_BIND_ALL": "true", "OMP_THREAD_LIMIT_ALL": "1"}  # Read by libgomp 13 and later.
    result = results_of("sync", "--part", "barrier", "--runtime", "openmp", env=environment)
    assert result["machine"]["allowed_cpus"] == sorted(os.sched_getaffinity(0))
    assert all("omp" in each["library"] for each in result["results"] if len(each["cpus"]) > 1)
    assert any("cycles" in each for each in result["results"])


def test_one_cpu_gives_reasons_and_no_figures():
    for name, part in (("sync", "barrier"), ("latency", "load"), ("latency", "cores")):
        results = results_of(name, "-c", "N:0", "--part", part)["results"]
        assert results and all(each["reason"] and "seconds" not in each for each in results)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_an_interrupt_keeps_the_points_so_far(tmp_path, number):
    screen, terminal = pty.openpty()
    command = [
        "bench",
        "sweep",
        "-t",
        "load_scalar",
        "--size",
        "8MB",
        "-s",
        "0.3s",
        "-o",
        tmp_path / "out.json",
    ]
    with subprocess.Popen(command, env=ENVIRONMENT | {"TERM": "xterm"}, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\] [2-9]/25 ", shown):
            shown += os.read(screen, 1000)
        process.send_signal(number)
        assert process.wait() == -number
    os.close(screen)
    result = json.loads((tmp_path / "out.json").read_text())
    assert not result["complete"] and 2 <= len(result["results"]) < 25 and result["plateaus"]
    assert "\r" not in run("bench", "sweep", *SMALL["sweep"], *BRIEF).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_kernel_keeps_the_runs_that_have_finished(tmp_path, number):
    screen, terminal = pty.openpty()
    command = ["bench", "-t", "load_scalar", "-c", "N:0", "--size", "64kB", "-o", tmp_path / "out.json"]
    command += ["--placement", "serial"] * 50
    with subprocess.Popen(command, env=ENVIRONMENT | {"TERM": "xterm"}, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\] [1-9]/50 ", shown):
            shown += os.read(screen, 1000)
        process.send_signal(number)
        assert process.wait() == -number
    os.close(screen)
    result = json.loads((tmp_path / "out.json").read_text())
    assert not result["complete"] and 1 <= len(result["results"]) < 50
    assert all(each["verified"] and each["bytes_per_s"]["median"] > 0 for each in result["results"])
    output("bench", "report", tmp_path / "out.json", "-o", tmp_path / "out.html")
    assert "cut short" in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize("name", [*SMALL, "-t"])
def test_a_saved_run_is_shown_with_the_tables_of_a_fresh_one(name, tmp_path):
    arguments = ["bench", name, *SMALL.get(name, ("copy_scalar", "--size", "64kB")), *BRIEF]
    output(*arguments, "-o", tmp_path / "run.json")

    def tables(text):
        rows = [[field for field in row if field] for row in csv.reader(io.StringIO(text))]
        return [
            (row[1].removesuffix(" in detail"), rows[i + 1])
            for i, row in enumerate(rows)
            if row[:1] == ["TABLE"]
        ]

    fresh = tables(output(*arguments, "-O"))
    saved = tables(output("bench", "report", tmp_path / "run.json", "-O"))
    overviews = 1 if name in ("numa", "smt", "-t") else 0  # The table that only bench report has comes first.
    assert fresh and saved[overviews:] == fresh


def test_a_page_has_the_counters_and_says_what_whiskers_span(tmp_path):
    require_counting()
    arguments = ["-t", "copy_scalar", "-c", "N:0", "--size", "64kB", "-g", "page-faults", *BRIEF]
    output("bench", *arguments, "-o", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text()
    assert "page-faults" in page and "from min to max" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep --size 500TB", "does not fit"),
        ("sweep --min-size 1MB --size 1kB", "above the largest"),
        ("sweep --min-size 64", "cannot be shared"),
        ("sweep -t triad_avx512_neon", "no variant"),
        ("sweep -c N:0,0", "--oversubscribe"),
        ("scale --level L9", "valid values"),
        ("scale --level memory --size 1MB", "excludes"),
        ("numa --size 500TB", "does not fit"),
        ("latency --size 500TB", "does not fit"),
        ("latency --size 64", "too few"),
        ("sync --runtime tbb", "valid values: openmp, native"),
        ("smt --size 1MB", "unknown option"),
    ],
)
def test_bad_requests_are_refused_before_any_work(arguments, message):
    assert message in refusal("bench", *arguments.split(), timeout=20)


@pytest.mark.parametrize("name", [*SMALL, "amr"])
def test_each_counts_a_group_on_the_threads_of_every_point(name):
    require_counting()
    small = ("--blocks-per-side", 4, "--steps", 20) if name == "amr" else (*SMALL[name], *BRIEF)
    arguments = ("bench", name, *small, "-g", "task-clock")
    points = [point for point in document(*arguments)["results"] if point.get("seconds")]
    assert points
    for point in points:
        (event,) = point["groups"][0]["events"]
        assert event["source"] == "perf_event" and len(event["values"]) == len(point["cpus"])
        assert event["total"] > 0.1 * point["seconds"]["min"] * 1e9
    assert output(*arguments).count("Group 1: ") == len(points)


def test_latency_has_a_curve_for_each_mix_of_reads_and_writes(two_cpus, tmp_path):
    output("bench", "latency", "--part", "load", *SMALL["latency"], *BRIEF, "-o", tmp_path / "load.json")
    points = json.loads((tmp_path / "load.json").read_text())["results"]
    if points[0]["reason"]:
        pytest.skip(points[0]["reason"])
    assert all(point["verified"] for point in points)
    mixes = [(point["name"], point.get("reads_per_write")) for point in points if point["pause"] == 0]
    assert mixes == [("loaded", None), ("mixed", 4), ("mixed", 2), ("mixed", 1)]
    output("bench", "report", tmp_path / "load.json", "-o", tmp_path / "load.svg")
    drawn = "".join(ElementTree.parse(tmp_path / "load.svg").getroot().itertext())
    assert "reads only" in drawn and all(f"{reads}:1 reads to writes" in drawn for reads in (4, 2, 1))
