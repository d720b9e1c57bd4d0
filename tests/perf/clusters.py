"""Merging a large job, and what monitoring costs. It needs the right to count whole CPUs."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, Comparison, output, peak_megabytes, seconds_of

PERFCTR = BUILD / "bin/perfctr"
GROUPS = ("-g", "MEM", "-g", "FLOPS_DP", "-g", "ENERGY", "-g", "SOFTWARE")


def monitored(directory: Path, interval: str, first: float, second: float) -> list[tuple[float, int, int]]:
    """CPU seconds, resident pages and descriptors of a monitor, after so many seconds and so many more."""
    command = [PERFCTR, *GROUPS, "-t", interval, "--prometheus", directory / "node.prom"]
    looks = []
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as monitor:
        process = Path(f"/proc/{monitor.pid}")
        for seconds in (first, second):
            time.sleep(seconds)
            nanoseconds, pages = (
                (process / "schedstat").read_text().split()[0],
                (process / "statm").read_text().split()[1],
            )
            looks.append((int(nanoseconds) / 1e9, int(pages), len(os.listdir(process / "fd"))))
        monitor.terminate()
    assert "numawise_page_faults_total" in (directory / "node.prom").read_text()
    return looks


def share_of_a_core(directory: Path) -> float:
    before, after = monitored(directory, "10s", 1, 60)
    return 1000 * (after[0] - before[0]) / 60


def growth(directory: Path) -> float:
    """One descriptor may be that of a file in the writing."""
    before, after = monitored(directory, "1ms", 2, 110)
    return (after[1] - before[1]) + max(0, after[2] - before[2] - 1)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        directory = Path(name)
        rank = json.loads(output("env", "MPI_LOCALRANKID=0", PERFCTR, "--json", *GROUPS, "true"))
        for number in range(10_000):
            rank["rank"].update(rank=number, size=10_000)
            rank["machine"]["host"] = f"n{number // 8}"
            (directory / f"{number}.json").write_text(json.dumps(rank))
        command = (PERFCTR, "--report", directory)
        yield Comparison(
            "Merging 10,000 ranks", partial(seconds_of, *command), None, "s", at_most=10, most_runs=3
        )
        yield Comparison(
            "Its memory", partial(peak_megabytes, *command), None, "MB", at_most=500, most_runs=1
        )
        yield Comparison(
            "Monitoring at 10 s",
            partial(share_of_a_core, directory),
            None,
            "thousandths of a core",
            at_most=1,
            most_runs=1,
        )
        title = "Pages and descriptors gained in 110,000 intervals of 1 ms"
        yield Comparison(title, partial(growth, directory), None, "", at_most=0, most_runs=1)
