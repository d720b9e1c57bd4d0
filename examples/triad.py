"""Two ways to write a triad with NumPy. Run it as: perfctr -C 0 -m python3 triad.py"""

import numpy as np

import numawise

SIZE = 2_000_000
REPEATS = 20
b, c = np.full(SIZE, 1.0), np.full(SIZE, 2.0)
a = np.zeros(SIZE)


@numawise.region("in place")
def triad_in_place() -> None:
    np.multiply(c, 3.0, out=a)
    np.add(a, b, out=a)
    numawise.work("in place", flops=2 * SIZE, size_bytes=24 * SIZE)


for _ in range(REPEATS):
    with numawise.region("with temporaries"):
        a[:] = b + 3.0 * c
    numawise.work("with temporaries", flops=2 * SIZE, size_bytes=24 * SIZE)
    triad_in_place()

print(a[0])
