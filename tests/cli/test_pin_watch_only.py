"""Judging a user's own launch line, and perfctr's --verify."""

import json
import re

import pytest

import probes
from counting import require_counting
from jobs import launch
from probes import finding_kinds
from support import document, output, run


@pytest.fixture
def confined(two_cpus):
    cores = {cpu["id"]: (cpu["core"], cpu["numa"]) for cpu in document("topo")["cpus"]}
    (core, node), (other_core, other_node) = (cores[cpu] for cpu in two_cpus)
    if core == other_core or node != other_node:
        pytest.skip("needs two cores on one node")
    return ("taskset", "-c", "{},{}".format(*two_cpus))


@pytest.fixture
def judged(confined, tmp_path):
    def report(*wrapper, **environment):
        work = [probes.work(), "parallel", 16, 0.1]
        output(*confined, *wrapper, "-o", tmp_path / "out.json", *work, env=environment)
        return json.loads((tmp_path / "out.json").read_text())

    return report


def test_no_mask_and_no_variable_changes(confined, tmp_path):
    show = ["sh", "-c", "grep Cpus_allowed_list /proc/self/status; env"]
    own = {"OMP_PLACES": "cores", "KMP_AFFINITY": "compact"}
    watched = run(*confined, "pin", "--watch-only", "-o", tmp_path / "out.json", *show, env=own)
    assert (watched.stdout, watched.stderr) == (output(*confined, *show, env=own), "")


def test_threads_may_float_within_a_node_unless_they_are_too_many(judged):
    healthy = judged("pin", "--watch-only")
    assert [len(thread["actual_cpus"]) for thread in healthy["threads"]] == [2, 2]
    assert healthy["findings"] == []
    (finding,) = judged("pin", "--watch-only", OMP_NUM_THREADS="6")["findings"]
    assert finding["kind"] == "shared_core" and finding["text"].endswith("run at most 2 busy threads")


def test_a_wrong_binding_is_named_and_the_remedy_works(judged, two_cpus):
    wrong = {"OMP_NUM_THREADS": "2", "OMP_PLACES": f"{{{two_cpus[0]}}}"}
    (finding,) = judged("pin", "--watch-only", **wrong)["findings"]
    assert finding["kind"] == "shared_core" and "correct OMP_PLACES" in finding["text"]
    assert judged(*re.search(r"under (pin .*)", finding["text"])[1].split(), **wrong)["findings"] == []
    assert judged("pin", "--watch-only", OMP_PLACES="{{{}}},{{{}}}".format(*two_cpus))["findings"] == []


def test_ranks_share_a_core_only_if_they_are_bound_to_it(confined, two_cpus, tmp_path):
    def kinds(*binding):
        work = [probes.work(), "parallel", 1, 0.1]
        files = [tmp_path / f"{rank}.json" for rank in range(2)]
        launch(
            [[*binding, "pin", "--watch-only", "-o", file, *work] for file in files],
            env={"OMP_NUM_THREADS": "1"},
        )
        return [finding_kinds(json.loads(file.read_text())) for file in files]

    assert kinds(*confined) == [[], []]
    assert kinds("taskset", "-c", two_cpus[0]) == [["ranks_share_core"]] * 2


def test_pin_notes_the_binding_variables_that_it_replaces():
    def notes(*command, **environment):
        return run("pin", "-c", "N", *command, "true", env=environment).stderr

    said = notes(OMP_PLACES="cores", GOMP_CPU_AFFINITY="0", OMP_PROC_BIND="close", KMP_AFFINITY="verbose")
    assert re.findall(r"(\w+)='", said) == ["OMP_PLACES", "GOMP_CPU_AFFINITY"] and "--watch-only" in said
    assert notes("-q", OMP_PLACES="cores") == ""
    assert notes("pin", "-c", "N:0") == notes("pin", "-c", "N:0", OMP_NUM_THREADS="2,3") == ""
    assert "OMP_PLACES='cores'" in notes("env", "OMP_PLACES=cores", "pin", "-c", "N:0")


@pytest.mark.parametrize("mode", [(), ("-m",), ("-t", "1s")], ids=["groups", "regions", "timeline"])
def test_perfctr_verifies_in_each_mode(judged, mode):
    require_counting()
    placement = judged("perfctr", "--verify", "-C", "N:0", *mode, OMP_NUM_THREADS="2")["placement"]
    assert [thread["role"] for thread in placement["threads"]] == ["main", "openmp"]
    assert finding_kinds(placement) == ["shared_core"] and "use -C N:0-1" in placement["findings"][0]["text"]


def test_perfctr_is_strict_about_findings_only(confined):
    require_counting()
    work = [probes.work(), "parallel", 1, 0.1]
    crowded = run(*confined, "perfctr", "--strict", "-C", "N:0", *work, env={"OMP_NUM_THREADS": "2"})
    assert crowded.returncode == 1 and "shared_core" in crowded.stdout and "shared_core" in crowded.stderr
    assert re.search(r"Findings: +none", output(*confined, "perfctr", "--strict", *work))
    assert run("perfctr", "--strict", "sh", "-c", "exit 7").returncode == 7


def test_perfctr_sets_the_memory_policy():
    require_counting()
    node = next(cpu["numa"] for cpu in document("topo")["cpus"] if cpu["allowed"])

    def policy(*options):
        return output("perfctr", *options, "head", "-n1", "/proc/self/numa_maps").split()[1]

    assert policy() == "default"
    assert policy("--mem", f"membind:{node}") == f"bind:{node}"
    assert policy("--no-numa-balancing") == policy("-m", "--no-numa-balancing") == "local"
