"""make bench: the speed targets, each as paired runs beside its peer. Run it on a quiet machine."""

import argparse
import importlib
import sys
from pathlib import Path

from paired import BUILD, output

# Each other module here that has comparisons() is a suite.
MODULES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if path.stem != "compare")
SUITES = {
    name: module.comparisons
    for name in MODULES
    if hasattr(module := importlib.import_module(name), "comparisons")
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=15)
    parser.add_argument("--only", choices=SUITES)
    arguments = parser.parse_args()
    print(output(BUILD / "bin/topo").splitlines()[0])
    suites = [SUITES[arguments.only]] if arguments.only else SUITES.values()
    verdicts = [comparison.run(arguments.pairs) for suite in suites for comparison in suite()]
    held = [verdict for verdict in verdicts if verdict is not None]
    print(f"{sum(held)} of {len(held)} targets met")
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
