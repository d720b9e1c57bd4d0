"""bench against likwid-bench, and against its own scalar code.

Both tools get the same two CPUs and the same size, which neither has to round. Both report one mean over
about the same time, and both leave write-allocate traffic out.
"""

import json
import re
from collections.abc import Iterator
from functools import partial

from paired import BUILD, Comparison, output

THREADS = 2
# Bytes over all arrays and threads, and the sweeps that take about half a second.
L1 = (32_768, 4_000_000)
MEMORY = (2_048_000_000, 5)


def ours(kernel: str, size: int, sweeps: int) -> float:
    arguments = ["-t", kernel, "-c", f"E:N:{THREADS}", "--size", size, "-i", sweeps, "--samples", 1]
    (result,) = json.loads(output(BUILD / "bin/bench", "--json", *arguments))["results"]
    assert result["verified"] and result["size_bytes"] == size
    return result["bytes_per_s"]["median"] / 1e9


def likwid(variant: str, size: int, sweeps: int) -> float:
    text = output("likwid-bench", "-t", variant, "-W", f"N:{size}B:{THREADS}", "-i", sweeps)
    assert re.search(rf"^Size \(Byte\):\s+{size}$", text, re.MULTILINE), text
    return float(re.search(r"^MByte/s:\s+(\S+)", text, re.MULTILINE)[1]) / 1e3


def likwids_best(kernel: str, size: int, sweeps: int) -> str:
    """Tries each double-precision variant once, and the best three twice more."""
    listed = re.findall(rf"^({kernel}(?:_\w+)?) - ", output("likwid-bench", "-a"), re.MULTILINE)
    rates = {}
    for variant in (name for name in listed if "_sp" not in name):
        try:
            rates[variant] = likwid(variant, size, max(3, sweeps // 8))
        except ChildProcessError:
            continue  # It uses instructions that this CPU lacks.
    finalists = sorted(rates, key=rates.get)[-3:]
    return max(finalists, key=lambda name: max(likwid(name, size, sweeps) for _ in range(2)))


def comparisons() -> Iterator[Comparison]:
    variants = json.loads(output(BUILD / "bin/bench", "--json", "-l", "triad"))["kernels"][0]["variants"]
    runnable = {variant["name"] for variant in variants if variant["runs_here"]}
    for vector in ("triad_avx_fma", "triad_avx512_fma"):
        if {vector, "triad_scalar_fma"} <= runnable:
            sides = partial(ours, vector, *L1), partial(ours, "triad_scalar_fma", *L1)
            yield Comparison(f"L1: {vector} against triad_scalar_fma", *sides, "GB/s", at_least=3)
    for place, work in (("L1", L1), ("Memory", MEMORY)):
        best = likwids_best("triad", *work)
        sides = partial(ours, "triad", *work), partial(likwid, best, *work)
        yield Comparison(f"{place}: triad against likwid-bench's best, {best}", *sides, "GB/s", at_least=1)
