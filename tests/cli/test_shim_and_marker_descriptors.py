"""The markers and the shim leave alone what is the program's. The markers' probe aborts if they do not."""

import pytest

from counting import by_name, measured, require_counting
from support import MARKER_FLAGS, output, program, run

VISIT = pytest.approx(106, abs=6)  # 100 pages, and a few that the markers touch.


@pytest.fixture(scope="module")
def probe():
    require_counting()
    return program("take_descriptors.c", "take_descriptors", *MARKER_FLAGS, "-pthread")


@pytest.fixture
def faults(probe, tmp_path):
    def by_region(way, events="page-faults"):
        regions = by_name(measured(tmp_path, "-m", "-g", events, probe, way)["regions"])
        return {name: region["groups"][0]["events"][0] for name, region in regions.items()}

    return by_region


@pytest.mark.parametrize("way", ["close", "dup2", "counter", "member", "thread", "fork"])
def test_lost_counters_are_opened_again(faults, way):
    counted = faults(way, "page-faults,minor-faults" if way == "member" else "page-faults")
    assert (counted["before"]["total"], counted["after"]["total"]) == (VISIT, VISIT)
    assert counted["across"]["total"] is None
    assert "closed the counter's descriptor" in counted["across"]["reason"]


def test_counters_that_are_left_alone_count_throughout(faults):
    assert faults("nothing")["across"]["total"] == VISIT


def test_counters_that_cannot_be_opened_again_give_no_partial_count(faults):
    counted = faults("no-room")["before"]
    assert counted["total"] is None
    assert "ulimit -n" in counted["reason"]


def test_a_thread_that_ends_closes_nothing_of_the_programs(faults):
    assert faults("exit")["before"]["total"] == VISIT


@pytest.mark.parametrize("way", ["streams", "cancel"])
def test_closed_standard_streams_stay_closed_and_no_marker_cancels_a_thread(faults, way):
    assert faults(way)["after"]["total"] == VISIT


def test_no_descriptor_survives_exec(probe, tmp_path):
    wrapper = ["perfctr", "-C", "N", "-m", "-g", "page-faults", "-o", tmp_path / "out.json"]
    assert output(*wrapper, probe, "exec") == output(probe, "exec")


def test_the_shims_warning_stays_out_of_a_file_that_has_replaced_stderr(two_cpus, tmp_path):
    command = ["pin", "-c", "P:{},{}".format(*two_cpus), program("unpinnable.c", "unpinnable", "-pthread")]
    assert "a thread is not pinned" in run(*command, input="").stderr
    output(*command, tmp_path / "data", input="")
    assert (tmp_path / "data").read_text() == ""
