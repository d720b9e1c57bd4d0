"""The remedies of topo --check and perfctr --doctor, taken from the text and applied to a made-up /sys.

A real kernel has those for page cache in guest/test_ring4_memory.py, and for permissions in
guest/test_paranoid.py.
"""

import json
import os
import re

import pytest

from fake_pmus import Machine
from support import ROOT, run

CPU = "sys/devices/system/cpu"
THP = "sys/kernel/mm/transparent_hugepage/enabled"
GOVERNORS = [f"{CPU}/cpu{n}/cpufreq/scaling_governor" for n in (0, 1)]
NODE_MEMORY = "sys/devices/system/node/node1/meminfo"
FAULTS = [
    ("governor", GOVERNORS[1], "powersave"),
    ("turbo", f"{CPU}/cpufreq/boost", 1),
    ("turbo", f"{CPU}/intel_pstate/no_turbo", 0),
    ("thp", THP, "[always] madvise never"),
    ("thp", THP, "always madvise [never]"),
    ("numa_balancing", "proc/sys/kernel/numa_balancing", 1),
    ("page_cache", NODE_MEMORY, "Node 1 MemTotal: 1000 kB\nNode 1 Inactive(file): 600 kB"),
    ("counter_permissions", "proc/sys/kernel/perf_event_paranoid", 3),
]


class TwoNodes:
    """A quiet machine that takes root's commands as the kernel would."""

    def __init__(self, root):
        self.root, self.env = root, {"NUMAWISE_SYSROOT": str(root)}
        files = {f"{CPU}/online": "0-1", "sys/devices/system/node/online": "0-1", "proc/cpuinfo": ""}
        for n in (0, 1):
            node = f"sys/devices/system/node/node{n}"
            files |= {f"{CPU}/cpu{n}/topology/{name}": n + 1 for name in ("core_cpus", "package_cpus")}
            files |= {f"{node}/cpumap": n + 1, f"{node}/cpulist": n, GOVERNORS[n]: "performance"}
            files[f"{node}/meminfo"] = f"Node {n} MemTotal: 1000 kB\nNode {n} MemFree: 900 kB"
        for name, content in files.items():
            self.write(name, content)

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{content}\n")

    def findings(self, *launcher):
        return json.loads(run(*launcher, "topo", "--check", "--json", env=self.env).stdout)["findings"]

    def as_root(self, command):
        if found := re.fullmatch(r"cpupower frequency-set -g (\w+)(; in Slurm.*)?", command):
            for name in GOVERNORS:
                self.write(name, found[1])
        elif found := re.match(r"sysctl (?:-w )?([\w.]+)=(\d)", command):
            self.change("proc/sys/" + found[1].replace(".", "/"), found[2])
        elif command == "sync; echo 1 > /proc/sys/vm/drop_caches":
            self.change(NODE_MEMORY, "Node 1 MemTotal: 1000 kB\nNode 1 MemFree: 900 kB")
        else:
            value, name = re.fullmatch(r"echo (\w+) > /(\S+)", command).groups()
            self.change(name, f"[{value}]" if name == THP else value)

    def change(self, name, content):
        assert (self.root / name).read_text() != f"{content}\n", "it is in effect"
        self.write(name, content)


def test_every_check_has_a_case():
    source = (ROOT / "src/measure/setting_checks.hpp").read_text()
    kinds = re.findall(r'"(\w+)"', re.search(r"names_of\(Kind.*?;", source, re.DOTALL)[0])
    assert set(kinds) == {kind for kind, _, _ in FAULTS}


@pytest.mark.parametrize(("kind", "name", "content"), FAULTS)
def test_roots_remedy_for_a_check(tmp_path, kind, name, content):
    machine = TwoNodes(tmp_path)
    machine.write(name, content)
    (finding,) = machine.findings()
    assert finding["kind"] == kind
    machine.as_root(finding["remedy"].split("as root: ")[1])
    assert machine.findings() == []


def test_a_users_remedy_for_numa_balancing(tmp_path):
    if not os.path.exists("/proc/self/numa_maps"):
        pytest.skip("this kernel has no memory policies")
    machine = TwoNodes(tmp_path)
    machine.write("proc/sys/kernel/numa_balancing", 1)
    pin = machine.findings()[0]["remedy"].split(";")[0].split()
    # pin itself runs on the real machine.
    assert (
        machine.findings("env", "-u", "NUMAWISE_SYSROOT", *pin, "env", f"NUMAWISE_SYSROOT={tmp_path}") == []
    )


def doctors_remedies(environment, *launcher):
    checks = json.loads(run(*launcher, "perfctr", "--doctor", "--json", env=environment).stdout)["checks"]
    return {check["kind"]: check["remedy"] for check in checks if check["remedy"]}


def test_the_doctors_remedy_for_the_watchdog(tmp_path):
    machine = Machine(tmp_path)
    machine.write("/proc/sys/kernel/nmi_watchdog", 1)
    before = doctors_remedies(machine.env)
    name, value = re.fullmatch(r"as root: sysctl -w (\S+)=(\d)", before.pop("watchdog")).groups()
    machine.write("/proc/sys/" + name.replace(".", "/"), value)
    assert doctors_remedies(machine.env) == before


def test_the_doctors_remedy_for_descriptors():
    limited = ["sh", "-c", 'ulimit -n "$0"; exec "$@"']
    before = doctors_remedies({}, *limited, 40)
    limit = re.search(r"ulimit -Hn (\d+)", before.pop("descriptors"))[1]
    assert doctors_remedies({}, *limited, limit) == before
