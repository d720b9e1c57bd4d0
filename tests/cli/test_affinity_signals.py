"""A signal reaches the command of perfctr and pin --verify once, however it was sent."""

import contextlib
import ctypes
import itertools
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import ENVIRONMENT, output, program, require

PERFCTR = ["perfctr", "-C", "N", "-o", "perfctr.json"]
VERIFY = ["pin", "-c", "N", "--verify", "-o", "pin.json"]
WRAPPERS = {"perfctr": PERFCTR, "verify": VERIFY, "nested": PERFCTR + VERIFY}
NAMES = "HUP INT QUIT ABRT USR1 USR2 ALRM TERM URG XCPU WINCH PWR TSTP RTMIN"
SIGNALS = [signal.Signals[f"SIG{name}"] for name in NAMES.split()]
# The copies of a signal for every process must be this close; the wrappers allow 0.2 s.
SWEEP_SECONDS = 0.15
PATIENCE_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def status(pid, key):
    try:
        return re.search(rf"^{key}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]
    except (FileNotFoundError, ProcessLookupError):
        return None


def family(pid):
    everyone = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    parents = {each: status(each, "PPid") for each in everyone}
    members = [pid]
    for member in members:
        members += sorted(each for each in everyone if parents[each] == str(member))
    return members


class Lines:
    def __init__(self, descriptor):
        self.descriptor, self.text = descriptor, ""

    def until(self, pattern):
        """The next match. What comes before it is dropped."""
        while not (found := re.search(pattern, self.text, re.S)):
            assert select.select([self.descriptor], [], [], PATIENCE_SECONDS)[0], self.text
            more = os.read(self.descriptor, 4096).decode()
            assert more, self.text
            self.text += more
        self.text = self.text[found.end() :]
        return found


class Job:
    """The counting program under wrappers, in a process group of its own as a shell would start it."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        self.lines = Lines(process.stdout.fileno())
        self.program = int(self.lines.until(r"ready (\d+)\n")[1])
        self.members = family(self.pid)

    def settle(self):
        """Waits until no signal is pending, since the kernel would merge the next one with it."""
        wait_until(
            lambda: all(status(p, "State") == "S" and int(status(p, "ShdPnd"), 16) == 0 for p in self.members)
        )

    def received(self):
        """The signals since the last call. The wrappers keep the order, so one more marks the end."""
        self.settle()
        os.kill(self.pid, signal.SIGRTMAX)
        before = self.lines.until(rf"(.*?){signal.SIGRTMAX:d} 0\n")[1]
        return sorted(int(line.split()[0]) for line in before.splitlines())

    def to_wrapper(self, number):
        os.kill(self.pid, number)

    def to_group(self, number):
        os.killpg(self.pid, number)

    def sweep(self, order, numbers, pause=0.0):
        """What arrives of signals that go to each process in turn. A sweep that was held up is repeated."""
        for _ in range(20):
            start = time.monotonic()
            for pid in order:
                for number in numbers:
                    os.kill(pid, number)
                time.sleep(pause)
            was_quick = time.monotonic() - start < SWEEP_SECONDS
            arrived = self.received()
            if was_quick:
                return arrived
        pytest.skip("this machine is too busy to signal a few processes in time")


@pytest.fixture(scope="module")
def counter():
    return program("count_signals.c", "count_signals")


@pytest.fixture
def start(counter, tmp_path):
    with contextlib.ExitStack() as stack:

        def start_job(wrapper, way="stay"):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [*WRAPPERS[wrapper], counter, way]
            process = subprocess.Popen(command, env=ENVIRONMENT, cwd=tmp_path, preexec_fn=os.setpgrp, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Job(process)

        yield start_job


@pytest.mark.parametrize(
    "wrapper, way",
    [
        ("perfctr", "stay"),
        ("verify", "stay"),
        ("nested", "stay"),
        ("perfctr", "setsid"),
        ("nested", "setpgid"),
    ],
)
def test_each_signal_arrives_once(start, wrapper, way):
    job = start(wrapper, way)
    for send in (job.to_wrapper, job.to_group):
        for number in SIGNALS:
            send(number)
        assert job.received() == sorted(SIGNALS), send.__name__
    for order in (job.members, job.members[::-1]):
        assert job.sweep(order, SIGNALS, pause=0.005) == sorted(SIGNALS)
    job.process.stdin.close()
    assert job.process.wait() == 0
    assert [pid for pid in job.members if status(pid, "State")] == []


def test_every_process_in_any_order(start):
    job = start("perfctr")
    orders = list(itertools.permutations(job.members))
    numbers = [signal.SIGRTMIN + index for index in range(len(orders))]
    for order, number in zip(orders, numbers, strict=True):
        began = time.monotonic()
        for pid in order:
            os.kill(pid, number)
            time.sleep(0.002)
        if time.monotonic() - began > SWEEP_SECONDS:
            numbers = [each for each in numbers if each != number]
    assert numbers
    assert [number for number in job.received() if number in numbers] == numbers


def test_two_signals_arrive_as_two(start):
    job = start("perfctr")
    for first, second in itertools.product((job.to_wrapper, job.to_group), repeat=2):
        first(signal.SIGUSR1)
        job.lines.until(f"{signal.SIGUSR1:d} 0\n")
        job.settle()
        second(signal.SIGUSR1)
        assert job.received() == [signal.SIGUSR1]
    for send in (job.to_wrapper, job.to_group) * 20:
        send(signal.SIGRTMIN)
    assert job.received() == [signal.SIGRTMIN] * 40


def test_a_queued_value_is_kept(start):
    job = start("nested")
    assert ctypes.CDLL(None).sigqueue(job.pid, signal.SIGRTMIN, ctypes.c_void_p(42)) == 0
    assert job.lines.until(r"(\d+) (\d+)\n").groups() == (f"{signal.SIGRTMIN:d}", "42")


@pytest.mark.parametrize("search", [("perfctr",), ("-f", "perfctr"), ("-f", "count_signals stay")])
def test_a_signal_by_name(start, search):
    require("pgrep")
    job = start("perfctr")
    wait_until(lambda: [status(pid, "Name") for pid in job.members].count("signal-witness") == 2)
    job.settle()
    found = [pid for pid in map(int, output("pgrep", *search).split()) if pid in job.members]
    assert job.sweep(found, [signal.SIGTERM]) == [signal.SIGTERM]


@pytest.mark.parametrize("wrapper", ["verify", "nested"])
def test_stop_and_continue(start, wrapper):
    job = start(wrapper, "stoppable")
    ways = [(job.to_wrapper, signal.SIGTSTP), (job.to_group, signal.SIGTSTP), (job.to_group, signal.SIGSTOP)]
    for (stop, number), resume in zip(ways, (job.to_wrapper, job.to_group, job.to_wrapper), strict=True):
        stop(number)
        assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == number
        wait_until(lambda: status(job.program, "State") == "T")
        resume(signal.SIGCONT)
        assert job.received() == [signal.SIGCONT]


def test_the_program_alone_is_stopped_and_continued(start):
    job = start("perfctr", "stoppable")
    os.kill(job.program, signal.SIGSTOP)
    wait_until(lambda: status(job.program, "State") == "T")
    os.kill(job.program, signal.SIGCONT)
    assert job.received() == [signal.SIGCONT]


def test_signals_are_passed_on_without_the_witnesses(start):
    job = start("perfctr")
    for witness in set(job.members) - {job.pid, job.program}:
        os.kill(witness, signal.SIGKILL)
    job.members = [job.pid, job.program]
    job.to_wrapper(signal.SIGTERM)
    assert job.received() == [signal.SIGTERM]


def test_nothing_outlives_a_killed_wrapper(start):
    job = start("nested", "setsid")
    job.settle()
    job.to_group(signal.SIGSTOP)
    job.to_wrapper(signal.SIGKILL)
    wait_until(lambda: all(status(pid, "State") in (None, "Z") for pid in job.members))


@pytest.mark.parametrize("wrapper", ["perfctr", "nested"])
def test_job_control_at_a_terminal(counter, wrapper, tmp_path):
    require("bash")
    shell, terminal = pty.fork()
    if shell == 0:
        os.chdir(tmp_path)
        for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_DFL)
        settings = {"PS1": "prompt> ", "LC_ALL": "C", "HISTFILE": ""}
        os.execvpe("bash", ["bash", "--norc", "--noediting", "-ib"], ENVIRONMENT | settings)
    screen = Lines(terminal)

    def type_keys(keys, answer):
        os.write(terminal, keys.encode())
        return screen.until(answer)

    try:
        type_keys(f"{' '.join(WRAPPERS[wrapper])} {counter} stoppable\n", r"ready \d+")
        wrapper_pid = os.tcgetpgrp(terminal)
        type_keys("one\n", "read one")
        type_keys("\x03", f"{signal.SIGINT:d} 0")
        type_keys("\x1c", f"{signal.SIGQUIT:d} 0")
        os.kill(wrapper_pid, signal.SIGRTMAX)
        assert screen.until(rf"(.*?){signal.SIGRTMAX:d} 0")[1].strip() == ""
        type_keys("\x1a", "Stopped.*prompt> ")
        type_keys("bg\n", "Stopped")  # It reads from the terminal.
        type_keys("fg\n", "fg.*stoppable")
        wait_until(lambda: os.tcgetpgrp(terminal) == wrapper_pid)
        type_keys("two\n", "read two")
        type_keys("\x04", "prompt> ")
        type_keys("echo status $?\n", "status 0")
    finally:
        os.close(terminal)
        os.kill(shell, signal.SIGHUP)
        os.waitpid(shell, 0)
