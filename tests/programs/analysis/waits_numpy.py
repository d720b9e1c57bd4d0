"""Python code by one thread, then products of matrices by two. Prints the serial share of time."""

import time

start = time.monotonic()
import numpy  # noqa: E402

matrix = numpy.ones((700, 700))
in_blas = 0.0
for _ in range(4):
    end = time.monotonic() + 0.1
    while time.monotonic() < end:
        sum(range(1000))
    before = time.monotonic()
    while time.monotonic() < before + 0.25:
        matrix @ matrix
    in_blas += time.monotonic() - before
print(f'{{"serial": {(1 - in_blas / (time.monotonic() - start)) / 2}}}')
