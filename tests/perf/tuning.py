"""What pin --tune finds for a real application. There is no target: a tie is an answer too."""

import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paired import BUILD, judge, output

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
BUDGET = os.environ.get("TUNE_BUDGET", "2m")


@dataclass
class LammpsSearch:
    def run(self, _pairs: int) -> bool | None:
        launcher = (
            f"mpirun.openmpi {'--allow-run-as-root ' * (os.geteuid() == 0)}--bind-to none -np {{ranks}}"
        )
        options = ("--tune", "--json", "--budget", BUDGET, "--launcher", launcher)
        goal = ("--maximize", r"([0-9.]+) timesteps/s")
        result = json.loads(output(BUILD / "bin/pin", *options, *goal, "lmp", "-in", MELT, "-log", "none"))
        gain = result["challenger_gain"]
        low, high = gain["ci95"]
        said = (
            f"{'a tie' if result['tie'] else 'a gain'} after {len(result['history'])} runs: "
            f"{result['challenger']['label']} has {gain['median']:.2f} times ({low:.2f} to {high:.2f}) "
            f"the timesteps/s of {result['baseline']['label']}; the cheapest is {result['cheapest']['label']}"
        )
        return judge("pin --tune on the melt example of LAMMPS", said, gain["median"], None, None)


def comparisons() -> Iterator[LammpsSearch]:
    if shutil.which("lmp") and MELT.exists():
        yield LammpsSearch()
    else:
        print("pin --tune on LAMMPS is left out, since Debian's lammps and lammps-examples are not installed")
