"""pin and perfctr must be invisible to the command that they run."""

import os
import signal
import subprocess

import pytest

from support import ENVIRONMENT, TWO_SOCKETS, output, refusal, run, unprivileged


@pytest.fixture(params=["pin", "verify", "perfctr"])
def wrapper(request, tmp_path):
    report = ["-o", tmp_path / "out.json"]
    return {"pin": ["pin"], "verify": ["pin", "--verify", *report], "perfctr": ["perfctr", *report]}[
        request.param
    ] + ["-C", "N"]


def test_arguments_arrive_untouched_and_nothing_is_added_to_the_output(wrapper):
    words = [
        "two words",
        "",
        "'q\"",
        "$HOME",
        "*",
        "-c",
        "--",
        "-h",
        "[a,b]",
        "++",
        "a\nb",
        *map(str, range(20000)),
    ]
    for separator in ([], ["--"]):
        result = run(*wrapper, *separator, "printf", r"%s\0", *words)
        assert (result.stdout.split("\0")[:-1], result.stderr) == (words, "")


def test_stdin_and_status(wrapper):
    result = run(*wrapper, "sh", "-c", "cat; exit 7", input="typed")
    assert (result.stdout, result.returncode) == ("typed", 7)
    assert run(*wrapper, "sh", "-c", "kill -KILL $$").returncode == -signal.SIGKILL


def test_a_command_that_cannot_run(wrapper, tmp_path):
    missing = run(*wrapper, "no-such-program")
    assert (missing.returncode, missing.stderr.count("\n")) == (127, 1)
    assert run(*wrapper, TWO_SOCKETS).returncode == 126
    assert os.listdir(tmp_path) == []
    assert (
        "did you mean './two-sockets.xml'?" in run(*wrapper, TWO_SOCKETS.name, cwd=TWO_SOCKETS.parent).stderr
    )


@pytest.mark.parametrize("name", ["TERM", "INT", "USR1"])
def test_signals_reach_the_command(wrapper, name):
    script = f"trap 'echo got {name}; exit 9' {name}; echo ready; for i in $(seq 600); do sleep 0.05; done"
    number = signal.Signals[f"SIG{name}"]
    with subprocess.Popen(
        [*map(str, wrapper), "sh", "-c", script],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (f"got {name}\n", 9)


def test_killing_the_wrapper_leaves_no_orphan(wrapper):
    command = [*map(str, wrapper), "sh", "-c", "echo ready; exec sleep 100"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        process.communicate(timeout=30)  # The pipe stays open as long as the command lives.
    assert process.returncode == -signal.SIGKILL


def test_the_command_inherits_no_descriptor_signal_state_or_limit_of_ours(wrapper):
    probe = ["sh", "-c", "ls /proc/$$/fd; ulimit -n; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    low_limit = ["sh", "-c", 'ulimit -S -n 200; exec "$@"', "-"]
    assert output(*low_limit, *wrapper, *probe) == output(*low_limit, *probe)


def test_the_loader_and_hwloc_variables_are_kept(wrapper):
    mine = {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/my/lib", "HWLOC_XMLFILE": "/my.xml"}
    seen = dict(line.split("=", 1) for line in output(*wrapper, "env", "-0", env=mine).split("\0") if line)
    assert seen["LD_PRELOAD"].split(":")[0] == "libm.so.6"
    assert seen["LD_LIBRARY_PATH"] == "/my/lib"
    assert [name for name in seen if name.startswith("HWLOC_")] == ["HWLOC_XMLFILE"]


def test_pinning_needs_no_privileges(public_tree, two_cpus):
    command = [
        public_tree / "bin/pin",
        "-c",
        f"P:{two_cpus[0]},{two_cpus[1]}",
        public_tree / "examples/hello_threads",
    ]
    lines = output(*command, cwd="/", **unprivileged()).splitlines()
    assert [int(line.split("CPU")[1]) for line in lines] == two_cpus


@pytest.mark.parametrize("tool", ["pin", "perfctr"])
@pytest.mark.parametrize(
    "option", [("--topology", TWO_SOCKETS), ("--allowed", "0")], ids=lambda option: option[0]
)
def test_nothing_runs_on_a_plan(tool, option, tmp_path):
    assert "was not run" in refusal(tool, *option, "-c", "0", "touch", tmp_path / "ran")
    assert os.listdir(tmp_path) == []
    assert "0" in output(tool, *option, "-c", "0")


def test_no_command():
    assert "no command" in refusal("pin", "-c", "0")
    assert "no command" in refusal("perfctr", "-c", "0")
    assert "was not run" in refusal("pin", "-p", "-c", "0", "true")
