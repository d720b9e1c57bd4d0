"""Ten times the job may take ten times the time and memory, and a little more for sorting and caches."""

import json
import os
import resource
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output, peak_megabytes

MOST = 13
Job = Callable[[int], tuple[object, ...]]


def cpu_seconds(*command: object) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    output(*command)
    return used() - before


def tool(line: str, *more: object) -> tuple[object, ...]:
    name, *words = line.split()
    return (BUILD / "bin" / name, *words, *more)


def machine(cpus: int) -> str:
    return f"package:{cpus // 128} [numa] l3:1(size=32MB) l2:64(size=1MB) l1d:1(size=32kB) core:1 pu:2"


def on_cpus(line: str, cpus: int) -> tuple[object, ...]:
    return tool(line.format(ranks=cpus // 8), "--topology", machine(cpus))


def overhead(line: str, crowd: Path, threads: int) -> float:
    """Thousands of threads cost the kernel more each, so the program on its own is the measure."""
    return cpu_seconds(*tool(line, crowd, threads, 1)) / cpu_seconds(crowd, threads, 1)


def copies(directory: Path, document: Callable[[int, int], object], count: int) -> Path:
    directory = directory / str(count)
    directory.mkdir(parents=True)
    for number in range(count):
        (directory / f"{number}.json").write_text(json.dumps(document(number, count)))
    return directory


def jobs(directory: Path, crowd: Path) -> Iterator[tuple[str, int, Job]]:
    """A title, the usual size, and the command for a size."""
    for line in (
        "topo -g",
        "topo --json",
        "pin -p -c M:scatter",
        "pin -p --ranks auto --local-size {ranks}",
        "perfctr -g MEM -c N",
        "bench -t triad",
        "bench node",
    ):
        yield f"CPUs: {line}", 256, partial(on_cpus, line)

    for line in ("perfctr -C N -m", "perfctr -C N -m --json"):
        yield f"regions: {line}", 10_000, partial(tool, line, crowd, 1)

    results = json.loads((ROOT / "tests/data/results-1.json").read_text())
    rank = json.loads(output("env", "MPI_LOCALRANKID=0", BUILD / "bin/perfctr", "--json", "true"))
    fleet = partial(copies, directory / "fleet", lambda _number, _count: results)
    job = partial(
        copies,
        directory / "job",
        lambda number, count: rank
        | {"rank": {"rank": number, "size": count}, "machine": {"host": f"n{number}"}},
    )
    yield "files: bench compare", 1000, lambda n: tool("bench compare", fleet(n))
    yield "files: bench report", 1000, lambda n: tool("bench report", directory / "fleet" / str(n))
    yield "files: perfctr --report", 1000, lambda n: tool("perfctr --report", job(n))


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        crowd = directory / "crowd"
        library = (f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lnumawise-marker")
        output(
            os.environ.get("CC", "cc"), "-O2", ROOT / "tests/perf/crowd.c", "-o", crowd, *library, "-pthread"
        )
        for title, usual, job in jobs(directory, crowd):
            large, small = job(10 * usual), job(usual)
            for measure, unit, runs in ((cpu_seconds, "s", 15), (peak_megabytes, "MB", 1)):
                sides = (partial(measure, *large), partial(measure, *small))
                yield Comparison(
                    f"{10 * usual} against {usual} {title}", *sides, unit, at_most=MOST, most_runs=runs
                )
        for form in ("", "--csv", "--json"):
            peak = partial(peak_megabytes, *tool(f"perfctr -C N -m {form}", crowd, 1, 100_000))
            yield Comparison(
                f"100,000 regions: perfctr -m {form}", peak, None, "MB", at_most=200, most_runs=1
            )
        for line in ("pin", "pin --verify", "perfctr -C N", "perfctr -C N -m -g TIME"):
            title = f"10000 against 1000 threads: {line}"
            times = [partial(overhead, line, crowd, threads) for threads in (10_000, 1000)]
            yield Comparison(title, times[0], times[1], "of the bare program's time", at_most=MOST / 10)
            peaks = [partial(peak_megabytes, *tool(line, crowd, threads, 1)) for threads in (10_000, 1000)]
            yield Comparison(title, peaks[0], peaks[1], "MB", at_most=MOST, most_runs=1)
    yield Comparison(
        "At the limit of 8192 CPUs, topo against hwloc's loading of the machine",
        partial(cpu_seconds, *on_cpus("topo", 8192)),
        partial(cpu_seconds, "hwloc-calc", "-i", machine(8192), "-N", "pu", "all"),
        "s",
    )
