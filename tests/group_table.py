"""Prints the table in docs/groups.md: what each group's file has for each CPU that it knows."""

import tempfile
from pathlib import Path

from fake_pmus import known_machine, known_models
from support import ROOT, document

GROUPS = sorted(path.stem for path in (ROOT / "groups").glob("*.txt"))
SHARED_METRICS = ("Runtime (RDTSC) [s]", "Clock [MHz]", "CPI")
# Their counts on a real kernel are checked by tests; all else is checked by its encoding.
COUNTED = ("SOFTWARE", "TIME")


def groups_on(machine):
    """{name: what -H says about it} for every shipped group."""
    requests = [word for name in GROUPS for word in ("-g", name)]
    return {group["name"]: group for group in document("perfctr", "-H", *requests, env=machine.env)["groups"]}


def entry(group):
    own = [metric for metric in group["metrics"] if metric["name"] not in SHARED_METRICS] or group["metrics"]
    working = sum(metric["reason"] is None for metric in own)
    if group["name"] in COUNTED:
        return "C"
    return "-" if working == 0 else "E" if working == len(own) else "e"


def table():
    columns = {}
    with tempfile.TemporaryDirectory() as directory:
        for name in known_models():
            columns[name] = groups_on(known_machine(Path(directory) / name, name))
    lines = []
    for names in (
        [name for name in columns if known_models()[name][0] == "intel"],
        [name for name in columns if known_models()[name][0] != "intel"],
    ):
        lines += ["| Group | " + " | ".join(names) + " |", "|---" * (len(names) + 1) + "|"]
        lines += [
            f"| {group} | " + " | ".join(entry(columns[name][group]) for name in names) + " |"
            for group in GROUPS
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(), end="")
