"""make bench: the speed targets, each as paired runs beside its peer. Run it on a quiet machine."""

import argparse
import sys

import overheads
import streaming
from paired import BUILD, output

SUITES = {"overheads": overheads.comparisons, "streaming": streaming.comparisons}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=15)
    parser.add_argument("--only", choices=SUITES)
    arguments = parser.parse_args()
    print(output(BUILD / "bin/topo").splitlines()[0])
    suites = [SUITES[arguments.only]] if arguments.only else SUITES.values()
    held = [comparison.run(arguments.pairs) for suite in suites for comparison in suite()]
    print(f"{sum(held)} of {len(held)} targets met")
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
