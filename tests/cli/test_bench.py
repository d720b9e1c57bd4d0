"""bench on the host. Nothing here depends on how fast the machine is."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import ENVIRONMENT, TWO_SOCKETS, document, numbers, output, refusal

KERNELS = {"load": (8, 0), "store": (8, 0), "copy": (16, 0), "stream": (24, 2), "triad": (32, 2)}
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
    assert rate["median"] == pytest.approx(96000 * result["sweeps"] / result["seconds"]["median"])
    assert result["updates_per_s"]["median"] == pytest.approx(rate["median"] / byte_count)
    assert result["flops_per_s"]["median"] == pytest.approx(rate["median"] / byte_count * flop_count)
    spread = [rate[key] for key in ("min", "p05", "p25", "median", "p75", "p95", "max")]
    assert spread == sorted(spread) and rate["samples"] == 7
    assert rate["ci95"] == [rate["min"], rate["max"]]
    assert result_of("-t", result["variant"], *QUICK)["variant"] == result["variant"]


def test_the_cpu_decides_which_variants_run():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"_scalar": set(), "_sse": {"sse2"}, "_avx": {"avx2"}, "_avx512": {"avx512f"}, "_neon": {"asimd"}}
    for suffix, features in needs.items():
        if features <= flags:
            assert result_of("-t", f"triad_mem{suffix}", *QUICK)["variant"] == f"triad_mem{suffix}"
        else:
            assert "this CPU cannot run" in refusal("bench", "-t", f"triad{suffix}")


def test_stores_and_plain_narrow_the_choice():
    nontemporal = result_of("-t", "copy", *QUICK, "--stores", "nt", "--plain")
    assert re.fullmatch(r"copy_mem_(sse|avx|avx512|neon)", nontemporal["variant"])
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
    assert [line.split(" - ")[0] for line in output("bench", "-a").splitlines()] == sorted(KERNELS)
    assert re.search(r"^Bytes per update: +32$", output("bench", "-l", "triad"), re.MULTILINE)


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
        ("-t traid", "did you mean 'triad'? valid kernels: copy, load, store, stream, triad"),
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
        ("-t copy -s 1s -i 1", "exclude each other"),
        ("-t copy --placement membind:999", "there is no node 999"),
        ("-a --size 1MB", "needs -t"),
        ("-q", "no kernel"),
        ("-t copy_scalar_mem", "did you mean 'copy_mem_scalar'?"),
    ],
)
def test_bad_requests_name_what_is_valid(arguments, message):
    assert message in refusal("bench", *arguments.split())
