"""bench against likwid-bench, STREAM, the limits of the core, and its own scalar code.

Both tools get the same two CPUs and the same size, which neither has to round. Both report one mean over the
same number of sweeps, and both leave write-allocate traffic out.
"""

import json
import os
import re
import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from paired import BUILD, ROOT, Comparison, GeometricMean, output

THREADS = 2
# With their loads and stores in an update.
KERNELS = {"load": (1, 0), "store": (0, 1), "copy": (1, 1), "stream": (2, 1), "triad": (3, 1)}
# Bytes over all arrays and threads, and the sweeps that take a few tenths of a second.
L1 = (24_576, 1_500_000)
L2 = (491_520, 50_000)
MEMORY = (2_049_024_000, 5)


class Limits(NamedTuple):
    """What the makers document for one core and cycle, with the widest vectors."""

    vector_bytes: int
    loads: int
    stores: int
    accesses: int  # Loads and stores together.
    flops: int

    def bytes_per_cycle(self, loads: int, stores: int) -> float:
        cycles = max(loads / self.loads, stores / self.stores, (loads + stores) / self.accesses)
        return (loads + stores) * self.vector_bytes / cycles


LIMITS = {
    ("AuthenticAMD", 23, range(0x00, 0x30)): Limits(16, 2, 1, 2, 8),
    ("AuthenticAMD", 23, range(0x30, 0x100)): Limits(32, 2, 1, 3, 16),
    ("AuthenticAMD", 25, range(0x100)): Limits(32, 2, 1, 3, 16),
    ("GenuineIntel", 6, (0x3C, 0x3F, 0x4F, 0x56)): Limits(32, 2, 1, 3, 16),
    ("GenuineIntel", 6, (0x55, 0x6A, 0x8F, 0xCF)): Limits(64, 2, 1, 3, 32),
}


def result_of(*arguments: object) -> dict[str, Any]:
    (result,) = json.loads(output(BUILD / "bin/bench", "--json", "-c", f"E:N:{THREADS}", *arguments))[
        "results"
    ]
    assert result["verified"]
    return result


def ours(kernel: str, size: int, sweeps: int) -> float:
    result = result_of("-t", kernel, "--size", size, "-i", sweeps, "--samples", 1)
    assert result["size_bytes"] == size
    return result["bytes_per_s"]["median"] / 1e9


def likwid(variant: str, size: int, sweeps: int) -> float:
    text = output("likwid-bench", "-t", variant, "-W", f"N:{size}B:{THREADS}", "-i", sweeps)
    assert re.search(rf"^Size \(Byte\):\s+{size}$", text, re.MULTILINE), text
    return float(re.search(r"^MByte/s:\s+(\S+)", text, re.MULTILINE)[1]) / 1e3


