"""What scripts cut up: labels, order and separators, beside the real LIKWID and on recorded machines."""

import itertools
import re

import pytest

from counting import require_counting
from fake_pmus import Machine
from likwid import alias, ours, theirs
from support import TWO_SOCKETS, document, output, recorded_machines, run

RULE = "-" * 80
FREE_TEXT = (
    "CPU (name|type|short|stepping|features|clock)|Description|Cache type|Associativity|Number of sets"
    "|Distances|Instructions|UOPs|CPU Clock|Constant instructions|Loop instructions|Loop micro Ops .*"
)


def layout(text):
    """The lines without what depends on the machine: values, and the lengths of lists and tables."""
    lines = []
    for line in text.splitlines():
        line = re.sub(rf"^((?:{FREE_TEXT}):[\t ,]+).*", r"\1#", line)
        line = re.sub(r"\d+(\.\d+)?(e[-+]\d+)?( [kM]B)?", "#", line).rstrip(",")
        if line.startswith(("|", "+")):
            line = re.sub(r"(\+-+\+ )+", "+-+ ", re.sub(r"(\| *#[ #]*\| )+", "|#| ", line))
            line = re.sub("-+", "-", line)
        # LIKWID 5.2 leaves its table of threads as text in CSV, which later versions have mended.
        if line.startswith(("HWThread", "# ", "#,")):
            line = re.sub("[ ,*]+", " ", line).strip()
        lines.append(re.sub(r"\( # \)( \( # \))+", "( # )", re.sub(r"#([ ,:]#)+", "#", line)))
    return [line for line, _ in itertools.groupby(lines)]


@pytest.mark.parametrize(
    "line",
    [
        *(f"topology {options}" for options in ("", "-c -g", "-O", "-c -C -O")),
        *("pin -p", "pin -p -d :", "pin -p -c N:0", "bench -p"),
        *(f"bench -l {kernel}" for kernel in ("copy", "store", "sum_sp")),
    ],
)
def test_a_listing_has_the_peers_layout(line):
    expected, found = theirs(line), ours(line).stdout
    if line.endswith(" -p") or " -d " in line:  # LIKWID 5.2 has no domains for GPUs and kinds of core.
        found = re.sub(r"Domain (\d+:\n\tTag [GK].*|[GK]\d+:\n.*\n)\n", "", found)
    assert layout(found) == layout(expected)


@pytest.mark.parametrize("kernel", ["triad", "load"])
def test_a_run_of_bench_has_the_peers_layout_and_counts(kernel):
    line = f"bench -t {kernel} -w N:65536B:1 -i 12"
    expected, found = (
        text[text.index(f"{RULE}\nLIKWID MICRO") :] for text in (theirs(line), ours(line).stdout)
    )
    assert layout(found) == layout(expected)
    known = r"^(?:Test|Using|Iterations|Size|Number of Flops|Data volume|Load|Store).*|Vector length.*"
    assert re.findall(known, found, re.MULTILINE) == re.findall(known, expected, re.MULTILINE)


def test_the_figures_of_bench_agree_with_each_other_and_stand_once(two_cpus):
    text = ours("bench -t stream -W N:49152B:2 -i 1000").stdout

    def figure(label):
        (line,) = (line for line in text.splitlines() if label in line)
        return float(re.fullmatch(r"[^\t]+:\t+(\S+)( sec)?", line)[1])

    assert figure("Data volume") == 49152 * 1000
    assert figure("MByte/s") == pytest.approx(49152 * 1000 / figure("Time") / 1e6, rel=1e-3, abs=0.01)
    # LIKWID divides by the updates of all threads.
    assert figure("Cycles per update") == pytest.approx(figure("Cycles:") / (2048 * 1000), rel=1e-3)


def test_the_list_of_kernels_is_sorted_like_the_peers():
    for text in (ours("bench -a").stdout, theirs("bench -a").split("\n\n")[0]):
        names = [re.fullmatch(r"(\w+) - .+", line)[1] for line in text.splitlines()]
        assert names == sorted(names) and {"copy", "load", "stream", "triad"} <= set(names)


def test_perfctr_begins_like_the_peer():
    assert layout(ours("perfctr -i").stdout) == layout(theirs("perfctr -i"))[:11]
    require_counting()
    banner = layout(theirs("perfctr -C N:0 -g CLOCK -O true", may_fail=True))[:4]
    assert layout(ours("perfctr -C N:0 -g CLOCK -O echo mine").stdout)[:8] == [
        *banner,
        *(RULE, "mine", RULE, "STRUCT,Info,#"),
    ]


def test_topology_on_two_sockets():
    text = ours(f"topology -g --topology {TWO_SOCKETS}").stdout
    for lines in (
        "Sockets:\t\t2\nCores per socket:\t4\nThreads per core:\t2\n",
        "\n12              1             4           1          1             *                \n",
        "Level:\t\t\t3\nSize:\t\t\t16 MB\nCache groups:\t\t( 0 8 1 9 2 10 3 11 ) ( 4 12 5 13 6 14 7 15 )\n",
        "Domain:\t\t\t1\nProcessors:\t\t( 4 12 5 13 6 14 7 15 )\n",
        "Total memory:\t\t7812.5 MB\n",
    ):
        assert lines in text
    drawing = text.split("Socket 1:\n")[1].splitlines()
    assert len({len(line) for line in drawing}) == 1
    assert re.findall(r"\d+ \d+", drawing[2]) == ["4 12", "5 13", "6 14", "7 15"]
    rows = [row.rstrip(",") for row in ours(f"topology -O --topology {TWO_SOCKETS}").stdout.splitlines()]
    assert {
        "12,1,4,1,1,*",
        "Socket 1:,4,12,5,13,6,14,7,15",
        "Cache groups:,0 8 1 9 2 10 3 11,4 12 5 13 6 14 7 15",
        "Processors:,0,8,1,9,2,10,3,11",
    } <= set(rows)


