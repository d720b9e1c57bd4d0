"""What pin and topo cost, beside taskset and lstopo."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial

from paired import BUILD, ROOT, Comparison, output

RUNS = 40


def milliseconds(program: str, *arguments: str) -> float:
    """The median time from spawning a command to its end."""
    path = shutil.which(program, path=f"{BUILD}/bin:{os.environ['PATH']}")
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    environment = dict(os.environ)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        _, status = os.waitpid(
            os.posix_spawn(path, [program, *arguments], environment, file_actions=silence), 0
        )
        times.append(time.perf_counter() - start)
        assert status == 0, program
    return statistics.median(times) * 1e3


def comparisons() -> Iterator[Comparison]:
    taskset = partial(milliseconds, "taskset", "-c", "0", "true")
    for expression, most in (("0", 1.35), ("S0:0", 2), ("S0:0-1", 2)):
        ours = partial(milliseconds, "pin", "-c", expression, "true")
        yield Comparison(
            f"pin -c {expression} true against taskset -c 0 true", ours, taskset, "ms", at_most=most
        )

    sides = partial(milliseconds, "topo"), partial(milliseconds, "lstopo-no-graphics")
    yield Comparison("topo against lstopo-no-graphics", *sides, "ms", at_most=0.25)

    probe = BUILD / "create_threads"
    output(
        *os.environ.get("CC", "cc").split(),
        "-O2",
        "-pthread",
        ROOT / "tests/perf/create_threads.c",
        "-o",
        probe,
    )
    yield Comparison(
        "Creating and joining a thread under pin -c 0,1 against taskset -c 0,1",
        lambda: float(output(BUILD / "bin/pin", "-c", "0,1", probe)),
        lambda: float(output("taskset", "-c", "0,1", probe)),
        "us",
        at_most=50,
        as_difference=True,
    )
