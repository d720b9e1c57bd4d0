"""Merging the analyses of a job's ranks, and comparing two analyses, on made-up results."""

import csv
import json
import re

import pytest

from made_up_analyses import allocation, analysis, finding, function, rank, region, saved, saved_job, shares
from plots import SAMPLES
from support import document, output, refusal, run


@pytest.fixture
def merged(tmp_path):
    return lambda *ranks: document("perfctr", "--report", saved_job(tmp_path / "job", ranks))


@pytest.fixture
def difference(tmp_path):
    def compare(before, after):
        files = saved(tmp_path / "before.json", before), saved(tmp_path / "after.json", after)
        return document("perfctr", "--report", *files, "--diff")

    return compare


def said_about(*words):
    return " ".join(output("perfctr", "--report", *words).split())


def test_the_slowest_rank_is_the_one_that_waits_least(merged, tmp_path):
    job = merged(*(rank(n, 4, outside) for n, outside in enumerate([3, 3, 9, 1])))
    assert job["job"]["load_balance"] == pytest.approx(4 / 9)
    assert [each["mpi_seconds"] for each in job["job"]["ranks"]] == [7, 7, 1, 9]
    assert job["time"] == pytest.approx(shares(mpi=0.6)) and job["threads"] == 4
    (found,) = job["findings"]
    assert found["kind"] == "rank_imbalance" and found["gain"] == pytest.approx(0.5)
    assert "rank 2 gets less" in found["remedy"]
    assert "The slowest is rank 2 on node1" in said_about(tmp_path / "job")
    assert said_about(saved(tmp_path / "merged.json", job)) == said_about(tmp_path / "job")


def test_balanced_ranks_have_no_finding_however_long_they_are_in_mpi(merged):
    assert merged(*(rank(n, 4, 4 + n / 10) for n in range(4)))["findings"] == []


def test_a_slow_host_is_named(merged):
    (found,) = merged(*(rank(n, 6, 9 if n in (2, 3) else 6) for n in range(6)))["findings"]
    assert "The 2 ranks on node1 are slow as a whole" in found["remedy"]


def test_a_rank_that_lacked_a_cpu_is_not_told_to_work_less(merged):
    (found,) = merged(rank(0, 2, 5), rank(1, 2, 10, time=shares(preempted=0.5)))["findings"]
    assert "Rank 1 waited for a CPU" in found["remedy"]


def test_tables_are_weighted_by_each_ranks_time(merged, tmp_path):
    light = {"sampled_seconds": 2, "functions": [function("io", 1)], "parallel_regions": []}
    job = merged(rank(0, 2, 9), rank(1, 2, 9, allocations=[allocation("main", 1, remote_share=0.2)], **light))
    assert {each["name"]: each["share"] for each in job["functions"]} == pytest.approx(
        {"solve": 7.5 / 12, "setup": 2.5 / 12, "io": 2 / 12}
    )
    assert job["functions"][0]["lines"][0]["share"] == pytest.approx(7.5 / 12)
    assert [(each["seconds"], each["calls"]) for each in job["parallel_regions"]] == [(3.75, 50)]
    (array,) = job["allocations"]
    assert (array["size_bytes"], array["pages"]) == (2 * 10**8, {"0": 2 * 24415})
    assert array["remote_share"] == pytest.approx((0.5 * 10 + 0.2 * 2) / 12)
    output("perfctr", "--report", tmp_path / "job", "-o", tmp_path / "job.folded")
    assert (tmp_path / "job.folded").read_text() == "main;solve 15000\nmain;setup 5000\n"


def test_a_findings_gain_is_that_of_the_job(merged):
    everywhere = finding("serial_time", 0.2)
    job = merged(
        rank(0, 3, 9, findings=[everywhere]),
        rank(1, 3, 8, findings=[everywhere, finding("imbalance", 0.3)]),
        rank(2, 3, 9.5, findings=[everywhere, finding("stolen_core", 0.03)]),
    )
    # Rank 1 waits anyway, so it gains only what sharing out its time would. Rank 2 holds up the others.
    assert [(each["kind"], pytest.approx(each["gain"])) for each in job["findings"]] == [
        ("serial_time", 0.2),
        ("imbalance", 0.1),
        ("stolen_core", 0.03),
    ]
    assert job["findings"][0]["text"].startswith("Found in all ranks.")
    assert job["findings"][2]["text"].startswith("Rank 2 on node1: ")


def test_a_timeline_keeps_its_times_beside_a_longer_rank(merged):
    short, long = merged(rank(0, 2, 5, seconds=5), rank(1, 2, 5))["timeline"]["lanes"]
    assert short["bins"] == "w" * 256 + "." * 256 and long["bins"] == "wwwwmmmm" * 64


def test_missing_and_crashed_ranks_are_named_at_the_top(tmp_path):
    ranks = [rank(0, 6, 9), rank(2, 6, 9, signal=11, exit_status=None), rank(3, 6, 9)]
    result = run("perfctr", "--report", saved_job(tmp_path / "job", ranks))
    assert result.returncode == 1 and "lack 3 ranks: 1,4-5" in result.stderr
    top = result.stdout.split("\n\n")[0]
    assert "Rank 2 crashed with signal 11" in top and "lack 3 ranks: 1,4-5" in top and "healthy" not in top


