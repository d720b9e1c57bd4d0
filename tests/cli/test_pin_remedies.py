"""Each remedy that pin prints is taken from the text and applied: its finding goes, and no other appears."""

import json
import re
import subprocess

import pytest

import probes
from probes import finding_kinds, running
from remedies import Launch, alternatives, follow_all
from support import ENVIRONMENT, LLVM, ROOT, document, output, program, require, run

LOOP = "i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done"
THREADS_CALL_BLAS = """
import numpy, threading
a = numpy.ones((700, 700))
work = lambda: [a @ a for _ in range(6)]
other = threading.Thread(target=work)
other.start(); work(); other.join()
"""


def team(mode="parallel"):
    return [probes.work(), mode, 1, 0.15]


def static_threads():
    return program("threads.c", "threads_static", "-pthread", "-static")


def in_library(options, directory, name):
    return Launch(f"-c BOTH {options}", probes.with_pool(directory, name), SPIN_MS="100")


def with_numpy():
    require("/usr/lib/python3/dist-packages/numpy")
    return Launch("-c BOTH", ["/usr/bin/python3", "-c", THREADS_CALL_BLAS])


def with_hidden_helpers():
    require(f"/usr/lib/llvm-{LLVM}/lib/libomp.so")
    probe = program("misplaced.c", "misplaced_llvm", "-fopenmp", compiler=f"clang-{LLVM}")
    return Launch("-c BOTH", [probe, "nowait"])


FLOATS, SHARES = ["floating_thread"], ["shared_core"]
# Name: the findings, words of the remedy, and the launch, given a directory.
CASES = {
    "serial": (FLOATS, "--main now", lambda _: Launch("-c BOTH", ["sh", "-c", LOOP])),
    "forked": (FLOATS, "forked", lambda _: Launch("-c BOTH --main now", ["sh", "-c", f"({LOOP}); true"])),
    "forked-lazy": (FLOATS, "forked", lambda _: Launch("-c BOTH", ["sh", "-c", f"({LOOP}); true"])),
    "no-preload": (
        FLOATS,
        "LD_PRELOAD",
        lambda _: Launch("-c BOTH", ["env", "LD_PRELOAD=", "sh", "-c", LOOP]),
    ),
    "static": (FLOATS, "static", lambda _: Launch("-c BOTH", [static_threads(), "relay", 1])),
    "own-library": (FLOATS, "add --worker libmine$", lambda at: in_library("", at, "libmine-0a1b2c3d.so.1")),
    "named-helper": (FLOATS, "and add", lambda at: in_library("--helper libmi", at, "libmine.so")),
    "blas-as-helper": (
        FLOATS,
        "--helper libop$",
        lambda at: in_library("--helper libop", at, "libopenblas.so"),
    ),
    "skipped": (FLOATS, "leave out -s", lambda _: Launch("-c BOTH -s 0x1", [probes.threads(), "relay", 1])),
    "unbound": (
        FLOATS,
        "OMP_PROC_BIND",
        lambda _: Launch("-c BOTH", ["env", "OMP_PROC_BIND=false", *team()]),
    ),
    "hidden-helpers": (FLOATS, "HIDDEN_HELPER", lambda _: with_hidden_helpers()),
    "repeated-cpu": (SHARES, "N:0-1, or", lambda _: Launch("-c TWICE", team())),
    "large-team": (SHARES * 2, "at most 2", lambda _: Launch("-c BOTH", team(), OMP_NUM_THREADS="4")),
    "threads-call-blas": (SHARES, "OPENBLAS_NUM_THREADS", lambda _: with_numpy()),
    "thread-beside-team": (
        SHARES,
        "head of the list",
        lambda _: Launch("-c BOTH", [program("misplaced.c", "misplaced", "-fopenmp", "-pthread"), "beside"]),
    ),
    "own-binding": (
        ["shared_core", "overridden"],
        "own binding",
        lambda _: Launch("-c BOTH", team("override"), team()),
    ),
}
# The kinds that need several NUMA nodes or ranks, and the tests that apply their remedies.
ELSEWHERE = {
    "remote_pages": "guest/test_ring4_memory.py",
    "uneven_pages": "guest/test_ring4_memory.py",
    "migrated_pages": "guest/test_ring4_memory.py",
    "ranks_share_core": "cli/test_affinity_launcher_binding.py",
}


@pytest.fixture
def both(two_cpus):
    cores = {cpu["id"]: cpu["core"] for cpu in document("topo")["cpus"]}
    if cores[two_cpus[0]] == cores[two_cpus[1]]:
        pytest.skip("needs two CPUs on different cores")
    return "P:{},{}".format(*two_cpus)


