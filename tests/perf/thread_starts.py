"""How long counting delays the start of 192 threads, on 192 CPUs that folded_cpus.c makes up."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output

THREADS = 192
EIGHT_EVENTS = ",".join(["page-faults"] * 8)


def write_machine(root: Path, cpus: int) -> None:
    def mask(bits: int) -> str:
        return ",".join(
            f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in range((cpus - 1) // 32 * 32, -1, -32)
        )

    directory = root / "sys/devices/system/cpu"
    for cpu in range(cpus):
        topology = directory / f"cpu{cpu}/topology"
        topology.mkdir(parents=True)
        (topology / "physical_package_id").write_text("0\n")
        (topology / "core_id").write_text(f"{cpu}\n")
        (topology / "thread_siblings").write_text(f"{mask(1 << cpu)}\n")
        (topology / "core_siblings").write_text(f"{mask((1 << cpus) - 1)}\n")
    (directory / "online").write_text(f"0-{cpus - 1}\n")
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text(Path("/proc/cpuinfo").read_text())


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
            write_machine(Path(root), cpus)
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
    yield Comparison(f"{title}, against 12 CPUs", usual, on_few_cpus, "ms")
    yield Comparison(f"{title}, against no counters", usual, partial(milliseconds, 192, "pin", "-c"), "ms")
