"""The programs in tests/programs that report where their threads may run."""

from support import numbers, program


def threads():
    return program("threads.c", "threads", "-pthread")


def openmp():
    return program("openmp.c", "openmp", "-fopenmp")


def masks(text):
    """{"t0": [1], "t1": [0]} from a probe's output."""
    return {line.split()[0]: numbers(line.split(" ", 1)[1]) for line in text.splitlines()}


def in_order(cpus):
    """The masks of threads that were placed on these CPUs one by one."""
    return {f"t{number}": [cpu] for number, cpu in enumerate(cpus)}
