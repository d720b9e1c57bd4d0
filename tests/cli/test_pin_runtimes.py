"""pin with real runtimes and libraries, and with programs that it cannot reach. No test uses a skip mask."""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import probes
from probes import in_order, masks
from support import LLVM, ROOT, output, program, require, run, unprivileged

LLVM_LIBRARIES = f"/usr/lib/llvm-{LLVM}/lib"
PYTHON_PROBE = ROOT / "tests/programs/python_threads.py"


def with_libomp(name, *flags):
    require(f"{LLVM_LIBRARIES}/libomp.so")
    return program("openmp.c", name, "-fopenmp", *flags, compiler=f"clang-{LLVM}")


def loaded(library):
    return [program("load_library.c", "load_library", "-ldl", "-pthread"), library]


OPENMP = {
    "libgomp": lambda: [probes.openmp()],
    "libomp": lambda: [with_libomp("openmp_llvm")],
    "static": lambda: [program("openmp.c", "openmp_static", "-fopenmp", "-static", "-lgomp", "-ldl")],
    "libomp-then-libgomp": lambda: [
        with_libomp("openmp_both", "-Wl,--no-as-needed", "-lomp", f"-L{LLVM_LIBRARIES}", "-l:libgomp.so.1")
    ],
    "libgomp-then-libomp": lambda: [
        program("openmp.c", "openmp_both_gnu", "-fopenmp", "-Wl,--no-as-needed", "-lgomp", "-l:libomp.so.5")
    ],
    "libgomp-by-dlopen": lambda: loaded(program("openmp.c", "team_gnu.so", "-fopenmp", "-shared", "-fPIC")),
    "libomp-by-dlopen": lambda: loaded(with_libomp("team_llvm.so", "-shared", "-fPIC")),
}
both_runtimes = pytest.mark.parametrize("runtime", ["libgomp", "libomp"])


@pytest.fixture
def team(two_cpus):
    """An OpenMP probe's threads in list order, and omp_get_num_procs() seeing the whole list."""
    return in_order(two_cpus) | {"processors": [2]}


@pytest.mark.parametrize("build", OPENMP)
def test_openmp_builds(two_cpus, team, build):
    require(f"{LLVM_LIBRARIES}/libomp.so")
    result = run("pin", "-c", "P:{},{}".format(*two_cpus), *OPENMP[build]())
    assert (masks(result.stdout), result.stderr) == (team, "")


@pytest.mark.parametrize("build", [build for build in OPENMP if "dlopen" not in build])
def test_pinning_the_main_thread_at_once_does_not_shrink_the_team(pinned, team, build):
    if "libomp" in build:
        require(f"{LLVM_LIBRARIES}/libomp.so")
    assert pinned(*OPENMP[build](), options=["--main", "now"]) == team


@both_runtimes
@pytest.mark.parametrize("mode", ["hidden-helpers", "resized", "idle-thread"])
def test_openmp_after_other_threads(pinned, team, runtime, mode):
    assert pinned(*OPENMP[runtime](), mode) == team


@both_runtimes
@pytest.mark.parametrize(
    "setting",
    [
        "OMP_PLACES=sockets",
        "OMP_PROC_BIND=false",
        "KMP_AFFINITY=disabled",
        "GOMP_CPU_AFFINITY=0",
        "OMP_NUM_THREADS=",
        "OMP_NUM_THREADS=2,1",
    ],
)
def test_the_sites_own_settings(pinned, team, runtime, setting):
    assert pinned(*OPENMP[runtime](), **dict([setting.split("=")])) == team


@both_runtimes
def test_more_and_fewer_threads_than_cpus(pinned, two_cpus, runtime):
    for count in (1, 5):
        found = pinned(*OPENMP[runtime](), OMP_NUM_THREADS=str(count))
        assert found == in_order((two_cpus * 3)[:count]) | {"processors": [2]}


