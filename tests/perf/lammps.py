"""Debian's LAMMPS as a job of two ranks."""

import re
from pathlib import Path

MPIRUN = (
    "mpirun.openmpi",
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,vader",
    "-np",
    "2",
)


def lammps_job(directory: Path, *wrapper: object, steps: int = 3000, extra: str = "") -> list[str]:
    """The melt example, for about 4 s. `extra` goes before its run command."""
    example = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    path = Path(directory) / "in.melt"
    path.write_text(re.sub(r"^run\s.*$", f"{extra}\nrun {steps}", example, flags=re.MULTILINE))
    return [str(word) for word in (*MPIRUN, *wrapper, "lmp", "-log", "none", "-in", path)]
