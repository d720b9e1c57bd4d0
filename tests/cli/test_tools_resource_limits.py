"""Pinning after fork, cancel and dlclose, and the documented limits under a cap on memory and CPU time."""

import resource

import pytest

import probes
from probes import masks
from support import output, program, refusal


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (500_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("options", [(), ("--verify", "-o", "/dev/null")], ids=["plain", "verified"])
@pytest.mark.parametrize("way", ["fork", "cancel", "dlclose"])
def test_threads_are_still_pinned_after(way, options, two_cpus):
    library = program("early_library.cpp", "libunloaded.so", "-shared", "-fPIC", "-pthread")
    probe = program("fork_cancel_unload.c", "fork_cancel_unload", "-pthread", "-ldl")
    (cpu,) = masks(output("pin", "-c", "P:{},{}".format(*two_cpus), *options, probe, way, library))["last0"]
    assert cpu in two_cpus


def test_a_hundred_thousand_short_threads(pinned, two_cpus):
    assert pinned(probes.threads(), "churn", 100_000) == {"t0": two_cpus[:1]}


@pytest.mark.parametrize(
    ("tool", "arguments", "limit"),
    [
        ("topo", ("--topology", "package:9 core:1024 pu:1"), "8192"),
        ("topo", ("--topology", "package:1025 [numa] core:1 pu:1"), "1024"),
        ("pin", ("-p", "-c", "0," * 33_000 + "0"), "64 kB"),
        ("pin", ("-p", "-c", "E:N:20000", "--oversubscribe"), "16384"),
        ("pin", ("-p", "--ranks", "auto", "--local-size", "8193"), "8192"),
        ("perfctr", ("-g", "/dev/zero", "true"), "1 MB"),
        ("perfctr", ("--report", *["x"] * 10_001), "10000"),
        ("bench", ("-t", "/dev/zero"), "1 MB"),
        ("bench", ("-t", "triad", "--size", "900TB"), "available"),
        ("bench", ("jacobi", "--size", "60000x60000x60000"), "available"),
        ("bench", ("node", "--size", "900TB"), "available"),
    ],
)
def test_a_limit_is_named_at_once(tool, arguments, limit):
    assert limit in refusal(tool, *arguments, preexec_fn=capped)


def test_deep_formulas(tmp_path):
    (tmp_path / "deep.txt").write_text("loop a[i] = " + "(" * 400_000 + "b[i]" + ")" * 400_000 + "\n")
    assert "200" in refusal("bench", "-t", tmp_path / "deep.txt", preexec_fn=capped)
    for line in ("METRICS\nDeep {}", "Q = {}"):
        (tmp_path / "g.txt").write_text(
            "EVENTSET\nF page-faults\n" + line.format("(" * 201 + "F" + ")" * 201)
        )
        assert "limit of 200" in refusal("perfctr", "-g", tmp_path / "g.txt", "true", preexec_fn=capped)


@pytest.mark.parametrize(
    "command", ["topo -g", "pin -p -c M:scatter", "pin -p --ranks auto --local-size 2048", "bench node"]
)
def test_the_largest_machine_fits_the_cap(command):
    assert output(
        *command.split(), "--topology", "package:16 l3:8 [numa] l2:32 core:1 pu:2", preexec_fn=capped
    )