def test_every_kind_of_finding_has_a_case():
    header = (ROOT / "src/affinity/observed_placement.hpp").read_text()
    in_code = set(re.findall(r"\w+", re.search(r"enum class Kind \{(.*?)\}", header, re.DOTALL)[1]))
    manual = (ROOT / "man/pin.1").read_text().split(".SH VERIFYING")[1]
    assert in_code == set(re.findall(r"^\.TP\n\.B ([a-z_]+)$", manual, re.MULTILINE))
    assert in_code == {kind for kinds, _, _ in CASES.values() for kind in kinds} | set(ELSEWHERE)
    for kind, file in ELSEWHERE.items():
        assert kind in (ROOT / "tests" / file).read_text()


@pytest.mark.parametrize("name", CASES)
def test_the_finding_goes_and_no_other_appears(name, both, two_cpus, tmp_path):
    kinds, words, make_launch = CASES[name]
    launch = make_launch(tmp_path)
    launch.options = launch.options.replace("BOTH", both).replace("TWICE", f"P:{two_cpus[0]},{two_cpus[0]}")
    before, after = follow_all(launch, tmp_path / "report.json", ENVIRONMENT)
    assert set(finding_kinds(before)) == set(kinds), before["findings"]
    assert re.search(words, before["findings"][0]["text"])
    assert {remedy: report["findings"] for remedy, report in after.items()} == {
        remedy: [] for remedy in after
    }
    # A remedy must not win by starving a library of its threads.
    if "SPIN_MS" in launch.environment:
        assert [len(report["threads"]) for report in after.values()] == [2]


@pytest.mark.parametrize("main", ["lazy", "now"])
def test_processes_side_by_side_get_a_pin_each(both, two_cpus, tmp_path, main):
    launch = Launch(f"-c {both} --main {main}", ["sh", "-c", 'sh -c "$0" & sh -c "$0"; wait', LOOP])
    (finding,) = launch.verify(tmp_path / "report.json", ENVIRONMENT)["findings"]
    assert alternatives(finding)[0].endswith("start each process under a pin of its own")
    for cpu in two_cpus:
        assert document("pin", "-c", f"P:{cpu}", "sh", "-c", LOOP)["findings"] == []


def run_printed_command(text, pid):
    output(*re.search(r"run (pin --pid \S+ -c \S+)", text)[1].replace("PID", str(pid)).split())


@pytest.mark.parametrize("launcher", ["env", "taskset -c {}"])
def test_a_running_program_that_pin_did_not_start(both, two_cpus, tmp_path, launcher):
    with running(tmp_path, *launcher.format(two_cpus[0]).split()) as pid:
        (finding,) = document("pin", "--status", pid)["findings"]
        run_printed_command(finding["text"], pid)
        assert document("pin", "--status", pid)["findings"] == []


def test_a_running_program_that_pins_library_is_not_in(both, tmp_path):
    with running(tmp_path, "pin", "-c", both, "env", "LD_PRELOAD=", "OMP_PROC_BIND=false") as pid:
        (finding,) = document("pin", "--status", pid)["findings"]
        run_printed_command(finding["text"], pid)
        assert document("pin", "--status", pid)["findings"] == []


def test_the_warning_about_a_static_program(both):
    command = ["pin", "-q", "-c", both, str(static_threads()), "spin"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        try:
            warning = process.stderr.readline()
            process.stdout.readline()  # Its second thread runs.
            assert finding_kinds(document("pin", "--status", process.pid)) == FLOATS
            run_printed_command(warning, process.pid)
            assert document("pin", "--status", process.pid)["findings"] == []
        finally:
            process.kill()


def test_the_note_about_plain_numbers():
    plan = ["pin", "-p", "--topology", "core:4 pu:1", "--allowed", "1-3", "-c"]
    prefix = re.search(r"write (\w:)LIST", run(*plan, "1,2").stderr)[1]
    after = run(*plan, f"{prefix}1,2")
    assert (after.stdout, after.stderr) == ("1,2\n", "")


def test_the_warning_about_one_file_for_all_ranks(tmp_path):
    rank = {"env": {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_LOCAL_RANK": "1"}, "cwd": tmp_path}
    placeholder = re.search(r"put (%\w) in the name", run("pin", "-p", "-o", "p.json", **rank).stderr)[1]
    assert run("pin", "-p", "-o", f"p{placeholder}.json", **rank).stderr == ""
    assert json.loads((tmp_path / "p1.json").read_text())["domains"]