def likwids_best(kernel: str, size: int, sweeps: int) -> str:
    """Tries each double-precision variant once, and the best two again."""
    listed = re.findall(rf"^({kernel}(?:_\w+)?) - ", output("likwid-bench", "-a"), re.MULTILINE)
    rates = {}
    for variant in (name for name in listed if "_sp" not in name):
        try:
            rates[variant] = likwid(variant, size, max(3, sweeps // 20))
        except ChildProcessError:
            continue  # It uses instructions that this CPU lacks.
    return max(sorted(rates, key=rates.get)[-2:], key=lambda name: likwid(name, size, sweeps))


def against_likwid(
    place: str, work: tuple[int, int], mean: float, each: float | None
) -> Iterator[Comparison | GeometricMean]:
    parts = []
    for kernel in KERNELS:
        best = likwids_best(kernel, *work)
        sides = partial(ours, kernel, *work), partial(likwid, best, *work)
        parts.append(
            Comparison(
                f"{place}: {kernel} against likwid-bench's best, {best}", *sides, "GB/s", at_least=each
            )
        )
        yield parts[-1]
    yield GeometricMean(f"{place}: geometric mean of the five", parts, at_least=mean)


def against_stream() -> Comparison:
    program = BUILD / "stream_triad"
    flags = [
        "-O3",
        "-march=native",
        "-fopenmp",
        *(["-mcmodel=medium"] if os.uname().machine == "x86_64" else []),
    ]
    output(*os.environ.get("CC", "cc").split(), *flags, ROOT / "tests/perf/stream_triad.c", "-o", program)

    def theirs() -> float:
        return float(output(BUILD / "bin/pin", "-c", f"E:N:{THREADS}", program))

    return Comparison(
        "Memory: stream against STREAM's Triad",
        partial(ours, "stream", *MEMORY),
        theirs,
        "GB/s",
        at_least=1.15,
    )


def against_limits() -> Iterator[Comparison]:
    cpu = re.search(r"CPU type:\s+(\w+) family (\d+) model (\d+)", output(BUILD / "bin/topo"))
    known = [
        limits
        for (vendor, family, models), limits in LIMITS.items()
        if cpu and (cpu[1], int(cpu[2])) == (vendor, family) and int(cpu[3]) in models
    ]
    if not known:
        print("The limits of this core are not in LIMITS, so the kernels are not held to them.")
        return

    def share(kernel: str, key: str, statistic: str, limit: float) -> float:
        result = result_of("-t", kernel, "--size", L1[0])
        return 100 * result[key][statistic] / result["clock_hz"] / THREADS / limit

    for kernel, (loads, stores) in KERNELS.items():
        limit = known[0].bytes_per_cycle(loads, stores)
        sample = partial(share, kernel, "bytes_per_s", "max", limit)
        yield Comparison(
            f"L1: {kernel} as a share of {limit:.4g} bytes a cycle",
            sample,
            None,
            "%",
            at_least=92,
            takes_best=True,
        )
    sample = partial(share, "peakflops", "flops_per_s", "median", known[0].flops)
    yield Comparison(
        f"peakflops as a share of {known[0].flops} flops a cycle", sample, None, "%", at_least=97
    )


def is_intel() -> bool:
    return "GenuineIntel" in output(BUILD / "bin/topo")


def good_choices(kernel: str, size: int) -> float:
    """The variants that were chosen, and the best plain one, then run in turn and are judged by medians."""
    chosen = [result_of("-t", kernel, "--size", size)["variant"] for _ in range(20)]
    plain = result_of("-t", kernel, "--size", size, "--plain")["variant"]
    rates: dict[str, list[float]] = {variant: [] for variant in (*chosen, plain)}
    for _ in range(7):
        for variant, own in rates.items():
            own.append(result_of("-t", variant, "--size", size, "--samples", 5)["bytes_per_s"]["median"])
    medians = {variant: statistics.median(own) for variant, own in rates.items()}
    return sum(medians[variant] >= 0.95 * max(medians.values()) for variant in chosen)


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    output(BUILD / "bin/bench", *arguments)
    return time.perf_counter() - start


def comparisons() -> Iterator[Comparison | GeometricMean]:
    variants = json.loads(output(BUILD / "bin/bench", "--json", "-l", "triad"))["kernels"][0]["variants"]
    runnable = {variant["name"] for variant in variants if variant["runs_here"]}
    for vector in ("triad_avx_fma", "triad_avx512_fma"):
        if {vector, "triad_scalar_fma"} <= runnable:
            sides = partial(ours, vector, *L1), partial(ours, "triad_scalar_fma", *L1)
            yield Comparison(f"L1: {vector} against triad_scalar_fma", *sides, "GB/s", at_least=3)
    yield from against_likwid("L1", L1, 1.15, 1.0)
    yield from against_likwid("L2", L2, 1.0, None)
    yield from against_likwid("Memory", MEMORY, 1.25 if is_intel() else 1.1, 0.97)
    for kernel, size in (("store", MEMORY[0] // 2), ("triad", L2[0])):
        title = f"Of 20 trials of {kernel} on {size} bytes, those that choose within 5% of the best variant"
        yield Comparison(title, partial(good_choices, kernel, size), None, "trials", at_least=19, most_runs=1)
    yield against_stream()
    yield from against_limits()
    for size, most in (("32kB", 0.5), ("2GB", 5)):
        point = partial(seconds, "-t", "triad", "-W", f"N:{size}:{THREADS}")
        yield Comparison(f"Time to a result at {size}", point, None, "s", at_most=most)
    yield Comparison("Time for a whole sweep", partial(seconds, "sweep"), None, "s", at_most=30, most_runs=3)
