"""The tools under LIKWID's names, with the tutorial's command lines and with kerncraft as a client."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from counting import require_counting
from support import BUILD, ENVIRONMENT, ROOT, document, output, run, shared_file, unavailable

MAKE = ("make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}")
TUTORIALS_MACHINE = "package:2 [numa] l3:1 core:8 pu:2"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("aliases")
    output(*MAKE, "install-likwid-aliases", f"PREFIX={directory}")
    return directory


@pytest.fixture
def likwid(prefix):
    def run_alias(line, **options):
        name, *words = shlex.split(line)
        return run(prefix / f"bin/likwid-{name}", *words, **options)

    return run_alias


def test_a_real_likwid_is_neither_replaced_nor_removed(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/likwid-bench").write_text("real")
    settings = (f"PREFIX={tmp_path}", "PROGRAM_PREFIX=nw-")
    assert "is there already" in run(*MAKE, "install-likwid-aliases", *settings).stderr
    output(*MAKE, "uninstall", *settings)
    assert (tmp_path / "bin/likwid-bench").read_text() == "real"
    (tmp_path / "bin/likwid-bench").unlink()
    output(*MAKE, "install-likwid-aliases", *settings)
    assert "Sockets:" in output(tmp_path / "bin/likwid-topology")
    output(*MAKE, "uninstall", *settings)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_each_line_of_the_tutorial_is_understood(likwid):
    tutorial = shared_file("papers/node-level-tutorial.txt").read_text()
    lines = set(re.findall(r"likwid-((?:pin|perfctr|topology) -[a-zA-Z]\b[^`*>\n]*)", tutorial))
    assert len(lines) > 12
    for line in sorted(lines):
        line = re.sub(r" \./.*| outputs .*", "", line)
        plans = "" if line.endswith("-a") else f" --topology '{TUTORIALS_MACHINE}'"
        result = likwid(line + plans)
        assert "write -S 10s" in result.stderr if "-s 10" in line else result.returncode == 0, (
            line + result.stderr
        )


def test_likwids_defaults(likwid):
    assert likwid("pin -q -t gnu printenv NUMAWISE_PIN_MAIN").stdout == "now\n"
    assert (
        json.loads(likwid("bench -t copy -W N:64kB:1 -i 1 --json").stdout)["results"][0]["variant"]
        == "copy_scalar"
    )
    text = likwid("bench -t stream -w N:24576B:1 -i 10").stdout
    for line in (
        r"Iterations:\s+10",
        r"Number of Flops:\s+20480",
        r"Data volume \(Byte\):\s+245760",
        r"Time:\s+\d\.\d+e-\d+ sec",
    ):
        assert re.search(f"^{line}$", text, re.MULTILINE)
    assert json.loads(likwid("powermeter -c 0 -s 10ms --json").stdout)["groups"][0]["name"] == "ENERGY"
    assert "topo --power" in likwid("powermeter -i").stderr
    assert "4095" in likwid("memsweeper -c 4095").stderr


def test_a_list_of_events_gains_the_fixed_counters_on_intel(likwid):
    def counters(events):
        (group,) = json.loads(likwid(f"perfctr -H -g {events} --json").stdout)["groups"]
        return [counter["name"] for counter in group["counters"]]

    added = ["FIXC0", "FIXC2"] if "GenuineIntel" in Path("/proc/cpuinfo").read_text() else []
    assert counters("branches:PMC0,cycles:FIXC1") == ["PMC0", "FIXC1", *added]
    assert counters("page-faults") == [None]


def test_the_man_page_has_every_option_of_the_aliases(likwid):
    names = ("likwid-aliases", "topo", "pin", "perfctr", "perfctr-analyze", "perfctr-jobs", "bench")
    pages = "".join((ROOT / f"man/{name}.1").read_text() for name in names)
    for name in ("topology", "pin", "perfctr", "bench", "memsweeper", "powermeter", "mpirun"):
        options = re.findall(r"^ +(?:-\w, )*(--[a-z-]+)", likwid(f"{name} -h").stdout, re.MULTILINE)
        assert options and [option for option in options if option not in pages.replace("\\-", "-")] == []


def test_the_timeline_has_likwids_form(likwid):
    require_counting()
    result = likwid("perfctr -execpid -C N:0 -g page-faults,task-clock -t 20ms sleep 0.05")
    assert (
        result.stdout.splitlines()[6]
        == "# GID|MetricsCount|CpuCount|Total runtime [s]|page-faults|task-clock"
    )
    rows = [line.split() for line in result.stderr.splitlines() if not line.startswith("perfctr:")]
    assert rows and all(row[:3] == ["1", "2", "1"] and len(row) == 6 for row in rows)
    old = likwid("perfctr -C N:0 -g page-faults,task-clock -d 20ms sleep 0.05")
    assert old.stdout.splitlines()[7].startswith("1 2 1 ") and "1 2 1 " not in old.stderr


KERNCRAFT = """
import json
from kerncraft import machinemodel as m
from kerncraft.models import benchmark
readouts, levels = m.get_machine_readouts(), m.get_memory_hierarchy()["memory hierarchy"]
kernels = m.get_available_bench_kernels("copy", ["_mem", "_sp", "_nt"])
counted = benchmark.perfctr(["./marked"], 1, group="SOFTWARE")
print(json.dumps({"sockets": readouts["sockets"], "levels": [level["level"] for level in levels],
                  "bandwidth": float(m.measure_bw(kernels[-1], 100, 1, readouts["threads per core"], 1, 1)),
                  "kernels": kernels, "counted": counted}))
