"""How long counting delays the start of 192 threads, on 192 CPUs that folded_cpus.c makes up."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from paired import BUILD, ROOT, Comparison, output

sys.path.append(str(ROOT / "tests"))
from job_nodes import JobNode

THREADS = 192
EIGHT_EVENTS = ",".join(["page-faults"] * 8)


def comparisons() -> Iterator[Comparison]:
    compiler = (*os.environ.get("CC", "cc").split(), "-O2", "-D_GNU_SOURCE", "-pthread")
    library, team = BUILD.resolve() / "folded_cpus.so", BUILD / "start_team"
    versions = BUILD / "folded_cpus.map"  # The shim looks for this version.
    versions.write_text("GLIBC_2.3.4 { global: pthread_setaffinity_np; };")
    shared = ("-shared", "-fPIC", f"-Wl,--version-script={versions}")
    output(*compiler, *shared, ROOT / "tests/perf/folded_cpus.c", "-o", library, "-ldl")
    output(*compiler, ROOT / "tests/perf/start_team.c", "-o", team, "-Wl,--no-as-needed", library)

    def milliseconds(cpus: int, tool: str, *options: str) -> float:
        with tempfile.TemporaryDirectory() as root, tempfile.NamedTemporaryFile() as masks:
            JobNode(root, cores_per_node=cpus // 2)
            machine = (f"NUMAWISE_SYSROOT={root}", f"FOLDED_CPUS={cpus}", f"FOLDED_MASKS={masks.name}")
            launch = (BUILD / "bin" / tool, *options, f"0-{cpus - 1}", team, THREADS)
            return float(output("env", *machine, f"LD_PRELOAD={library}", *launch))

    def counted(cpus: int, *options: str) -> float:
        return milliseconds(cpus, "perfctr", "-g", EIGHT_EVENTS, "-o", os.devnull, *options, "-C")

    usual = partial(counted, 192)
    title = "Starting 192 threads with 8 events on 192 CPUs"
    inherited = partial(counted, 192, "--counters-for", "all-cpus")
    on_few_cpus = partial(counted, 12, "--counters-for", "own-cpus")
    yield Comparison(f"{title}, against inherited counters", usual, inherited, "ms", at_most=0.2)
    yield Comparison(f"{title}, against 12 CPUs", usual, on_few_cpus, "ms", at_most=1.5)
    yield Comparison(f"{title}, against no counters", usual, partial(milliseconds, 192, "pin", "-c"), "ms")
