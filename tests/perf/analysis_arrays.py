"""What perfctr --analyze costs programs that stream through arrays or allocate small blocks."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output

PROGRAM = BUILD / "array_work"
ANALYZE = (BUILD / "bin/perfctr", "--analyze", "-o", BUILD / "array_work.json")


def loop_seconds(*command: object) -> float:
    """By the program's own clock, from its first allocation to its last free."""
    return float(output(*command).split()[0])


def own_megabytes(*arguments: object) -> float:
    """The peak of perfctr itself, and what the recorder adds to the program's."""
    words = [str(word) for word in (*ANALYZE, PROGRAM, *arguments)]
    peak = 0.0
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                peak = int(found[1]) * 1024 / 1e6 if found else peak
            time.sleep(0.002)
        program = float(process.communicate()[0].split()[1])
    return peak + max(0.0, program - float(output(PROGRAM, *arguments).split()[1]))


def comparisons() -> Iterator[Comparison]:
    compiler = os.environ.get("CXX", "c++").split()
    output(*compiler, "-O2", "-g", "-fopenmp", ROOT / "tests/perf/array_work.cpp", "-o", PROGRAM)
    for title, arguments, most in (
        ("a stream loop over 600 MB", ("stream", 600, 100), 1.03),
        ("a loop of malloc and free", ("blocks", 100000), 1.1),
        ("a loop that builds and destroys lists", ("nodes", 100000), 1.1),
    ):
        sides = (partial(loop_seconds, *launcher, PROGRAM, *arguments) for launcher in (ANALYZE, ()))
        ours, theirs = sides
        yield Comparison(f"perfctr --analyze on {title}", ours, theirs, "s", at_most=most)
    for megabytes in (400, 4000):
        yield Comparison(
            f"The memory of perfctr --analyze for a program of {megabytes} MB",
            partial(own_megabytes, "stream", megabytes, 10),
            None,
            "MB",
            at_most=100 + megabytes / 100,
            most_runs=1,
        )
