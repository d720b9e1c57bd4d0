"""bench jacobi, stencil, cg and amr on the host, and their plans. Nothing here depends on speed."""

import csv
import io
import os
import re
import shutil
from xml.etree import ElementTree

import pytest

from support import BUILD, ROOT, TWO_SOCKETS, document, output, recorded_machines, refusal, run

BRIEF = ("-s", "1ms", "--samples", "2")
SMALL = {
    "jacobi": ("--size", "37x21x45", *BRIEF),
    "stencil": ("--size", "61x75", *BRIEF),
    "cg": ("--rows", "3001", *BRIEF),
    "amr": ("--blocks-per-side", "8", "--cells-per-side", "8", "--steps", "100"),
}
SCHEDULES = ("static", "weighted", "dynamic", "guided", "tasks", "queues", "pattern")
PLACEMENTS = ("first-touch", "serial", "interleave", "membind:all", "next-touch")
every_solver = pytest.mark.parametrize("name", SMALL)


def repeated(option, values):
    return [word for value in values for word in (option, value)]


def results_of(name, *arguments, **options):
    return document("bench", name, *SMALL[name], *arguments, **options)["results"]


@every_solver
def test_each_has_text_csv_json_and_svg(name, tmp_path):
    arguments = ["bench", name, *SMALL[name]]
    assert "Remote" in output(*arguments)
    rows = list(csv.reader(io.StringIO(output(*arguments, "-O")), strict=True))
    assert ["TABLE", "Results"] in [row[:2] for row in rows]
    output(*arguments, "-o", tmp_path / "plot.svg")
    assert len(list(ElementTree.parse(tmp_path / "plot.svg").iter())) > 10
    for result in results_of(name):
        assert result["verified"] and result["updates_per_s"]["p05"] > 0 and 0 <= result["remote_share"] <= 1
        resident = sum(result["pages"].values()) * result["page_size_bytes"]
        assert resident == pytest.approx(result["size_bytes"], rel=0.1, abs=30 * result["page_size_bytes"])


@every_solver
def test_the_man_page_has_every_option_of_the_help(name):
    text = output("bench", name, "-h")
    assert max(len(line) for line in text.splitlines()) <= 80 and f"  bench {name}" in text
    page = "".join((ROOT / "man" / each).read_text() for each in ("bench-solvers.1", "numawise.7"))
    options = re.findall(r"^ +(?:-\w, )*(--[a-z-]+)", text, re.MULTILINE)
    assert [option for option in options if option not in page.replace("\\-", "-")] == []


@pytest.mark.parametrize("name", ["jacobi", "stencil", "cg"])
def test_every_schedule_of_every_runtime_is_verified(name):
    results = results_of(
        name, *repeated("--schedule", SCHEDULES), *repeated("--runtime", ["native", "openmp", "tbb"])
    )
    missing = {(each["runtime"], each["schedule"]) for each in results if not each["verified"]}
    assert missing == {("tbb", "weighted"), ("tbb", "guided"), ("tbb", "pattern")}
    for result in (each for each in results if each["verified"]):
        assert (result["blocks"] is not None) == (result["schedule"] in ("queues", "pattern"))
        assert sum(thread["work_share"] for thread in result["by_thread"]) == pytest.approx(1)
        assert all(0 <= thread["idle_share"] <= 1 for thread in result["by_thread"])
    assert name != "cg" or len({each["residual"] for each in results if each["verified"]}) == 1


def test_every_scheme_runs_under_every_placement():
    schemes = repeated("--scheme", ["naive", "blocked", "nt", "temporal", "auto"])
    for size in ("37x21x45", "101x67", "1x1x1"):
        placements = repeated("--placement", [*PLACEMENTS, "queues"])
        results = document("bench", "jacobi", "--size", size, *BRIEF, *schemes, *placements)["results"]
        assert len(results) == 30 and all(each["verified"] for each in results)


