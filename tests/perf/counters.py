"""What perfctr and its markers cost, beside perf stat and bare system calls."""

import os
from collections.abc import Iterator
from functools import partial

from overheads import milliseconds
from paired import BUILD, ROOT, Comparison, output

EVENTS = "task-clock,page-faults,major-faults,context-switches"


def comparisons() -> Iterator[Comparison]:
    ours = partial(milliseconds, "perfctr", "-g", EVENTS, "true")
    theirs = partial(milliseconds, "perf", "stat", "--log-fd", "1", "-e", EVENTS, "true")
    yield Comparison("perfctr true against perf stat true, same events", ours, theirs, "ms", at_most=1 / 3)

    probe = BUILD / "marker_cost"
    link = [f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD.resolve()}/lib", "-lnumawise-marker"]
    output(*os.environ.get("CC", "cc").split(), "-O2", ROOT / "tests/perf/marker_cost.c", "-o", probe, *link)

    def under_perfctr(group: str, pairs: int) -> float:
        return float(
            output(
                BUILD / "bin/perfctr", "-m", "-C", "0", "-g", group, "-o", os.devnull, probe, "markers", pairs
            )
        )

    def alone(work: str, pairs: int) -> float:
        return float(output("taskset", "-c", "0", probe, work, pairs))

    counting = partial(under_perfctr, "task-clock,page-faults", 50_000)
    yield Comparison(
        "A marker pair against two bare group reads",
        counting,
        partial(alone, "reads", 50_000),
        "ns",
        at_most=1.1,
    )
    yield Comparison(
        "A marker pair that only times", partial(under_perfctr, "TIME", 1_000_000), None, "ns", at_most=100
    )
    yield Comparison("An inactive marker pair", partial(alone, "markers", 50_000_000), None, "ns", at_most=5)
