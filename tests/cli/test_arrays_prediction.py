"""perfctr --analyze finds data on the wrong node by replaying a run on another machine."""

import json
import re
import tempfile

import pytest

from misplaced_data import (
    PAIR,
    TABLES,
    check_case,
    chosen_runs,
    data_findings,
    placement,
    row_at,
    suspect_lines,
)
from profiles import made_up_profile
from support import TWO_SOCKETS, document, output, refusal

COVERING = {"c O2": "serial changing shared copied", "cpp O3": "serial dynamic", "f90 O3": "reversed healthy"}
CASES = ("healthy", "serial", "reversed", "changing", "dynamic", "shared", "spread", "copied")
MEGABYTES, SWEEPS = 20, 120


def analyzed(*options, build=("c", "O2"), case="serial", threads=2, megabytes=MEGABYTES, sweeps=SWEEPS):
    command = (placement(*build), case, megabytes, sweeps)
    with tempfile.TemporaryDirectory() as cache:  # Without the user's own profile.
        environment = {"OMP_NUM_THREADS": str(threads), "XDG_CACHE_HOME": cache}
        return document("perfctr", "--analyze", *options, *command, env=environment)


@pytest.fixture(scope="module", autouse=True)
def can_see_first_touch(two_cpus):
    analysis = analyzed(sweeps=8)
    if analysis["sampling"]["method"] != "perf_events":
        pytest.skip("page faults cannot be sampled here")
    if len(document("topo")["numa_nodes"]) > 1:
        pytest.skip("on several nodes the faults are measured, as tests/guest/test_misplaced_data.py shows")


@pytest.mark.parametrize(("language", "level", "case"), chosen_runs(COVERING, CASES))
def test_each_cause_is_predicted_and_its_twin_is_not(language, level, case):
    # The first touch itself is local, so it must be a small part of the time. Changes need many samples.
    sweeps = SWEEPS if case in TABLES else 6 * SWEEPS
    analysis = analyzed("--predict", PAIR, build=(language, level), case=case, sweeps=sweeps)
    check_case(analysis, language, case, "predicted_remote_share")
    assert analysis["data_placement"]["prediction"]["machine"] == PAIR


def test_one_node_predicts_two_and_the_page_draws_them(tmp_path):
    cache = max(cache["size_bytes"] or 0 for cache in document("topo")["caches"])
    megabytes = max(MEGABYTES, cache // 10**6 + 1)
    analysis = analyzed(megabytes=megabytes, sweeps=max(8, SWEEPS * MEGABYTES // megabytes))
    (finding,) = data_findings(analysis)
    assert finding["kind"] == "serial_first_touch" and finding["text"].startswith(
        "Predicted for 2 NUMA nodes"
    )
    data = analysis["data_placement"]
    assert data["time_at_stake"]["low_seconds"] is None and "--profile" in data["time_at_stake"]["reason"]
    (strips,) = (each for each in data["strips"] if f":{finding['line']}," in each["name"])
    assert all(part == {"0": 1} for part in strips["pages"][1:-1]) and strips["users"][-1].get("1", 0) > 0.5

    saved = tmp_path / "run.json"
    saved.write_text(json.dumps(analysis))
    screen = " ".join(output("perfctr", "--report", saved).split())
    assert "Prediction for 2 NUMA nodes, with the 2 threads pinned in order" in screen
    output("perfctr", "--report", saved, "-o", tmp_path / "run.html")
    assert re.search(r"pages on</text>.*used from</text>", (tmp_path / "run.html").read_text(), re.DOTALL)


def test_more_nodes_give_a_larger_share_and_a_profile_the_time_at_stake(tmp_path):
    machine = "package:2 l3:2(size=4MB) [numa(memory=8GB)] l2:1(size=1MB) l1d:1(size=32kB) core:1 pu:1"
    (tmp_path / "profile.json").write_text(json.dumps(made_up_profile(document, machine)))
    analysis = analyzed(
        "--predict", machine, "--profile", tmp_path / "profile.json", threads=4, sweeps=2 * SWEEPS
    )
    row = row_at(analysis, suspect_lines("c", "serial")[0])
    assert row["predicted_remote_share"] == pytest.approx(0.75, abs=0.1)
    stake = analysis["data_placement"]["time_at_stake"]
    assert 0 < stake["low_seconds"] < stake["high_seconds"] < 3 * analysis["seconds"]
    # Of the three other nodes, the profile has one 1.2 times as slow, and two 2.1 times.
    assert re.search(r"takes 1\.7\d times as long", analysis["data_placement"]["gain_assumes"])


def test_a_shared_table_is_no_finding_once_it_is_interleaved_or_small():
    assert not data_findings(analyzed("--predict", PAIR, case="shared", megabytes=2))
    analysis = analyzed("--predict", PAIR, "--mem", "interleave", case="shared")
    assert not data_findings(analysis)
    assert analysis["allocations"][0]["predicted_remote_share"] == pytest.approx(0.5, abs=0.1)


def test_the_machine_may_be_a_file_and_a_wrong_one_is_refused_before_the_run(tmp_path):
    assert analyzed("--predict", TWO_SOCKETS, sweeps=8)["data_placement"]["prediction"]["nodes"] >= 2
    refusal("perfctr", "--analyze", "--predict", "no-such.xml", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()
