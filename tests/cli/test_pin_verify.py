"""pin --verify, --status and --pid on the host. Pages on several nodes are tested in the guests."""

import json
import os
import re
import time

import pytest

import probes
from probes import finding_kinds, running
from support import document, output, program, refusal, require, run


@pytest.fixture
def both(two_cpus):
    cores = {cpu["id"]: cpu["core"] for cpu in document("topo")["cpus"]}
    if cores[two_cpus[0]] == cores[two_cpus[1]]:
        pytest.skip("needs two CPUs on different cores")
    return "P:{},{}".format(*two_cpus)


@pytest.fixture
def verify(tmp_path):
    def verified(expression, *command, status=0):
        result = run("pin", "--verify", "--strict", "-o", tmp_path / "out.json", "-c", expression, *command)
        report = json.loads((tmp_path / "out.json").read_text())
        assert result.returncode == status, report["findings"]
        return report

    return verified


def placements(report):
    return [(thread["role"], thread["intended_cpus"], thread["actual_cpus"]) for thread in report["threads"]]


def test_a_well_placed_program_has_no_finding(verify, both, two_cpus):
    a, b = two_cpus
    report = verify(both, probes.work(), "parallel", 64, 0.3)
    assert (report["schema"], report["findings"]) == ("numawise.placement/1", [])
    assert placements(report) == [("main", [a], [a]), ("openmp", [b], [b])]
    assert all(thread["cpu_seconds"] >= 0.3 for thread in report["threads"])
    # The program frees its array before it ends.
    assert 63.9 <= sum(report["pages"].values()) * report["page_size_bytes"] / 2**20 < 70


def test_threads_that_live_for_microseconds_are_all_there(verify, both, two_cpus):
    a, b = two_cpus
    assert (
        placements(verify(both, probes.threads(), "churn", 500))
        == [("main", [a], [a])] + [("worker", [b], [b])] * 500
    )


def test_threads_without_room_for_a_record_are_counted(verify, both):
    report = verify(both, probes.threads(), "churn", 65536 + 10)
    assert report["unrecorded_threads"] == 10


def test_two_busy_threads_on_one_cpu(verify, two_cpus):
    report = verify(f"P:{two_cpus[0]},{two_cpus[0]}", probes.work(), "parallel", 1, 0.2, status=1)
    assert finding_kinds(report) == ["shared_core"]
    assert (
        "{} and {}".format(*(thread["tid"] for thread in report["threads"])) in report["findings"][0]["text"]
    )


def test_busy_threads_that_follow_each_other_share_nothing(verify, both):
    assert verify(both, probes.threads(), "relay", 4)["findings"] == []


def test_a_busy_thread_floats(verify, both):
    serial = ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"]
    report = verify(both, *serial, status=1)
    assert finding_kinds(report) == ["floating_thread"] and "--main now" in report["findings"][0]["text"]
    assert verify(both, "--main", "now", *serial)["findings"] == []
    unbound = verify(
        both, "env", "-u", "OMP_PLACES", "OMP_PROC_BIND=false", probes.work(), "parallel", 1, 0.2, status=1
    )
    assert finding_kinds(unbound) == ["floating_thread"]


def test_static_programs_are_watched_from_outside(verify, both, two_cpus):
    a, b = two_cpus
    team = verify(
        both, program("work.c", "work_static", "-fopenmp", "-static", "-lgomp", "-ldl"), "parallel", 1, 0.3
    )
    assert placements(team) == [("main", [a], [a]), ("unknown", [b], [b])]
    plain = verify(both, program("threads.c", "threads_static", "-pthread", "-static"), "relay", 1, status=1)
    assert finding_kinds(plain) == ["floating_thread"]
    assert "static" in plain["findings"][0]["text"]


def test_a_program_that_overrides_its_pinning(verify, both, two_cpus):
    a, b = two_cpus
    report = verify(both, probes.work(), "override", 1, 0.2, status=1)
    assert placements(report)[1] == ("openmp", [b], [a])
    assert finding_kinds(report) == ["shared_core", "overridden"]
    assert finding_kinds(verify(both, probes.threads(), "attribute", a, status=1)) == ["overridden"]


def test_descendants_are_followed(verify, both, two_cpus):
    report = verify(both, "sh", "-c", '"$0" parallel 1 0.1; "$0" parallel 1 0.1; true', probes.work())
    assert [role for role, _, _ in placements(report)] == ["main", "main", "openmp", "main", "openmp"]


def test_a_process_that_loses_its_parent_is_followed(verify, both):
    orphan = '(OMP_NUM_THREADS=4 "$0" parallel 32 0.1 &) | cat'
    report = verify(both, "sh", "-c", orphan, probes.work(), status=1)
    assert finding_kinds(report) == ["shared_core"] * 2
    assert sum(report["pages"].values()) * report["page_size_bytes"] >= 32 << 20


def test_without_strict_and_after_a_failure_the_status_is_the_commands(verify, two_cpus):
    crowded = f"P:{two_cpus[0]},{two_cpus[0]}"
    text = output("pin", "--verify", "-c", crowded, probes.work(), "parallel", 1, 0.1)
    assert re.search(r"^Findings: +1\n  shared_core: +busy threads", text, re.MULTILINE)
    assert verify(crowded, "sh", "-c", '"$0" parallel 1 0.1; exit 7', probes.work(), status=7)["findings"]