def test_counts_follow_from_sweeps_and_blocks():
    options = [
        "--size",
        "30x20x50",
        "--block",
        "30x10x10",
        "--sweeps",
        "3",
        "--samples",
        "4",
        "--bandwidth",
        "32GB/s",
    ]
    for runtime in ("native", "openmp", "tbb"):
        (result,) = document(
            "bench", "jacobi", *options, "--scheme", "nt", "--placement", "queues", "--runtime", runtime
        )["results"]
        assert sum(result["blocks"].values()) == 3 * 4 * 10
    rate = result["updates_per_s"]
    assert rate["max"] * result["seconds"]["min"] == pytest.approx(3 * 30_000)
    assert result["flops_per_s"]["median"] == pytest.approx(6 * rate["median"])
    assert (result["traffic_bytes_per_update"], result["roofline_share"]) == (
        16,
        pytest.approx(rate["median"] / 2e9),
    )
    assert "fit the cache" in results_of("jacobi")[0]["roofline_reason"]


def test_the_study_has_every_variant_of_the_paper(tmp_path):
    results = results_of("jacobi", "--study")
    assert all(each["verified"] and each["block"] == [37, 10, 10] for each in results)
    keys = ("placement", "schedule", "runtime", "order", "init", "partitioner", "pinned")
    assert len({tuple(each[key] for key in keys) for each in results}) == len(results) == 3 + 8 + 8 + 4
    output("bench", "jacobi", *SMALL["jacobi"], "--study", "-o", tmp_path / "figure.svg")
    labels = " ".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert all(
        word in labels
        for word in ("OpenMP queues", "TBB tasks", "static,1 kji", "unpinned affinity", "serial: ")
    )


def test_one_node_gets_a_note():
    if len(document("topo")["numa_nodes"]) > 1:
        pytest.skip("needs a machine with one node")
    for name in SMALL:
        assert "cannot differ" in run("bench", name, *SMALL[name], "--placement", "serial").stderr


def test_counters_see_the_samples_alone():
    (result,) = results_of("cg", "--runtime", "openmp", "-g", "task-clock,page-faults")
    clock, faults = result["groups"][0]["events"]
    assert clock["total"] > 0 and faults["total"] < sum(result["pages"].values()) / 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("jacobi --size 10", "two or three numbers"),
        ("jacobi --size 10x0x10", "two or three numbers"),
        ("jacobi --size 9999999x9999999x9999999", "2^48"),
        ("jacobi --size 30000x30000x30000", "does not fit"),
        ("jacobi --size 9x9x9 --block 3x3", "differ in dimensions"),
        ("jacobi --block 1x1x1", "larger ones"),
        ("jacobi --scheme blockd", "did you mean 'blocked'"),
        ("jacobi --placement nexttouch", "did you mean 'next-touch'"),
        ("jacobi --steal off", "needs --schedule queues"),
        ("jacobi --partitioner affinity", "needs --runtime tbb"),
        ("jacobi --placement queues --schedule static", "a placement other than queues"),
        ("jacobi --runtime tbb --schedule guided", "TBB has no guided"),
        ("jacobi --study --runtime tbb", "--study"),
        ("jacobi --bandwidth fast", "bad bandwidth"),
        ("stencil --size 9x9x9", "two numbers"),
        ("stencil --placement interleave --numa-balancing system", "never moves"),
        ("cg --rows 0", "--rows"),
        ("cg --rows 4000000000", "does not fit"),
        ("cg --rows 5 --matrix a.mtx", "--matrix"),
        ("cg --matrix absent.mtx", "No such file"),
        ("amr --cells-per-side 3", "at least 4"),
        ("amr --cells-per-side 100000", "does not fit"),
        ("amr --placement queues", "each block has an owner"),
        ("amr -s 1ms", "-s"),
        ("amr --migrate pull", "needs --placement next-touch"),
    ],
)
def test_bad_input_is_refused_at_once(arguments, cause):
    assert cause in refusal("bench", *arguments.split(), timeout=10)


