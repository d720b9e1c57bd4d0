"""CPU expressions through pin -p."""

import csv

from support import TWO_SOCKETS, document, numbers, output, refusal, run, shared_file

PLAN = ("-p", "--topology", TWO_SOCKETS)


def test_every_row_of_the_reference_table():
    with shared_file("cpu-expressions.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) > 80
    for row in rows:
        arguments = [*PLAN, "-c", row["expression"], *([] if row["allowed"] == "all" else ["--allowed", row["allowed"]])]
        if row["result"] == "error":
            assert "CPU expression" in refusal("pin", *arguments), row
        else:
            assert output("pin", *arguments) == row["result"] + "\n", row


def test_domains_are_listed_as_likwid_lists_them():
    text = output("pin", *PLAN, "--allowed", "4-5,12")
    blocks = [("N", "4,12,5")] + [(f"{kind}{i}", cpus) for kind in "SDCM" for i, cpus in enumerate(["", "4,12,5"])]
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
        assert domains[f"G{number}"] == numbers(near) == numbers(output("pin", "-p", "--topology", machine, "-c", f"G{number}"))


def test_memory_domains_are_the_nodes_that_own_cpus():
    plan = ("-p", "--topology", shared_file("machines/memory-tiers.xml"))
    assert output("pin", *plan, "-c", "M0@M1@M2") == "0,1,2,3,4,5\n"
    assert "M0 to M2" in refusal("pin", *plan, "-c", "M3")
