"""CPU expressions through pin -p."""

import csv
import random
import re
from xml.etree import ElementTree

import pytest

import probes
from jobs import open_mpi_is_before_5
from probes import masks
from support import (
    TWO_SOCKETS,
    document,
    numbers,
    output,
    recorded_machines,
    refusal,
    require,
    run,
    shared_file,
)

PLAN = ("-p", "--topology", TWO_SOCKETS)


def test_every_row_of_the_reference_table():
    with shared_file("cpu-expressions.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) > 80
    for row in rows:
        arguments = [
            *PLAN,
            "-c",
            row["expression"],
            *([] if row["allowed"] == "all" else ["--allowed", row["allowed"]]),
        ]
        if row["result"] == "error":
            assert "CPU expression" in refusal("pin", *arguments), row
        else:
            assert output("pin", *arguments) == row["result"] + "\n", row


def test_domains_are_listed_as_likwid_lists_them():
    text = output("pin", *PLAN, "--allowed", "4-5,12")
    blocks = [("N", "4,12,5")] + [
        (f"{kind}{i}", cpus) for kind in "SDCM" for i, cpus in enumerate(["", "4,12,5"])
    ]
    assert text == "".join(f"Domain {name}:\n\t{cpus}\n\n" for name, cpus in blocks)


def test_delimiter_and_json():
    assert output("pin", *PLAN, "-c", "S1:0-2", "-d", " ") == "4 5 6\n"
    assert document("pin", *PLAN, "-c", "3-1")["cpus"] == [3, 2, 1]


def test_the_note_about_a_cpuset_goes_to_stderr_and_quiet_changes_nothing_else():
    arguments = (*PLAN, "--allowed", "4-7", "-c", "0,1")
    noted, quiet = run("pin", *arguments), run("pin", "-q", *arguments)
    assert noted.stdout == quiet.stdout == "4,5\n"
    assert "P:LIST" in noted.stderr and not quiet.stderr


def test_errors_list_what_is_valid():
    assert "the domains are N, S0 to S1, D0 to D1" in refusal("pin", *PLAN, "-c", "S2:0")
    assert "the allowed CPUs are 0-15" in refusal("pin", *PLAN, "-c", "16")
    assert "did you mean 'scatter'?" in refusal("pin", *PLAN, "-c", "S:scater")
    assert "64 kB" in refusal("pin", *PLAN, "-c", "0," * 40000 + "0")


def test_kinds_of_core_come_fastest_first():
    plan = ("-p", "--topology", shared_file("machines/hybrid-p-and-e-cores.xml"))
    assert numbers(output("pin", *plan, "-c", "K0")) == list(range(12))
    assert numbers(output("pin", *plan, "-c", "K1")) == list(range(12, 20))


def test_gpu_domains_leave_out_the_console_chip():
    machine = shared_file("machines/xeon-2-gpus.xml")
    domains = {each["name"]: each["cpus"] for each in document("pin", "-p", "--topology", machine)["domains"]}
    assert [name for name in domains if name.startswith("G")] == ["G0", "G1"]
    for number in (0, 1):
        near = output("hwloc-calc", "-i", machine, "--po", "-I", "pu", f"pci[10de:]:{number}")
        assert (
            domains[f"G{number}"]
            == numbers(near)
            == numbers(output("pin", "-p", "--topology", machine, "-c", f"G{number}"))
        )


def test_memory_domains_are_the_nodes_that_own_cpus():
    plan = ("-p", "--topology", shared_file("machines/memory-tiers.xml"))
    assert output("pin", *plan, "-c", "M0@M1@M2") == "0,1,2,3,4,5\n"
    assert "M0 to M2" in refusal("pin", *plan, "-c", "M3")


@pytest.mark.parametrize("machine", ["package:4 [numa] l3:2 core:3 pu:4", *recorded_machines()], ids=str)
def test_no_expression_leaves_the_allowed_set(machine):
    """Random cpusets and expressions, from a fixed seed."""
    generator = random.Random(1)
    online = [cpu["id"] for cpu in document("topo", "--topology", machine)["cpus"]]
    letters = sorted(set(re.findall(r"Domain ([SDCMK])0", output("pin", "-p", "--topology", machine))))
    accepted = 0
    for _ in range(8):
        allowed = generator.sample(online, generator.randint(1, len(online)))
        plan = ["-q", "-p", "--topology", machine, "--allowed", ",".join(map(str, allowed))]
        letter, count = generator.choice(letters), generator.randint(1, 4)
        domain = f"{letter}{generator.randint(0, 1)}"
        policy = generator.choice(["scatter", "balanced", "cbalanced"])
        assert sorted(numbers(output("pin", *plan, "-c", f"{letter}:{policy}"))) == sorted(allowed)
        for expression in (
            f"0-{count}",
            f"P:{generator.choice(online)}",
            f"{domain}@G0",
            f"{domain}:{count}-0",
            f"E:{domain}:{count}:1:2",
        ):
            result = run("pin", *plan, "-c", expression)
            assert result.returncode in (0, 125) and set(numbers(result.stdout)) <= set(allowed), expression
            accepted += result.returncode == 0
    assert accepted >= 8


def test_explain_draws_each_thread_under_its_cpu(tmp_path):
    text = output("pin", *PLAN, "-c", "9,1,2", "--explain", "-m")
    assert re.search(r"0 8 +\| +1 9 +\| +2 10 .*\n.*\n\| +\. \. +\| +t1 t0 +\| +t2 \. +\|", text)
    assert "3 on 2 cores, some shared by SMT siblings" in text and "membind:0" in text
    assert "Socket 1" not in text
    output("pin", *PLAN, "-c", "9", "--explain", "-o", tmp_path / "plan.svg")
    assert ". t0" in ElementTree.parse(tmp_path / "plan.svg").getroot().itertext()


def test_exports():
    assert output("pin", *PLAN, "-c", "S1:1-0@9", "--export", "omp") == "{5},{4},{9}\n"
    assert output("pin", *PLAN, "-c", "S1:1-0@9", "--export", "rankfile") == "rank 0=localhost slot=1,4-5\n"
    in_cpuset = ("--topology", "core:8 pu:2", "--allowed", "4-5,10-15", "-c", "P:10,14")
    assert output("pin", *in_cpuset, "--export", "rankfile") == "rank 0=localhost slot=1,3\n"
    wide = ("--topology", "core:100 pu:2", "-c", "0,65,199", "--export", "slurm")
    assert output("pin", "-p", *wide) == f"mask_cpu:{1 | 1 << 65 | 1 << 199:#x}\n"
    assert "valid formats: omp, slurm, rankfile" in refusal("pin", *PLAN, "--export", "pbs")


def test_a_layout_is_exported_rank_by_rank():
    layout = (*PLAN, "--ranks", "S:1:2", "--local-size", 2, "--export")
    assert output("pin", *layout, "rankfile") == "rank 0=localhost slot=0-1\nrank 1=localhost slot=4-5\n"
    assert output("pin", *layout, "slurm") == "mask_cpu:0x3,0x30\n"
    assert output("pin", *layout, "omp") == "{0},{1}\n{4},{5}\n"


def test_open_mpi_accepts_the_rankfile(two_cpus, tmp_path):
    require("mpirun.openmpi")
    output("pin", "-c", f"P:{two_cpus[0]}", "--export", "rankfile", "-o", tmp_path / "ranks")
    # Open MPI 5 refuses a path with a hyphen.
    option = ("--rankfile", "ranks") if open_mpi_is_before_5() else ("--map-by", "rankfile:file=ranks")
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "-np", 1, *option]
    cpus = document("topo")["cpus"]
    core = next(cpu["core"] for cpu in cpus if cpu["id"] == two_cpus[0])
    assert masks(output(*mpirun, probes.threads(), "alone", cwd=tmp_path)) == {
        "t0": [c["id"] for c in cpus if c["core"] == core]
    }


