"""The solvers and schedulers against plain OpenMP, oneTBB and libomp, on two threads."""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from paired import BUILD, ROOT, Comparison, output, peak_megabytes

CPUS = "E:N:2"
BENCH = BUILD / "bin/bench"
# Given, so that no run spends time on measuring it. It only affects the roofline, which is not judged.
NO_ROOFLINE = ("--bandwidth", "1GB/s")
DEVITO = "4.8.23"
PAPER_GRID = (600, 600, 2400)


def result_of(*arguments: object) -> dict[str, Any]:
    (result,) = json.loads(output(BENCH, "--json", "-c", CPUS, *arguments))["results"]
    assert result["verified"]
    return result


def jacobi(grid: str, *arguments: object) -> float:
    return (
        result_of("jacobi", "--size", grid, *NO_ROOFLINE, "--samples", 9, *arguments)["updates_per_s"][
            "median"
        ]
        / 1e6
    )


def naive_balance(grid: str) -> float:
    return result_of("jacobi", "--size", grid, *NO_ROOFLINE, "--scheme", "naive", "--samples", 1)[
        "traffic_bytes_per_update"
    ]


def against_devito() -> Comparison:
    tools = BUILD / f"devito-{DEVITO}"
    if not (tools / "bin/python").exists():
        output(sys.executable, "-m", "venv", tools)
    output(tools / "bin/pip", "install", f"devito=={DEVITO}")

    def theirs() -> float:
        script = ROOT / "tests/perf/devito_jacobi.py"
        return float(output(BUILD / "bin/pin", "-c", CPUS, tools / "bin/python", script, 400, 400, 400))

    ours = partial(jacobi, "400x400x400", "--scheme", "temporal")
    return Comparison(
        "Jacobi 400x400x400: temporal against Devito", ours, theirs, "MLUP/s", at_least=1.5, most_runs=5
    )


def blocking() -> Iterator[Comparison]:
    naive = BUILD / "naive_jacobi"
    compiler = os.environ.get("CC", "cc").split()
    output(*compiler, "-O3", "-march=native", "-fopenmp", ROOT / "tests/perf/naive_jacobi.c", "-o", naive)

    def theirs(grid: str) -> float:
        return float(output(BUILD / "bin/pin", "-c", CPUS, naive, *grid.split("x")))

    for grid in ("400x400x400", "600x600x200", "1600x1600x24"):
        # Blocking saves traffic only where the last cache cannot hold two layers.
        targets = {"blocked": 1.3 if naive_balance(grid) > 24 else 1, "nt": 1.3}
        if not grid.endswith("x24"):  # That is too flat for passes of eight sweeps.
            targets["temporal"] = 2.7
        for scheme, target in targets.items():
            sides = partial(jacobi, grid, "--scheme", scheme), partial(theirs, grid)
            yield Comparison(
                f"Jacobi {grid}: {scheme} against the naive loop", *sides, "MLUP/s", at_least=target
            )
        blocked = partial(jacobi, grid, "--scheme", "nt")
        sides = partial(blocked, "--schedule", "queues"), blocked
        yield Comparison(f"Jacobi {grid}: queues against static", *sides, "MLUP/s", at_least=0.97)


def tasks() -> Iterator[Comparison]:
    program = BUILD / "task_cost"
    link = [
        f"-I{BUILD}/include",
        f"-L{BUILD}/lib",
        f"-Wl,-rpath,{BUILD.resolve()}/lib",
        "-lnumawise",
        "-ltbb",
    ]
    compiler = os.environ.get("CXX", "c++").split()
    output(*compiler, "-std=c++17", "-O2", ROOT / "tests/perf/task_cost.cpp", "-o", program, *link)
    cpus = output(BUILD / "bin/pin", "-p", "-c", CPUS).strip()

    def cost(way: str) -> float:
        launcher = [BUILD / "bin/pin", "-c", CPUS] if way == "tbb" else []
        return float(output(*launcher, program, way, *cpus.split(",")))

    for way, title, target in (
        ("own", "a domain for each thread", 5),
        ("shared", "one shared domain", 1.5),
        ("batches", "one shared domain, 16 at a time", None),
        ("concurrent", "concurrent enqueueing", 1),
    ):
        sides = partial(cost, "tbb"), partial(cost, way)
        yield Comparison(f"An empty task: TBB against queues with {title}", *sides, "ns", at_least=target)


def barrier(runtime: str) -> float:
    command = ["env", "LD_PRELOAD=libomp.so.5", BENCH, "sync", "--json", "--part", "barrier", "-c", CPUS]
    result = next(
        each for each in json.loads(output(*command, "--runtime", runtime))["results"] if "cycles" in each
    )
    assert result["library"].startswith("libomp" if runtime == "openmp" else "native")
    return result["latency_s"]["median"] * 1e9


def cg(shape: str, schedule: str) -> float:
    options = ("--runtime", "openmp", "--iterations", 5, "--samples", 7)
    return result_of("cg", "--shape", shape, "--schedule", schedule, *options)["flops_per_s"]["median"] / 1e6


def memory_for_the_papers_grid() -> float:
    """The peak, in percent of two grids."""
    size = "x".join(map(str, PAPER_GRID))
    command = [BENCH, "jacobi", "-c", CPUS, "--size", size, "--samples", "1", "-o", os.devnull]
    return 100 * peak_megabytes(*command) * 1e6 / (16 * PAPER_GRID[0] * PAPER_GRID[1] * PAPER_GRID[2])


def comparisons() -> Iterator[Comparison]:
    yield from tasks()
    sides = partial(barrier, "openmp"), partial(barrier, "native")
    yield Comparison("A barrier: libomp against our team", *sides, "ns", at_least=3)
    yield from blocking()
    yield against_devito()
    for shape, target in (("even", 0.97), ("skewed", 1.15)):
        sides = partial(cg, shape, "pattern"), partial(cg, shape, "static")
        yield Comparison(
            f"CG, {shape} rows: pattern against OpenMP static", *sides, "MFlop/s", at_least=target
        )
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 16e9:
        print("The paper's grid needs 16 GB of memory, so it is not run.")
        return
    title = "Peak memory for 600x600x2400, beside two grids"
    yield Comparison(title, memory_for_the_papers_grid, None, "%", at_most=105, most_runs=1)
