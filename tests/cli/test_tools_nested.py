"""Every tool inside pin and perfctr, under both sets of names."""

import json
import os

import pytest

from counting import require_counting
from likwid import alias
from support import document, output

REPORT_MASK = ("sed", "-n", r"s/^Cpus_allowed_list:\s*//p", "/proc/self/status")
OWN_NAMES = {"topology": "topo"}


def named(name, is_likwid):
    return alias(name) if is_likwid else OWN_NAMES.get(name, name)


@pytest.fixture(scope="module")
def pair():
    cpus = document("pin", "-p", "-c", "N")["cpus"][:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return cpus


@pytest.fixture(params=["pin", "perfctr", "likwid-pin", "likwid-perfctr"])
def outer(request, pair):
    """A wrapper's command line for the two CPUs, in reverse order."""
    name = request.param.removeprefix("likwid-")
    if name == "perfctr":
        require_counting()
    quiet = ("-o", os.devnull) if name == "perfctr" else ()
    return (named(name, name != request.param), *quiet, "-C", f"P:{pair[1]},{pair[0]}")


@pytest.mark.parametrize("is_likwid", [False, True], ids=["own", "likwid"])
def test_the_inner_tool_has_the_whole_list(outer, pair, is_likwid):
    def inner(name, *arguments):
        return json.loads(output(*outer, named(name, is_likwid), "--json", *arguments))

    assert [cpu["id"] for cpu in inner("topology")["cpus"] if cpu["allowed"]] == sorted(pair)
    assert inner("pin", "-p", "-c", "N")["cpus"] == pair
    assert inner("perfctr", "-c", "N", "true")["cpus"] == pair
    for cpu in pair:
        assert output(*outer, named("pin", is_likwid), "-c", f"P:{cpu}", *REPORT_MASK) == f"{cpu}\n"
        counted = (named("perfctr", is_likwid), "-o", os.devnull, "-C", f"P:{cpu}")
        assert output(*outer, *counted, *REPORT_MASK) == f"{cpu}\n"
    # The kernel's count of each thread's time shows where it really ran.
    (result,) = inner("bench", "-t", "load_scalar", "-W", "N:64kB", "-i", 50, "-g", "task-clock")["results"]
    assert result["cpus"] == pair and result["verified"]
    assert all(time > 0 for time in result["groups"][0]["events"][0]["values"])


def test_a_taskset_in_between_still_confines(outer, pair):
    for cpu in pair:
        assert output(*outer, "taskset", "-c", cpu, "pin", "-p", "-c", "N") == f"{cpu}\n"


def test_verify_takes_benchs_own_pinning_for_no_fault(pair):
    wrapper = ("pin", "-c", f"P:{pair[0]},{pair[1]}", "--verify", "--json")
    audit = json.loads(
        output(*wrapper, "bench", "-t", "load_scalar", "-W", "N:64kB", "-i", 99, "-o", os.devnull)
    )
    workers = [thread for thread in audit["threads"] if thread["role"] == "worker"]
    assert [thread["actual_cpus"] for thread in workers] == [[cpu] for cpu in pair]
    assert "overridden" not in [finding["kind"] for finding in audit["findings"]]


def test_a_program_inside_two_tools_has_its_main_thread_pinned(pair):
    require_counting()
    line = (alias("pin"), "-c", f"P:{pair[1]},{pair[0]}", "perfctr", "-o", os.devnull, *REPORT_MASK)
    assert output(*line) == f"{pair[1]}\n"


@pytest.mark.parametrize("is_outer_likwid", [False, True])
@pytest.mark.parametrize("is_inner_likwid", [False, True])
def test_bench_marks_its_timed_part(pair, tmp_path, is_outer_likwid, is_inner_likwid):
    require_counting()
    perfctr = (
        named("perfctr", is_outer_likwid),
        "-C",
        f"P:{pair[0]},{pair[1]}",
        "-g",
        "page-faults,task-clock",
    )
    bench = (named("bench", is_inner_likwid), "-t", "copy_scalar", "-W", "N:16MB", "--huge-pages", "off")
    text = output(*perfctr, "-m", "-o", tmp_path / "r.json", *bench, "-i", 2, "--samples", 3, "--json")
    (region,) = json.loads((tmp_path / "r.json").read_text())["regions"]
    faults, time = region["groups"][0]["events"]
    assert (region["name"], region["groups"][0]["calls_by_cpu"]) == ("bench", [1, 1])
    # All the samples are inside, and the 4,000 faults of the first touch are not.
    assert region["seconds"] > json.loads(text)["results"][0]["seconds"]["min"] * 1.5
    assert faults["total"] < 100 and all(value > 0 for value in time["values"])


def test_a_solver_marks_its_timed_part(pair, tmp_path):
    require_counting()
    solver = ("bench", "jacobi", "--size", "64x64", "--sweeps", 2, "--samples", 2, "--scheme", "naive")
    output("perfctr", "-C", f"P:{pair[0]},{pair[1]}", "-m", "-o", tmp_path / "r.json", *solver)
    (region,) = json.loads((tmp_path / "r.json").read_text())["regions"]
    assert (region["name"], region["groups"][0]["calls_by_cpu"]) == ("bench", [1, 1])
