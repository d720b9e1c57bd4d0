"""topo's drawings, saved machines, irregular hardware, and what it reads from sysfs."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import TWO_SOCKETS, document, numbers, output, recorded_machines, refusal, run, shared_file

MACHINES = [
    TWO_SOCKETS,
    "pu:1",
    "package:2 [numa] l3:4 l2:16 core:1 pu:2",
    "core:32 pu:8",
    *recorded_machines(),
]
every_machine = pytest.mark.parametrize("machine", MACHINES, ids=str)


def recorded(name, *options):
    return document("topo", "--topology", shared_file(f"machines/{name}.xml"), *options)


@every_machine
def test_the_drawing_fits_80_columns_and_has_every_cpu_and_node(machine):
    drawing = output("topo", "-g", "--topology", machine).split("Graphical:")[1]
    topology = document("topo", "--topology", machine)
    assert max(len(line) for line in drawing.splitlines()) <= 80
    cells = re.findall(r"(?<=\|)[ \d()]+(?=\|)", drawing)
    assert sorted(numbers(re.sub(r"[()]", "", " ".join(cells)))) == [cpu["id"] for cpu in topology["cpus"]]
    assert {int(node) for node in re.findall(r"NUMA (\d+)", drawing)} == {
        node["id"] for node in topology["numa_nodes"]
    }


@every_machine
def test_the_svg_holds_its_boxes(machine, tmp_path):
    output("topo", "--topology", machine, "-o", tmp_path / "node.svg")
    root = ElementTree.parse(tmp_path / "node.svg").getroot()
    boxes = [element.attrib for element in root if element.tag.endswith("rect") and "x" in element.attrib]
    assert len(boxes) > len({cpu["core"] for cpu in document("topo", "--topology", machine)["cpus"]})
    for position, size in (("x", "width"), ("y", "height")):
        assert all(int(box[position]) + int(box[size]) <= int(root.get(size)) for box in boxes)


def test_a_machines_name_stays_text(tmp_path):
    name = "=<b>&\"'"
    (tmp_path / "odd.xml").write_text(TWO_SOCKETS.read_text().replace("Mock", "=&lt;b&gt;&amp;&quot;'"))
    output("topo", "--topology", tmp_path / "odd.xml", "-o", tmp_path / "odd.svg")
    assert name in ElementTree.parse(tmp_path / "odd.svg").getroot().itertext()
    assert document("topo", "--topology", tmp_path / "odd.xml")["cpu_name"] == name


@every_machine
def test_saved_xml_gives_the_same_machine(machine, tmp_path):
    original = ("--topology", machine, "--allowed", document("topo", "--topology", machine)["cpus"][-1]["id"])
    output("topo", *original, "-o", tmp_path / "saved.xml")
    assert document("topo", "--devices", "--topology", tmp_path / "saved.xml") == document(
        "topo", "--devices", *original
    )


def test_this_machine_keeps_its_fingerprint_when_saved_or_confined(tmp_path):
    output("topo", "-o", tmp_path / "here.xml")
    fingerprint = output("topo", "--fingerprint")
    assert re.fullmatch(r"[0-9a-f]{16}\n", fingerprint)
    assert output("topo", "--fingerprint", "--topology", tmp_path / "here.xml") == fingerprint
    assert output("pin", "-c", "N:0", "topo", "--fingerprint") == fingerprint


def test_the_fingerprint_ignores_reserved_memory_and_nothing_that_matters(tmp_path):
    def fingerprint(old, new):
        assert old in TWO_SOCKETS.read_text()
        (tmp_path / "node.xml").write_text(TWO_SOCKETS.read_text().replace(old, new, 1))
        return output("topo", "--fingerprint", "--topology", tmp_path / "node.xml")

    original = fingerprint("Mock", "Mock")
    assert original == "7e38ee8bdbead1ac\n"  # Users store these, so the value must never change.
    assert fingerprint("8192000000", "8500000000") == fingerprint("8192000000", "8000000000") == original
    for change in (("8192000000", "4096000000"), ("Mock", "Other"), ("16777216", "33554432")):
        assert fingerprint(*change) != original


def test_cache_details_agree_with_sysfs():
    text = output("topo", "-c")
    for label in (
        "Type",
        "Associativity",
        "Number of sets",
        "Cache line size",
        "Cache type",
        "Shared by threads",
    ):
        assert re.search(rf"^{label}: +\S", text, re.MULTILINE)
    cache = next(cache for cache in document("topo", "-c")["caches"] if cache["type"] != "instruction")
    directory = Path(f"/sys/devices/system/cpu/cpu{cache['cpus'][0]}/cache/index0")
    for key, name in (
        ("ways", "ways_of_associativity"),
        ("sets", "number_of_sets"),
        ("line_bytes", "coherency_line_size"),
    ):
        assert cache[key] == (int((directory / name).read_text()) if (directory / name).exists() else None)


def test_the_clock_is_measured_here_and_nowhere_else():
    assert re.search(r"^CPU clock: +\d+\.\d\d GHz$", output("topo", "-C"), re.MULTILINE)
    assert document("topo", "-C", "--topology", TWO_SOCKETS)["clock"]["hz"] is None


def test_kinds_of_core():
    kinds = recorded("hybrid-p-and-e-cores")["core_kinds"]
    assert [(kind["cpus"], kind["max_hz"]) for kind in kinds] == [
        (list(range(12)), 5e9),
        (list(range(12, 20)), 3.9e9),
    ]


def test_memory_without_cpus():
    nodes = {node["id"]: node for node in recorded("memory-tiers")["numa_nodes"]}
    assert [nodes[4][key] for key in ("cpus", "near_cpus", "memory_type")] == [[], [2, 3], "HBM"]
    assert (nodes[4]["declared_bytes_per_s"], nodes[4]["declared_latency_s"]) == (10000 * 2**20, None)
    assert [node["id"] for node in recorded("knl-snc4-hbm")["numa_nodes"] if not node["cpus"]] == [4, 5, 6, 7]


def test_offline_and_disallowed_cpus():
    assert recorded("xeon-offline-cpus")["offline_cpus"] == [2, 5, 13, 14]
    text = output("topo", "--topology", shared_file("machines/opteron-in-cpuset.xml"))
    assert re.search(r"^Offline CPUs: +4\nDisallowed CPUs: +7-11$", text, re.MULTILINE)


@pytest.mark.parametrize(("name", "gpus"), [("epyc-8-gpus", 8), ("power9-4-gpus", 4), ("xeon-2-gpus", 2)])
def test_devices_have_the_cpus_that_hwloc_gives_them(name, gpus):
    devices = recorded(name, "--devices")["devices"]
    assert [device["domain"] for device in devices if device["type"] == "gpu"] == [
        f"G{n}" for n in range(gpus)
    ]
    assert any(device["type"] == "network" for device in devices)
    calc = ["hwloc-calc", "-i", shared_file(f"machines/{name}.xml"), "--po", "-I", "pu"]
    for device in devices:
        assert device["cpus"] == sorted(numbers(output(*calc, f"pci={device['bus_id']}")))


@pytest.fixture
def fake_node(tmp_path):
    """Adds files to a made-up /sys and /proc of two nodes. Returns the options that make topo read it."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return {"env": {"NUMAWISE_SYSROOT": str(tmp_path)}}

    write(
        {"sys/devices/system/cpu/online": "0-1", "sys/devices/system/node/online": "0-1", "proc/cpuinfo": ""}
    )
    for n in (0, 1):
        cpu, node = f"sys/devices/system/cpu/cpu{n}/", f"sys/devices/system/node/node{n}/"
        write({f"{cpu}topology/{name}": n + 1 for name in ("core_cpus", "package_cpus")})
        write({f"{node}cpumap": n + 1, f"{node}cpulist": n, f"{node}distance": "20 10" if n else "10 20"})
        write({f"{node}meminfo": f"Node {n} MemTotal: 1000 kB\nNode {n} MemFree: 900 kB"})
    return write


