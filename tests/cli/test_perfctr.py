"""perfctr on the host, which may or may not have a PMU."""

import csv
import functools
import io
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import probes
from counting import START_UP_FAULTS, by_name, can_count_whole_cpus, measured, perf_counts, require_counting
from support import HELLO, document, output, program, refusal, run, unprivileged


@pytest.fixture
def counting():
    require_counting()


@pytest.fixture
def measure(tmp_path):
    return functools.partial(measured, tmp_path)


def test_page_faults_land_in_the_column_of_their_cpu(counting, measure, two_cpus):
    result = measure("-C", "P:{},{}".format(*two_cpus), "-g", "SOFTWARE", HELLO)
    assert (result["schema"], result["cpus"]) == ("numawise.counters/1", two_cpus)
    faults = by_name(result["groups"][0]["events"])["page-faults"]
    for counted, touched in zip(faults["values"], (1000, 2000), strict=True):
        assert touched <= counted <= touched + START_UP_FAULTS
    assert (faults["total"], faults["reason"]) == (sum(faults["values"]), None)
    rate = by_name(result["groups"][0]["metrics"])["Page fault rate [1/s]"]
    assert rate["unit"] == "1/s"
    assert rate["values"] == pytest.approx([count / result["seconds"] for count in faults["values"]])
    assert {"host", "cpu", "kernel", "governor", "thp", "numa_balancing", "allowed_cpus"} <= set(
        result["machine"]
    )


def test_the_total_agrees_with_perf_stat(counting, measure):
    command = ["env", "OMP_NUM_THREADS=3", "sh", "-c", f"{HELLO}; {HELLO}"]
    theirs = int(run("perf", "stat", "-x,", "-e", "page-faults:u", *command).stderr.split(",")[0])
    assert measure("-g", "page-faults", *command)["groups"][0]["events"][0]["total"] == pytest.approx(
        theirs, rel=0.01
    )


def test_each_cpus_faults_agree_with_perf_stat(measure, two_cpus):
    if not can_count_whole_cpus():
        pytest.skip("perf stat has columns for whole CPUs only, which this user may not count")
    pattern = dict(zip(two_cpus, (40_000, 80_000), strict=True))
    command = [
        program("start_tasks.c", "touch", "-pthread", "-ldl"),
        *(f"{step}" for cpu, pages in pattern.items() for step in (f"c{cpu}", f"p{pages}")),
    ]
    lines = run(
        "perf", "stat", "-x,", "-A", "-C", "{},{}".format(*two_cpus), "-e", "page-faults:u", *command
    ).stderr
    theirs = {int(cpu): int(count) for cpu, count in re.findall(r"^CPU(\d+),(\d+)", lines, re.MULTILINE)}
    ours = measure("-c", "P:{},{}".format(*two_cpus), "-g", "page-faults", *command)["groups"][0]["events"][0]
    assert ours["values"] == pytest.approx(list(pattern.values()), abs=START_UP_FAULTS)
    assert ours["values"] == pytest.approx([theirs[cpu] for cpu in two_cpus], rel=0.2)
    assert ours["imbalance"] == pytest.approx(1 / 3, rel=0.02)


def test_lower_case_c_counts_there_and_pins_nothing(counting, measure, two_cpus):
    a, b = two_cpus
    result = measure("-c", f"P:{a}", "-g", "page-faults", "taskset", "-c", b, HELLO)
    assert result["groups"][0]["events"][0]["total"] < START_UP_FAULTS


def test_work_on_other_cpus_gets_a_warning(counting, two_cpus):
    a, b = two_cpus
    work = [probes.work(), "parallel", 1, 0.1]
    assert "CPU time was counted" in run("perfctr", "-c", f"P:{a}", "taskset", "-c", b, *work).stderr
    assert run("perfctr", "-C", f"P:{a},{b}", *work).stderr == ""


def test_a_setuid_program_has_no_false_zeros(measure, tmp_path):
    if not unprivileged() or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a temporary directory that honours setuid")
    probe = Path(shutil.copy(HELLO, tmp_path / "setuid"))
    os.chown(probe, 65534, 0)
    probe.chmod(0o4700)
    (faults,) = measure("-C", "N:0", "-g", "page-faults", probe)["groups"][0]["events"]
    assert (faults["values"], faults["source"]) == ([None], "rusage")
    assert faults["total"] >= 1000 and "setuid" in faults["reason"]


def test_hardware_events_count_or_say_why_not(measure):
    group = measure("-C", "N:0", "-g", "CLOCK", HELLO)["groups"][0]
    for entry in (by_name(group["events"])["instructions"], by_name(group["metrics"])["CPI"]):
        if perf_counts("instructions") and perf_counts("cycles"):
            assert entry["total"] > 0
        else:
            assert (entry["values"], entry["total"]) == ([None], None)
            assert re.search("PMU|paranoid|container|no such event", entry["reason"])
    assert by_name(group["metrics"])["CPU time [s]"]["total"] > 0


