"""The aarch64 build under a real kernel with the PMUv3 driver, as an unprivileged user."""

import json
import os
import re

import pytest

from guest.boot import boot
from support import arm64_build, program

ITERATIONS = 50_000_000
TEN_EVENTS = ",".join(["instructions"] * 10)
COMPILER = None if os.uname().machine == "aarch64" else "aarch64-linux-gnu-gcc"
NEON_VARIANTS = [
    f"{kernel}{stores}{width}"
    for kernel in ("load", "store", "copy", "stream", "triad")
    for stores in ([""] if kernel == "load" else ["", "_mem"])
    for width in ("_scalar", "_neon", "_neon_fma_s4_pf" if kernel in ("stream", "triad") else "_neon_s4")
]


def boot_arm(directory, commands, setup=""):
    build, libraries = arm64_build()
    return boot(
        directory,
        "arm-pmu",
        commands,
        options=["--user", "--setup", f"echo 2 >/proc/sys/kernel/perf_event_paranoid; {setup}"],
        environment={"LD_LIBRARY_PATH": f"/lib/aarch64-linux-gnu:{libraries}"},
        tools=build / "bin",
    )


def marker_commands():
    build, _ = arm64_build()
    library = (f"-I{build}/include", build / "lib/libnumawise-marker.a")
    marked = program("marked.c", "marked_arm", "-static", *library, "-pthread", compiler=COMPILER)
    steps = (
        f"l{ITERATIONS} +outer l{ITERATIONS} +inner l{ITERATIONS} -inner -outer +inner l{ITERATIONS} -inner"
    )
    return {
        "markers": f"perfctr --json -m -C 0 -g CLOCK {marked} {steps}",
        "multiplexed-markers": f"perfctr --json -m -C 0 -g {TEN_EVENTS} {marked} +r l{10 * ITERATIONS} -r",
    }


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    loop = program("known_loop.c", "known_loop", "-static", compiler=COMPILER)
    commands = {
        "clock": f"perfctr --json -C 0 -g CLOCK {loop} {ITERATIONS}",
        "columns": f"perfctr --json -C 1,0 -g instructions taskset -c 0 {loop} {ITERATIONS}",
        "multiplexed": f"perfctr --json -C 0 -g {TEN_EVENTS} {loop} {10 * ITERATIONS}",
        # On the other CPU, the emulator would let the loop run for long between a stop and the next start.
        "turns": f"taskset -c 0 perfctr --json -T 100ms -g instructions -g r8 {loop} {10 * ITERATIONS}",
        "timeline": f"perfctr --json -C 0 -t 50ms -g instructions -g faults -g r8 {loop} {4 * ITERATIONS}",
        "absent": f"perfctr --json -C 0 -g branch-misses,L1-dcache-loads {loop} 1000",
        "validate": "perfctr --json --validate -g CLOCK -g BRANCH",
        "doctor": "perfctr --json --doctor",
        "bare": "bench --json -t triad -c 0 --size 4kB -s 1ms",
        "x86": "bench -t triad_avx",
    } | {name: f"bench --json -t {name} -c 0 --size 10kB -i 2 --samples 1" for name in NEON_VARIANTS}
    return boot_arm(tmp_path_factory.mktemp("arm"), commands | marker_commands())


@pytest.fixture(scope="module")
def arm_with_user_access(tmp_path_factory):
    setup = "echo 1 >/proc/sys/kernel/perf_user_access"
    return boot_arm(tmp_path_factory.mktemp("arm"), marker_commands(), setup)


def events_of(outcome):
    return json.loads(outcome.text())["groups"][0]["events"]


def test_instructions_of_a_known_loop(arm):
    group = arm["clock"].json()["groups"][0]
    _, cycles, instructions = group["events"]
    assert instructions["total"] == pytest.approx(2 * ITERATIONS, rel=0.01)
    assert (instructions["coverage"], instructions["source"]) == (1, "perf_event")
    assert group["metrics"][-1]["total"] == pytest.approx(cycles["total"] / instructions["total"])


def test_instructions_land_in_the_column_of_their_cpu(arm):
    on_cpu_1, on_cpu_0 = events_of(arm["columns"])[0]["values"]
    assert on_cpu_0 == pytest.approx(2 * ITERATIONS, rel=0.01)
    assert on_cpu_1 < 0.01 * on_cpu_0


def test_more_events_than_counters_are_scaled(arm):
    for event in events_of(arm["multiplexed"]):
        assert event["coverage"] < 0.9
        assert event["total"] == pytest.approx(20 * ITERATIONS, rel=0.02)


@pytest.mark.parametrize("in_user_space", [False, True])
def test_markers_count_a_known_loop(arm, arm_with_user_access, in_user_space):
    outcomes = arm_with_user_access if in_user_space else arm
    result = outcomes["markers"].json()
    assert (result["user_space_reads"], [region["calls"] for region in result["regions"]]) == (
        in_user_space,
        [1, 2],
    )
    for region in result["regions"]:
        instructions = region["groups"][0]["events"][2]
        assert (instructions["total"], instructions["coverage"]) == (
            pytest.approx(4 * ITERATIONS, rel=0.01),
            1,
        )
    for event in outcomes["multiplexed-markers"].json()["regions"][0]["groups"][0]["events"]:
        assert event["coverage"] < 0.9
        assert event["total"] == pytest.approx(20 * ITERATIONS, rel=0.03)


def test_groups_in_turn_add_up_to_the_loop(arm):
    totals = [group["events"][0]["total"] for group in arm["turns"].json()["groups"]]
    assert sum(totals) == pytest.approx(20 * ITERATIONS, rel=0.02) and min(totals) > 5 * ITERATIONS
    # Only groups with hardware events take turns.
    records = [
        [group["events"][0]["name"] for group in record["groups"]]
        for record in arm["timeline"].json()["timeline"]
    ]
    assert records[:3] == [["instructions", "faults"], ["faults", "r8"], ["instructions", "faults"]]


def test_validation_and_the_doctor_on_a_real_driver(arm):
    assert [group["verdict"] for group in arm["validate"].json()["groups"]] == ["agrees", "n/a"]
    checks = {check["kind"]: check["ok"] for check in arm["doctor"].json()["checks"]}
    assert (checks["pmu"], checks["own-programs"], checks["whole-cpus"]) == (True, True, False)


def test_an_event_that_this_pmu_lacks_is_missing_and_not_zero(arm):
    for event in events_of(arm["absent"]):
        assert event["total"] is None and re.search("has no (such )?event", event["reason"])


def test_arm_kernels_compute_the_right_results(arm):
    assert [name for name in NEON_VARIANTS if not arm[name].json()["results"][0]["verified"]] == []
    assert "_neon" in arm["bare"].json()["results"][0]["variant"]
    assert (arm["x86"].status, "lacks AVX2" in arm["x86"].stderr) == (2, True)