def cpufreq(**files):
    return {
        f"sys/devices/system/cpu/cpu{n}/cpufreq/{name}": value
        for n in (0, 1)
        for name, value in files.items()
    }


def test_power_from_sysfs(fake_node):
    assert document("topo", "--power", **fake_node({}))["power"]["clocks_reason"]
    zone, subzone = "sys/class/powercap/intel-rapl:0/", "sys/class/powercap/intel-rapl:0:0/"
    options = fake_node(
        cpufreq(cpuinfo_min_freq=800000, base_frequency=2100000, cpuinfo_max_freq=3700000)
        | {"sys/devices/system/cpu/intel_pstate/no_turbo": 0, "sys/class/powercap/intel-rapl/enabled": 1}
        | {zone + "name": "package-0", zone + "enabled": 1, zone + "constraint_0_name": "long_term"}
        | {zone + "constraint_0_power_limit_uw": 150000000, zone + "constraint_0_time_window_us": 999424}
        | {subzone + "name": "dram", subzone + "constraint_0_power_limit_uw": 0}
        | {subzone + "constraint_1_power_limit_uw": 20000000, subzone + "constraint_1_name": "short_term"}
    )
    power = document("topo", "--power", **options)["power"]
    assert [[group[key] for key in ("cpus", "min_hz", "base_hz", "max_hz")] for group in power["clocks"]] == [
        [[0, 1], 8e8, 2.1e9, 3.7e9]
    ]
    assert power["turbo"] is True
    assert [list(limit.values()) for limit in power["limits"]] == [
        ["package-0", "long_term", 150, 0.999424, True],
        ["package-0/dram", "short_term", 20, None, None],
    ]
    assert re.search(r"^Turbo clock: +3.70 GHz$", output("topo", "--power", **options), re.MULTILINE)


