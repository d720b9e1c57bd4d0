"""The method of every speed comparison: alternate the two sides, and take the median of the pairs' ratios."""

import os
import statistics
import subprocess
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

    def run(self, pairs: int) -> bool:
        """Prints the figures, and returns whether the target holds."""
        ours, theirs = [], []
        for pair in range(pairs):
            sides = [(ours, self.ours), (theirs, self.theirs or (lambda: 1.0))]
            for values, measure in sides if pair % 2 == 0 else reversed(sides):
                values.append(measure())
        figures = sorted(a - b if self.as_difference else a / b for a, b in zip(ours, theirs, strict=True))
        median = statistics.median(figures)
        holds = median >= self.at_least if self.at_most is None else median <= self.at_most
        target = f"at least {self.at_least:.3g}" if self.at_most is None else f"at most {self.at_most:.3g}"
        sides = f"{statistics.median(ours):.4g} against {statistics.median(theirs):.4g} {self.unit}; "
        kind = "difference" if self.as_difference else "ratio"
        figure = f"{sides}median {kind} {median:.2f}" if self.theirs else f"median {median:.2f} {self.unit}"
        print(
            f"{self.title}\n  {figure} ({figures[0]:.2f} to {figures[-1]:.2f} in {pairs} "
            f"{'pairs' if self.theirs else 'runs'}); target {target}: {'met' if holds else 'MISSED'}",
            flush=True,
        )
        return holds
