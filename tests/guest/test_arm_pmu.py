"""The aarch64 tarball under a real kernel with the PMUv3 driver, on glibc 2.28, as an unprivileged user."""

import json
import re

import pytest

from allocations import assert_callers_of_filling_are_named
from analysis import METHODS, analysis_program, finding, line_of
from guest.boot import boot
from kernel_code import KERNELS, check_code
from portable import portable
from probes import in_order, masks
from support import ROOT, output, program, require

ITERATIONS = 50_000_000
TEN_EVENTS = ",".join(["instructions"] * 10)


def boot_arm(directory, commands, setup=""):
    arm = portable("aarch64")
    # glibc needs it to end a thread, so every distribution has it.
    libgcc = output(arm.tool("gcc"), "-print-file-name=libgcc_s.so.1").strip()
    setup = f"mkdir -p /lib64; ln -sf {libgcc} /lib64; {setup}"
    return boot(
        directory,
        "arm-pmu",
        commands,
        options=[
            "--user",
            "--libc",
            arm.glibc,
            "--setup",
            f"echo 2 >/proc/sys/kernel/perf_event_paranoid; {setup}",
        ],
        tools=arm.tree / "bin",
    )


def marker_commands():
    arm = portable("aarch64")
    library = (f"-I{arm.tree}/include", arm.tree / "lib/libnumawise-marker.a")
    marked = program("marked.c", "marked_arm", *library, "-pthread", "-ldl", compiler=arm.tool("gcc"))
    steps = (
        f"l{ITERATIONS} +outer l{ITERATIONS} +inner l{ITERATIONS} -inner -outer +inner l{ITERATIONS} -inner"
    )
    return {
        "markers": f"perfctr --json -m -C 0 -g CLOCK {marked} {steps}",
        "multiplexed-markers": f"perfctr --json -m -C 0 -g {TEN_EVENTS} {marked} +r l{10 * ITERATIONS} -r",
    }


def analysis_commands():
    arm = portable("aarch64")
    flags = ("-fopenmp", f"-Wl,-rpath,{arm.tree}/lib/numawise/bundled")
    built = analysis_program("one_of_three.c", *flags, name="one_of_three_arm", compiler=arm.tool("gcc"))
    filling = analysis_program("allocations.c", *flags, name="allocations_arm", compiler=arm.tool("gcc"))
    return {"filling": f"perfctr --analyze -o fill.json {filling} storms >/dev/null && cat fill.json"} | {
        f"analysis-{method}": "".join(f"{name}={value} " for name, value in environment.items())
        + f"perfctr --analyze -C 0,1 -o {method}.json {built} 0.4 && cat {method}.json"
        for method, environment in METHODS.items()
    }


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    compiler = portable("aarch64").tool("gcc")
    loop = program("known_loop.c", "known_loop", "-static", compiler=compiler)
    threads = program("threads.c", "threads_arm", "-pthread", compiler=compiler)
    tasks = program("start_tasks.c", "start_tasks_arm", "-pthread", "-ldl", compiler=compiler)
    two_threads = f"{tasks} c0 l{ITERATIONS} t c1 l{2 * ITERATIONS}"
    two_long_threads = f"{tasks} c0 l{5 * ITERATIONS} t c1 l{5 * ITERATIONS}"
    own_cpus = "perfctr --json -C 0,1 --counters-for own-cpus"
    commands = {
        "own-cpus": f"{own_cpus} -g instructions {two_threads}",
        "own-cpus-multiplexed": f"{own_cpus} -g {TEN_EVENTS} {two_long_threads}",
        "totals": f"perfctr --json -C 0,1 --totals -g instructions {two_threads}",
        "counted-experiment": "bench sweep --json -t load_scalar -c 0 --min-size 32kB --size 64kB -s 20ms "
        "--samples 3 -g instructions",
        "topo": "topo --json",
        "pin": f"pin -c 1,0 {threads} pool 1",
        "jacobi": "bench jacobi --json --size 16x16x16 --sweeps 1 --samples 1 --bandwidth 1GB/s "
        "--runtime openmp",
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
        "sve": "bench -t triad_sve",
        "counted": "bench --json -t load_scalar -c 0 --size 64kB -i 500 --samples 3 -g instructions",
    }
    return boot_arm(tmp_path_factory.mktemp("arm"), commands | marker_commands() | analysis_commands())


@pytest.fixture(scope="module")
def arm_with_user_access(tmp_path_factory):
    setup = "echo 1 >/proc/sys/kernel/perf_user_access"
    return boot_arm(tmp_path_factory.mktemp("arm"), marker_commands(), setup)


def events_of(outcome):
    return json.loads(outcome.text())["groups"][0]["events"]


def test_topo_pin_and_the_solvers_work(arm):
    assert [cpu["id"] for cpu in arm["topo"].json()["cpus"]] == [0, 1]
    assert masks(arm["pin"].text()) == in_order([1, 0])
    assert arm["jacobi"].json()["results"][0]["verified"]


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


