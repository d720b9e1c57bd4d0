"""Where threads end up under pin, as the kernel reports it. `a` and `b` are the list's two CPUs."""

import pytest

import probes
from probes import in_order, masks
from support import output


@pytest.fixture
def pinned(two_cpus):
    def run_pinned(*command, options=(), **environment):
        return masks(output("pin", "-c", "P:{},{}".format(*two_cpus), *options, *command, env=environment))

    return run_pinned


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


def test_openmp_threads_follow_the_list_and_see_all_of_it(pinned, two_cpus):
    assert pinned(probes.openmp()) == in_order(two_cpus) | {"processors": [2]}


def test_the_main_thread_waits_for_a_worker_unless_told_otherwise(pinned, two_cpus):
    assert pinned(probes.threads(), "alone") == {"t0": sorted(two_cpus)}
    assert pinned(probes.threads(), "alone", options=["--main", "now"]) == {"t0": two_cpus[:1]}


def test_a_skipped_thread_keeps_the_list_and_uses_no_entry(pinned, two_cpus):
    a, b = two_cpus
    assert pinned(probes.threads(), "pool", 2, options=["-s", "0x1"]) == {"t0": [a], "t1": [b, a], "t2": [b]}


def test_a_program_that_pins_itself_is_left_alone(pinned, two_cpus):
    a, b = two_cpus
    assert pinned(probes.threads(), "attribute", a)["t1"] == [a]
    assert pinned(probes.threads(), "self", b) == in_order([b, b, b])


def test_child_processes_get_the_whole_list(pinned, two_cpus):
    children = {f"child{way}": sorted(two_cpus) for way in range(6)}
    assert pinned(probes.threads(), "children") == in_order(two_cpus) | children
