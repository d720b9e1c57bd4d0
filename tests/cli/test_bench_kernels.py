"""bench on the host. Nothing here depends on how fast the machine is."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from counting import by_name, require_counting
from support import ENVIRONMENT, ROOT, TWO_SOCKETS, document, numbers, output, refusal, require, run

# Bytes and flops of an update.
KERNELS = {
    **{
        "load": (8, 0),
        "store": (8, 0),
        "copy": (16, 0),
        "stream": (24, 2),
        "triad": (32, 2),
        "triad_sp": (16, 2),
    },
    **{
        "update": (16, 0),
        "sum": (8, 1),
        "ddot": (16, 2),
        "daxpy": (24, 2),
        "divide": (16, 1),
        "triad_div": (32, 2),
    },
    **{"scale": (16, 1)},
    **{"peakflops": (8, 24), "clload": (64, 0), "clstore": (64, 0), "clcopy": (128, 0), "gather": (24, 1)},
}
# These read an array that they also write, and so move more than their size.
PASSES = {"update": 2, "divide": 2, "daxpy": 1.5, "gather": 1.5}
QUICK = ("-c", "N:0", "--size", "96kB", "-s", "10ms")


def result_of(*arguments, **options):
    (result,) = document("bench", *arguments, **options)["results"]
    return result


@pytest.mark.parametrize("kernel", KERNELS)
def test_rates_follow_from_size_sweeps_and_time(kernel):
    result = result_of("-t", kernel, *QUICK, "--samples", "7")
    byte_count, flop_count = KERNELS[kernel]
    assert (result["name"], result["verified"], result["size_bytes"]) == (kernel, True, 96000)
    rate = result["bytes_per_s"]
    assert rate["median"] == pytest.approx(
        96000 * PASSES.get(kernel, 1) * result["sweeps"] / result["seconds"]["median"]
    )
    assert result["updates_per_s"]["median"] == pytest.approx(rate["median"] / byte_count)
    assert result["flops_per_s"]["median"] == pytest.approx(rate["median"] / byte_count * flop_count)
    spread = [rate[key] for key in ("min", "p05", "p25", "median", "p75", "p95", "max")]
    assert spread == sorted(spread) and rate["samples"] == 7
    assert rate["ci95"] == [rate["min"], rate["max"]]
    assert result_of("-t", result["variant"], *QUICK)["variant"] == result["variant"]


def test_the_cpu_decides_which_variants_run():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {
        "_scalar": set(),
        "_sse": {"sse2"},
        "_avx": {"avx2"},
        "_avx512": {"avx512f"},
        "_neon": {"asimd"},
        "_sve": {"sve"},
    }
    for suffix, features in needs.items():
        if features <= flags:
            assert result_of("-t", f"triad_mem{suffix}", *QUICK)["variant"] == f"triad_mem{suffix}"
        else:
            assert "this CPU cannot run" in refusal("bench", "-t", f"triad{suffix}")


def test_stores_and_plain_narrow_the_choice():
    nontemporal = result_of("-t", "copy", *QUICK, "--stores", "nt", "--plain")
    assert re.fullmatch(r"copy_mem_(sse|avx|avx512|neon|sve)", nontemporal["variant"])
    assert nontemporal["write_allocate_bytes_per_update"] == 0
    regular = result_of("-t", "copy", *QUICK, "--stores", "regular")
    assert "_mem" not in regular["variant"] and regular["write_allocate_bytes_per_update"] == 8
    assert result_of("-t", "copy_mem", *QUICK)["variant"].startswith("copy_mem_")


def test_the_size_is_a_total_and_is_reported_as_run(two_cpus):
    result = result_of("-t", "triad_scalar", "-c", "N:0-1", "--size", "32kB", "-i", "3", "--samples", "1")
    assert (result["size_bytes"], result["sweeps"]) == (32000 // 512 * 512, 3)
    assert result["bytes_per_s"]["ci95"] is None


def test_threads_are_pinned_whatever_openmp_is_told(two_cpus):
    command = ["bench", "-t", "load_scalar", "-c", "P:{},{}".format(*two_cpus), "--size", "1MB", "-s", "60s"]
    environment = ENVIRONMENT | {"OMP_PROC_BIND": "true", "OMP_PLACES": "{0}"}
    with subprocess.Popen(command, env=environment) as process:
        try:
            wanted = [{cpu} for cpu in two_cpus]
            for _ in range(200):
                tasks = sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))
                found = [os.sched_getaffinity(task) for task in tasks if task != process.pid]
                if found == wanted:
                    break
                time.sleep(0.05)
            assert found == wanted
        finally:
            process.kill()


def test_placements_repeat_and_account_for_every_page():
    node = next(cpu["numa"] for cpu in document("topo")["cpus"] if cpu["allowed"])
    policies = ["first-touch", "serial", f"interleave:{node}", f"membind:{node}", f"preferred:{node}"]
    arguments = ["-t", "copy_scalar", "-c", "N:0", "--size", "4MiB", "-i", "1"]
    arguments += [word for policy in policies for word in ("--placement", policy)]
    results = document("bench", *arguments)["results"]
    assert [result["placement"] for result in results] == policies
    for result in results:
        assert sum(result["pages"].values()) == pytest.approx(4 * 2**20 / result["page_size_bytes"], abs=1)
    assert re.search(r"^\| membind:\d+ +\| copy_scalar +\|", output("bench", *arguments), re.MULTILINE)


def test_text_has_likwids_lines():
    text = output("bench", "-t", "triad", *QUICK)
    for label in ("MByte/s", "MFlops/s"):
        assert len(re.findall(rf"^{label}:\s+\d+\.\d\d$", text, re.MULTILINE)) == 1
    listed = {line.split(" - ")[0] for line in output("bench", "-a").splitlines()}
    assert listed == {name.removesuffix("_sp") + precision for name in KERNELS for precision in ("", "_sp")}
    assert re.search(r"^Bytes per update: +32$", output("bench", "-l", "triad"), re.MULTILINE)


def test_workgroups_choose_cpus_as_likwid_does():
    def plan_of(*workgroups):
        return document("bench", "-t", "copy", "--topology", TWO_SOCKETS, *workgroups)["runs"][0]

    assert plan_of("-w", "S0:1GB")["cpus"] == numbers("0,8,1,9,2,10,3,11")
    assert plan_of("-w", "S0:1GB:4")["cpus"] == numbers("0,8,1,9")
    assert (plan_of("-w", "S1:1GB:4:1:2")["placement"], plan_of("-W", "N:2GB:8:1:2")["placement"]) == (
        "serial",
        "first-touch",
    )
    assert plan_of("-w", "S0:1GB:4:1:2-1:S0,0:S1")["placement"] == "a=preferred:1 b=preferred:0"
    both = plan_of("-w", "S0:1GB:4:1:2", "-w", "S1:2GB:4:1:2")
    assert (both["cpus"], both["size_bytes"]) == (list(range(8)), 3_000_000_000)


def test_workgroups_of_different_sizes_give_one_total(two_cpus):
    workgroups = ["-W", "N:64kB:1", "-w", "N:128kB:2-0:N:16,1:N", "--oversubscribe"]
    result = result_of("-t", "gather", *workgroups, "-i", "2", "--samples", "1")
    assert (result["verified"], result["size_bytes"], len(result["cpus"])) == (True, 192_000, 3)
    assert result["updates_per_s"]["median"] == pytest.approx(2 * 12_000 / result["seconds"]["median"])


def test_both_modes_are_verified_and_compared(two_cpus):
    arguments = [
        "-t",
        "ddot",
        "-c",
        "N:0-1",
        "--size",
        "4kB",
        "-s",
        "10ms",
        "--mode",
        "throughput",
        "--mode",
        "shared",
    ]
    results = document("bench", *arguments)["results"]
    assert [(result["mode"], result["verified"]) for result in results] == [
        ("throughput", True),
        ("shared", True),
    ]


def test_huge_pages_are_reported_as_the_kernel_gave_them():
    shares = [
        result_of("-t", "load_scalar", *QUICK, "--huge-pages", when)["huge_page_share"]
        for when in ("off", "on")
    ]
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    assert shares == [0, 0] or (shares == [0, 1] and "[never]" not in setting.read_text())


def test_counters_see_the_samples_and_not_the_set_up():
    require_counting()
    result = result_of(
        "-t",
        "copy_scalar",
        "-c",
        "N:0",
        "--size",
        "64MB",
        "--huge-pages",
        "off",
        "-s",
        "0.1s",
        "-g",
        "SOFTWARE",
    )
    events = by_name(result["groups"][0]["events"])
    assert events["page-faults"]["total"] < 10  # Filling the arrays took 15,625.
    assert 0 < events["task-clock"]["total"] / 1e9 <= result["groups"][0]["seconds"]
    assert result["groups"][0]["seconds"] >= 15 * result["seconds"]["min"]


def test_a_busy_machine_gets_a_warning(two_cpus):
    with subprocess.Popen(["taskset", "-c", str(two_cpus[0]), "sh", "-c", "while :; do :; done"]) as hog:
        try:
            result = run(
                "bench",
                "--json",
                "-t",
                "load_scalar",
                "-c",
                f"P:{two_cpus[1]}",
                "--size",
                "4kB",
                "-s",
                "0.5s",
            )
        finally:
            hog.kill()
    assert "the machine is busy" in result.stderr and "the machine is busy" in result.stdout
    assert "busy" in json.loads(result.stdout)["results"][0]["warning_kinds"]


def test_memory_use_stays_near_the_working_set():
    require("/usr/bin/time")
    result = run(
        "/usr/bin/time",
        "-f",
        "%M",
        "bench",
        "-t",
        "triad_scalar",
        "--size",
        "400MB",
        "-i",
        "1",
        "--samples",
        "1",
    )
    assert 400e6 <= int(result.stderr.split()[-1]) * 1024 <= 464e6


@pytest.fixture
def own_kernel(tmp_path):
    def written(text, name="my kernel.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written, {"XDG_CACHE_HOME": str(tmp_path / "cache")}


def test_a_users_kernel_runs_like_a_built_in_one_and_is_cached(own_kernel, tmp_path):
    write, environment = own_kernel
    path = write('about  Mine */ "; system("x")\nloop   out[i] = (x[i] - s) * y[i] - 0.5 / x[i]\n')
    result = result_of("-t", path, *QUICK, "--plain", env=environment)
    assert (result["name"], result["verified"], result["bytes_per_update"]) == ("my kernel", True, 24)
    assert result["flops_per_s"]["median"] == pytest.approx(4 * result["updates_per_s"]["median"])
    assert result_of("-t", result["variant"], *QUICK, env=environment)["variant"] == result["variant"]
    assert result_of("-t", f"{path}:sp_scalar", *QUICK, env=environment)["bytes_per_update"] == 12
    cache = tmp_path / "cache/numawise-kernels"
    before = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
    result_of("-t", f"{path}:sp_scalar", *QUICK, env=environment)
    assert {file: file.stat().st_mtime_ns for file in cache.iterdir()} == before
    assert (len(before), cache.stat().st_mode & 0o777) == (3, 0o700)
    assert "cannot run the compiler 'absent'" in refusal(
        "bench", "-t", path, env=environment | {"CC": "absent"}
    )
    assert "could not compile" in refusal("bench", "-t", path, env=environment | {"CC": "false"})


def test_a_cache_that_others_may_write_is_not_used(own_kernel, tmp_path):
    write, environment = own_kernel
    (tmp_path / "cache/numawise-kernels").mkdir(parents=True)
    (tmp_path / "cache/numawise-kernels").chmod(0o777)
    assert result_of("-t", f"{write('loop t = t + a[i] / b[i]')}:sp_scalar", *QUICK, env=environment)[
        "verified"
    ]
    assert list((tmp_path / "cache/numawise-kernels").iterdir()) == []


def test_the_sample_of_each_format_version_opens_whole():
    (kernel,) = document("bench", "-l", ROOT / "tests/data/kernels/version1.txt")["kernels"]
    assert (kernel["about"], kernel["flops_per_update"], kernel["bytes_per_update"]) == (
        "Every keyword of the format",
        6,
        128,
    )


def test_a_plan_runs_nothing():
    plan = document(
        "bench",
        "-t",
        "copy",
        "--topology",
        TWO_SOCKETS,
        "-c",
        "S:scatter:4",
        "--size",
        "1TB",
        "--placement",
        "interleave",
    )
    assert plan["cpus"] == numbers("0,4,1,5")
    assert plan["runs"][0]["placement"] == "interleave:0-1"
    assert "bytes_per_s" not in plan["runs"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-t traid", "did you mean 'triad'? valid kernels: clcopy, "),
        ("-t triad_scaler", "did you mean 'triad_scalar'?"),
        ("-t load_mem", "stores nothing"),
        ("-t copy_fma", "FMA"),
        ("-t copy_scalar --stores nt", "contradicts"),
        ("-t copy --stores fast", "auto, regular or nt"),
        ("-t copy --size 32k", "unknown unit 'k'; write it like 32kB"),
        ("-t copy -c N:0 --size 32", "at least 128 bytes"),
        ("-t copy --size 500TB", "does not fit"),
        ("-t copy -c S99", "the domains are"),
        ("-t copy -c N:0,0", "--oversubscribe"),
        ("-t copy --samples 0", "from 1 to"),
        ("-t copy -s 1s -i 1", "excludes"),
        ("-t copy --placement membind:999", "there is no node 999"),
        ("-t copy -W N:1MB:0", "threads"),
        ("-t copy -W N", "bad workgroup"),
        ("-t copy -W N:1MB:1 -W N:1MB:1", "--oversubscribe"),
        ("-t copy -W N:1MB:20000", "from 1 to"),
        ("-t copy -W N:1MB -c 0", "excludes"),
        ("-t copy -W N:1MB-0:N,1:N", "use -w"),
        ("-t copy -w N:1MB-0:N", "does not place array 1"),
        ("-t copy -w N:1MB-0:N,2:N", "no such array"),
        ("-t copy -w N:1MB-0:N:3,1:N", "multiple of 8"),
        ("-t copy -w N:500TB", "does not fit"),
        ("-t clstore_mem", "single elements"),
        ("-t copy -g NOPE", "unknown group"),
        ("-t ./absent.txt", "No such file"),
        ("-t mine.ptt", "assembly format"),
        ("swep", "did you mean 'sweep'?"),
        ("-a --size 1MB", "needs -t"),
        ("-q", "no kernel"),
        ("-t copy_scalar_mem", "did you mean 'copy_mem_scalar'?"),
    ],
)
def test_bad_requests_name_what_is_valid(arguments, message):
    assert message in refusal("bench", *arguments.split())