def test_a_missing_value_is_missing_in_every_column(two_cpus):
    if perf_counts("node-store-misses"):
        pytest.skip("this CPU can count the event")
    text = output("perfctr", "-O", "-C", "N:0-1", "-g", "node-store-misses", "true")
    rows = {row[0]: row for row in csv.reader(io.StringIO(text))}
    assert rows["node-store-misses"][2:4] == ["n/a"] * 2
    assert rows["node-store-misses STAT"][2:] == ["n/a"] * 5
    assert rows["n/a for node-store-misses:"][1]


def test_an_unprivileged_user_gets_counts(public_tree):
    command = [public_tree / "bin/perfctr", "--json", "-C", "N:0", "sleep", "0.01"]
    events = by_name(json.loads(output(*command, cwd="/", **unprivileged()))["groups"][0]["events"])
    assert events["page-faults"]["total"] > 10
    assert events["context-switches"]["total"] >= 1  # A counter that excludes the kernel would say 0.
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 2:
        assert events["context-switches"]["values"] == [None]
        assert events["context-switches"]["source"] == "rusage"


def test_text_follows_the_commands_output_in_likwids_layout(two_cpus):
    text = output("perfctr", "-f", "-C", "N:0-1", "echo", "mine")
    assert text.startswith("mine\n")
    assert "\nGroup 1: SOFTWARE\n" in text
    assert re.search(r"^\| Event +\| Counter +\| HWThread \d+ \| +HWThread \d+ \|$", text, re.MULTILINE)
    assert re.search(r"^\| Runtime \(RDTSC\) \[s\] STAT +\| +0\.\d{4} \|", text, re.MULTILINE)


def test_a_group_file_of_ones_own(counting, measure, tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text('EVENTSET\nF page-faults\nMETRICS\nTouched, "new" [kB]  F * 4\n')
    group = measure("-C", "N:0", "-g", path, "-g", "cs,faults", HELLO)["groups"]
    assert [each["name"] for each in group] == ["mine", "Custom"]
    assert group[0]["metrics"][0]["name"] == 'Touched, "new" [kB]'
    assert group[0]["metrics"][0]["total"] == 4 * group[1]["events"][1]["total"]
    assert [event["name"] for event in group[1]["events"]] == ["cs", "faults"]


def test_results_are_written_when_the_command_is_killed(tmp_path):
    assert (
        run("perfctr", "-o", tmp_path / "out.json", "sh", "-c", "kill -TERM $PPID; exec sleep 30").returncode
        == -15
    )
    assert json.loads((tmp_path / "out.json").read_text())["seconds"] < 30


def test_running_out_of_descriptors_loses_only_the_events_past_the_limit(counting, tmp_path):
    events = ",".join(["page-faults"] * 40)
    limited = ["sh", "-c", 'ulimit -n 24; exec "$@"', "-"]
    output(*limited, "perfctr", "-o", tmp_path / "out.json", "-C", "N:0", "-g", events, "true")
    counted = json.loads((tmp_path / "out.json").read_text())["groups"][0]["events"]
    assert counted[0]["values"][0] > 0
    assert "ulimit -n" in counted[-1]["reason"]


def test_event_encodings_agree_with_perf():
    for event in document("perfctr", "-e")["events"]:
        if event["source"] != "generic":
            continue
        said = run("perfctr", "-V", "1", "-g", event["name"], "true").stderr
        ours = [int(number, 0) for number in re.search(r"type (\d+), config (\w+)", said).groups()]
        attributes = run("perf", "stat", "-vv", "-e", event["name"], "true").stderr.split("perf_event_attr:")[
            1
        ]
        theirs = [re.search(rf"^  {key} +(\w+)", attributes, re.MULTILINE) for key in ("type", "config")]
        assert [number & 0xFFFFFFFF for number in ours] == [
            int(found[1], 0) & 0xFFFFFFFF if found else 0 for found in theirs
        ], event


def test_bad_requests_name_what_is_valid(tmp_path):
    assert re.search(
        "did you mean 'CLOCK'.*valid groups: .*SOFTWARE", refusal("perfctr", "-g", "CLOKC", "true")
    )
    assert "did you mean 'cycles'?" in refusal("perfctr", "-g", "faults,cylces", "true")
    assert "No such file" in refusal("perfctr", "-g", "./absent.txt", "true")
    assert "was not run" in refusal("perfctr", "-e", "cycles", "true")
    assert "bad number" in refusal("perfctr", "-g", "cpu/event=c7/", "true")
    assert "did you mean 'FLOPS_DP'" in refusal("perfctr", "-g", "FLOPS_PD", "true")
    assert "unknown event 'bogus'" in refusal("perfctr", "-g", "faults,bogus", "true")
    assert "counted twice" in refusal("perfctr", "-C", "N:0,0", "true")
    assert "--pin excludes --cpus" in refusal("perfctr", "-C", "0", "-c", "0", "true")
    (tmp_path / "big.txt").write_text("#" * 1_000_001)
    assert "limit of 1 MB" in refusal("perfctr", "-g", tmp_path / "big.txt", "true")