def test_asking_for_a_form_of_the_report_asks_for_the_report(tmp_path):
    assert output("pin", "-o", tmp_path / "p.json", "echo", "hello") == "hello\n"
    for report in (json.loads((tmp_path / "p.json").read_text()), document("pin", "true")):
        assert [thread["role"] for thread in report["threads"]] == ["main"]
    assert output("pin", "-O", "true").startswith("TABLE,Threads")
    assert "Findings:" in output("pin", "--strict", "true")


def test_the_examples_in_the_help_work(tmp_path):
    examples = re.findall(r"^  pin (.*?)(?:  |$)", output("pin", "-h").split("Examples:")[1], re.MULTILINE)
    assert len(examples) > 4
    for example in examples:
        words = example.replace("$(pgrep -n app)", str(os.getpid())).split()
        # Few machines have the CPUs that they name, so they plan for one that does.
        plan = [] if "--status" in words else ["--topology", "package:2 [numa] core:4 pu:2"]
        assert output(
            "pin", *plan, *(word for word in words if word not in ("./app", "--verify", "--watch-only"))
        )


def test_counting_pages_walks_a_process_a_few_times_and_then_a_gigabyte_a_second(tmp_path):
    """Each small program that ends asks for a last look, while a large one waits for them all."""
    require("strace")
    script = (
        "import os, subprocess, sys; data = b'x' * 500_000_000; print(os.getpid());"
        "[subprocess.run([sys.argv[1], 'churn', '1'], stdout=subprocess.DEVNULL) for _ in range(60)]"
    )
    strace = ["strace", "-o", tmp_path / "calls", "-y", "-s", 0, "-e", "trace=read"]
    started_at = time.monotonic()
    pid = output(
        *strace, "pin", "-o", tmp_path / "p.json", "/usr/bin/python3", "-c", script, probes.threads()
    )
    seconds = time.monotonic() - started_at
    calls = (tmp_path / "calls").read_text()
    # A walk ends in an empty read. Only those after the first child's are of the whole size.
    walks = re.findall(r"/proc/(\d+)/numa_maps>.* = 0$", calls, re.MULTILINE)
    first_child = next(index for index, walked in enumerate(walks) if walked != pid.strip())
    assert walks[first_child:].count(pid.strip()) <= 5 + 2 * seconds
    report = json.loads((tmp_path / "p.json").read_text())
    assert sum(report["pages"].values()) * report["page_size_bytes"] >= 500e6


def test_status_of_a_process_that_pin_started(both, two_cpus, tmp_path):
    a, b = two_cpus
    with running(tmp_path, "pin", "-c", both) as pid:
        report = document("pin", "--status", pid, "--strict")
        assert placements(report) == [("main", [a], [a]), ("openmp", [b], [b])]
        os.sched_setaffinity(report["threads"][1]["tid"], [a])
        assert finding_kinds(document("pin", "--status", pid)) == ["shared_core", "overridden"]
        assert f"its process is {pid}" in refusal("pin", "--status", report["threads"][1]["tid"])


def test_status_of_any_process_and_pinning_it_afterwards(both, two_cpus, tmp_path):
    with running(tmp_path) as pid:
        before = run("pin", "--json", "--strict", "--status", pid)
        assert (before.returncode, finding_kinds(json.loads(before.stdout))) == (1, ["floating_thread"])
        assert [thread["intended_cpus"] for thread in json.loads(before.stdout)["threads"]] == [None, None]
        moved = document("pin", "--pid", pid, "-c", both)["threads"]
        assert [os.sched_getaffinity(thread["tid"]) for thread in moved] == [{cpu} for cpu in two_cpus]
        assert document("pin", "--strict", "--status", pid)["findings"] == []


def test_memory_policies_are_inherited():
    node = next(cpu["numa"] for cpu in document("topo")["cpus"] if cpu["allowed"])

    def policy(*options, outer=()):
        return output(*outer, "pin", "-c", "N:0", *options, "head", "-n1", "/proc/self/numa_maps").split()[1]

    assert policy() == "default"
    assert policy("-i") == f"interleave:{node}"
    assert policy("-m") == policy("--mem", f"membind:{node}") == f"bind:{node}"
    assert policy("--mem", f"preferred:{node}") == f"prefer:{node}"
    assert policy("--no-numa-balancing") == "local"
    assert policy("--no-numa-balancing", outer=["numactl", "-i", node]) == f"interleave:{node}"
    assert policy("--mem", "first-touch", outer=["numactl", "-i", node]) == "default"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--status 2147483647", "no running process"),
        ("--status self", "a process id"),
        ("--status 1 true", "was not run"),
        ("--pid 1", "needs -c"),
        ("--strict", "needs a command, or --status"),
        ("--verify", "no command"),
        ("--watch-only", "needs a command"),
        ("--watch-only -c 0 true", "excludes"),
        ("-i -m true", "excludes"),
        ("--mem membind:999 true", "there is no node 999"),
        ("--mem serial true", "up to the program"),
        ("--status 1 --oversubscribe", "excludes"),
        ("--pid 1 -c 0 -s 1", "needs a command"),
        ("-d : true", "needs -p"),
        ("--main soon true", "now, lazy"),
        ("-s 0xz true", "hexadecimal"),
        ("--ver true", "unknown option '--ver'; did you mean '--ver"),
        ("--verify=yes true", "takes no value"),
    ],
)
def test_bad_requests(arguments, message):
    assert message in refusal("pin", *arguments.split())