def test_threads_are_counted_without_inherited_counters_for_each_cpu(arm):
    (on_own_cpus,), (in_total,) = events_of(arm["own-cpus"]), events_of(arm["totals"])
    assert on_own_cpus["values"] == pytest.approx([2 * ITERATIONS, 4 * ITERATIONS], rel=0.02)
    assert in_total["total"] == pytest.approx(6 * ITERATIONS, rel=0.02)


@pytest.mark.parametrize("command", ["multiplexed", "own-cpus-multiplexed"])
def test_more_events_than_counters_are_scaled(arm, command):
    for event in events_of(arm[command]):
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
    checks = {check["kind"]: check["verdict"] == "ok" for check in arm["doctor"].json()["checks"]}
    assert (checks["pmu"], checks["own_programs"], checks["whole_cpus"]) == (True, True, False)


def test_an_event_that_this_pmu_lacks_is_missing_and_not_zero(arm):
    for event in events_of(arm["absent"]):
        assert event["total"] is None and re.search("has no (such )?event", event["reason"])


def test_bench_picks_what_this_cpu_has(arm):
    assert "_neon" in arm["bare"].json()["results"][0]["variant"]
    assert (arm["x86"].status, "lacks AVX2" in arm["x86"].stderr) == (2, True)
    assert (arm["sve"].status, "lacks SVE" in arm["sve"].stderr) == (2, True)


def test_bench_counts_the_instructions_of_its_samples_alone(arm):
    (result,) = arm["counted"].json()["results"]
    updates = 3 * 500 * 64_000 / 8
    # A load and an addition for each element, and three for each turn of the loop over eight.
    assert 1.5 * updates < result["groups"][0]["events"][0]["total"] < 2.6 * updates
    points = arm["counted-experiment"].json()["results"]
    assert len(points) > 1
    for point in points:
        updates = point["seconds"]["samples"] * point["sweeps"] * point["size_bytes"] / 8
        assert 1.5 * updates < point["groups"][0]["events"][0]["total"] < 2.6 * updates


@pytest.mark.parametrize("method", METHODS)
def test_an_analysis_names_the_line_and_the_array_and_splits_the_time(arm, method):
    source = "one_of_three.c"
    own_serial_share, report = arm[f"analysis-{method}"].text().split("\n", 1)
    analysis = json.loads(report)
    assert analysis["sampling"]["method"] == method
    function = analysis["functions"][0]
    assert function["name"] == "add_up" and function["file"].endswith(source) and function["share"] > 0.8
    assert function["lines"][0]["line"] == line_of(source, "the hot line")
    assert analysis["time"]["serial"] == pytest.approx(float(own_serial_share), abs=0.05)
    assert sum(analysis["time"].values()) == pytest.approx(1)
    assert analysis["parallel_regions"][0]["line"] == line_of(source, "the second region")
    assert finding(analysis, "serial_time")
    array = analysis["allocations"][0]
    assert array["line"] == line_of(source, "the used array") and array["access_share"] > 0.8
    touch = array["first_touch"]
    if method == "timer":
        assert touch["line"] is None and touch["reason"]
    else:
        assert touch["line"] == line_of(source, "the first touch")
    assert analysis["memory_accesses"]["resolved_share"] >= 0.9


def test_the_link_register_names_the_caller_of_memset_and_memcpy(arm):
    assert_callers_of_filling_are_named(arm["filling"].json())


@pytest.mark.parametrize("vector_bytes", [16, 32, 64, 256])
def test_every_arm_variant_is_right_at_each_vector_length(vector_bytes):
    require("qemu-aarch64")
    arm = portable("aarch64")
    flags = (
        "-std=c++20",
        "-static",
        "-Wno-psabi",
        f"-I{ROOT}/src",
        arm.build / "lib/libnumawise.a",
        "-pthread",
        "-Wl,--gc-sections",
    )
    check = program("variant_check.cpp", "variant_check", *flags, compiler=arm.tool("g++"))
    right = output(
        "qemu-aarch64",
        "-cpu",
        f"max,sve-default-vector-length={vector_bytes}",
        check,
        "" if vector_bytes == 16 else "_sve",
    ).split()
    assert {"triad_mem_sve_fma_s4_pf", "sum_sp_sve", "peakflops_sve_fma"} <= set(right)
    assert vector_bytes > 16 or {"copy_mix_neon_s4_pf", "store_sp_mem_scalar", "gather_scalar"} <= set(right)


@pytest.mark.parametrize("kernel", KERNELS)
def test_arm_code_is_what_its_name_says(kernel):
    arm = portable("aarch64")
    check_code(kernel, arm.build / "kernels" / f"{kernel}.o", "aarch64", arm.tool("objdump"))
