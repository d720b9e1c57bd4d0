"""What perfctr --analyze costs a real MPI program, and how that cost grows with time and with threads."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from growth import cpu_seconds
from lammps import lammps_job
from paired import BUILD, ROOT, Comparison, output, peak_megabytes, seconds_of

PERFCTR = BUILD / "bin/perfctr"


def built(directory: Path, source: Path, *flags: str) -> Path:
    target = directory / source.stem
    output(*os.environ.get("CC", "cc").split(), "-O2", "-g", "-D_GNU_SOURCE", source, "-o", target, *flags)
    return target


def on_lammps(directory: Path) -> Iterator[Comparison]:
    """The whole job's wall time, with perfctr's start and its report."""
    methods = {"perf events": (), "the timer": ("env", "NUMAWISE_SAMPLING=timer")}
    for steps, method in ((3000, "perf events"), (25000, "perf events"), (25000, "the timer")):
        wrapper = (*methods[method], PERFCTR, "--analyze", "-o", directory / "%r.json")
        yield Comparison(
            f"{steps} steps of LAMMPS with 2 ranks under --analyze with {method}, against LAMMPS alone",
            partial(seconds_of, *lammps_job(directory, *wrapper, steps=steps)),
            partial(seconds_of, *lammps_job(directory, steps=steps)),
            "s",
            at_most=1.02,
            most_runs=7,
        )


def with_time(directory: Path) -> Iterator[Comparison]:
    program = built(directory, ROOT / "tests/programs/analysis/launched.c", "-fopenmp")
    result = directory / "result.json"
    sizes: dict[int, float] = {}

    def peak(seconds: int) -> float:
        figure = peak_megabytes(PERFCTR, "--analyze", "-o", result, program, seconds)
        sizes[seconds] = result.stat().st_size / 1e3
        return figure

    title = "of --analyze for a run of 20 s, against one of 2 s"
    yield Comparison(f"Memory {title}", partial(peak, 20), partial(peak, 2), "MB", at_most=1.2, most_runs=1)
    yield Comparison(f"The file {title}", lambda: sizes[20], lambda: sizes[2], "kB", at_most=1.5, most_runs=1)


def with_threads(directory: Path) -> Iterator[Comparison]:
    link = [f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD.resolve()}/lib", "-lnumawise-marker"]
    crowd = built(directory, ROOT / "tests/perf/crowd.c", "-pthread", *link)

    def cost(threads: int) -> float:
        return cpu_seconds(PERFCTR, "--analyze", "-o", os.devnull, crowd, threads, 1)

    title = "CPU time of --analyze with 2,560 threads, against 256"
    yield Comparison(title, partial(cost, 2560), partial(cost, 256), "s", at_most=13, most_runs=5)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        for part in (on_lammps, with_time, with_threads):
            yield from part(Path(name))
