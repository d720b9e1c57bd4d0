"""The node profile, the health check, fleets and the models' errors."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output, peak_megabytes, seconds_of

sys.path.append(str(ROOT / "tests"))
import profiles

BENCH = BUILD / "bin/bench"
# No kernel of a profile has their traffic.
USERS_LOOPS = ("s += a[i] * b[i] * c[i]", "a[i] = a[i] * b[i] + s * c[i]", "a[i] = b[i] * c[i] + d[i] * e[i]")


def checks(baseline: Path, status: int, runs: int = 20) -> float:
    """How many runs end otherwise. None may take more than 10 s."""
    others = 0
    for _ in range(runs):
        started_at = time.monotonic()
        result = subprocess.run([BENCH, "check", "--baseline", baseline], capture_output=True, check=False)
        others += result.returncode != status or time.monotonic() - started_at > 10
    return others


def checks_beside_a_rival(baseline: Path) -> float:
    cpu = str(max(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            return checks(baseline, 2, 5)
        finally:
            rival.kill()


def model_errors(profile: Path, *loop: str) -> dict[str, float]:
    """In percent, for all cores and data in memory: the median of three runs."""
    runs = [
        json.loads(output(BENCH, "model", "--json", "--profile", profile, "--measure", *loop))
        for _ in range(3)
    ]
    return {
        "roofline": 100 * statistics.median(run["roofline"]["error"] for run in runs),
        "ECM": 100 * statistics.median(run["ecm"]["scaling"]["points"][-1]["error"] for run in runs),
    }


def models(profile: Path, directory: Path) -> Iterator[Comparison]:
    loops = {kernel: ("-t", kernel) for kernel in ("load", "store", "copy", "stream", "triad")}
    loops["blocked Jacobi"] = ("--jacobi", "400x400x400", "--scheme", "blocked")
    for number, formula in enumerate(USERS_LOOPS):
        (directory / f"loop{number}.txt").write_text(f"loop {formula}\n")
        loops[formula] = ("-t", str(directory / f"loop{number}.txt"))
    for name, loop in loops.items():
        for model, error in model_errors(profile, *loop).items():
            title = f"Error of the {model} model, too {'high' if error > 0 else 'low'}: {name}"
            yield Comparison(title, partial(abs, error), None, "%", at_most=15, most_runs=1)


def document(tool: str, *arguments: object) -> dict:
    return json.loads(output(BUILD / "bin" / tool, "--json", *arguments))


def fleet_of(profile: dict, machine: str, fleet: Path) -> Iterator[Comparison]:
    """Links to 50 different files, which keeps gigabytes off the disk."""
    fleet.mkdir()
    for i in range(50):
        (fleet / f"{i}.json").write_text(json.dumps(profiles.sibling(profile, f"n{i}", i)))
    for i in range(50, 10_000):
        os.link(fleet / f"{i % 50}.json", fleet / f"{i}.json")
    title = f"Comparing 10,000 profiles of {machine}, {(fleet / '0.json').stat().st_size // 1000} kB each"
    command = (BENCH, "compare", fleet)
    yield Comparison(title, partial(seconds_of, *command), None, "s", at_most=10, most_runs=3)
    yield Comparison("Its memory", partial(peak_megabytes, *command), None, "MB", at_most=500, most_runs=1)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        node, doubled = directory / "node.json", directory / "doubled.json"
        yield Comparison(
            "bench node", partial(seconds_of, BENCH, "node", "-o", node), None, "s", at_most=60, most_runs=1
        )
        yield from models(node, directory)
        profile = json.loads(node.read_text())
        doubled.write_text(json.dumps(profiles.changed(profile, 2)))
        for title, failures in (
            ("False alarms in 20 checks", partial(checks, node, 0)),
            ("Misses in 5 checks against twice the bandwidth", partial(checks, doubled, 2, 5)),
            ("Misses in 5 checks with a core taken", partial(checks_beside_a_rival, node)),
        ):
            yield Comparison(title, failures, None, "runs", at_most=0, most_runs=1)

        yield from fleet_of(profile, "this machine", directory / "small")
        yield from fleet_of(
            profiles.made_up_profile(document), "256 threads and 8 nodes", directory / "large"
        )
