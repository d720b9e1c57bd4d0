"""Stethoscope, timeline, attaching and turns, and socket-wide and hybrid PMUs that really count."""

import contextlib
import csv
import io
import json
import signal
import subprocess
import time
from datetime import datetime, timezone
from xml.etree import ElementTree

import pytest

from counting import START_UP_FAULTS, by_name, can_count_whole_cpus, measured, require_counting
from fake_pmus import CPUS, UNCORE, Machine
from support import ENVIRONMENT, MARKER_FLAGS, document, output, program, refusal, run, unprivileged

# Whole CPUs also see the other processes of the test.
STRANGERS_FAULTS = 15_000
MANY = 60_000


@pytest.fixture(scope="module")
def touch():
    require_counting()
    return program("start_tasks.c", "touch", "-pthread", "-ldl")


@pytest.fixture
def whole_cpus(two_cpus):
    if not can_count_whole_cpus():
        pytest.skip("this user may not count whole CPUs; the guests test that")


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [str(word) for word in command], env=ENVIRONMENT, text=True, **pipes, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def first_event(result, group=0):
    return result["groups"][group]["events"][0]


def test_a_timeline_has_timestamps_and_named_columns(touch, tmp_path):
    before = datetime.now(timezone.utc)
    output(
        "perfctr",
        "-C",
        "N:0",
        "-g",
        "faults",
        "-t",
        "50ms",
        "-o",
        tmp_path / "t.csv",
        touch,
        "s300",
        "p5000",
        "s200",
    )
    rows = rows_of((tmp_path / "t.csv").read_text())
    assert list(rows[0]) == ["Time", "Elapsed [s]", "Group", "CPU", "faults"]
    stamps = [datetime.strptime(row["Time"], "%Y-%m-%dT%H:%M:%S.%f%z") for row in rows]
    assert before <= stamps[0] and stamps == sorted(stamps) and stamps[-1] <= datetime.now(timezone.utc)
    early = sum(int(row["faults"]) for row in rows if float(row["Elapsed [s]"]) < 0.29)
    assert (
        early < START_UP_FAULTS and 5000 <= sum(int(row["faults"]) for row in rows) < 5000 + START_UP_FAULTS
    )


def test_the_intervals_of_a_json_timeline_add_up_to_its_total(touch, tmp_path, two_cpus):
    a, b = two_cpus
    result = measured(
        tmp_path,
        "-c",
        f"P:{a},{b}",
        "-g",
        "faults",
        "-t",
        "20ms",
        touch,
        f"c{a}",
        "p900",
        "s50",
        f"c{b}",
        "p2000",
    )
    sums = [sum(first_event(record)["values"][cpu] for record in result["timeline"]) for cpu in (0, 1)]
    assert sums == first_event(result)["values"] and sums[0] >= 900 and sums[1] >= 2000
    assert sum(record["groups"][0]["seconds"] for record in result["timeline"]) == pytest.approx(
        result["seconds"]
    )


def test_a_timeline_is_plotted(touch, tmp_path, two_cpus):
    (tmp_path / "odd.txt").write_text("EVENTSET\nF faults\nMETRICS\nFaults <&> [1/s] F/time\n")
    output(
        "perfctr",
        "-C",
        "N:0-1",
        "-g",
        tmp_path / "odd.txt",
        "-t",
        "20ms",
        "-o",
        tmp_path / "t.svg",
        touch,
        "s60",
        "p900",
        "s60",
    )
    texts = [node.text for node in ElementTree.parse(tmp_path / "t.svg").iter() if node.text]
    assert {"odd: Faults <&> [1/s]", "all", f"CPU {min(two_cpus)}"} <= set(texts)


def test_records_reach_a_file_at_once_and_a_signal_ends_the_timeline(touch, tmp_path):
    path = tmp_path / "t.json"
    with (
        started(touch, "w") as job,
        started("perfctr", "--pid", job.pid, "-t", "20ms", "-o", path) as perfctr,
    ):
        while not path.exists() or path.read_text().count("elapsed_seconds") < 2:
            assert perfctr.poll() is None
            time.sleep(0.02)
        perfctr.send_signal(signal.SIGINT)
        assert (perfctr.wait(), job.poll()) == (0, None)
    assert len(json.loads(path.read_text())["timeline"]) >= 3


