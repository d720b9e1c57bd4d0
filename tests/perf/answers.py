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
# The kernels of a profile that stand for loops which do not write, write in place, and write elsewhere.
# ddot also gives the cost of further arrays.
READING = ("sum", "ddot")
UPDATING = ("daxpy", "ddot", "update")
WRITING = ("scale", "triad_div", "ddot", "clstore")
# No kernel of a profile has their traffic.
USERS_LOOPS = {
    "s += a[i] * b[i] * c[i]": READING,
    "a[i] = a[i] * b[i] + s * c[i]": UPDATING,
    "a[i] = b[i] * c[i] + d[i] * e[i]": WRITING,
    "a[i] = s * a[i] + b[i] * c[i] + d[i] * e[i]": UPDATING,
    # The models' rules were chosen without a look at these.
    "s += a[i] * b[i] + c[i] * d[i] + e[i] * f[i]": READING,
    "a[i] = a[i] * b[i] + c[i] * d[i] + e[i] * f[i]": UPDATING,
    "a[i] = b[i] * c[i] + d[i] * e[i] + f[i] * g[i] + h[i]": WRITING,
}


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


def measured_again(point: dict) -> dict:
    """Measures one of a profile's points again, as `bench node` does."""
    options = ("-t", point["variant"], "--size", point["size_bytes"], "--samples", 9, "-s", "80ms")
    (result,) = document("bench", "-c", ",".join(map(str, point["cpus"])), *options)["results"]
    return point | {"bytes_per_s": result["bytes_per_s"]}


def renewed(profile: dict, kernels: tuple[str, ...]) -> dict:
    """With the present speed of all cores in memory, for those of its kernels."""
    mixes = [point for point in profile["results"] if point["part"] == "mix"]
    cores = max(len(point["cpus"]) for point in mixes)
    old = [point for point in mixes if point["name"] in kernels and len(point["cpus"]) == cores]
    new = [measured_again(point) for point in {point["name"]: point for point in old}.values()]
    return profile | {"results": [point for point in profile["results"] if point not in old] + new}


def errors_of_run(profile: Path, loop: tuple[str, ...], kernels: tuple[str, ...]) -> dict[str, float]:
    """For all cores and data in memory. That is the last point of a run, so the kernels follow it at once."""
    run = document("bench", "model", "--profile", profile, "--measure", *loop)
    fresh = profile.with_name("fresh.json")
    fresh.write_text(json.dumps(renewed(json.loads(profile.read_text()), kernels)))
    again = document("bench", "model", "--profile", fresh, *loop)
    measured = run["roofline"]["measured_updates_per_s"]
    errors = {}
    for when, each in (("", run), (" calibrated beside the run", again)):
        errors[f"roofline model{when}"] = each["roofline"]["updates_per_s"] / measured - 1
        errors[f"ECM model{when}"] = each["ecm"]["scaling"]["points"][-1]["updates_per_s"] / measured - 1
    return errors


def models(profile: Path, directory: Path) -> Iterator[Comparison]:
    loops = {"load": (("-t", "load"), READING)}
    loops |= {kernel: (("-t", kernel), WRITING) for kernel in ("store", "copy", "stream", "triad")}
    loops["blocked Jacobi"] = (("--jacobi", "400x400x400", "--scheme", "blocked"), WRITING)
    for number, (formula, kernels) in enumerate(USERS_LOOPS.items()):
        (directory / f"loop{number}.txt").write_text(f"loop {formula}\n")
        loops[formula] = (("-t", str(directory / f"loop{number}.txt")), kernels)
    for name, (loop, kernels) in loops.items():
        runs = [errors_of_run(profile, loop, kernels) for _ in range(3)]
        for model in runs[0]:
            error = 100 * statistics.median(run[model] for run in runs)
            title = f"Error of the {model}, too {'high' if error > 0 else 'low'}: {name}"
            yield Comparison(title, partial(abs, error), None, "%", at_most=15, most_runs=1)


def drift(profile: Path) -> Comparison:
    """No model can be closer than a kernel is to itself."""
    points = json.loads(profile.read_text())["results"]
    point = next(point for point in points if (point["part"], point["name"]) == ("mix", "daxpy"))

    def spread() -> float:
        end = time.monotonic() + 60
        rates = []
        while time.monotonic() < end:
            rates.append(measured_again(point)["bytes_per_s"]["median"])
        low, *_, high = statistics.quantiles(rates, n=20)
        return 100 * (high / low - 1)

    title = "Drift of memory: daxpy's 95th percentile over its 5th, in a minute of runs"
    return Comparison(title, spread, None, "%", most_runs=1)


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
        yield drift(node)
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
