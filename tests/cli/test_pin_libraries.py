"""The pools of compute libraries, and OpenMP runtimes that cannot be had here, for which a copy stands in."""

import json
import os
import shutil

import pytest

import probes
from probes import in_order, masks
from support import LLVM, output, program, require

POOLS = (
    *(
        "libopenblasp-r0.3.21.so",
        "libopenblas64_p-r0-0cf96a72.3.23.dev.so",
        "libscipy_openblas64_-32a4b2a6.so",
    ),
    *("libblas.so.3", "libcblas.so.3", "libblis-mt.so.4", "libmkl_core.so.2", "libarmpl_lp64_mp.so"),
    *("libflexiblas_openblas-threads.so", "libfftw3f_threads.so.3"),
)
RUNTIMES = ("libcraymp.so.1", "libfjomp.so", "libxlsmp.so.1")
# It reads /proc, since asking through the C library frees a main thread that is held for a pool.
PRELUDE = """
import ctypes, os, sys
def show(label, tid):
    status = open(f"/proc/self/task/{tid}/status").read()
    mask = int(status.split("Cpus_allowed:")[1].split()[0].replace(",", ""), 16)
    print(label, *(cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1), flush=True)
def show_all():
    for number, tid in enumerate(sorted(map(int, os.listdir("/proc/self/task")))):
        show(f"t{number}", tid)
"""


@pytest.fixture
def python(pinned):
    require(
        "/usr/lib/python3/dist-packages/numpy", f"/usr/lib/{os.uname().machine}-linux-gnu/openblas-pthread"
    )
    return lambda script, *arguments, **more: pinned(
        "/usr/bin/python3", "-c", PRELUDE + script, *arguments, **more
    )


@pytest.mark.parametrize("name", POOLS + RUNTIMES)
def test_their_threads_get_an_entry_each(pinned, two_cpus, tmp_path, name):
    assert pinned(*probes.with_pool(tmp_path, name)) == in_order(two_cpus)


@pytest.mark.parametrize("name", ["libblast.so", "libmpi.so.40"])
def test_other_libraries_threads_stay_helpers(pinned, two_cpus, tmp_path, name):
    assert pinned(*probes.with_pool(tmp_path, name)) == dict.fromkeys(("t0", "t1"), sorted(two_cpus))


@pytest.mark.parametrize("main", ["lazy", "now"])
def test_numpy_computes_on_every_entry_without_a_finding(python, two_cpus, tmp_path, main):
    script = "import numpy; a = numpy.ones((900, 900)); a @ a; show_all()"
    assert python(script, options=["--main", main, "-o", tmp_path / "p.json"]) == in_order(two_cpus)
    report = json.loads((tmp_path / "p.json").read_text())
    assert [thread["role"] for thread in report["threads"]] == ["main", "worker"]
    assert "floating_thread" not in probes.finding_kinds(report) and "overridden" not in probes.finding_kinds(
        report
    )


def test_a_second_blas_has_the_same_entries(python, two_cpus, tmp_path):
    """As when SciPy's wheel follows NumPy's."""
    second = probes.with_pool(tmp_path, "libscipy_openblas-6cdc3b4a.so")[1]
    assert python("import numpy; ctypes.CDLL(sys.argv[1]).run_team()", second) == in_order(two_cpus)


def test_a_program_that_counts_its_cpus_after_loading_numpy_finds_them_all(python, two_cpus):
    assert python("import numpy; print('own', *sorted(os.sched_getaffinity(0)))") == {"own": sorted(two_cpus)}


@pytest.mark.parametrize("compiler", ["cc", f"clang-{LLVM}"])
def test_openmp_that_is_loaded_after_numpy_finds_all_cpus(python, two_cpus, compiler):
    require(f"/usr/lib/llvm-{LLVM}/lib/libomp.so")
    library = program("openmp.c", f"team_{compiler}.so", "-fopenmp", "-shared", "-fPIC", compiler=compiler)
    found = python("import numpy; ctypes.CDLL(sys.argv[1]).run_team()", library)
    assert found == in_order(two_cpus) | {"processors": [2]}


def test_a_wheels_copy_of_libgomp_is_a_runtime(two_cpus, tmp_path):
    original = output("cc", "-print-file-name=libgomp.so.1").strip()
    copy = shutil.copy(original, tmp_path / "libgomp-a34b3233.so.1")
    report = tmp_path / "p.json"
    cpus = "P:{},{}".format(*two_cpus)
    output("pin", "-c", cpus, "-o", report, probes.openmp(), env={"LD_PRELOAD": str(copy)})
    worker = json.loads(report.read_text())["threads"][1]
    assert (worker["role"], worker["library"]) == ("openmp", "libgomp-a34b3233.so.1")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_processes_of_a_pool_do_not_meet_on_the_first_entries(python, two_cpus, method):
    child = PRELUDE + "import numpy; a = numpy.ones((300, 300)); a @ a; show_all()"
    script = (
        "import multiprocessing, numpy;"
        "multiprocessing.get_context(sys.argv[1]).Process(target=exec, args=(sys.argv[2], {})).start()"
    )
    assert python(script, method, child) == dict.fromkeys(("t0", "t1"), sorted(two_cpus))


def test_programs_that_a_script_starts_do_not_meet_on_the_first_entry(two_cpus, tmp_path):
    command = probes.with_pool(tmp_path, "libopenblas.so.0")
    found = masks(output("pin", "-c", "P:{},{}".format(*two_cpus), "sh", "-c", '"$@" & wait', "-", *command))
    assert found == {"t0": sorted(two_cpus), "t1": [two_cpus[1]]}
