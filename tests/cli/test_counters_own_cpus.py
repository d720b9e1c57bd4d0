"""--counters-for own-cpus: new threads get counters only where they run, and nothing is lost by that."""

import json
import os
import re
import resource
import subprocess
import time

import pytest

from counting import START_UP_FAULTS, by_name, measured, require_counting
from support import BUILD, LLVM, program, refusal, require, run

OWN = ("--counters-for", "own-cpus")
# More than 512 counters on two CPUs, as a usual group has on a large machine.
MANY_EVENTS = ",".join(["page-faults"] * 40)
MANY_GROUPS = ("-g", MANY_EVENTS) * 7


@pytest.fixture
def tasks():
    require_counting()
    return program("start_tasks.c", "start_tasks", "-pthread", "-ldl")


@pytest.fixture
def both(two_cpus):
    return ("-C", "P:{},{}".format(*two_cpus))


def faults_of(result):
    return result["groups"][0]["events"][0]["values"]


def opened(*arguments, **options):
    """(how many counters a new thread copies at first, how many perfctr opens for other threads)"""
    require("strace")
    trace = run("strace", "-e", "perf_event_open", "perfctr", *arguments, **options).stderr
    calls = re.findall(r"^perf_event_open\(.*", trace, re.MULTILINE)
    at_exec = [call for call in calls if "enable_on_exec=1" in call]
    return sum("inherit=1" in call for call in at_exec), len(calls) - len(at_exec)


@pytest.mark.parametrize(
    ("steps", "pages"),
    [
        ("c{0} p2000 c{1} p5000", [2000, 5000]),
        ("t p5000", [0, 5000]),
        ("t p5000 t p2000", [2000, 5000]),
        ("t p5000 c{0} p2000", [2000, 5000]),
        ("t p5000 r{0} s500 p2000", [2000, 5000]),
        *((f"c{{0}} p2000 {way} c{{1}} p5000", [2000, 5000]) for way in "fvyx"),
        *((f"t p3000 {way} c{{0}} p2000 t c{{1}} p2000", [2000, 5000]) for way in "fvyx"),
        ("t p3000 f t c{0} p2000 v c{1} p2000", [2000, 5000]),
        ("n30 t c{0} p2000", [2000, 0]),
    ],
)
def test_every_thread_and_process_is_counted_once_in_the_right_column(
    steps, pages, tasks, both, two_cpus, tmp_path
):
    result = measured(tmp_path, *both, *OWN, "-g", "page-faults", tasks, *steps.format(*two_cpus).split())
    assert all(
        0 <= got - due <= 2 * START_UP_FAULTS for got, due in zip(faults_of(result), pages, strict=True)
    )
    assert result["warnings"] == []


def test_unpinned_threads_are_counted_on_all_cpus_however_many_there_are(tasks, both, two_cpus, tmp_path):
    steps = ["p1000", "t"] * 12 + [f"r{two_cpus[0]}", "p1000", f"r{two_cpus[1]}", "p1000"]
    result = measured(tmp_path, *both, *OWN, "-s", "0xffff", "-g", "page-faults", tasks, *steps)
    assert 14000 <= sum(faults_of(result)) <= 14000 + START_UP_FAULTS


@pytest.mark.parametrize("compiler", ["gcc", f"clang-{LLVM}"])
def test_an_openmp_worker_gets_counters_on_one_cpu(compiler, both):
    require_counting()
    openmp = program("openmp.c", f"openmp_of_{compiler}", "-fopenmp", compiler=compiler)
    # The event, the time of its group, and the time that shows what was missed.
    assert opened(*both, *OWN, "-g", "page-faults", openmp) == (1, 3)


def test_the_cost_of_a_thread_does_not_grow_with_the_cpus_once_there_are_many_counters(tasks, both):
    per_cpu = 7 * 41
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8 * 2 * per_cpu:
        pytest.skip("the limit on open files is too low")
    assert opened(*both, *MANY_GROUPS, tasks, "n5") == (1, 5 * (per_cpu + 1))
    assert opened(*both, *MANY_GROUPS, "--counters-for", "all-cpus", tasks, "n5") == (2 * per_cpu, 0)
    assert opened(*both, "-g", "page-faults", tasks, "n5") == (4, 0)

    def note(*arguments):
        return "".join(re.findall("note: .*had to copy.*", run("perfctr", *MANY_GROUPS, *arguments).stderr))

    assert note(*both, tasks, "n5") == ""
    assert "had started a process" in note(*both, tasks, "f")
    assert "-C or --totals" in note("-c", both[1], tasks, "n5")


@pytest.mark.parametrize(
    ("way", "options", "is_missed"), [("u", OWN, True), ("t", OWN, False), ("u", (), False)]
)
def test_a_thread_without_counters_is_reported(way, options, is_missed, tasks, both, tmp_path):
    result = measured(tmp_path, *both, *options, tasks, "b200", way, "b50")
    assert any("--counters-for all-cpus" in warning for warning in result["warnings"]) == is_missed
    busy_ms = by_name(result["groups"][0]["events"])["task-clock"]["total"] / 1e6
    assert is_missed or busy_ms > 240


def test_the_counters_of_ended_threads_are_closed(tasks, both, tmp_path):
    command = [BUILD / "bin/perfctr", "-o", tmp_path / "out.json", *both, *OWN, tasks, "n300", "w"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perfctr:
        assert perfctr.stdout.readline() == b"waiting\n"
        deadline = time.monotonic() + 30
        while len(os.listdir(f"/proc/{perfctr.pid}/fd")) > 60 and time.monotonic() < deadline:
            time.sleep(0.01)
        still_open = len(os.listdir(f"/proc/{perfctr.pid}/fd"))
        perfctr.communicate(b"\n")
    assert still_open <= 60 and perfctr.returncode == 0


def test_too_few_descriptors_give_a_reason_and_not_a_low_count(tasks, both, tmp_path):
    limited = 'ulimit -n 150; exec "$@"'
    perfctr = (BUILD / "bin/perfctr", "-o", tmp_path / "out.json", *both, *OWN, "-g", MANY_EVENTS)
    assert run("sh", "-c", limited, "sh", *perfctr, tasks, *["t"] * 6).returncode == 0
    events = json.loads((tmp_path / "out.json").read_text())["groups"][0]["events"]
    assert any(None in event["values"] and "--counters-for" in event["reason"] for event in events)


def test_it_works_with_a_timeline_turns_and_verify(tasks, both, tmp_path):
    steps = (tasks, "t", "s60", "p5000", "s60")
    timeline = measured(tmp_path, *both, *OWN, "-g", "page-faults", "-t", "20ms", *steps)
    assert 5000 <= faults_of(timeline)[1] <= 5000 + START_UP_FAULTS
    verified = measured(tmp_path, *both, *OWN, "-g", "page-faults", "--verify", *steps)
    assert faults_of(verified)[1] >= 5000 and len(verified["placement"]["threads"]) == 2
    turns = measured(
        tmp_path, *both, *OWN, "-g", "task-clock", "-g", "task-clock", "-T", "20ms", tasks, "t", "b300"
    )
    on_second_cpu = [group["events"][0]["values"][1] / 1e6 for group in turns["groups"]]
    assert min(on_second_cpu) > 0 and sum(on_second_cpu) > 150 and turns["warnings"] == []


def test_it_needs_a_pinned_program_that_can_load_the_shim(both):
    assert "-C" in refusal("perfctr", *OWN, "true")
    static = program("threads.c", "threads_static", "-pthread", "-static")
    assert "cannot ask for counters" in refusal("perfctr", *both, *OWN, static)
