"""Merging the analyses of a large job."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, Comparison, output, peak_megabytes, seconds_of

PERFCTR = BUILD / "bin/perfctr"
# An interpreter spreads its time over many functions and stacks, so its analysis is a large one.
WORK = "import ast, inspect, argparse\nfor _ in range(15): ast.dump(ast.parse(inspect.getsource(argparse)))"


def write_job(directory: Path, size: int) -> int:
    """Copies a real analysis for each rank, in the layout that perfctr writes. Returns its size in bytes."""
    launcher = ("env", "MPI_LOCALRANKID=0", "MPI_LOCALNRANKS=1", "PMI_RANK=4711", f"PMI_SIZE={10**6}")
    saved = output(*launcher, PERFCTR, "--analyze", "--json", sys.executable, "-c", WORK)
    host = json.dumps(json.loads(saved)["machine"]["host"])
    saved = saved.replace(f'"size": {10**6},', f'"size": {size},', 1)
    for number in range(size):
        own = saved.replace('"rank": 4711,', f'"rank": {number},', 1)
        (directory / f"{number}.json").write_text(own.replace(host, f'"n{number // 8}"', 1))
    return len(saved)


def comparisons(size: int = 10_000) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        title = f"Merging {size:,} analyses of {write_job(Path(name), size) // 1000} kB into a page"
        command = (PERFCTR, "--report", name, "-o", f"{name}/job.html")
        yield Comparison(title, partial(seconds_of, *command), None, "s", at_most=10, most_runs=3)
        yield Comparison(
            "Its memory", partial(peak_megabytes, *command), None, "MB", at_most=500, most_runs=1
        )
