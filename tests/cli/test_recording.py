"""perfctr --analyze follows any program to any end, and the program does not notice."""

import json
import signal
import subprocess
import time

import pytest

from analysis import METHODS, analysis_program, analyzed
from support import ENVIRONMENT, LLVM, output, program, refusal, run, unprivileged

each_method = pytest.mark.parametrize("method", METHODS)


def behave():
    return analysis_program("behave.c", "-pthread")


def shares(analysis):
    found = {"first_work": 0, "later_work": 0}
    for function in analysis["functions"]:
        found[function["name"]] = found.get(function["name"], 0) + function["share"]
    return found


def assert_both_parts_were_seen(analysis):
    """Each has had 0.2 s of CPU time."""
    assert shares(analysis)["first_work"] == pytest.approx(0.5, abs=0.15)
    assert shares(analysis)["later_work"] == pytest.approx(0.5, abs=0.15)


@pytest.fixture
def started():
    """Starts a command, and waits for its first line."""
    processes = []

    def start(*command):
        words = [str(word) for word in command]
        processes.append(subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True))
        assert processes[-1].stdout.readline() == "ready\n"
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@each_method
def test_the_method_and_the_samples_are_named(method):
    analysis = analyzed(behave(), "work", env=METHODS[method])
    assert analysis["schema"] == "numawise.analysis/1" and analysis["exit_status"] == 0
    assert analysis["sampling"]["method"] == method
    assert 15 <= analysis["sampling"]["samples"] + analysis["sampling"]["lost"] <= 230
    assert shares(analysis)["first_work"] > 0.85


def test_where_the_call_is_forbidden_the_timer_takes_over():
    analysis = analyzed(behave(), "work", launcher=[program("without_perf.c", "without_perf")])
    assert analysis["sampling"]["method"] == "timer" and "refused" in analysis["sampling"]["reason"]
    assert shares(analysis)["first_work"] > 0.85


def test_a_plain_user_needs_no_rights(public_tree):
    command = (
        public_tree / "bin/perfctr",
        "--analyze",
        "--json",
        "sh",
        "-c",
        "for i in $(seq 99999); do :; done",
    )
    analysis = json.loads(output(*command, cwd="/", **unprivileged()))
    assert analysis["sampling"]["samples"] > 0 and analysis["time"]["work"] > 0


@each_method
def test_the_programs_signals_masks_and_timers_are_its_own(method):
    analysis = analyzed(behave(), "signals", env=METHODS[method])
    assert analysis["process"].stdout == output(behave(), "signals") == ""
    # In a thread that has blocked every signal.
    assert shares(analysis)["later_work"] > 0.3


def test_watching_changes_no_mask_and_only_our_two_variables(two_cpus):
    script = "env | sort; grep Cpus_allowed_list /proc/self/status; ulimit -n; ls /proc/self/fd"
    users = {"OMP_PLACES": "cores", "OMP_NUM_THREADS": "7"}
    alone = set(output("sh", "-c", script, env=users).splitlines())
    watched = set(analyzed("sh", "-c", script, env=users)["process"].stdout.splitlines())
    assert alone <= watched
    assert {line.split("=")[0] for line in watched - alone} == {"LD_PRELOAD", "NUMAWISE_RECORD_FILE"}
    pinned = analyzed("-C", f"P:{two_cpus[0]}", "sh", "-c", script)["process"].stdout
    assert f"Cpus_allowed_list:\t{two_cpus[0]}\n" in pinned


def test_input_and_output_pass_through():
    process = analyzed("sh", "-c", "cat; echo oh >&2; exit 3", status=3, input="in\n")["process"]
    assert (process.stdout, process.stderr) == ("in\n", "oh\n")


@each_method
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_program_that_crashes_or_is_killed_gets_its_report(method, number):
    analysis = analyzed(behave(), "work", f"raise={int(number)}", status=-number, env=METHODS[method])
    assert (analysis["signal"], analysis["exit_status"]) == (number, None)
    assert shares(analysis)["first_work"] > 0.85


