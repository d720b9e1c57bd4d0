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


def monitored(directory: Path, interval: str, first: int, last: int) -> list[tuple[float, float, int, int]]:
    """The time, and a monitor's CPU seconds, resident pages and descriptors, after so many samples each."""
    command = [PERFCTR, *GROUPS, "-t", interval, "--prometheus", directory / "node.prom"]
    looks = []
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as monitor:

        def read(name: str) -> list[str]:
            return Path(f"/proc/{monitor.pid}/{name}").read_text().split()

        # A sample is one write, after some that say what is left out.
        while not (directory / "node.prom").exists():
            time.sleep(0.1)
        start = int(read("io")[7])
        for samples in (first, last):
            while int(read("io")[7]) < start + samples and monitor.poll() is None:
                time.sleep(0.1)
            descriptors = len(os.listdir(f"/proc/{monitor.pid}/fd"))
            looks.append(
                (time.monotonic(), int(read("schedstat")[0]) / 1e9, int(read("statm")[1]), descriptors)
            )
        monitor.terminate()
    assert "numawise_page_faults_total" in (directory / "node.prom").read_text()
    (directory / "node.prom").unlink()
    return looks


def share_of_a_core(directory: Path) -> float:
    before, after = monitored(directory, "10s", 0, 5)
    return 1000 * (after[1] - before[1]) / (after[0] - before[0])


def growth(directory: Path) -> float:
    """One descriptor may be that of a file in the writing."""
    before, after = monitored(directory, "1ms", 1000, 101_000)
    return (after[2] - before[2]) + max(0, after[3] - before[3] - 1)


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
        title = "Pages and descriptors gained in 100,000 intervals of 1 ms"
        yield Comparison(title, partial(growth, directory), None, "", at_most=0, most_runs=1)
