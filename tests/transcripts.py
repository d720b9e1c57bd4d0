"""The transcripts in tests/expected/: shell commands, each followed by its stdout and its exit status.

To add a case, add a line "$ COMMAND" to a transcript and run make renew-expected, which runs this file.
A command runs in a directory with the files of tests/data and tests/data/version1, and with the machines
that make_directory() writes. Its output must not depend on the host: cut off what does.
"""

import csv
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fake_pmus import known_machine
from gpu_nodes import node_xml
from likwid import TOOLS
from support import BIN, ENVIRONMENT, MARKER_FLAGS, ROOT, TWO_SOCKETS, program, run

EXPECTED = ROOT / "tests/expected"
DATA = ROOT / "tests/data"
# Its commands measure, so it holds only the labels and column titles that they print.
LABELS = "measured-labels"
BROADWELL = {"CPUVendor": "GenuineIntel", "CPUFamilyNumber": 6, "CPUModelNumber": 79}
NEOVERSE = {"CPUImplementer": "0x41", "CPUPart": "0xd40"}


@dataclass
class Case:
    command: str
    stdout: str = ""
    status: int = 0

    def __str__(self):
        return f"$ {self.command}\n{self.stdout}[exit {self.status}]\n\n"


def read_cases(name):
    cases = []
    for block in re.split(r"^\$ ", (EXPECTED / f"{name}.txt").read_text(), flags=re.MULTILINE)[1:]:
        command, _, rest = block.partition("\n")
        recorded = re.fullmatch(r"(.*)\[exit (\d+)\]\n*", rest, re.DOTALL)
        cases.append(Case(command, recorded[1], int(recorded[2])) if recorded else Case(command))
    return cases


def transcript_names():
    return sorted(path.stem for path in EXPECTED.glob("*.txt"))


def make_directory(directory):
    """Fills the directory in which the commands run."""
    for path in [*DATA.iterdir(), *(DATA / "version1").iterdir()]:
        (directory / path.name).symlink_to(path)
    (directory / "bin").mkdir()
    for name, tool in (TOOLS | {"mpirun": "pin"}).items():
        (directory / f"bin/likwid-{name}").symlink_to(BIN.resolve() / tool)
    (directory / "marked").symlink_to(program("marked.c", "marked", "-pthread", *MARKER_FLAGS))
    (directory / "gpus.xml").write_text(node_xml([[10, 21], [21, 10]], 2, [1, 0]))
    for name, cpu in (("broadwell", BROADWELL), ("neoverse", NEOVERSE)):
        labels = "".join(f'<info name="{key}" value="{value}"/>' for key, value in cpu.items())
        machine = TWO_SOCKETS.read_text().replace('<info name="CPUModel" value="Mock"/>', labels)
        (directory / f"{name}.xml").write_text(machine)
    known_machine(directory / "broadwell-root", "broadwell-ep")
    return directory


def run_command(command, directory):
    environment = {"PATH": f"{directory}/bin:{ENVIRONMENT['PATH']}", "XDG_CACHE_HOME": f"{directory}/cache"}
    result = run("bash", "-o", "pipefail", "-c", command, env=environment | {"LC_ALL": "C"}, cwd=directory)
    sys.stderr.write(result.stderr)
    return Case(command, result.stdout.replace(f"{BIN.resolve()}/", "BIN/"), result.returncode)


def text_labels(text):
    """Each "Label:", and the first row of each table."""
    starts_block = True
    for line in text.splitlines():
        cells = re.split(r" *\| *| {2,}", line.strip("| "))
        if label := re.match(r"((?:[A-Z]|\d+%)(?:[^:| ]| (?! ))*:)(\s|$)", line):
            yield label[1]
        elif starts_block and len(cells) > 1 and all(re.match(r"[A-Za-z]|\d+%", cell) for cell in cells):
            yield " | ".join(cells)
        starts_block = not line.strip("-+* ")


def csv_labels(text):
    """The title of each block, each "Label:", and the first row of each table."""
    is_header = True
    for row in csv.reader(text.splitlines()):
        first = row[0] if row else ""
        if first in ("STRUCT", "TABLE"):
            yield f"{first} {row[1]}"
        elif is_header:
            yield " | ".join(filter(None, row))
        elif first.endswith(":"):
            yield first
        is_header = first == "TABLE"


def labels_of(case):
    """Without those that only some hosts print, and with N for the numbers of CPUs and threads."""
    found = (csv_labels if " -O" in case.command else text_labels)(case.stdout)
    kept = (
        label
        for label in found
        if not re.search(r"^n/a for |Notes$|^(Warning|Note|Unit of task-clock):", label)
    )
    return [re.sub(r"\b\d+\b(?!%)", "N", label) for label in kept]


def renew(name, directory):
    cases = [run_command(case.command, directory) for case in read_cases(name)]
    if name == LABELS:
        for case in cases:
            case.stdout = "".join(f"{label}\n" for label in labels_of(case))
    (EXPECTED / f"{name}.txt").write_text("".join(map(str, cases)).removesuffix("\n"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make_directory(Path(temporary))
        for transcript in sys.argv[1:] or transcript_names():
            renew(transcript, Path(temporary))