def test_a_synthetic_machine_without_sizes_still_has_memory():
    machine = ("--topology", "package:2 [numa] core:2 pu:1")
    assert document("pin", *machine, "-c", "M1", "-m")["placement"] == "membind:1"


@pytest.mark.parametrize("policy", ["scatter", "balanced", "cbalanced"])
def test_cpus_outside_every_domain_are_named_with_a_remedy(policy, tmp_path):
    tree = ElementTree.parse(TWO_SOCKETS)
    for parent in tree.iter():
        for child in parent.findall("object[@type='NUMANode'][@os_index='1']"):
            parent.remove(child)
    tree.write(tmp_path / "one-node.xml")
    plan = ("pin", "-p", "--topology", tmp_path / "one-node.xml", "-c")
    result = run(*plan, f"M:{policy}")
    assert sorted(numbers(result.stdout)) == numbers("0,1,2,3,8,9,10,11")
    assert "CPUs 4-7,12-15 are in none of the domains" in result.stderr
    mended = run(*plan, f"M:{policy}" + re.search(r"append (\S+)", result.stderr)[1])
    assert (sorted(numbers(mended.stdout)), mended.stderr) == (list(range(16)), "")
    assert run("pin", *PLAN, "-c", f"M:{policy}").stderr == run(*plan, f"S0:{policy}").stderr == ""