def test_a_users_matrix_is_solved_as_the_textbook_does(tmp_path):
    rows = 50
    entries = [f"{i} {i} 2" for i in range(1, rows + 1)] + [f"{i + 1}\u00a0{i} -1" for i in range(1, rows)]
    path = tmp_path / "<a&b>.mtx"
    path.write_text(
        "\n".join(
            ["%%MatrixMarket matrix coordinate real symmetric", f"{rows} {rows} {len(entries)}", *entries]
        )
    )

    def residual(iterations):
        (result,) = document("bench", "cg", "--matrix", path, "--iterations", iterations, *BRIEF)["results"]
        assert (result["verified"], result["rows"], result["entries"]) == (True, rows, 3 * rows - 2)
        return result["residual"]

    # The method ends after as many iterations as there are distinct eigenvalues, and no sooner.
    assert residual(rows - 2) > 1e-6 and residual(rows) < 1e-12 and residual(2000) < 1e-12
    output("bench", "cg", "--matrix", path, *BRIEF, "-o", tmp_path / "plot.svg")
    ElementTree.parse(tmp_path / "plot.svg")
    source = path.read_text()
    path.write_text(source, encoding="utf-16")
    assert residual(rows) < 1e-12
    path.write_text(source.replace("7 7 2", "7 7 two"))
    assert ".mtx:9: bad value 'two'" in refusal("bench", "cg", "--matrix", path)


def test_generated_matrices_have_their_shape():
    even, skewed = results_of("cg", "--shape", "even", "--shape", "skewed")
    assert even["entries"] == 3001 + 2 * sum(3001 - (1 + k + k * k) for k in range(16))
    assert skewed["entries"] == pytest.approx(even["entries"], rel=0.05)


def amr_with(cells, *arguments):
    """The same stretch of time, whatever the cells."""
    sizes = ("--blocks-per-side", 8, "--cells-per-side", cells, "--steps", 25 * cells)
    return document("bench", "amr", *sizes, *arguments)["results"]


def test_the_error_of_amr_falls_at_second_order():
    runs = [amr_with(cells)[0] for cells in (8, 16, 32)]
    assert all(
        each["verified"] and min(each["blocks_by_level"]) > 0 and each["repartitions"] > 3 for each in runs
    )
    for key in ("max_error", "rms_error"):
        assert [runs[0][key] / runs[1][key], runs[1][key] / runs[2][key]] == pytest.approx([4, 4], rel=0.15)


def test_the_solution_of_amr_does_not_depend_on_placement_or_threads():
    cpu = min(os.sched_getaffinity(0))
    runs = amr_with(8, *repeated("--placement", PLACEMENTS)) + amr_with(8, "--study", "--migrate", "pull")
    for threads in (1, 3):
        runs += amr_with(8, "--oversubscribe", "-c", "P:" + ",".join([str(cpu)] * threads))
    assert (
        len({each["checksum"] for each in runs})
        == 1
        != len({each["checksum"] for each in runs + amr_with(9)})
    )


@pytest.mark.parametrize("machine", [TWO_SOCKETS, *recorded_machines()])
def test_any_machine_can_be_planned_for(machine):
    for name in ("jacobi", "stencil", "amr"):
        assert len(document("bench", name, "--study", "--topology", machine)["runs"]) >= 3


def test_a_missing_module_is_stated(tmp_path, two_cpus):
    shutil.copytree(BUILD / "bin", tmp_path / "bin")

    def without_modules(*arguments):
        return run(tmp_path / "bin/bench", *arguments)

    study = without_modules("jacobi", *SMALL["jacobi"], "--study")
    assert study.returncode == 0 and re.search(
        r"n/a for TBB tasks.*oneTBB module cannot be loaded", study.stdout
    )
    for arguments, library in ((["jacobi", "--runtime", "tbb"], "oneTBB"), (["amr"], "Scotch")):
        result = without_modules(*arguments)
        assert result.returncode == 2 and library in result.stderr


@pytest.mark.parametrize("size", ["500x500", "256x256", "257x130", "300x6", "4x4", "1x1"])
def test_stencils_are_right_on_grids_that_do_not_halve_evenly(size):
    results = document("bench", "stencil", "--size", size, "--sweeps", 1, "--samples", 1)["results"]
    assert [each["verified"] for each in results] == [True] * 4
