"""The aarch64 build under a real kernel with the PMUv3 driver, as an unprivileged user."""

import json
import os

import pytest

from guest.boot import boot
from support import arm64_build, program

ITERATIONS = 50_000_000
NEON_VARIANTS = [
    f"{kernel}{stores}{width}"
    for kernel in ("load", "store", "copy", "stream", "triad")
    for stores in ([""] if kernel == "load" else ["", "_mem"])
    for width in ("_scalar", "_neon", "_neon_fma_s4_pf" if kernel in ("stream", "triad") else "_neon_s4")
]


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    build, libraries = arm64_build()
    compiler = None if os.uname().machine == "aarch64" else "aarch64-linux-gnu-gcc"
    loop = program("known_loop.c", "known_loop", "-static", compiler=compiler)
    commands = {
        "clock": f"perfctr --json -C 0 -g CLOCK {loop} {ITERATIONS}",
        "columns": f"perfctr --json -C 1,0 -g instructions taskset -c 0 {loop} {ITERATIONS}",
        "multiplexed": f"perfctr --json -C 0 -g {','.join(['instructions'] * 10)} {loop} {10 * ITERATIONS}",
        "absent": f"perfctr --json -C 0 -g BRANCH {loop} 1000",
        "bare": "bench --json -t triad -c 0 --size 4kB -s 1ms",
        "x86": "bench -t triad_avx",
    } | {name: f"bench --json -t {name} -c 0 --size 10kB -i 2 --samples 1" for name in NEON_VARIANTS}
    setup = "echo 2 >/proc/sys/kernel/perf_event_paranoid"
    return boot(
        tmp_path_factory.mktemp("arm"),
        "arm-pmu",
        commands,
        options=["--user", "--setup", setup],
        environment={"LD_LIBRARY_PATH": f"/lib/aarch64-linux-gnu:{libraries}"},
        tools=build / "bin",
    )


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


def test_an_event_that_this_pmu_lacks_is_missing_and_not_zero(arm):
    misses = events_of(arm["absent"])[-1]
    assert (misses["name"], misses["total"]) == ("branch-misses", None)
    assert "no such event" in misses["reason"]


def test_arm_kernels_compute_the_right_results(arm):
    assert [name for name in NEON_VARIANTS if not arm[name].json()["results"][0]["verified"]] == []
    assert "_neon" in arm["bare"].json()["results"][0]["variant"]
    assert (arm["x86"].status, "lacks AVX2" in arm["x86"].stderr) == (2, True)
