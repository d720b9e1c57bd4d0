"""The programs in tests/programs that report where their threads may run."""

import contextlib
import re
import shutil
import subprocess
import time
from collections import Counter

from support import ENVIRONMENT, numbers, program


def threads():
    return program("threads.c", "threads", "-pthread")


def openmp():
    return program("openmp.c", "openmp", "-fopenmp")


def work():
    return program("work.c", "work", "-fopenmp")


def with_pool(directory, library_name):
    """A command that works in a library of that name, which has a pool of threads."""
    library = program("pool_library.c", "pool_library.so", "-shared", "-fPIC", "-pthread")
    loader = program("load_library.c", "load_library", "-ldl", "-pthread")
    return [loader, shutil.copy(library, directory / library_name)]


@contextlib.contextmanager
def running(directory, *launcher):
    """Two busy OpenMP threads."""
    ready = directory / "ready"
    command = [*launcher, work(), "parallel", 16, 60, ready]
    environment = ENVIRONMENT | {"OMP_NUM_THREADS": "2"}
    with subprocess.Popen(list(map(str, command)), env=environment) as process:
        try:
            while not ready.exists():
                assert process.poll() is None
                time.sleep(0.01)
            yield process.pid
        finally:
            process.kill()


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
