"""make, make demo and the package script."""

import os
import re
import shutil

import pytest

from support import BUILD, ROOT, output, run


@pytest.fixture
def bare_machine(tmp_path):
    """An environment that lacks hwloc until its mock apt-get has been asked for it, and that logs sudo."""

    def script(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    log = tmp_path / "log"
    log.touch()
    script("apt-get", f'echo "apt-get $*" >>{log}')
    script("sudo", f'echo sudo >>{log}; exec "$@"')
    script("id", 'echo "$USER_ID"')
    script("pkg-config", f"case $* in *hwloc*) grep -q libhwloc-dev {log} ;; esac")
    script("c++", "exit 1")
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CXX": "c++"}, log


def test_plain_make_names_missing_packages_and_installs_nothing(bare_machine, tmp_path):
    environment, log = bare_machine
    result = run(shutil.which("make"), "-C", ROOT, f"BUILD={tmp_path}/build", env=environment)
    assert result.returncode != 0
    assert "Missing packages (Debian's names): libhwloc-dev\n" in result.stderr
    assert log.read_text() == ""


@pytest.mark.parametrize("user_id", ["0", "1000"])
def test_only_missing_packages_are_installed_and_sudo_only_if_needed(bare_machine, user_id):
    environment, log = bare_machine
    install = (ROOT / "scripts/packages", "install", "build")
    said = output(*install, env=environment | {"USER_ID": user_id})
    assert re.fullmatch(r"Installing missing packages( with sudo)?: libhwloc-dev\n", said)
    calls = log.read_text()
    assert calls.endswith("--no-install-recommends libhwloc-dev\n")
    assert ("sudo" in calls) == (user_id != "0")
    assert output(*install, env=environment | {"USER_ID": user_id}) == ""
    assert log.read_text() == calls


def test_the_tour_visits_all_four_tools():
    tour = output(ROOT / "scripts/demo", BUILD)
    assert "NUMA domains:" in tour
    assert re.search(r"^thread 0 touched 1000 pages and may run on CPU \d+$", tour, re.MULTILINE)
    assert "| page-faults " in tour
    assert re.search(r"^L1 .*^L2 .*^Memory +\d+\.\d GB/s .* triad_", tour, re.MULTILINE | re.DOTALL)
