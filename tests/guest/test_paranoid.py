"""What a user without privileges gets, and is told, at each level of kernel.perf_event_paranoid."""

import pytest

from analysis import analysis_program, finding, kinds
from counting import by_name
from fake_pmus import DEVICES
from guest.boot import AS_USER, boot
from support import MARKER_FLAGS, program

LEVELS = (3, 2, 0)
# A socket-wide PMU that counts the time, laid over the real list of PMUs.
FAKE_POWER = f"""set -e; mount -t tmpfs none {DEVICES} && cd {DEVICES}
mkdir -p power/events power/format
cd power && echo 1 >type && echo 0 >cpumask && echo config:0-7 >format/event
echo event=0 >events/energy-pkg"""

# The limit is on the job, one level above the task.
IN_CGROUP = """job=/sys/fs/cgroup/job
[ -e /sys/fs/cgroup/cgroup.procs ] || mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p $job/task; echo 0 >$job/task/cgroup.procs"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    requests = {
        "wrapper": f"-C 0 {marked} p2000 s10",
        "markers": f"-C 0 -m {marked} +r p2000 s10 -r",
        "stethoscope": "-c 0 -S 50ms",
        "energy": "-c 0 -g ENERGY true",
        "doctor": "--doctor",
        "analysis": f"--analyze {analysis_program('behave.c', '-pthread')} work",
    }
    commands = {"setup": FAKE_POWER}
    for level in LEVELS:
        commands[f"level-{level}"] = f"echo {level} >/proc/sys/kernel/perf_event_paranoid"
        commands |= {
            f"{name}-{level}": f"{AS_USER} perfctr --json {request}" for name, request in requests.items()
        }
    launched = f"taskset -c 0,1 perfctr --analyze --json {analysis_program('launched.c', '-fopenmp')}"
    commands |= {
        "throttled": f"{IN_CGROUP}; echo '20000 100000' >$job/cpu.max; {AS_USER} {launched}",
        "unthrottled": f"{IN_CGROUP}; echo '300000 100000' >$job/cpu.max; {AS_USER} {launched}",
    }
    return boot(tmp_path_factory.mktemp("paranoid"), "pair", commands)


def events_in(holder):
    return by_name(holder["groups"][0]["events"])


def assert_allowed_up_to(highest, level, event):
    if level <= highest:
        assert (event["values"][0] is not None, event["source"], event["reason"]) == (
            True,
            "perf_event",
            None,
        )
    else:
        assert event["values"] == [None]
        assert f"perf_event_paranoid is {level}, and this needs {highest} or less" in event["reason"]


@pytest.mark.parametrize("level", LEVELS)
def test_a_program_is_counted_as_far_as_allowed_and_has_its_sums_anyway(guest, level):
    events = events_in(guest[f"wrapper-{level}"].json())
    assert_allowed_up_to(2, level, events["page-faults"])
    assert_allowed_up_to(1, level, events["context-switches"])
    assert 2000 <= events["page-faults"]["total"] < 2500 and events["context-switches"]["total"] >= 1


@pytest.mark.parametrize("level", LEVELS)
def test_regions_have_time_and_calls_at_any_level(guest, level):
    (region,) = guest[f"markers-{level}"].json()["regions"]
    assert region["calls"] == 1 and region["seconds"] >= 0.01
    assert_allowed_up_to(2, level, events_in(region)["page-faults"])
    assert events_in(region)["page-faults"]["total"] == (None if level == 3 else pytest.approx(2000, abs=10))


@pytest.mark.parametrize("level", LEVELS)
def test_whole_cpus_and_sockets_need_level_0(guest, level):
    events = events_in(guest[f"stethoscope-{level}"].json())
    assert_allowed_up_to(0, level, events["page-faults"])
    assert events["task-clock"]["source"] == "proc_stat"
    assert_allowed_up_to(0, level, events_in(guest[f"energy-{level}"].json())["power/energy-pkg/"])


@pytest.mark.parametrize("level", LEVELS)
def test_the_doctor_names_the_level_that_each_thing_needs(guest, level):
    remedies = {check["kind"]: check["remedy"] for check in guest[f"doctor-{level}"].json()["checks"]}
    for kind, highest in (("own_programs", 2), ("kernel_mode", 1), ("whole_cpus", 0)):
        assert remedies[kind] == (
            None if level <= highest else f"as root: sysctl -w kernel.perf_event_paranoid={highest}"
        )


@pytest.mark.parametrize("level", LEVELS)
def test_a_program_is_analyzed_at_any_level(guest, level):
    analysis = guest[f"analysis-{level}"].json()
    sampling = analysis["sampling"]
    expected = ("timer", "perf_event_paranoid is 3") if level == 3 else ("perf_events", None)
    assert (sampling["method"], sampling["reason"]) == expected
    assert analysis["functions"][0]["name"] == "first_work"


def test_an_analysis_finds_a_cgroups_limit_only_if_it_bites(guest):
    assert "only 0.2 CPUs" in finding(guest["throttled"].json(), "cpu_throttled")["text"]
    assert "cpu_throttled" not in kinds(guest["unthrottled"].json())