def test_a_failed_write_does_not_end_the_command(touch, tmp_path):
    result = run(
        "perfctr", "-t", "10ms", "-O", "-o", "/dev/full", "sh", "-c", f"sleep 0.1; touch {tmp_path}/done"
    )
    assert (result.returncode, "cannot write" in result.stderr, (tmp_path / "done").exists()) == (
        125,
        True,
        True,
    )
    (tmp_path / "old.csv").write_text("kept")
    assert run("perfctr", "-t", "10ms", "-o", tmp_path / "old.csv", "./absent").returncode == 127
    assert (tmp_path / "old.csv").read_text() == "kept"


def test_attaching_counts_old_and_new_threads_until_the_process_ends(touch, two_cpus):
    a, b = two_cpus
    with started(touch, "p9000", "t", "w", f"c{a}", "p1000", "t", f"c{b}", "p3000") as job:
        job.stdout.readline()
        with started(
            "perfctr", "--pid", job.pid, "-c", f"P:{a},{b}", "-g", "faults", "-t", "20ms", "-O"
        ) as perfctr:
            heading = perfctr.stdout.readline()
            job.communicate("\n")
            rows = rows_of(heading + perfctr.stdout.read())
            assert perfctr.wait() == 0
    for cpu, touched in ((a, 1000), (b, 3000)):
        assert touched <= sum(int(row["faults"]) for row in rows if row["CPU"] == str(cpu)) < touched + 50


def test_attaching_defaults_to_the_cpus_of_the_process(touch, two_cpus):
    with started(touch, f"c{two_cpus[0]}", "w") as job:
        job.stdout.readline()
        result = document("perfctr", "--perfpid", job.pid, "-S", "30ms")
    assert (result["cpus"], result["pid"], first_event(result)["total"]) == ([two_cpus[0]], job.pid, 0)
    assert result["seconds"] >= 0.03


def test_requests_that_cannot_be_met(public_tree):
    assert "was not run" in refusal("perfctr", "-S", "1s", "true")
    assert "needs --prometheus or --influx if -t is given too" in refusal("perfctr", "-S", "1s", "-t", "1s")
    assert "too short" in refusal("perfctr", "-t", "1us", "true")
    assert "in place of -C" in refusal("perfctr", "-C", "N:0", "--pid", "1")
    assert "4194305" in refusal("perfctr", "--pid", "4194305")
    if unprivileged():
        assert (
            "another user" in run(public_tree / "bin/perfctr", "--pid", "1", cwd="/", **unprivileged()).stderr
        )


def test_whole_cpus_show_other_programs(touch, whole_cpus, two_cpus):
    a, b = two_cpus
    with started("perfctr", "-c", f"P:{a},{b}", "-g", "faults,task-clock", "-t", "50ms", "-O") as perfctr:
        heading = perfctr.stdout.readline()
        output(touch, f"c{b}", f"p{MANY}", "s300")
        perfctr.terminate()
        rows = rows_of(heading + perfctr.stdout.read())
    sums = {cpu: sum(int(row["faults"]) for row in rows if row["CPU"] == str(cpu)) for cpu in two_cpus}
    assert sums[a] < STRANGERS_FAULTS and MANY <= sums[b] < MANY + STRANGERS_FAULTS
    # The kernel's task-clock for a whole CPU would be the wall time.
    busy = sum(int(row["task-clock"]) for row in rows if row["CPU"] == str(b)) / 1e9
    assert 0 < busy < float(rows[-1]["Elapsed [s]"]) - 0.1


def test_an_interrupted_stethoscope_still_reports():
    with started("perfctr", "-S", "1h", "--json") as perfctr:
        status = f"/proc/{perfctr.pid}/status"
        while "SigBlk:\t0000000000000000" in output("cat", status):
            time.sleep(0.01)
        perfctr.terminate()
        assert json.loads(perfctr.stdout.read())["seconds"] < 60
        assert perfctr.wait() == -signal.SIGTERM


