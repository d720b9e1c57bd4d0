"""What the command-line and guest tests share: running the built programs, and building probes for them."""

import contextlib
import fcntl
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("NUMAWISE_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
HELLO = BUILD / "examples" / "hello_threads"
TWO_SOCKETS = ROOT / "tests" / "data" / "two-sockets.xml"
SHARED = ROOT.parent / "shared"
CC = shlex.split(os.environ.get("CC", "cc"))
CXX = shlex.split(os.environ.get("CXX", "c++"))
LLVM = subprocess.check_output([ROOT / "scripts/packages", "llvm"], text=True).strip()
MARKER_FLAGS = (f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lnumawise-marker")
ARCHITECTURE = "arm64" if os.uname().machine == "aarch64" else "amd64"  # As Debian says it.
FAILURE_STATUS = {"topo": 2, "bench": 2, "pin": 125, "perfctr": 125}

# The developer's own OpenMP and make settings must not reach the programs under test.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("OMP_", "KMP_", "GOMP_", "SLURM_", "PBS_", "MAKE", "MFLAGS", "NUMAWISE_"))
} | {"XDG_CONFIG_HOME": "/nonexistent", "PATH": f"{BIN}:{os.environ['PATH']}", "OMP_WAIT_POLICY": "passive"}


def unavailable(reason):
    """Skips a test whose tools are missing. CI installs them all, so there it is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"cannot be skipped in CI: {reason}")
    pytest.skip(reason)


def require(*needs):
    """Programs on PATH, or files."""
    for need in needs:
        if not shutil.which(need) and not (need.startswith("/") and os.path.exists(need)):
            unavailable(f"{need} is not installed")


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"public test data is absent: ../shared/{name}")
    return path


def recorded_machines():
    """Test parameters: a path for each recorded machine, or one skip."""
    paths = sorted((SHARED / "machines").glob("*.xml"))
    absent = pytest.mark.skip(reason="public test data is absent: ../shared/machines")
    return [pytest.param(path, id=path.stem) for path in paths] or [pytest.param(None, marks=absent)]


def run(*command, env=None, timeout=120, **options):
    return subprocess.run(
        [str(word) for word in command],
        env=ENVIRONMENT | (env or {}),
        timeout=timeout,
        **({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options),
    )


def output(*command, **options):
    """The stdout of a command that must succeed."""
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def document(tool, *arguments, **options):
    return json.loads(output(tool, "--json", *arguments, **options))


def refusal(tool, *arguments, **options):
    """The error of a tool that must fail in the standard way: its status, one line, nothing on stdout."""
    result = run(tool, *arguments, **options)
    assert result.returncode == FAILURE_STATUS[tool], result.stdout + result.stderr
    assert not result.stdout
    error = re.sub(r"bench: warning: the (samples are noisy|machine is busy).*\n", "", result.stderr)
    assert error.startswith(f"{tool}: ") and error.count("\n") == 1, error
    assert "internal error" not in error
    return error


def numbers(text):
    return [int(word) for word in text.replace(",", " ").split()]


def unprivileged():
    """Options for run() that drop root, if the tests have it."""
    return {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def make(*arguments, **options):
    """The output of make in the checkout, for the build tree that is being tested."""
    return output(
        "make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments, timeout=1800, **options
    )


@functools.cache
def program(source, name, *flags, compiler=None):
    """Builds tests/programs/`source` into the build tree, where guests see it too."""
    target = BUILD / "tests" / "programs" / os.environ.get("PYTEST_XDIST_WORKER", "") / name
    target.parent.mkdir(parents=True, exist_ok=True)
    driver = [compiler] if compiler else CXX if source.endswith(".cpp") else CC
    require(driver[0])
    warnings = ["-Wall", "-Wextra", "-Werror"]
    output(*driver, "-O1", "-D_GNU_SOURCE", *warnings, ROOT / "tests/programs" / source, "-o", target, *flags)
    return target


@contextlib.contextmanager
def locked(name):
    """Keeps other workers of pytest out. Yields the lock's file, where they can leave each other a note."""
    with (BUILD / f"{name}.lock").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield file


def unpacked(architecture, *packages):
    """A directory with Debian's packages and their dependencies, none of them installed."""
    require("apt-get")
    directory = BUILD / "sysroots" / f"{packages[0]}-{architecture}"
    with locked(directory.name):
        if not (directory / "complete").exists():
            fetched = run(ROOT / "tests/rig/sysroot", architecture, directory, *packages, timeout=600)
            if fetched.returncode != 0:
                unavailable(f"Debian's {packages[0]} for {architecture} is not to be had: {fetched.stderr}")
            (directory / "complete").touch()
    return directory
