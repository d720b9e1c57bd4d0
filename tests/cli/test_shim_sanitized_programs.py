"""A sanitized program that runs without pin runs under it too, and is pinned."""

import os

import pytest

from probes import in_order, masks
from support import LLVM, output, program, require, unavailable

# The sanitizers cannot cope with as much address randomisation as newer kernels have.
FIXED_ADDRESSES = ("setarch", os.uname().machine, "-R")


def sanitized(compiler, kind, *flags):
    name = "_".join(["sanitized", compiler, kind, *flags])
    if compiler == "clang":
        compiler = f"clang-{LLVM}"
        require(compiler)
        runtimes = output(compiler, "-print-runtime-dir").strip()
        if not os.path.isdir(runtimes):
            unavailable(f"libclang-rt-{LLVM}-dev is not installed")
        flags = (*flags, f"-Wl,-rpath,{runtimes}")
    return program("sanitized.c", name, "-pthread", f"-fsanitize={kind}", *flags, compiler=compiler)


@pytest.mark.parametrize(
    "build",
    ["gcc address", "gcc thread", "gcc leak", "clang address", "clang thread", "clang memory"],
)
def test_each_sanitizer(pinned, two_cpus, build, tmp_path):
    command = [*FIXED_ADDRESSES, sanitized(*build.split())]
    # That runtime is part of the executable, so the thread that it starts first passes for a worker.
    skip = ["--skip", "0x1"] if build == "clang thread" else []
    assert pinned(*command, options=skip) == in_order(two_cpus)
    assert pinned(*command, options=[*skip, "--verify", "-o", tmp_path / "out.json"]) == in_order(two_cpus)
    counting = ("perfctr", "--counters-for", "own-cpus", "-o", os.devnull, "-C", "P:{},{}".format(*two_cpus))
    assert masks(output(*counting, *skip, *command)) == in_order(two_cpus)


@pytest.mark.parametrize(
    "build", ["gcc address", "gcc address -DOWN_DEFAULTS", "clang address -shared-libasan -DOWN_DEFAULTS"]
)
def test_asan_options_set_or_cleared_on_the_way(pinned, two_cpus, build):
    probe, launcher = sanitized(*build.split()), program("sanitized.c", "unsanitized", "-pthread")
    ways = [
        ["sh", "-c", 'ASAN_OPTIONS=detect_leaks=0 "$0"'],
        ["env", "-u", "ASAN_OPTIONS"],
        ["env", "ASAN_OPTIONS="],
        ["env", "ASAN_OPTIONS=verify_asan_link_order=1"],
        [launcher, "spawn"],
        [launcher, "system"],
    ]
    if "OWN_DEFAULTS" not in build:
        ways.append([launcher, "kernel"])
    for way in ways:
        assert pinned(*FIXED_ADDRESSES, *way, probe) == in_order(two_cpus), way


def test_the_users_options_are_kept_and_an_environment_without_the_library_is_left_alone(two_cpus):
    pin = ["pin", "-c", "P:{},{}".format(*two_cpus), "env"]
    seen = output(*pin, "ASAN_OPTIONS=exitcode=9", "env", "env", "printenv", "ASAN_OPTIONS")
    assert seen == "exitcode=9:verify_asan_link_order=0\n"
    assert output(*pin, "-i", "ONLY=this", "env") == "ONLY=this\n"
