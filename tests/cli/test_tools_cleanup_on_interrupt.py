"""An interrupted tool leaves no child and no scratch file."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import ENVIRONMENT, program, run

# Like a real driver it has a temporary file and a pass, which says through a pipe that it runs.
COMPILER = """#!/bin/sh
{trap}
mkdir "$TMPDIR/passes" && touch "$TMPDIR/passes/.kernel.s"
sh -c 'echo $PPID $$ >running; exec sleep 100'
"""


def interrupt_compilation(directory, numbers, *subcommand, trap="", ignored=None):
    """The status of bench, and the compiler's processes that are still there."""
    for name in ("cache", "tmp"):
        (directory / name).mkdir(mode=0o700)
    (directory / "k.txt").write_text("loop a[i] = b[i] * 3 + c[i]\n")
    (directory / "cc").write_text(COMPILER.format(trap=trap))
    (directory / "cc").chmod(0o755)
    os.mkfifo(directory / "running")
    settings = {"CC": "./cc", "XDG_CACHE_HOME": f"{directory}/cache", "TMPDIR": f"{directory}/tmp"}

    def prepare():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for number in numbers:
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    command = ["timeout", "60", "cat", "running"]
    with subprocess.Popen(
        ["bench", *(subcommand or ["--size", "16kB"]), "-t", "./k.txt"],
        env=ENVIRONMENT | settings,
        cwd=directory,
        preexec_fn=prepare,
    ) as bench:
        compilers = run(*command, cwd=directory).stdout.split()
        for number in numbers:
            bench.send_signal(number)
    assert len(compilers) == 2
    return bench.returncode, [pid for pid in compilers if Path("/proc", pid).exists()]


def scratch_files(directory):
    return os.listdir(directory / "tmp") + os.listdir(directory / "cache/numawise-kernels")


@pytest.mark.parametrize("name", "HUP INT QUIT ABRT SEGV USR1 USR2 PIPE ALRM TERM XCPU RTMIN".split())
def test_a_signal_during_compilation(name, tmp_path):
    number = signal.Signals[f"SIG{name}"]
    assert interrupt_compilation(tmp_path, [number]) == (-number, [])
    assert scratch_files(tmp_path) == []


def test_a_compiler_that_ignores_the_request_to_end(tmp_path):
    ended = interrupt_compilation(tmp_path, [signal.SIGINT], "sweep", trap="trap '' TERM")
    assert (ended, scratch_files(tmp_path)) == ((-signal.SIGINT, []), [])


def test_an_ignored_signal_interrupts_nothing(tmp_path):
    ended = interrupt_compilation(tmp_path, [signal.SIGHUP, signal.SIGTERM], ignored=signal.SIGHUP)
    assert ended == (-signal.SIGTERM, [])


def test_a_signal_while_a_result_is_put_in_place(tmp_path):
    library = program("signal_on_rename.c", "libsignal_on_rename.so", "-shared", "-fPIC")
    result = run("topo", "-o", tmp_path / "out.json", env={"LD_PRELOAD": str(library)})
    assert (result.returncode, os.listdir(tmp_path)) == (-signal.SIGTERM, ["out.json"])
    assert json.loads((tmp_path / "out.json").read_text())["cpus"]