@pytest.mark.parametrize("build", ["libgomp-by-dlopen", "libomp-by-dlopen"])
def test_a_loaded_runtime_that_is_first_used_after_a_thread(pinned, team, build):
    assert pinned(*OPENMP[build](), "after-a-thread") == team


def test_teams_of_one_leave_a_pool_and_a_late_loader_where_they_are(pinned, two_cpus):
    pool = pinned(probes.openmp(), "pool", OMP_NUM_THREADS="1")
    assert pool == in_order((two_cpus * 2)[:3]) | {"processors": [2]}
    assert pinned(*OPENMP["libgomp-by-dlopen"](), OMP_NUM_THREADS="1")["t0"] == sorted(two_cpus)


def test_the_manuals_way_to_keep_libomp_from_binding_a_pool(pinned, two_cpus):
    unbound = ("env", "-u", "OMP_PLACES", "-u", "OMP_PROC_BIND", "KMP_AFFINITY=disabled")
    pool = pinned(*unbound, *OPENMP["libomp"](), "pool", OMP_NUM_THREADS="1")
    assert [pool["t1"], pool["t2"]] == [[two_cpus[1]], [two_cpus[0]]]


def test_an_inner_pin_sizes_the_team_anew_unless_the_user_has(pinned, two_cpus):
    inner = ("pin", "-q", "-c", f"P:{two_cpus[1]}", probes.openmp())
    assert pinned(*inner) == {"t0": [two_cpus[1]], "processors": [1]}
    assert "t1" in pinned(*inner, OMP_NUM_THREADS="2")


def test_libomp_may_report_its_binding(two_cpus, team):
    result = run(
        "pin", "-c", "P:{},{}".format(*two_cpus), *OPENMP["libomp"](), env={"KMP_AFFINITY": "verbose"}
    )
    assert masks(result.stdout) == team and "bound to OS proc" in result.stderr


@pytest.mark.parametrize("build", ["libomp", "libomp-by-dlopen"])
def test_verify_ignores_that_libomp_unbinds_at_exit(two_cpus, tmp_path, build):
    output("pin", "-c", "P:{},{}".format(*two_cpus), "--verify", "-o", tmp_path / "r.json", *OPENMP[build]())
    threads = json.loads((tmp_path / "r.json").read_text())["threads"]
    assert [thread["actual_cpus"] for thread in threads] == [[cpu] for cpu in two_cpus]


@both_runtimes
@pytest.mark.parametrize("spare", [0, 2])
def test_nested_teams_divide_the_list(two_cpus, runtime, spare):
    first, second = two_cpus
    cpus = [first, first, second, second]
    expression = "P:" + ",".join(map(str, cpus + [first] * spare))
    said = output("pin", "-q", "-c", expression, *OPENMP[runtime](), "nested", env={"OMP_NUM_THREADS": "2,2"})
    assert masks(said) == in_order(cpus)


@both_runtimes
def test_fork_and_exec_from_an_openmp_program(pinned, two_cpus, team, runtime):
    assert pinned(*OPENMP[runtime](), "exec", probes.threads(), "child", 0) == team | {
        "child0": sorted(two_cpus)
    }


@pytest.mark.parametrize("flags", [[], ["-Wl,--no-as-needed", "-lgomp"]], ids=["alone", "beside-libgomp"])
def test_tbb(pinned, two_cpus, flags):
    require("/usr/include/tbb")
    probe = program("runtimes.cpp", f"tbb{len(flags)}", "-DWITH_TBB", "-pthread", "-ltbb", *flags)
    assert pinned(probe) == in_order(two_cpus)
    assert pinned(probe, "after-a-thread") == in_order(two_cpus)
    assert pinned(probe, options=["--main", "now"]) == in_order(two_cpus)
    assert pinned(probe, OMP_NUM_THREADS="1") == in_order(two_cpus)


def test_tbb_that_is_loaded_and_first_used_after_a_thread(pinned, two_cpus):
    require("/usr/include/tbb")
    library = program("runtimes.cpp", "tbb.so", "-DWITH_TBB", "-shared", "-fPIC", "-ltbb")
    assert pinned(*loaded(library), "after-a-thread") == in_order(two_cpus)


