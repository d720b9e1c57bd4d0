"""The method of every speed comparison: alternate the two sides, and take the median of the pairs' ratios."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NUMAWISE_BUILD", ROOT / "build"))


def output(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ChildProcessError(f"{' '.join(words)} failed: {result.stderr.strip()}")
    return result.stdout


def seconds_of(*command: object) -> float:
    started_at = time.monotonic()
    output(*command)
    return time.monotonic() - started_at


def peak_megabytes(*command: object) -> float:
    """By time(1), since a child of this process would start with our own peak."""
    with tempfile.NamedTemporaryFile("r") as file:
        output("/usr/bin/time", "-f", "%M", "-o", file.name, *command)
        return int(file.read()) * 1024 / 1e6


def judge(title: str, said: str, figure: float, at_least: float | None, at_most: float | None) -> bool | None:
    """Prints a figure, and returns whether its target holds, or None if it has none."""
    holds = None
    if at_least is not None or at_most is not None:
        holds = figure >= at_least if at_most is None else figure <= at_most
        target = f"at least {at_least:.3g}" if at_most is None else f"at most {at_most:.3g}"
        said += f"; target {target}: {'met' if holds else 'MISSED'}"
    print(f"{title}\n  {said}", flush=True)
    return holds


@dataclass
class Comparison:
    title: str
    ours: Callable[[], float]
    # None for a target that is a figure of its own.
    theirs: Callable[[], float] | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    # Judges ours - theirs, for an overhead, in place of ours / theirs.
    as_difference: bool = False
    # Judges the highest figure in place of the median.
    takes_best: bool = False
    most_runs: int = 1000
    figure: float | None = None

    def run(self, pairs: int) -> bool | None:
        ours, theirs = [], []
        for pair in range(min(pairs, self.most_runs)):
            sides = [(ours, self.ours), (theirs, self.theirs or (lambda: 1.0))]
            for values, measure in sides if pair % 2 == 0 else reversed(sides):
                values.append(measure())
        figures = sorted(a - b if self.as_difference else a / b for a, b in zip(ours, theirs, strict=True))
        self.figure = figures[-1] if self.takes_best else statistics.median(figures)
        said = f"{'best' if self.takes_best else 'median'} {self.figure:.2f} {self.unit}"
        if self.theirs:
            said = f"{statistics.median(ours):.4g} against {statistics.median(theirs):.4g} {self.unit}; "
            said += f"median {'difference' if self.as_difference else 'ratio'} {self.figure:.2f}"
        said += (
            f" ({figures[0]:.2f} to {figures[-1]:.2f} in {len(figures)} {'pairs' if self.theirs else 'runs'})"
        )
        return judge(self.title, said, self.figure, self.at_least, self.at_most)


@dataclass
class GeometricMean:
    """Of comparisons that have run."""

    title: str
    parts: list[Comparison]
    at_least: float

    def run(self, _pairs: int) -> bool | None:
        mean = statistics.geometric_mean(part.figure for part in self.parts)
        return judge(self.title, f"{mean:.2f}", mean, self.at_least, None)