def test_a_time_limit_leaves_a_report_even_if_the_program_ignores_the_warning(started, tmp_path):
    obeys, ignores = tmp_path / "obeys.json", tmp_path / "ignores.json"
    first = started("perfctr", "--analyze", "-o", obeys, behave(), "work", "ready", "forever")
    first.terminate()
    assert first.wait(timeout=30) == -signal.SIGTERM
    assert json.loads(obeys.read_text())["signal"] == signal.SIGTERM

    second = started(
        "perfctr", "--analyze", "-o", ignores, behave(), "ignore-term", "work", "ready", "forever"
    )
    second.terminate()
    deadline = time.monotonic() + 30
    while not ignores.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert second.poll() is None
    analysis = json.loads(ignores.read_text())
    assert shares(analysis)["first_work"] > 0.85 and any("SIGTERM" in note for note in analysis["notes"])


@each_method
@pytest.mark.parametrize("steps", ["fork later", "exec {0} later", "close-all thread end-main-thread"])
def test_forks_execs_and_threads_are_followed(method, steps):
    assert_both_parts_were_seen(
        analyzed(behave(), "work", *steps.format(behave()).split(), env=METHODS[method])
    )


def test_the_commands_of_a_script_are_followed():
    script = f"{behave()} work; for i in $(seq 20); do /bin/true; done; sleep 0.1; {behave()} later exit=4"
    analysis = analyzed("sh", "-c", script, status=4)
    assert_both_parts_were_seen(analysis)


@each_method
def test_more_threads_than_slots_may_come_and_go(method):
    analysis = analyzed(behave(), "short-threads", "work", env=METHODS[method])
    assert shares(analysis)["first_work"] > 0.2
    assert len(json.dumps(analysis["timeline"])) < 50_000


def test_a_static_program_is_seen_from_outside():
    static = analysis_program("behave.c", "-pthread", "-static", name="behave-static")
    analysis = analyzed(static, "work", "work", "thread", "later", "end-main-thread")
    assert_both_parts_were_seen(analysis)
    assert any("statically" in note for note in analysis["notes"])
    assert not any("statically" in note for note in analyzed(behave(), "work")["notes"])


def test_a_running_job_is_seen_from_outside_and_runs_on(started):
    job = started(behave(), "fork", "ready", "forever")
    (child,) = output("pgrep", "-P", job.pid).split()
    try:
        analysis = analyzed("--pid", job.pid, "-S", "400ms")
    finally:
        assert job.poll() is None
        run("kill", child)
    assert analysis["command"] == [str(behave()), "fork", "ready", "forever"]
    assert 0.4 <= analysis["seconds"] < 2 and analysis["exit_status"] is None
    assert shares(analysis)["first_work"] > 0.85
    assert any("from outside" in note for note in analysis["notes"])


@pytest.mark.parametrize(
    ("sanitizer", "compiler"), [("address", None), ("address", f"clang-{LLVM}"), ("thread", f"clang-{LLVM}")]
)
def test_a_sanitized_program_runs(sanitizer, compiler):
    name = f"behave-{sanitizer}-{compiler}"
    built = analysis_program("behave.c", "-pthread", f"-fsanitize={sanitizer}", name=name, compiler=compiler)
    # Older runtimes fail with the address randomisation of newer kernels.
    analysis = analyzed("setarch", "-R", built, "thread", "work", "fork", "exit=0")
    assert analysis["sampling"]["samples"] > 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--analyze", "needs a command"),
        ("--analyze --pid 1", "-S TIME"),
        ("--analyze -S 1s", "--pid"),
        ("--analyze -g MEM true", "--group"),
        ("--analyze -c 0 true", "--cpus"),
        ("--analyze --topology pu:2", "--predict"),
        ("--predict pu:2 true", "--analyze"),
        ("--analyze --predict nonsense true", "nonsense"),
        ("--analyze --profile /nonexistent true", "/nonexistent"),
        ("--analyze -o /nonexistent/x.json echo ran", "/nonexistent"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(arguments, cause):
    assert cause in refusal("perfctr", *arguments.split())


def test_a_missing_command_has_the_shells_status():
    result = run("perfctr", "--analyze", "no-such-program")
    assert (result.returncode, result.stdout) == (127, "")