"""


@pytest.fixture(scope="module")
def python():
    """One that has kerncraft."""
    require_counting()
    python = BUILD / "kerncraft-0.8.18/bin/python"
    if not (python.parent / "kerncraft").exists():
        for command in (
            (sys.executable, "-m", "venv", python.parents[1]),
            (python, "-m", "pip", "install", "-q", "kerncraft==0.8.18", "setuptools<80"),  # For distutils.
        ):
            if (step := run(*command, timeout=600)).returncode != 0:
                unavailable(f"kerncraft is not to be had: {step.stderr}")
    return python


def test_kerncraft_reads_our_output(python, prefix, tmp_path):
    link = (f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-llikwid")
    output(
        "cc",
        "-DLIKWID_PERFMON",
        "-D_GNU_SOURCE",
        "-fopenmp",
        ROOT / "tests/programs/marked_likwid.c",
        "-o",
        tmp_path / "marked",
        *link,
    )
    path = {"PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}"}
    read, topology = (
        json.loads(output(python, "-c", KERNCRAFT, cwd=tmp_path, env=path).splitlines()[-1]),
        document("topo"),
    )
    assert read["sockets"] == len({cpu["socket"] for cpu in topology["cpus"]})
    assert read["levels"] == [
        f"L{level}" for level in sorted({cache["level"] for cache in topology["caches"]})
    ] + ["MEM"]
    assert read["kernels"][0] == "copy" and len(read["kernels"]) > 1 and read["bandwidth"] > 1e6
    assert read["counted"]["call count"] >= 1 and "Runtime (RDTSC) [s]" in read["counted"]
    assert re.fullmatch(r"\d\.\d\d GHz|n/a", read["counted"]["CPU clock:"])


# kerncraft's own writer of machine files fails with today's ruamel.yaml.
MACHINE_FILE = """
import ruamel.yaml
from kerncraft import __version__, machinemodel as m
from kerncraft.prefixedunit import PrefixedUnit
machine = m.get_machine_readouts() | m.get_memory_hierarchy()
machine |= {"kerncraft version": __version__, "compiler": {"gcc": "-O3 -D_POSIX_C_SOURCE=200809L"}}
machine |= {"cacheline size": PrefixedUnit(64, "B"), "clock": PrefixedUnit(2, "GHz")}
machine["overlapping model"] = machine["non-overlapping model"] = {"performance counter metric": "0"}
for level in machine["memory hierarchy"]:
    level["performance counter metrics"] = {}
yaml = ruamel.yaml.YAML(typ="unsafe")
yaml.default_flow_style = False
yaml.register_class(PrefixedUnit)
yaml.dump(machine, open("machine.yml", "w"))
"""


def test_kerncraft_builds_and_measures_a_kernel(python, prefix, tmp_path):
    if not re.search(r"CPU clock: +\d", output("perfctr", "-i")):
        pytest.skip("kerncraft needs the nominal clock, which this machine does not tell")
    (tmp_path / "add.c").write_text(
        "double a[N];\ndouble b[N];\nfor (int i = 0; i < N; ++i) a[i] = a[i] + b[i];\n"
    )
    environment = {
        "PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}",
        "LIKWID_INC": f"-I{prefix}/include",
        "LIKWID_LIB": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
    }
    output(python, "-c", MACHINE_FILE, cwd=tmp_path, env=environment)
    line = "-p Benchmark -m machine.yml add.c -D N 100000 --no-phenoecm --ignore-warnings -v"
    said = output(python.with_name("kerncraft"), *line.split(), cwd=tmp_path, env=environment)
    assert float(re.search(r"Performance: (\S+) MFLOP/s", said)[1]) > 1
