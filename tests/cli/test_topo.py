"""topo, against hwloc's own tools and the kernel."""

import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

import fake_pmus
from support import TWO_SOCKETS, document, numbers, output, recorded_machines, refusal, run

SYNTHETIC = [
    "pu:1",
    "package:2 core:4 pu:2",
    "package:2 die:2 [numa] l3:2 l2:2 l1d:2 core:1 pu:4",
    "package:3 [numa] [numa] core:5 pu:1",
    "package:8 l3:4 [numa] core:32 pu:8",
]


def hwloc_groups(machine, kind):
    """The CPUs of each object of that kind, in hwloc's order."""
    calc = ["hwloc-calc", "--disallowed", *(["-i", machine] if machine else [])]
    count = output(*calc, "--number-of", kind, "all").strip()
    queries = "".join(f"{kind}:{index}\n" for index in range(int(count or 0)))
    lines = output(*calc, "-q", "--physical-output", "--intersect", "pu", input=queries).splitlines()
    return [sorted(numbers(line)) for line in lines if not line.startswith("Waiting for")]


def groups_by(topology, key):
    groups = defaultdict(list)
    for cpu in topology["cpus"]:
        groups[cpu[key]].append(cpu["id"])
    return [groups[number] for number in sorted(groups)]


@pytest.mark.parametrize("machine", [None, TWO_SOCKETS, *SYNTHETIC, *recorded_machines()], ids=str)
def test_sets_agree_with_hwloc_calc(machine):
    topology = document("topo", *(["--topology", machine] if machine else []))
    cpus = [cpu["id"] for cpu in topology["cpus"]]
    calc = ["hwloc-calc", *(["-i", machine] if machine else [])]
    units = [[cpu] for cpu in numbers(output(calc[0], "--disallowed", *calc[1:], "--po", "-I", "pu", "all"))]
    assert [[cpu] for cpu in cpus] == sorted(units)
    assert groups_by(topology, "socket") == (
        [group for group in hwloc_groups(machine, "package") if group] or [cpus]
    )
    assert groups_by(topology, "core") == (
        [group for group in hwloc_groups(machine, "core") if group] or units
    )
    for level in (1, 2, 3):
        caches = [c["cpus"] for c in topology["caches"] if c["level"] == level and c["type"] != "instruction"]
        assert caches == [group for group in hwloc_groups(machine, f"l{level}cache") if group]
    if machine:
        assert [cpu["id"] for cpu in topology["cpus"] if cpu["allowed"]] == sorted(
            numbers(output(*calc, "--po", "-I", "pu", "all"))
        )
    nodes = hwloc_groups(machine, "numanode")
    assert len(topology["numa_nodes"]) == len(nodes)
    owners = [node["cpus"] for node in topology["numa_nodes"] if node["cpus"]]
    assert all(owned in nodes for owned in owners)
    assert owners == groups_by(topology, "numa")


def test_this_machine_agrees_with_the_kernel():
    topology = document("topo")
    assert topology["schema"] == "numawise.topology/1"
    assert {cpu["id"] for cpu in topology["cpus"] if cpu["allowed"]} == os.sched_getaffinity(0)
    for node in topology["numa_nodes"]:
        directory = Path(f"/sys/devices/system/node/node{node['id']}")
        if not directory.exists():
            pytest.skip("this kernel has no NUMA support")
        assert list(node["distances"].values()) == numbers((directory / "distance").read_text())
        total = re.search(r"MemTotal: +(\d+) kB", (directory / "meminfo").read_text())
        assert node["memory_bytes"] == int(total[1]) * 1024


def test_a_narrow_mask_marks_cpus_and_hides_none(two_cpus):
    topology = document("topo", preexec_fn=lambda: os.sched_setaffinity(0, two_cpus[:1]))
    assert [cpu["id"] for cpu in topology["cpus"] if cpu["allowed"]] == two_cpus[:1]
    assert len(topology["cpus"]) == len(document("topo")["cpus"])


def test_hwloc_variables_cannot_pass_another_machine_off_as_this_one():
    others = {"HWLOC_XMLFILE": str(TWO_SOCKETS), "HWLOC_SYNTHETIC": "pu:77"}
    others |= {"HWLOC_COMPONENTS": "x86,stop", "HWLOC_THISSYSTEM": "0"}
    theirs, ours = document("topo", env=others), document("topo")
    assert (theirs["cpus"], theirs["caches"]) == (ours["cpus"], ours["caches"])


def test_a_dump_of_cpuid_is_not_opened(tmp_path):
    # hwloc complains on standard error about a directory without a dump.
    done = run("topo", "-c", env={"HWLOC_CPUID_PATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (0, "")


def test_text_has_likwids_labels():
    text = output("topo", "--topology", TWO_SOCKETS)
    for line in (
        r"Sockets: +2",
        r"Cores per socket: +4",
        r"Threads per core: +2",
        r"Socket 1: +\( 4 12 5 13 6 14 7 15 \)",
        r"Level: +3\nSize: +16 MiB\nCache groups: +\( 0 8 1 9 2 10 3 11 \) \( 4 12 5 13 6 14 7 15 \)",
        r"NUMA domains: +2",
        r"Domain 1:\nProcessors: +\( 4 12 5 13 6 14 7 15 \)\nMemory: +n/a free of total 7812.5 MiB",
        r"CPU type: +x86_64",
    ):
        assert re.search(f"^{line}$", text, re.MULTILINE), line


def test_bad_machines_are_refused(tmp_path):
    (tmp_path / "cut.xml").write_bytes(TWO_SOCKETS.read_bytes()[:3000])
    assert "ends before its topology" in refusal("topo", "--topology", tmp_path / "cut.xml")
    assert "No such file" in refusal("topo", "--topology", "absent.xml")
    assert "bad topology description" in refusal("topo", "--topology", "sockets:two")
    assert "limit of 8192" in refusal("topo", "--topology", "package:1000 core:1000 pu:1000")
    assert "99" in refusal("topo", "--topology", TWO_SOCKETS, "--allowed", "0,99")
    assert "bad CPU list" in refusal("topo", "--allowed", "0,,1")
    assert "unexpected argument 'extra'" in refusal("topo", "extra")


def test_cores_that_differ_only_in_turbo_are_one_kind(tmp_path, two_cpus):
    def kinds(second_khz, second_capacity):
        machine = fake_pmus.Machine(tmp_path)
        for cpu in fake_pmus.CPUS:
            khz, capacity = (3_000_000, 1024) if cpu == two_cpus[0] else (second_khz, second_capacity)
            machine.write(f"/sys/devices/system/cpu/cpu{cpu}/cpufreq/cpuinfo_max_freq", khz)
            machine.write(f"/sys/devices/system/cpu/cpu{cpu}/cpu_capacity", capacity)
        return len(document("topo", env=machine.env)["core_kinds"])

    assert [kinds(2_950_000, 1024), kinds(2_000_000, 1024), kinds(2_950_000, 500)] == [1, 2, 2]
