"""What the other users of a node can and cannot do to a run, and what a user's text can reach."""

import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from jobs import hydra, launch
from support import CC, ENVIRONMENT, document, output, refusal, run, unprivileged

STRANGER = 65534
QUICK = ("--size", "64kB", "-i", 1, "--plain")
needs_two_users = pytest.mark.skipif(os.geteuid() != 0, reason="only root can play a second user")


@pytest.fixture
def compiled(tmp_path):
    """Runs a kernel file, and returns the path and the text of the C that the compiler got."""
    compiler = tmp_path / "cc"
    compiler.write_text(f"""#!/bin/sh
        for word; do case $word in *.c) echo "$word" >path; cp "$word" text ;; esac; done
        exec {" ".join(CC)} "$@" """)
    compiler.chmod(0o755)

    def run_kernel(name="k.txt", text="loop a[i] = b[i]", **environment):
        (tmp_path / name).write_text(text)
        settings = {"CC": str(compiler), "HOME": "", "XDG_CACHE_HOME": ""} | {
            key: str(value) for key, value in environment.items()
        }
        assert document("bench", "-t", f"{tmp_path / name}:scalar", *QUICK, env=settings, cwd=tmp_path)[
            "results"
        ][0]["verified"]
        return Path((tmp_path / "path").read_text().strip()), (tmp_path / "text").read_text()

    return run_kernel


def test_only_the_formula_reaches_the_compiler(compiled, tmp_path):
    _, code = compiled("$(touch WORD1);.txt", "about */ WORD2 \\\nloop WORD3[i] = WORD4 * WORD5[i] # WORD6\n")
    assert "word" not in code.lower() and not (tmp_path / "WORD1").exists()
    assert code == compiled(text="loop a[i] = s * b[i]")[1]


def test_temporary_directories_differ_and_are_gone(compiled, tmp_path):
    first, second = (compiled(TMPDIR=tmp_path)[0].parent for _ in range(2))
    assert first.parent == tmp_path and first != second and not first.exists()


@pytest.mark.parametrize(
    ("mode", "owner", "is_used"),
    [(0o755, 0, True), (0o1777, 0, True), (0o777, 0, False), (0o775, 0, False), (0o755, STRANGER, False)],
    ids=["closed", "sticky", "open", "open-to-a-group", "a-strangers"],
)
@needs_two_users
def test_code_is_not_kept_where_another_user_could_swap_it(mode, owner, is_used, compiled, tmp_path):
    (tmp_path / "above/own").mkdir(parents=True)
    os.chown(tmp_path / "above", owner, STRANGER)
    (tmp_path / "above").chmod(mode)
    for variable in ("TMPDIR", "XDG_CACHE_HOME"):
        source, _ = compiled(**{variable: tmp_path / "above/own"})
        assert source.is_relative_to(tmp_path / "above") == is_used
    assert any((tmp_path / "above/own/numawise-kernels").iterdir()) == is_used


@needs_two_users
def test_a_strangers_link_in_a_public_directory_is_not_followed(tmp_path):
    (tmp_path / "precious").write_text("precious")
    (tmp_path / "public").mkdir()
    (tmp_path / "public").chmod(0o1777)
    result = tmp_path / "public/out.json"
    plant = f"ln -s ../precious {result} && chown -h {STRANGER} {result}"
    # First it appears during the run, and then it is there from the start.
    late = run("perfctr", "-o", result, "sh", "-c", plant)
    assert late.returncode == 125 and "another user" in late.stderr.splitlines()[-1]
    assert "another user" in refusal("topo", "-o", result)
    assert (tmp_path / "precious").read_text() == "precious"


def test_the_channels_of_markers_and_threads_have_no_name_in_any_directory():
    script = 'env | grep -E "^NUMAWISE_.*=/" | grep -v _LIBRARY= | cut -d= -f2 | xargs readlink'
    links = output("pin", "--verify", "-o", os.devnull, "perfctr", "-m", "-o", os.devnull, "sh", "-c", script)
    assert [link.startswith("/memfd:") for link in links.splitlines()] == [True, True]


def socket_names_of(process):
    own = run("ls", "-l", f"/proc/{process}/fd").stdout
    named = re.findall(r"(\d+) @(numawise/\S+)", Path("/proc/net/unix").read_text())
    return [name for inode, name in named if f"socket:[{inode}]" in own]


@pytest.mark.parametrize("listens", [False, True])
@needs_two_users
def test_ranks_meet_although_a_stranger_has_taken_their_name(listens):
    command = ("pin", "--ranks", "auto", "--oversubscribe", "true")
    first = {name: str(value) for name, value in hydra(0, 2).items()}
    with subprocess.Popen(command, env=ENVIRONMENT | first) as host:
        while not (names := socket_names_of(host.pid)):
            assert host.poll() is None
            time.sleep(0.02)
        host.kill()
    with socket.socket(socket.AF_UNIX) as taken:
        taken.bind(f"\0{names[0]}")
        if listens:
            # The kernel records who listens.
            os.seteuid(STRANGER)
            taken.listen()
            os.seteuid(0)
        assert [status for status, _, _ in launch([command] * 2)] == [0, 0]


@needs_two_users
def test_a_protected_process_is_named_as_such(public_tree):
    script = "import ctypes, sys; ctypes.CDLL(None).prctl(4, 0); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["/usr/bin/python3", "-c", script], **pipes, **unprivileged(), cwd="/") as process:
        process.stdout.readline()
        result = run(
            public_tree / "bin/perfctr", "-S", "10ms", "--pid", process.pid, **unprivileged(), cwd="/"
        )
    assert result.returncode == 125 and re.search("protected from inspection|another user", result.stderr)
