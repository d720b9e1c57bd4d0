"""devito_jacobi.py NX NY NZ: the six-point solver in Devito, with the blocks that its own tuning finds.

Prints the MLUP/s of the generated loops alone. It runs in an environment of its own, which has Devito.
"""

import importlib
import os
import sys

SWEEPS = 16


def main() -> None:
    os.environ |= {
        "DEVITO_LANGUAGE": "openmp",
        "DEVITO_LOGGING": "ERROR",
        "DEVITO_FIRST_TOUCH": "1",
        "DEVITO_PROFILING": "basic",
        "OPENBLAS_NUM_THREADS": "1",
    }
    devito = importlib.import_module("devito")
    sites = tuple(int(word) for word in reversed(sys.argv[1:]))
    grid = devito.Grid(shape=sites, dtype=importlib.import_module("numpy").float64)
    u = devito.TimeFunction(name="u", grid=grid, time_order=1, space_order=1)
    u.data_with_halo[:] = 1
    neighbours = sum(u.subs(axis, axis + side * axis.spacing) for axis in grid.dimensions for side in (-1, 1))
    operator = devito.Operator(devito.Eq(u.forward, neighbours / 6.0), opt="advanced")
    summary = operator.apply(time_M=SWEEPS - 1, autotune=("basic", "preemptive"))
    print(SWEEPS * sites[0] * sites[1] * sites[2] / sum(entry.time for entry in summary.values()) / 1e6)


if __name__ == "__main__":
    main()