def test_groups_in_turn_share_the_run(touch, tmp_path):
    groups = ("-g", "page-faults", "-g", "minor-faults")
    result = measured(tmp_path, "-C", "N:0", *groups, "-T", "40ms", touch, *["p300", "s10"] * 30)
    totals = [first_event(result, group)["total"] for group in (0, 1)]
    assert sum(totals) == pytest.approx(9000, rel=0.05) and min(totals) > 1000
    assert sum(group["seconds"] for group in result["groups"]) == pytest.approx(result["seconds"], rel=0.1)
    late = first_event(measured(tmp_path, *groups, "-T", "1h", "true"), 1)
    assert late["total"] is None and "turn" in late["reason"]
    rows = rows_of(output("perfctr", "-C", "N:0", "-O", *groups, "-T", "20ms", "-t", "20ms", "sleep", "0.1"))
    assert [bool(row["Custom: minor-faults"]) for row in rows[:2]] == [False, True]


@pytest.fixture
def sockets(tmp_path, whole_cpus):
    """Two sockets of one CPU and 50 W, whose two memory channels each read 64 bytes per page fault."""
    machine = Machine(tmp_path / "root", sockets=2)
    for channel in (0, 1):
        events = {"cas_count_read": "event=0x02", "cas_count_write": "event=0x06"}
        machine.uncore(
            f"uncore_imc_{channel}",
            UNCORE,
            events,
            number=1,
            alias_files={"scale": "6.103515625e-5", "unit": "MiB"},
        )
    machine.uncore(
        "power",
        UNCORE,
        {"energy-pkg": "event=0x00"},
        number=1,
        alias_files={"scale": "5e-8", "unit": "Joules"},
    )
    return machine


def test_memory_traffic_is_summed_over_channels_and_shown_per_socket(touch, sockets, tmp_path):
    result = measured(tmp_path, "-g", "MEM", touch, f"c{CPUS[1]}", f"p{MANY}", env=sockets.env)
    volume = by_name(result["groups"][0]["metrics"])["Memory data volume [GBytes]"]
    faults = [gigabytes * 1e9 / 128 for gigabytes in volume["values"]]
    assert faults[0] < STRANGERS_FAULTS and MANY <= faults[1] < MANY + STRANGERS_FAULTS
    assert (volume["scope"], volume["sockets"]) == (
        "socket",
        {"0": volume["values"][0], "1": volume["values"][1]},
    )
    assert volume["total"] == pytest.approx(sum(volume["values"]))


def test_energy_has_its_scale_and_an_absent_domain_its_reason(sockets):
    metrics = by_name(
        document("perfctr", "-S", "0.5s", "-g", "ENERGY", env=sockets.env)["groups"][0]["metrics"]
    )
    assert metrics["Power [W]"]["values"] == pytest.approx([50, 50], rel=0.05)
    assert metrics["Power [W]"]["total"] == pytest.approx(100, rel=0.05)
    assert "no event 'energy-ram'" in metrics["Power DRAM [W]"]["reason"]


def test_a_socket_is_counted_once_under_its_first_measured_cpu(tmp_path, whole_cpus):
    machine = Machine(tmp_path)
    machine.uncore("power", UNCORE, {"energy-pkg": "event=0x00"}, number=1, alias_files={"scale": "5e-8"})
    arguments = ["-S", "0.3s", "-c", f"P:{CPUS[1]},{CPUS[0]}", "-g", "ENERGY"]
    power = by_name(document("perfctr", *arguments, env=machine.env)["groups"][0]["metrics"])["Power [W]"]
    assert (power["values"], power["reason"]) == ([pytest.approx(50, rel=0.05), None], None)
    assert power["min"] == power["mean"] == power["total"]
    assert f"socket 0 under HWThread {CPUS[1]}" in output("perfctr", *arguments, env=machine.env)