def check_workers_and_helpers(found, two_cpus):
    helpers = [cpus for name, cpus in found.items() if name.startswith("other")]
    assert helpers and helpers == [sorted(two_cpus)] * len(helpers)
    assert {name: found[name] for name in ("t0", "t1")} == in_order(two_cpus)


def test_python(pinned, two_cpus):
    assert pinned(sys.executable, PYTHON_PROBE) == in_order(two_cpus)


def test_numpy(pinned, two_cpus):
    require("/usr/lib/python3/dist-packages/numpy")
    assert pinned("/usr/bin/python3", PYTHON_PROBE, "numpy") == in_order(two_cpus) | {"other0": [two_cpus[1]]}


@pytest.mark.parametrize("threading", ["-fopenmp", "-pthread"])
def test_openblas(pinned, two_cpus, threading):
    require(f"/usr/lib/{os.uname().machine}-linux-gnu/openblas-pthread")
    found = pinned(program("with_helpers.c", f"blas{threading}", threading, "-lopenblas"))
    assert found == in_order(two_cpus) | {"other0": [two_cpus[1]], "processors": [2]}


@pytest.mark.parametrize("threading", ["-fopenmp", "-pthread"])
def test_open_mpi(two_cpus, threading):
    require("mpirun.openmpi")
    rank = program("with_helpers.c", f"mpi{threading}", "-DWITH_MPI", threading, compiler="mpicc.openmpi")
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--mca", "btl", "self", "-np", 1]
    check_workers_and_helpers(
        masks(output(*mpirun, "pin", "-c", "P:{},{}".format(*two_cpus), rank)), two_cpus
    )


def test_a_static_program_is_confined_with_a_warning(two_cpus, tmp_path):
    static = program("threads.c", "threads_static", "-pthread", "-static")
    script = tmp_path / "script"
    script.write_text(f"#!{static} pool\n")
    script.chmod(0o755)
    result = run("pin", "-q", "-c", "P:{},{}".format(*two_cpus), static, "pool", 1)
    assert masks(result.stdout) == {"t0": sorted(two_cpus), "t1": sorted(two_cpus)}
    assert "warning" in result.stderr and "linked statically" in result.stderr
    assert "linked statically" in run("pin", "-c", "N", script).stderr
    assert run("pin", "-c", "N:0", static, "alone").stderr == ""


def test_a_setuid_program_is_confined_with_a_warning(two_cpus, public_tree):
    if not unprivileged() or os.statvfs(public_tree).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a temporary directory that honours setuid")
    # It changes from one unprivileged user to another.
    probe = Path(shutil.copy(probes.threads(), public_tree / "setuid"))
    os.chown(probe, 65533, 65534)
    probe.chmod(0o4750)
    result = run(
        public_tree / "bin/pin",
        "-c",
        "P:{},{}".format(*two_cpus),
        probe,
        "pool",
        1,
        cwd="/",
        **unprivileged(),
    )
    probe.unlink()
    assert masks(result.stdout) == {"t0": sorted(two_cpus), "t1": sorted(two_cpus)}
    assert "setuid" in result.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs a compiler for a 32-bit class")
def test_another_elf_class_is_confined_with_a_warning(two_cpus):
    probe = program("other_class.c", "other_class", "-m32", "-nostdlib", "-static", "-fno-pic")
    result = run("pin", "-V", 1, "-c", "P:{},{}".format(*two_cpus), probe, errors="replace")
    assert "another word size" in result.stderr
    assert "LD_PRELOAD" not in result.stderr  # Its loader would print an error about the shim.
    try:
        run(probe)
    except OSError as error:
        assert error.errno == errno.ENOEXEC  # This kernel runs no 32-bit programs.
    else:
        assert result.returncode == sum(1 << cpu for cpu in two_cpus) & 0xFF
