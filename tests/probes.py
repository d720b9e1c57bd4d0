"""The programs in tests/programs that report where their threads may run."""

import re
from collections import Counter

from support import numbers, program


def threads():
    return program("threads.c", "threads", "-pthread")


def openmp():
    return program("openmp.c", "openmp", "-fopenmp")


def work():
    return program("work.c", "work", "-fopenmp")


def pages_by_node(numa_maps):
    """{"0": 512} from lines of numa_maps."""
    pages = Counter()
    for node, count in re.findall(r" N(\d+)=(\d+)", numa_maps):
        pages[node] += int(count)
    return pages


def shares(pages):
    return {int(node): count / sum(pages.values()) for node, count in pages.items()}


def finding_kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def masks(text):
    """{"t0": [1], "t1": [0]} from a probe's output."""
    return {line.split()[0]: numbers(line.split(" ", 1)[1]) for line in text.splitlines()}


def in_order(cpus):
    """The masks of threads that were placed on these CPUs one by one."""
    return {f"t{number}": [cpu] for number, cpu in enumerate(cpus)}
