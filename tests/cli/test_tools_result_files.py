"""A kill, a full disk, a closed pipe or a typo leaves whole results, and loses no earlier one."""

import csv
import fcntl
import json
import os
import pty
import resource
import shutil
import signal
import subprocess

import pytest

from jobs import launch
from support import ENVIRONMENT, FAILURE_STATUS, MARKER_FLAGS, ROOT, output, program, refusal, run

RESULTS = {
    "topo": [],
    "pin": ["--verify", "true"],
    "perfctr": ["true"],
    "bench": ["-t", "copy_scalar", "--size", "1MB", "-i", "1"],
}
every_tool = pytest.mark.parametrize("tool", RESULTS)


def with_disk_fault(disk_fault):
    return {
        "LD_PRELOAD": str(program("failing_disk.c", "libfailing.so", "-shared", "-fPIC", "-std=c11")),
        "DISK_FAULTS": disk_fault,
    }


def with_room_for(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def shown_instead(tool, *arguments, cause, **options):
    """The JSON on stderr of a run that could not write it."""
    result = run(tool, *arguments, **options)
    assert result.returncode == FAILURE_STATUS[tool] and not result.stdout
    last_line = result.stderr.splitlines()[-1]
    assert cause in last_line and "shown on standard error" in last_line
    return json.loads(result.stderr[result.stderr.index("{") : -len(last_line) - 1])


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out.json").write_text("precious")
    return tmp_path / "out.json"


@every_tool
def test_a_kill_during_the_write(tool, earlier):
    assert (
        run(tool, "-o", earlier, *RESULTS[tool], env=with_disk_fault("killed")).returncode == -signal.SIGKILL
    )
    assert earlier.read_text() == "precious"
    try:
        os.close(os.open(earlier.parent, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return
    assert os.listdir(earlier.parent) == ["out.json"]


@every_tool
@pytest.mark.parametrize("disk_fault", ["", "no-nameless-files", "no-links"])
def test_no_room_on_any_file_system(tool, disk_fault, earlier):
    command, environment = (tool, "-o", earlier, *RESULTS[tool]), with_disk_fault(disk_fault)
    assert "schema" in shown_instead(
        *command, cause="too large", env=environment, preexec_fn=with_room_for(200)
    )
    assert earlier.read_text() == "precious" and os.listdir(earlier.parent) == ["out.json"]
    output(*command, env=environment)
    assert "schema" in json.loads(earlier.read_text()) and os.listdir(earlier.parent) == ["out.json"]


def test_without_any_room_nothing_is_run(tmp_path):
    said = refusal("perfctr", "-o", "out.json", "mkdir", "ran", cwd=tmp_path, preexec_fn=with_room_for(0))
    assert "cannot write" in said and os.listdir(tmp_path) == []


@every_tool
def test_standard_output_that_is_full_or_closed(tool, tmp_path):
    command = (tool, "--json", *RESULTS[tool])
    with open("/dev/full", "w") as full:
        assert "schema" in shown_instead(*command, cause="No space left", stdout=full)
    with open(tmp_path / "out", "w") as small:
        assert "schema" in shown_instead(
            *command, cause="too large", stdout=small, preexec_fn=with_room_for(200)
        )
    assert "schema" in shown_instead(*command, cause="Bad file", preexec_fn=lambda: os.close(1))


def test_a_closed_stream_stays_closed_for_the_command_and_takes_no_file(tmp_path):
    script = "test ! -e /proc/$$/fd/2"
    command = ("perfctr", "-t", "1s", "-o", "out.json", "sh", "-c", script)
    assert run(*command, cwd=tmp_path, preexec_fn=lambda: os.close(2)).returncode == 0
    assert "timeline" in json.loads((tmp_path / "out.json").read_text())


def test_the_terminal_is_the_last_resort():
    ours, theirs = pty.openpty()
    script = "exec topo --fingerprint >/dev/full 2>&1"
    assert run("setsid", "--wait", "--ctty", "sh", "-c", script, stdin=theirs).returncode == 2
    assert os.read(ours, 100).decode().strip() == output("topo", "--fingerprint").strip()
    os.close(ours)
    os.close(theirs)


def test_a_pipe_that_does_not_block_gets_everything():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)
    command = ["topo", "--json", "--topology", "package:4 core:256 pu:2"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=writer) as process, open(reader) as pipe:
        os.close(writer)
        assert len(json.load(pipe)["cpus"]) == 2048 and process.wait() == 0


def test_a_picture_is_shown_as_text(tmp_path):
    command = ("bench", "report", ROOT / "tests/data/profile-1.json", "-o")
    for name in ("out.html", "out.svg"):
        result = run(*command, tmp_path / name, preexec_fn=with_room_for(200))
        assert result.returncode == 2 and "Fingerprint:" in result.stderr and "<svg" not in result.stderr


@pytest.mark.parametrize(("lost", "kept"), [("out.json", "plot.svg"), ("plot.svg", "out.json")])
def test_one_of_two_files_is_written_though_the_other_fails(lost, kept, tmp_path):
    (tmp_path / lost).symlink_to("/dev/full")
    options = (
        "-m",
        "-o",
        "out.json",
        "--roofline",
        "plot.svg",
        "--profile",
        ROOT / "tests/data/profile-1.json",
    )
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    result = run("perfctr", *options, marked, "+solve", "=solve", "-solve", cwd=tmp_path)
    assert result.returncode == 125 and f"cannot write '{lost}'" in result.stderr
    assert "solve" in result.stderr and "solve" in (tmp_path / kept).read_text()


@pytest.mark.parametrize("sink", ["--influx", "--prometheus=/dev/full"])
def test_the_monitor_shows_its_last_sample_and_fails_when_it_is_stopped(sink):
    command = ["perfctr", "-t", "10ms", sink]
    with (
        open("/dev/full", "w") as full,
        subprocess.Popen(command, env=ENVIRONMENT, stdout=full, stderr=subprocess.PIPE, text=True) as monitor,
    ):
        next(line for line in monitor.stderr if "No space left" in line)
        monitor.terminate()
        assert "last_sample_timestamp_seconds" in monitor.stderr.read() and monitor.wait() == 125


def test_an_error_of_the_check_is_not_lost():
    with open("/dev/full", "w") as full:
        result = run("bench", "check", stdout=full)
    assert result.returncode == 3 and "no baseline" in result.stderr


def test_a_timeline_without_room_ends_on_a_whole_record(tmp_path):
    command = (
        "perfctr",
        "-g",
        "TIME",
        "-t",
        "2ms",
        "-o",
        tmp_path / "out.csv",
        "sh",
        "-c",
        "sleep 0.5; : >ran",
    )
    result = run(*command, cwd=tmp_path, preexec_fn=with_room_for(2001))
    assert result.returncode == 125 and "too large" in result.stderr and (tmp_path / "ran").exists()
    text = (tmp_path / "out.csv").read_text()
    rows = list(csv.reader(text.splitlines()))
    assert text.endswith("\n") and len(rows) > 2 and len({len(row) for row in rows}) == 1
    shown = list(csv.reader(result.stderr.split("follow on standard error\n")[1].splitlines()))
    assert {len(row) for row in shown} == {len(rows[0])} and float(shown[-1][1]) > float(rows[-1][1])


@every_tool
def test_a_closed_pipe_is_no_success(tool):
    reader, writer = os.pipe()
    os.close(reader)
    assert run(tool, *RESULTS[tool], stdout=writer).returncode == -signal.SIGPIPE
    assert "Broken pipe" in refusal(tool, *RESULTS[tool], stdout=writer, restore_signals=False)
    os.close(writer)


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("tests/data/results-1.json", "bench report in.json -o ./in.json"),
        ("tests/data/results-1.json", "bench compare in.json in.json -o in.json"),
        ("tests/data/profile-1.json", "bench check --baseline in.json -o in.json"),
        ("tests/data/counters-1.json", "perfctr --report in.json -o in.json"),
        ("bench-kernels/copy.txt", "bench -t in.txt -o in.txt"),
        ("groups/TIME.txt", "perfctr -g in.txt -o in.txt true"),
    ],
)
def test_an_input_is_not_overwritten(source, command, tmp_path):
    copy = shutil.copy(ROOT / source, (tmp_path / "in").with_suffix((ROOT / source).suffix))
    result = run(*command.split(), cwd=tmp_path)
    assert result.returncode > 1 and "would overwrite the input" in result.stdout + result.stderr
    assert copy.read_bytes() == (ROOT / source).read_bytes()


def test_ranks_that_share_a_file_name_are_warned(tmp_path):
    def warnings(name):
        return [said for _, _, said in launch([("perfctr", "-q", "-o", tmp_path / name, "true")] * 2) if said]

    (warning,) = warnings("same.%h.json")
    assert "put %r in the name" in warning
    assert warnings("own.%r.json") == []
