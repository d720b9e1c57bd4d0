"""libnumawise.so on the host. Where pages really go is tested in the guests."""

import errno
import re
import signal
from pathlib import Path

import pytest

from library import compiles_alone, contend_under_thread_sanitizer, example, migrating
from support import BUILD, output, run


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("placed_memory.cpp", "interleaved  node"),
        ("queues_openmp.cpp", "blocks were local"),
        ("queues_tbb.cpp", "blocks were local"),
        ("access_pattern.cpp", "1 plan for 4 loops"),
        ("next_touch.c", "the sum is 4194304"),
        ("next_touch.f90", "the sum is 4194304"),
    ],
)
def test_the_examples_build_and_run(name, said):
    assert said in output("pin", example(name))


def test_each_public_header_stands_alone():
    headers = [path for path in (BUILD / "include/numawise").iterdir() if path.suffix in (".h", ".hpp")]
    assert len(headers) > 5
    for header in headers:
        compiles_alone(header)


def test_the_library_exports_its_headers_and_nothing_else():
    library = BUILD / "lib/libnumawise.so"
    declared = "".join(path.read_text() for path in (BUILD / "include/numawise").glob("*.h*"))
    names = re.findall(r" [TWVDB] (?:numawise::)?(\w+)", output("nm", "-DC", "--defined-only", library))
    assert len(names) > 50 and [name for name in names if name not in declared] == []
    assert "hwloc" not in output("objdump", "-pT", library)
    assert not re.search(r"libnuma[._]", output("objdump", "-pT", library))


def test_pin_takes_no_constructor_out_of_libnumas_archive():
    assert "numa_init" not in output("nm", BUILD / "bin/pin").split()


def test_queues_and_loops_are_clean_under_thread_sanitizer():
    # The sanitizer cannot cope with as much address randomisation as newer kernels have.
    fixed = ["setarch", "-R"] if run("setarch", "-R", "true").returncode == 0 else []
    result = run(*fixed, contend_under_thread_sanitizer())
    assert (result.returncode, result.stderr) == (0, "")


def steps(words, status=0):
    result = run(migrating(), *words.split())
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout.splitlines()


def test_data_survives_threads_that_touch_and_arm_at_once():
    assert steps("fill arm4 race0") == ["arm 0", "intact"]


@pytest.mark.parametrize("fault", ["protect fault", "unmap fault", "send"])
@pytest.mark.parametrize("handler", ["", "chaining-handler arm0 touch4"])
def test_a_real_fault_still_crashes(fault, handler):
    assert "caught" not in " ".join(steps(f"fill arm0 touch4 {handler} {fault}", -signal.SIGSEGV))


@pytest.mark.parametrize(
    "order",
    [
        "own-handler arm0",
        "arm0 asking-handler",
        "arm0 own-handler arm0",
        "own-handler arm0 chaining-handler",
        "arm0 own-handler " * 20 + "arm0",
    ],
)
def test_the_programs_own_handler_gets_real_faults_and_no_others(order):
    assert steps(f"fill {order} fault check protect fault fault")[-4:] == [
        "caught 0",
        "intact",
        "caught 1",
        "caught 1",
    ]


def test_system_calls_fail_on_armed_pages_until_they_are_cancelled():
    assert steps("fill arm0 read cancel read") == ["arm 0", f"read {errno.EFAULT}", "cancel 0", "read 0"]


def test_cancelling_less_than_a_page_frees_it():
    assert steps("fill arm0 length1 cancel read")[-1] == "read 0"


def test_handlers_may_touch_armed_pages_during_a_fork():
    assert steps("fill at-fork arm0 fork check")[1:] == ["child 0", "intact"]


def test_ranges_that_cannot_be_armed_are_refused():
    assert steps("protect arm0 unmap arm0 pull") == [
        f"arm -{errno.EACCES}",
        f"arm -{errno.ENOMEM}",
        f"pull -{errno.ENOMEM}",
    ]
    assert steps("from1 length4 arm0 read") == ["arm 0", "read 0"]


def test_touching_every_other_page_leaves_mappings_for_others():
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    assert steps(f"small{8 * min(limit, 1 << 20)} arm4 touch8 map-more touch4") == ["arm 0", "mapped 1"]