def test_threads_and_processes_in_one_region_share_the_sockets_energy(tmp_path, whole_cpus):
    machine = Machine(tmp_path / "root")
    machine.uncore("power", UNCORE, {"energy-pkg": "event=0x00"}, number=1, alias_files={"scale": "5e-8"})
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    one = f"{marked} s100 t +r s300 -r"
    for command, seconds in ((one, 0.3), (f"{one} & {one}; wait", 0.3), (f"{one}; {one}", 0.6)):
        (region,) = measured(tmp_path, "-m", "-g", "ENERGY", "sh", "-c", command, env=machine.env)["regions"]
        metrics = by_name(region["groups"][0]["metrics"])
        assert metrics["Power [W]"]["total"] == pytest.approx(50, rel=0.05)
        assert 50 * seconds <= metrics["Energy [J]"]["total"] < 50 * seconds * 1.6


def test_each_kind_of_core_counts_its_own_event(touch, tmp_path, two_cpus):
    machine = Machine(tmp_path / "root")
    machine.pmu("cpu_core", UNCORE, number=1, cpus=CPUS[0])
    machine.pmu("cpu_atom", UNCORE, number=1, cpus=CPUS[1])
    (tmp_path / "g.txt").write_text(
        "EVENTSET\nBOTH cpu_core/event=2/ cpu_atom/event=5,scale=10/\n"
        "BIG cpu_core/event=2/\nZERO cpu_core/event=2/ cpu_atom/none/\n"
    )
    steps = [f"c{CPUS[0]}", "+r", "p1000", "-r", f"c{CPUS[1]}", "+r", "p2000", "-r"]
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    for mode in ((), ("-m",)):
        result = measured(tmp_path, *mode, "-g", tmp_path / "g.txt", marked, *steps, env=machine.env)
        both, big, zero = (result["regions"][0] if mode else result)["groups"][0]["events"]
        assert both["values"] == [pytest.approx(1000, abs=200), pytest.approx(20_000, abs=2000)]
        assert (big["values"][1], big["total"], "kind of core" in big["reason"]) == (None, None, True)
        assert zero["values"][1] == 0 and zero["total"] >= 1000


def test_validation_tells_right_counts_from_wrong_ones(touch, tmp_path):
    (tmp_path / "right.txt").write_text("EVENTSET\nFAULTS page-faults\n")
    assert document("perfctr", "--validate", "-g", tmp_path / "right.txt")["groups"][0]["verdict"] == "agrees"
    names = [
        "INSTRUCTIONS",
        "X87",
        "DATA_WALKS",
        "CODE_WALKS",
        "LOADS",
        "DP_FLOPS",
        "L2_LOAD_BYTES",
        "MEM_WRITE_BYTES",
    ]
    for name in names:
        (tmp_path / f"{name}.txt").write_text(f"EVENTSET\n{name} page-faults\n")
    result = run(
        "perfctr",
        "--validate",
        "--json",
        *(word for name in names for word in ("-g", tmp_path / f"{name}.txt")),
    )
    groups = [group for group in json.loads(result.stdout)["groups"] if group["checks"][0]["most"] > 0]
    assert result.returncode == 1 and len(groups) >= len(names) - 1  # Arm has no x87.
    assert "disagree with known work" in result.stderr
    for group in groups:
        assert (group["verdict"], group["checks"][0]["counted"] < 50, group["checks"][0]["least"] > 1e5) == (
            "disagrees",
            True,
            True,
        )


def test_the_doctor_names_obstacles_with_their_remedies(tmp_path):
    machine = Machine(tmp_path)
    machine.write("/proc/sys/kernel/nmi_watchdog", 1)
    limited = ["sh", "-c", 'ulimit -n 40; exec "$@"', "-"]
    checks = {
        check["kind"]: check
        for check in json.loads(output(*limited, "perfctr", "--doctor", "--json", env=machine.env))["checks"]
    }
    assert "no PMU" in checks["pmu"]["text"] and "nmi_watchdog=0" in checks["watchdog"]["remedy"]
    assert "ulimit" in checks["descriptors"]["remedy"] and "--dump-pmus" in checks["cpu"]["remedy"]
    sandbox = program("without_perf.c", "without_perf")
    assert "container or security policy" in output(sandbox, "perfctr", "--doctor").splitlines()[0]
