"""make, make demo and the package script. The package managers are mocks that log their calls."""

import os
import re
import shlex
import shutil

import pytest

from support import BUILD, CXX, ROOT, output, run

PLAIN_TOOLS = "sh make env cat dirname sed seq grep tr uname nproc mkdir find cc gcc g++ as ld pkg-config"
INSTALL = (ROOT / "scripts/packages", "install", "build")


class Machine:
    """Has the hwloc of RHEL 8, until one of its package managers has supplied another."""

    def __init__(self, directory):
        self.bin, self.deps, self.log = directory / "bin", directory / "deps", directory / "log"
        self.old_header = directory / "old/hwloc.h"
        for path in (self.bin, self.old_header.parent):
            path.mkdir()
        self.old_header.write_text("#define HWLOC_API_VERSION 0x00020100\n")
        self.log.touch()
        for tool in filter(None, map(shutil.which, [*PLAIN_TOOLS.split(), "rm"])):
            (self.bin / os.path.basename(tool)).symlink_to(tool)
        self.script("sudo", '[ "$1" != -n ] || exit 1; echo sudo >>$LOG; exec "$@"')
        self.set_user(1000, "users")
        found = run("pkg-config", "--cflags", "hwloc", "fmt", "CLI11", "RapidJSON", "numa").stdout.strip()
        fetched = os.environ.get("DEPS", ROOT / ".deps")
        self.env = {
            "PATH": str(self.bin),
            "LOG": str(self.log),
            "DEPS": str(self.deps),
            "CC": "sh",
            "CXX": shlex.join([shutil.which(CXX[0]), *CXX[1:], f"-I{self.old_header.parent}"]),
            "CPPFLAGS": f"{found} -isystem {fetched}/include",
        }

    def script(self, name, body):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.bin / name).chmod(0o755)

    def set_user(self, number, groups):
        self.script("id", f'if [ "$1" = -u ]; then echo {number}; else echo {groups}; fi')

    def add_manager(self, name, has_new_hwloc=True):
        supply = f"case $* in *hwloc*) rm {self.old_header} ;; esac" if has_new_hwloc else ""
        self.script(name, f'echo "{name} $*" >>$LOG; {supply}')

    def calls(self):
        return self.log.read_text()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_plain_make_names_the_version_and_how_to_get_it_and_installs_nothing(machine, tmp_path):
    machine.add_manager("dnf")
    machine.add_manager("micromamba")
    result = run(shutil.which("make"), "-C", ROOT, f"BUILD={tmp_path}/build", env=machine.env)
    assert result.returncode != 0
    assert result.stderr.startswith("Missing: hwloc 2.4 or later.\n")
    assert "'make demo'" in result.stderr and "dnf install hwloc-devel\n" in result.stderr
    assert machine.calls() == ""


@pytest.mark.parametrize(("user", "groups"), [(0, "root"), (1000, "users wheel")])
@pytest.mark.parametrize(
    ("manager", "package"), [("apt-get", "libhwloc-dev"), ("dnf", "hwloc-devel"), ("zypper", "hwloc-devel")]
)
def test_only_missing_packages_are_installed_and_sudo_only_if_needed(machine, manager, package, user, groups):
    machine.add_manager(manager)
    machine.add_manager("micromamba")
    machine.set_user(user, groups)
    said = output(*INSTALL, env=machine.env)
    assert said == f"Installing missing packages{' with sudo' if user else ''}: {package}\n"
    calls = machine.calls()
    assert re.search(rf"^{manager} .*install( --\S+)* {package}\n\Z", calls, re.MULTILINE)
    assert ("sudo" in calls) == (user != 0) and "micromamba" not in calls
    assert output(*INSTALL, env=machine.env) == "" and machine.calls() == calls


@pytest.mark.parametrize("client", ["micromamba", "mamba", "conda"])
def test_a_plain_user_gets_them_from_conda_forge_and_sudo_is_not_tried(machine, client):
    machine.add_manager("dnf")
    machine.add_manager(client)
    output(*INSTALL, env=machine.env)
    (call,) = machine.calls().splitlines()
    assert call.startswith(client) and f"--prefix {machine.deps} " in call
    assert call.endswith("--override-channels --channel conda-forge libhwloc>=2.4")


def test_conda_forge_stands_in_for_a_package_that_is_too_old(machine):
    machine.add_manager("dnf", has_new_hwloc=False)
    machine.add_manager("micromamba")
    machine.set_user(0, "root")
    output(*INSTALL, env=machine.env)
    assert [call.split()[0] for call in machine.calls().splitlines()] == ["dnf", "micromamba"]


def test_what_cannot_be_had_is_named(machine):
    result = run(*INSTALL, "guest", env=machine.env)
    assert result.returncode == 1 and "micromamba" in result.stderr
    assert re.search(r"^Missing: hwloc 2.4 or later; .*qemu-system-arm", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(("plain", "chosen"), [("8", "g++-13"), ("11.4.0", "g++")])
def test_a_newer_compiler_is_found_beside_an_old_one(machine, plain, chosen):
    machine.script("g++", f"echo {plain}")
    machine.script("g++-13", "echo 13")
    assert output(ROOT / "scripts/find-compiler", env=machine.env) == f"{chosen}\n"


def test_it_links_where_libstdcxx_has_no_static_archive(tmp_path):
    for part in ("obj", "kernels", "lib", "libexec"):
        shutil.copytree(BUILD / part, tmp_path / part, symlinks=True)
    compiler = tmp_path / "c++"
    compiler.write_text(
        f'#!/bin/sh\ncase $* in *-static-libstdc++*) exit 1 ;; esac\nexec {shlex.join(CXX)} "$@"\n'
    )
    compiler.chmod(0o755)
    output("make", "-C", ROOT, f"BUILD={tmp_path}", f"CXX={compiler}", tmp_path / "bin/topo", timeout=900)
    assert "libstdc++" in output("ldd", tmp_path / "bin/topo")
    assert "NUMA domains:" in output(tmp_path / "bin/topo")


def test_the_tour_visits_all_four_tools():
    tour = output(ROOT / "scripts/demo", BUILD)
    assert "NUMA domains:" in tour
    assert re.search(r"^thread 0 touched 1000 pages and may run on CPU \d+$", tour, re.MULTILINE)
    assert "| page-faults " in tour
    assert re.search(r"^L1 .*^L2 .*^Memory +\d+\.\d GB/s .* triad_", tour, re.MULTILINE | re.DOTALL)
    analysis = tour[tour.index("Analysis of ") :]
    assert re.search(r"^count_similar .*% +similar.c:\d+$", analysis, re.MULTILINE)
    assert ". serial_time" in analysis or len(os.sched_getaffinity(0)) == 1
