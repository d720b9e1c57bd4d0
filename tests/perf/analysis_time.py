"""The breakdown of time: its cost on short regions, agreement with real programs, and false alarms."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lammps import MPIRUN, lammps_job
from paired import BUILD, ROOT, Comparison, output

ANALYZE = (BUILD / "bin/perfctr", "--analyze", "-o")
PROGRAMS = ROOT / "tests/programs/analysis"
FINDINGS = {"serial_time", "imbalance", "lock_contention", "short_regions"}
# Its work is counted, not timed, so that whatever we take from it shows.
SHORT_REGIONS = """
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static double run(int regions, long steps) {
  const double start = omp_get_wtime();
  for (int i = 0; i < regions; ++i) {
#pragma omp parallel num_threads(2)
    for (unsigned long step = 0, value = 1; step < steps; ++step) {
      value *= value + 3;
      __asm__ volatile("" : "+r"(value));
    }
  }
  return omp_get_wtime() - start;
}
int main(int count, char** words) { printf("%f\\n", run(atoi(words[1]), atol(words[2]))); }
"""


def printed_seconds(*command: object) -> float:
    return float(output(*command).split()[0])


def region_costs(directory: Path) -> Iterator[Comparison]:
    source = directory / "regions.c"
    source.write_text(SHORT_REGIONS)
    clang = f"clang-{output(ROOT / 'scripts/packages', 'llvm').strip()}"
    for runtime, compiler in (("libgomp", "gcc"), ("libomp", clang)):
        if not shutil.which(compiler):
            continue
        program = directory / runtime
        output(compiler, "-O2", "-g", "-fopenmp", source, "-o", program)
        command = (program, 30000, round(30000 * 0.25 / printed_seconds(program, 5000, 30000)))
        yield Comparison(
            f"perfctr --analyze on 20,000 regions a second under {runtime}, against the program alone",
            partial(printed_seconds, *ANALYZE, directory / "run.json", *command),
            partial(printed_seconds, *command),
            "s",
            at_most=1.05,
            most_runs=7,
        )


def ranks_in(directory: Path) -> list[Any]:
    return [json.loads((directory / f"{rank}.json").read_text()) for rank in (0, 1)]


def lammps_error(directory: Path, extra: str) -> float:
    """LAMMPS waits for MPI in Comm, and with "timer sync" in Sync. Comm also packs and unpacks, which we take
    from the samples."""
    job = lammps_job(directory, *ANALYZE, directory / "%r.json", steps=2000, extra=f"timer sync\n{extra}")
    table = dict(re.findall(r"^(Pair|Neigh|Comm|Sync) +\|.*\| *([\d.]+)$", output(*job), re.MULTILINE))
    ours = 0.0
    for rank in ranks_in(directory):
        (process,) = rank["mpi_processes"]
        packing = sum(
            each["share"] for each in rank["functions"] if re.search("CommBrick|pack_", each["name"])
        )
        inside = process["mpi_seconds"] + packing * rank["sampled_seconds"]
        ours += 50 * inside / (process["mpi_seconds"] + process["outside_seconds"])
    theirs = float(table["Comm"]) + float(table["Sync"])
    print(f"  MPI and packing take {ours:.1f}%; LAMMPS has {theirs:.1f}% for Comm and Sync")
    return abs(ours - theirs)


def hpcc_error(directory: Path) -> float:
    """hpcc does not time its calls of MPI, so the clocks are set against the profile of functions.
    With the timer, that includes the kernel."""
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    example = re.sub(r"^\d+(?= +Ns$)", "2000", example, flags=re.MULTILINE)
    (directory / "hpccinf.txt").write_text(re.sub(r"^\d+(?= +Ps$)", "1", example, flags=re.MULTILINE))
    settings = ("OPENBLAS_NUM_THREADS=1", "NUMAWISE_SAMPLING=timer")
    rank = ("env", "-C", directory, *settings, *ANALYZE, directory / "%r.json", "hpcc")
    output(*MPIRUN, *rank)
    errors = []
    for each in ranks_in(directory):
        (process,) = each["mpi_processes"]
        share = sum(row["runtime_share"] for row in each["functions"])
        whole = process["mpi_seconds"] + process["outside_seconds"]
        sampled = whole * share
        print(f"  {process['mpi_seconds'] / whole:.1%} in MPI; {sampled / whole:.1%} by the samples")
        errors.append(100 * abs(process["mpi_seconds"] - sampled) / whole)
    return max(errors)


def analysis_of(directory: Path, *command: object) -> tuple[Any, str]:
    printed = output(*ANALYZE, directory / "run.json", *command)
    return json.loads((directory / "run.json").read_text()), printed


def numpy_error(directory: Path) -> float:
    script = PROGRAMS / "waits_numpy.py"
    analysis, printed = analysis_of(directory, "env", "OPENBLAS_NUM_THREADS=2", "/usr/bin/python3", script)
    return float(100 * abs(analysis["time"]["serial"] - json.loads(printed.splitlines()[0])["serial"]))


def false_alarms(directory: Path, *command: object) -> float:
    runs = (analysis_of(directory, *command)[0] for _ in range(20))
    return sum(any(each["kind"] in FINDINGS for each in run["findings"]) for run in runs)


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from region_costs(directory)
        errors = {
            "LAMMPS's time in MPI, against its own table": partial(lammps_error, directory, ""),
            "The same with uneven domains": partial(lammps_error, directory, "balance 1.0 z 0.3"),
            "hpcc's time in MPI, against its profile": partial(hpcc_error, directory),
            "NumPy's serial time, against its own clock": partial(numpy_error, directory),
        }
        for title, error in errors.items():
            yield Comparison(title, error, None, "points apart", at_most=3, most_runs=1)

        threads = directory / "threads"
        output("c++", "-O2", "-g", "-std=c++17", "-pthread", PROGRAMS / "waits_threads.cpp", "-o", threads)
        healthy = {
            "OpenMP": (directory / "libgomp", 400, 1000000),
            "plain threads": (threads, "healthy", 0.4),
        }
        for title, command in healthy.items():
            alarms = partial(false_alarms, directory, *command)
            yield Comparison(
                f"Healthy runs of {title} with a finding about time",
                alarms,
                None,
                "of 20",
                at_most=0,
                most_runs=1,
            )