THP = "sys/kernel/mm/transparent_hugepage/enabled"
QUIET = cpufreq(scaling_governor="performance") | {
    "sys/devices/system/cpu/cpufreq/boost": 0,
    THP: "always [madvise] never",
    "proc/sys/kernel/numa_balancing": 0,
    "proc/sys/kernel/perf_event_paranoid": 0,
}
FULL_NODE = "Node 1 MemTotal: 1000 kB\nNode 1 Inactive(file): 600 kB"


@pytest.mark.parametrize(
    ("kind", "files", "remedy"),
    [
        ("governor", cpufreq(scaling_governor="powersave"), "performance"),
        (
            "turbo",
            {"sys/devices/system/cpu/cpufreq/boost": 1},
            "echo 0 > /sys/devices/system/cpu/cpufreq/boost",
        ),
        ("turbo", {"sys/devices/system/cpu/intel_pstate/no_turbo": 0}, "echo 1 >"),
        ("thp", {THP: "always madvise [never]"}, "madvise"),
        ("numa_balancing", {"proc/sys/kernel/numa_balancing": 1}, "--no-numa-balancing"),
        ("page_cache", {"sys/devices/system/node/node1/meminfo": FULL_NODE}, "pin -S"),
        ("counter_permissions", {"proc/sys/kernel/perf_event_paranoid": 3}, "sysctl"),
    ],
)
def test_check_finds_each_setting_and_gives_its_remedy(fake_node, kind, files, remedy):
    assert {check["verdict"] for check in document("topo", "--check", **fake_node(QUIET))["checks"]} == {"ok"}
    result = run("topo", "--check", "--json", **fake_node(files))
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["kind"]) == (1, kind)
    assert remedy in finding["remedy"] and finding["remedy"] in run("topo", "--check", **fake_node({})).stdout


def test_check_needs_a_running_machine():
    assert "running machine" in refusal("topo", "--check", "--topology", TWO_SOCKETS)
