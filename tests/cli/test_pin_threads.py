"""Where threads end up under pin, as the kernel reports it. `a` and `b` are the list's two CPUs."""

import pytest

import probes
from probes import in_order
from support import output, program, require


@pytest.mark.parametrize(
    ("arguments", "entries"),
    [
        (["pool", 1], [0, 1]),
        (["pool", 4], [0, 1, 0, 1, 0]),
        (["c11"], [0, 1]),
        (["nested"], [0, 1, 0]),
        (["rebuilt", 1], [0, 1, 1, 1]),
    ],
    ids=lambda value: "-".join(map(str, value)),
)
def test_threads_follow_the_list(pinned, two_cpus, arguments, entries):
    assert pinned(probes.threads(), *arguments) == in_order(two_cpus[entry] for entry in entries)


def test_the_main_thread_waits_for_a_worker_unless_told_otherwise(pinned, two_cpus):
    assert pinned(probes.threads(), "alone") == {"t0": sorted(two_cpus)}
    assert pinned(probes.threads(), "alone", options=["--main", "now"]) == {"t0": two_cpus[:1]}


def test_a_skipped_thread_keeps_the_list_and_uses_no_entry(pinned, two_cpus):
    a, b = two_cpus
    assert pinned(probes.threads(), "pool", 2, options=["-s", "0x1"]) == {"t0": [a], "t1": [b, a], "t2": [b]}


def test_a_program_that_pins_itself_is_left_alone(pinned, two_cpus):
    a, b = two_cpus
    assert pinned(probes.threads(), "attribute", a)["t1"] == [a]
    for cpu in (a, b):
        assert pinned(probes.threads(), "self", cpu) == in_order([cpu] * 3)


def test_std_thread(pinned, two_cpus):
    assert pinned(program("runtimes.cpp", "std_thread", "-pthread")) == in_order(two_cpus)


def test_a_thread_from_a_library_constructor(pinned, two_cpus):
    library = program("early_library.cpp", "libearly.so", "-shared", "-fPIC", "-pthread")
    command = [
        program("threads.c", "threads_early", "-pthread", "-Wl,--no-as-needed", library, "-lstdc++"),
        "pool",
        1,
    ]
    assert pinned(*command) == in_order(two_cpus) | {"early0": sorted(two_cpus)}
    assert pinned(*command, options=["--worker", "libearly"]) == in_order(two_cpus) | {"early0": two_cpus[1:]}


def test_a_program_built_with_address_sanitizer(pinned, two_cpus):
    sanitized = program("threads.c", "threads_asan", "-pthread", "-fsanitize=address")
    assert pinned(sanitized, "pool", 1) == in_order(two_cpus)


@pytest.mark.parametrize(
    "between",
    [
        ["env"],
        ["/usr/bin/time", "-o", "/dev/null"],
        ["sh", "-c", '"$@"; true', "-"],
        ["bash", "-c", 'exec "$@"', "-"],
    ],
    ids=lambda words: words[0],
)
@pytest.mark.parametrize("main", ["lazy", "now"])
def test_other_programs_in_between(pinned, two_cpus, between, main):
    require(between[0])
    assert pinned(*between, probes.threads(), "pool", 1, options=["--main", main]) == in_order(two_cpus)
    assert pinned(*between, probes.openmp(), options=["--main", main]) == in_order(two_cpus) | {
        "processors": [2]
    }


def test_a_script(pinned, two_cpus, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\n{probes.threads()} pool 1\n")
    script.chmod(0o755)
    assert pinned(script) == in_order(two_cpus)


def test_background_jobs_are_not_put_on_one_cpu(pinned, two_cpus):
    jobs = pinned("sh", "-c", '"$0" child 1 & "$0" child 2 & wait', probes.threads())
    assert jobs == {"child1": sorted(two_cpus), "child2": sorted(two_cpus)}


@pytest.mark.parametrize("main", ["lazy", "now"])
def test_an_inner_taskset_is_respected(pinned, two_cpus, main):
    for cpu in two_cpus:
        inner = ["taskset", "-c", cpu, probes.threads(), "pool", 2]
        assert pinned(*inner, options=["--main", main]) == in_order([cpu] * 3)
        team = pinned("taskset", "-c", cpu, probes.openmp(), options=["--main", main])
        assert team == in_order([cpu] * 2) | {"processors": [1]}


def test_an_inner_pin_replaces_the_list(pinned, two_cpus):
    inner = ["pin", "-c", "P:{1},{0}".format(*two_cpus), probes.threads(), "pool", 1]
    assert pinned(*inner, options=["-s", "1"]) == in_order(reversed(two_cpus))


def test_many_short_threads_leave_the_list_as_it_was(two_cpus):
    assert (
        output("pin", "-c", "P:{},{}".format(*two_cpus), probes.threads(), "churn", 20000)
        == f"t0 {two_cpus[0]}\n"
    )


def test_child_processes_get_the_whole_list(pinned, two_cpus):
    children = {f"child{way}": sorted(two_cpus) for way in range(6)}
    assert pinned(probes.threads(), "children") == in_order(two_cpus) | children
