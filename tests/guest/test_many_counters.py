"""Enough counters that perfctr gives new threads only those of their own CPUs, as an unprivileged user."""

import json

import pytest

from guest.boot import AS_USER, boot
from support import LLVM, program

CPUS = [9, 2, 14, 5, 0, 7, 12, 3]
COMPILERS = ("gcc", f"clang-{LLVM}")
GROUPS = f"-g {','.join(['page-faults'] * 32)} " * 2
PERFCTR = f"ulimit -n 8192; {AS_USER} perfctr --json -C {','.join(map(str, CPUS))} {GROUPS}"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    commands = {}
    for compiler in COMPILERS:
        team = program("touch_in_team.c", f"touch_in_team_{compiler}", "-fopenmp", compiler=compiler)
        commands |= {compiler: f"{PERFCTR} {team}", f"{compiler}-spread": f"{PERFCTR} {team} 4"}
    setup = "echo 2 >/proc/sys/kernel/perf_event_paranoid"
    return boot(tmp_path_factory.mktemp("many"), "ring4", commands, options=["--setup", setup])


def thousands_of_faults(outcome):
    assert "had to copy" not in outcome.stderr
    return [faults // 1000 for faults in json.loads(outcome.text())["groups"][1]["events"][0]["values"]]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_openmp_thread_is_counted_in_the_column_of_its_cpu(guest, compiler):
    assert thousands_of_faults(guest[compiler]) == [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_counters_follow_threads_that_their_runtime_places_elsewhere(guest, compiler):
    assert thousands_of_faults(guest[f"{compiler}-spread"]) == [1, 0, 2, 0, 3, 0, 4, 0]
