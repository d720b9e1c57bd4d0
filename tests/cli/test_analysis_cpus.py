"""The findings about a launch: each fires on its fault, and goes with its remedy."""

import os
import subprocess

import pytest

from analysis import analysis_program, analyzed, finding, kinds
from support import ENVIRONMENT, document

ABOUT_CPUS = {"oversubscribed", "unused_cores", "stolen_core", "cpu_throttled", "page_faults", "shared_core"}


def launched():
    return analysis_program("launched.c", "-fopenmp")


@pytest.fixture
def on_two_cpus(two_cpus):
    if len({cpu["core"] for cpu in document("topo")["cpus"] if cpu["id"] in two_cpus}) < 2:
        pytest.skip("needs two cores")

    def analyze(*command, status=0, **environment):
        launcher = ("taskset", "-c", "{},{}".format(*two_cpus))
        return analyzed(*command, launcher=launcher, status=status, env=environment)

    return analyze


def about_cpus(analysis):
    return [kind for kind in kinds(analysis) if kind in ABOUT_CPUS]


def test_a_healthy_launch_has_no_finding(on_two_cpus):
    assert on_two_cpus("--strict", launched())["findings"] == []


def test_a_program_that_only_sleeps_has_no_finding(on_two_cpus):
    assert on_two_cpus("--strict", "sleep", "0.3")["findings"] == []


@pytest.mark.parametrize(("threads", "kind"), [("8", "oversubscribed"), ("1", "unused_cores")])
def test_the_wrong_number_of_threads_and_its_pasted_remedy(on_two_cpus, threads, kind):
    analysis = on_two_cpus("--strict", launched(), status=1, OMP_NUM_THREADS=threads)
    assert about_cpus(analysis) == [kind] and kind in analysis["process"].stderr
    line = finding(analysis, kind)["command_line"]
    assert line == f"OMP_NUM_THREADS=2 {launched()}"
    assert about_cpus(on_two_cpus("sh", "-c", line, OMP_NUM_THREADS=threads)) == []
    if kind == "unused_cores":
        assert finding(analysis, kind)["gain"] == pytest.approx(0.5, abs=0.07)


def test_threads_that_the_user_has_bound_to_one_cpu(on_two_cpus, two_cpus):
    places = f"{{{two_cpus[0]}}},{{{two_cpus[0]}}}"
    analysis = on_two_cpus(launched(), OMP_PLACES=places, OMP_NUM_THREADS="2")
    assert about_cpus(analysis) == ["shared_core"] and finding(analysis, "shared_core")["remedy"]
    assert (
        about_cpus(on_two_cpus("-q", "-C", "P:{},{}".format(*two_cpus), launched(), OMP_PLACES=places)) == []
    )


def test_a_core_that_another_process_takes_is_named(on_two_cpus, two_cpus):
    with subprocess.Popen(["sha256sum", "/dev/zero"], env=ENVIRONMENT) as other:
        try:
            os.sched_setaffinity(other.pid, two_cpus[:1])
            analysis = on_two_cpus("-C", "P:{},{}".format(*two_cpus), launched())
        finally:
            other.kill()
    assert about_cpus(analysis) == ["stolen_core"]
    stolen = finding(analysis, "stolen_core")
    assert f"process {other.pid} (sha256sum" in stolen["text"] and f"CPU {two_cpus[0]}" in stolen["text"]
    assert stolen["gain"] == pytest.approx(0.5, abs=0.15)
    assert analysis["time"]["preempted"] == pytest.approx(0.25, abs=0.1)


def test_a_storm_of_page_faults_and_its_pasted_remedy():
    storm = finding(analyzed(launched(), "buffers"), "page_faults")
    assert "for each of its pages" in storm["text"] and storm["gain"] > 0.15
    assert "page_faults" not in kinds(analyzed("sh", "-c", storm["command_line"]))
