"""A status that a report explains has its reason on stderr when the report goes elsewhere."""

import json
import subprocess

import pytest

import probes
import profiles
from fake_pmus import Machine
from support import document, run


@pytest.fixture
def failing(tmp_path, two_cpus):
    """{name: (the tool and its options, its other arguments, words of the reason)}"""
    (tmp_path / "bad.txt").write_text("nonsense\n")
    crowded = ["-c", f"P:{two_cpus[0]},{two_cpus[0]}", probes.work(), "parallel", 1, 0.1]
    return {
        "strict": (["pin", "-q", "--strict"], crowded, "shared_core: busy threads"),
        "lint": (["perfctr", "--lint"], [tmp_path / "bad.txt"], "bad.txt:1"),
    }


@pytest.mark.parametrize("name", ["strict", "lint"])
def test_a_file_or_a_pipe_has_the_report_and_stderr_the_reason(failing, tmp_path, name):
    options, rest, reason = failing[name]
    for sink in (["-o", tmp_path / "report.json"], []):
        result = run(*options, *sink, *rest)
        assert result.returncode == 1
        assert result.stderr.startswith(f"{options[0]}: exit status 1: ") and reason in result.stderr
    assert "exit status" not in run(*options, *rest, stderr=subprocess.STDOUT).stdout


def test_a_commands_own_failure_is_not_blamed_on_a_finding(two_cpus, tmp_path):
    command = ["sh", "-c", '"$0" parallel 1 0.1; exit 7', probes.work()]
    result = run(
        "pin", "--strict", "-o", tmp_path / "p.json", "-c", f"P:{two_cpus[0]},{two_cpus[0]}", *command
    )
    assert (result.returncode, result.stderr) == (7, "")


def test_the_check_of_settings(tmp_path):
    machine = Machine(tmp_path / "root")
    machine.write("/proc/sys/kernel/perf_event_paranoid", 3)
    result = run("topo", "--check", "-o", tmp_path / "check.json", env=machine.env)
    assert (result.returncode, "perf_event_paranoid is 3" in result.stderr) == (1, True)


def test_the_check_of_health(tmp_path):
    check = ["bench", "check", "-o", tmp_path / "health.json", "--baseline", tmp_path / "baseline.json"]
    absent = run(*check)
    assert (absent.returncode, "baseline.json" in absent.stderr) == (3, True)
    baseline = profiles.made_up_profile(document)  # Of a machine with far more CPUs.
    baseline["results"] = [result for result in baseline["results"] if result["part"] == "clock"]
    (tmp_path / "baseline.json").write_text(json.dumps(baseline))
    result = run(*check)
    assert result.returncode == 2
    assert json.loads((tmp_path / "health.json").read_text())["findings"][0]["text"] in result.stderr