@pytest.mark.parametrize(
    ("stranger", "reason"),
    [
        (rank(1, 2, 1), "a second result of rank 1"),
        (rank(2, 3, 1), "another number of ranks"),
        (rank(2, 2, 1), "its rank is damaged"),
        (analysis(), "a run of its own; show it alone, or compare two runs with perfctr --report --diff"),
        (
            json.loads((SAMPLES / "rank0.json").read_text()),
            "'counters', and not the JSON of perfctr --analyze",
        ),
    ],
)
def test_a_file_that_does_not_belong_is_skipped(tmp_path, stranger, reason):
    job = saved_job(tmp_path / "job", [rank(0, 2, 9), rank(1, 2, 9), stranger])
    result = run("perfctr", "--report", job, "--json")
    assert result.returncode == 1 and reason in result.stderr and "00002.json" in result.stderr
    assert json.loads(result.stdout)["job"]["load_balance"] == 1


def test_a_rank_left_over_from_an_earlier_run_is_skipped(tmp_path):
    job = saved_job(tmp_path / "job", [rank(0, 2, 9), rank(1, 2, 9, unix_time=1_800_000_000 - 60)])
    result = run("perfctr", "--report", job)
    assert result.returncode == 1 and "another run than rank 0, which started 60 s later" in result.stderr


def test_a_difference_is_in_seconds_and_follows_lines_that_moved(difference, tmp_path):
    before = analysis(
        time=shares(imbalance=0.4),
        parallel_regions=[region("solve", 8, line=12), region("solve", 1, line=20)],
        findings=[finding("imbalance", 0.4), finding("serial_time", 0.1, line=30)],
    )
    after = analysis(
        seconds=5,
        parallel_regions=[region("solve", 3, line=19), region("solve", 1, line=27)],
        functions=[function("solve", 0.5, line=17), function("sort", 0.1)],
        findings=[finding("serial_time", 0.2, line=37), finding("lock_contention", 0.1)],
    )
    change = difference(before, after)

    def rows(part):
        return [(each["name"], each["before_seconds"], each["after_seconds"]) for each in change[part]]

    assert change["speedup"] == 2 and change["doubts"] == change["notes"] == []
    assert rows("time")[:3] == [("work", 6, 5), ("serial", 0, 0), ("imbalance", 4, 0)]
    assert rows("functions") == [("solve", 15, 5), ("setup", 5, None), ("sort", None, 1)]
    assert rows("parallel_regions") == [("solve", 8, 3), ("solve", 1, 1)]
    assert rows("allocations") == [("main", 10, 5)]
    assert [
        [each["kind"] for each in change[f"{state}_findings"]] for state in ("gone", "new", "remaining")
    ] == [
        ["imbalance"],
        ["lock_contention"],
        ["serial_time"],
    ]
    files = (tmp_path / "before.json", tmp_path / "after.json", "--diff")
    verdict = "2.00 times as fast. The largest part of that is imbalance (-4.00 s)."
    assert verdict in said_about(*files) and re.search(r"imbalance gone 40.0% app.c:12", said_about(*files))
    assert ["time", "imbalance", "n/a", "n/a", "4", "0", "-4"] in csv.reader(
        output("perfctr", "--report", *files, "-O").splitlines()
    )
    output("perfctr", "--report", *files, "-o", tmp_path / "change.html")
    assert verdict in (tmp_path / "change.html").read_text()


def test_a_small_difference_is_not_called_a_gain(difference, tmp_path):
    difference(analysis(), analysis(seconds=9.8))
    said = said_about(tmp_path / "before.json", tmp_path / "after.json", "--diff")
    assert "often differ by that much" in said and "as fast" not in said


@pytest.mark.parametrize(
    ("members", "doubt"),
    [
        ({"command": ["./other"], "functions": [function("play", 1)]}, "different programs"),
        ({"machine": {"host": "node0", "cpu": "Other"}}, "different processors"),
        ({"signal": 9, "exit_status": None}, "After: The program was killed"),
        ({"exit_status": None}, "still running"),
        ({"seconds": 0.05}, "too short"),
    ],
)
def test_runs_that_are_hardly_comparable(difference, tmp_path, members, doubt):
    (said,) = difference(analysis(), analysis(**{"seconds": 5} | members))["doubts"]
    assert doubt in said
    screen = said_about(tmp_path / "before.json", tmp_path / "after.json", "--diff")
    assert "hardly comparable" in screen and "as fast" not in screen


def test_a_renamed_program_with_more_threads_is_comparable(difference):
    change = difference(analysis(), analysis(threads=4, command=["./app-new", "input"]))
    assert change["doubts"] == [] and change["notes"] == ["The number of threads changed from 2 to 4."]


def test_a_run_on_a_busy_machine_gets_a_note(difference):
    (note,) = difference(analysis(), analysis(findings=[finding("stolen_core", 0.3)]))["notes"]
    assert "slowed down the second run" in note


def test_two_jobs_are_compared_by_their_directories(tmp_path):
    before = saved_job(tmp_path / "before", [rank(0, 2, 2), rank(1, 2, 10)])
    after = saved_job(tmp_path / "after", [rank(n, 2, 6, seconds=6) for n in range(2)])
    change = document("perfctr", "--report", before, after, "--diff")
    assert (change["before"]["load_balance"], change["after"]["load_balance"]) == (0.6, 1)
    assert [each["kind"] for each in change["gone_findings"]] == ["rank_imbalance"]


def test_diff_needs_two_analyses(tmp_path):
    one = saved(tmp_path / "one.json", analysis())
    assert "two analyses" in refusal("perfctr", "--report", one, "--diff")
    assert "--report" in refusal("perfctr", "--diff", "true")
    assert "perfctr --analyze" in refusal("perfctr", "--report", one, SAMPLES / "counters.json", "--diff")