@pytest.mark.parametrize("machine", recorded_machines())
def test_topology_has_bare_counts_and_every_cpu_on_any_machine(machine):
    text = ours(f"topology -c -g --topology {machine}").stdout
    for label in ("Sockets", "Cores per socket", "Threads per core", "NUMA domains"):
        assert re.search(rf"^{label}:\t+\d+$", text, re.MULTILINE)
    sockets = re.findall(r"^Socket \d+:\t+\((.*)\)$", text, re.MULTILINE)
    cpus = document("topo", "--topology", machine)["cpus"]
    assert sorted(map(int, " ".join(sockets).split())) == [cpu["id"] for cpu in cpus]


def test_perfctrs_tables_have_likwids_columns(two_cpus, tmp_path):
    require_counting()
    (tmp_path / "g.txt").write_text(
        "SHORT g\n\nEVENTSET\nA page-faults\nB nowhere/event=1/\n\nMETRICS\n"
        "Runtime (RDTSC) [s] time\nOne 1\nLost B\n"
    )
    result = ours(f"perfctr -C N:0-1 -g {tmp_path}/g.txt echo mine")
    assert f"{RULE}\nmine\n{RULE}\nGroup 1: g\n+-" in result.stdout
    assert re.search(
        r"^\|          Metric          \| +Sum +\| +Min +\| +Max +\| +Avg +\|$", result.stdout, re.M
    )
    assert re.search(r"^\|         One         \|          1 \|          1 \|$", result.stdout, re.MULTILINE)
    assert re.search(r"^\| +Lost +\| +- \| +- \|\n\+[-+]+\n\n\+", result.stdout, re.MULTILINE)
    assert (
        result.stdout.count("Runtime") == 2 and "n/a for" in result.stderr and "n/a for" not in result.stdout
    )
    rows = [
        row.rstrip(",") for row in ours(f"perfctr -C N:0-1 -g {tmp_path}/g.txt -O true").stdout.splitlines()
    ]
    assert {"STRUCT,Info,3", "Event,Counter,Sum,Min,Max,Avg", "Metric,Sum,Min,Max,Avg"} <= set(rows)
    assert len([row for row in rows if row.startswith("STRUCT")]) == 1


def test_regions_have_likwids_layout_too():
    require_counting()
    line = f"perfctr -C N:0 -g page-faults -m {alias('bench')} -t load -w N:32kB -i 1"
    text = ours(line).stdout
    assert f"{RULE}\nRegion bench, Group 1: Custom\n+-" in text and text.count("CPU clock") == 1
    assert re.search(r"^\|     call count    \| +1 \|\n\+[-+]+\n\n\+", text, re.MULTILINE)


def test_powermeter_has_a_paragraph_for_each_socket_and_fails_without_energy(tmp_path):
    domains = "".join(
        f"Domain {name}:\nEnergy consumed: \\S+ Joules\nPower consumed: \\S+ Watt\n"
        for name in ("PKG", "PP0", "DRAM")
    )
    result = run(alias("powermeter"), "-s", "10ms", env=Machine(tmp_path).env)
    assert result.returncode == 125 and "no energy was measured" in result.stderr
    text = result.stdout
    assert re.search(
        rf"\n{RULE}\nRuntime: [\d.]+ s\n(\n?Measure for socket \d+ on CPU \d+\n{domains})+{RULE}\n\Z", text
    )
    assert "Group 1: ENERGY" in ours("powermeter -p true").stdout


def test_powermeter_gives_the_sockets_power(energy_machine):
    text = ours("powermeter -s 100ms", env=energy_machine).stdout
    watts = re.search(r"Domain PKG:\nEnergy consumed: [\d.]+ Joules\nPower consumed: (\S+) Watt", text)[1]
    assert float(watts) == pytest.approx(50, rel=0.5)


def test_only_our_own_names_call_the_clock_nominal():
    require_counting()
    if not re.search(r"^CPU clock: +\d", output("perfctr", "-i"), re.MULTILINE):
        pytest.skip("this machine does not tell its nominal clock")
    for options in (["-i"], ["true"]):
        assert re.search(r"^CPU clock: +\d\.\d\d GHz \(nominal\)$", output("perfctr", *options), re.MULTILINE)
        assert re.search(
            r"^CPU clock:,\d\.\d\d GHz,*\nClock kind:,nominal", output("perfctr", "-O", *options), re.M
        )
        assert re.search(r"^CPU clock:\t\d\.\d\d GHz$", ours("perfctr", *options).stdout, re.MULTILINE)


def test_our_own_names_say_kib_for_1024_bytes():
    machine = ("--topology", "package:1 [numa(memory=2147483648)] l2:1(size=1310720) l1d:1(size=32768) pu:1")
    text = output("topo", "-g", *machine) + output("pin", "--explain", *machine)
    assert all(size in text for size in ("32 KiB", "1.25 MiB", "2048 MiB", "32KiB", "2GiB"))
    assert not re.search(r"[kMG]B", text)
    assert re.findall(r"[\d.]+ \w+B", ours("topology", *machine).stdout) == ["32 kB", "1.25 MB", "2048 MB"]
