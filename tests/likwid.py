"""Our tools under LIKWID's names, without installing them, and the real LIKWID as a peer."""

import functools
import os
import shlex

import pytest

from support import BIN, BUILD, require, run, unavailable

TOOLS = {
    "topology": "topo",
    "pin": "pin",
    "perfctr": "perfctr",
    "bench": "bench",
    "powermeter": "perfctr",
    "memsweeper": "pin",
}


@functools.cache
def alias(name):
    """The path of our likwid-`name`."""
    link = BUILD / "tests/aliases" / os.environ.get("PYTEST_XDIST_WORKER", "") / f"likwid-{name}"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(BIN.resolve() / TOOLS[name])
    return link


def ours(line, *more, **options):
    """Runs a line such as "topology -c", which must succeed."""
    name, *words = shlex.split(line)
    result = run(alias(name), *words, *more, **options)
    assert result.returncode == 0, result.stderr
    return result


def theirs(line, may_fail=False):
    """The real LIKWID's stdout. It refuses unknown CPUs, and counting where it has no access."""
    name, *words = shlex.split(line)
    require(f"likwid-{name}")
    if "Version 5.2" not in run(f"likwid-{name}", "-v").stdout:
        unavailable("the layouts are compared with LIKWID 5.2")
    result = run(f"likwid-{name}", *words)
    if not result.stdout or (result.returncode != 0 and not may_fail):
        pytest.skip(f"LIKWID does not run here: {result.stderr.strip()}")
    return result.stdout
