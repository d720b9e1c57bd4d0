"""Where the threads' time went, against the own clocks of programs with planted waits."""

import json
import subprocess
import time

import pytest

from analysis import METHODS, analysis_program, analyzed, finding, kinds, line_of
from jobs import OPEN_MPI
from support import BUILD, ENVIRONMENT, LLVM, ROOT, output, require

FINDINGS = {"serial_time", "imbalance", "lock_contention", "short_regions"}
ACTIVE = {"OMP_WAIT_POLICY": "active"}
TIMER = METHODS["timer"]
MPIRUN = {"openmpi": (*OPEN_MPI, "-np", "2"), "mpich": ("mpirun.mpich", "-bind-to", "core", "-np", "2")}

pytestmark = pytest.mark.usefixtures("two_cpus")


def openmp(runtime, *flags):
    compiler = {"libgomp": "gcc", "libomp": f"clang-{LLVM}"}[runtime]
    name = f"waits-{runtime}{''.join(flags)}"
    return analysis_program("waits_openmp.c", "-fopenmp", *flags, name=name, compiler=compiler)


def threads(*flags):
    name = f"waits-threads{''.join(flags)}"
    return analysis_program(
        "waits_threads.cpp", "-std=c++17", "-pthread", "-DWITH_TBB", "-ltbb", *flags, name=name
    )


def undisturbed(check):
    """Runs of half a second are spoilt by anything else that the machine does, so a check gets three."""
    for _ in range(2):
        try:
            return check()
        except AssertionError:
            continue
    return check()


def measured(*command, findings, tolerance=0.03, **options):
    """An analysis whose shares agree with those that the program prints, and that has just these findings."""

    def check():
        analysis = analyzed(*command, **options)
        shares = analysis["time"]
        assert sum(shares.values()) == pytest.approx(1)
        assert analysis["threads"] == 2
        for kind, own in json.loads(analysis["process"].stdout.splitlines()[0]).items():
            # By its own clock, a thread also waits while it has no CPU.
            assert own - tolerance - shares["preempted"] <= shares[kind] <= own + tolerance, (
                kind,
                own,
                shares,
            )
        assert FINDINGS.intersection(kinds(analysis)) == set(findings), (analysis["findings"], shares)
        return analysis

    return undisturbed(check)


@pytest.mark.parametrize(
    ("runtime", "env", "fault", "kind", "mark"),
    [
        ("libgomp", ACTIVE, "serial", "serial_time", "by one thread"),
        ("libomp", TIMER, "serial", "serial_time", "by one thread"),
        ("libgomp", {}, "single", "serial_time", "with single"),
        ("libomp", ACTIVE, "single", "serial_time", "with single"),
        ("libgomp", TIMER, "imbalance", "imbalance", "/* uneven"),
        ("libomp", ACTIVE, "imbalance", "imbalance", "/* uneven"),
        ("libgomp", ACTIVE, "barriers", "imbalance", "two phases"),
        ("libomp", {}, "barriers", "imbalance", "two phases"),
        ("libgomp", {}, "nested", "imbalance", "/* outer"),
        ("libgomp", ACTIVE, "critical", "lock_contention", "contended section"),
        ("libomp", {}, "critical", "lock_contention", "contended section"),
        ("libgomp", {}, "locks", "lock_contention", "contended lock"),
        ("libomp", ACTIVE, "locks", "lock_contention", "contended lock"),
    ],
)
def test_a_planted_fault_in_openmp_is_measured_and_named(runtime, env, fault, kind, mark):
    analysis = measured(openmp(runtime), fault, env=env, findings=[kind])
    found = finding(analysis, kind)
    assert found["file"].endswith("waits_openmp.c")
    # GCC gives the start of a critical section the line before the directive.
    assert line_of("waits_openmp.c", mark) - found["line"] in ((0, 1) if fault == "critical" else (0,))
    share = analysis["time"][{"serial_time": "serial", "lock_contention": "locks"}.get(kind, kind)]
    assert found["gain"] == pytest.approx(share, abs=0.06)

    region = analysis["parallel_regions"][0]
    assert region["calls"] == int(analysis["process"].stdout.splitlines()[1])
    if kind == "imbalance":
        expected = {
            "imbalance": ("lopsided", 0.45),
            "barriers": ("barriers", 1 / 3),
            "nested": ("nested", 0.375),
        }
        assert (region["name"], region["imbalance"]) == (
            expected[fault][0],
            pytest.approx(expected[fault][1], abs=0.05),
        )
        assert region["seconds"] == pytest.approx(0.5, abs=0.08)
    if kind == "serial_time":
        limit = float(found["text"].split("more than ")[1].split()[0])
        assert limit == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize(
    ("runtime", "env", "fault"),
    [("libgomp", ACTIVE, "brief_critical"), ("libomp", TIMER, "healthy"), ("libgomp", {}, "healthy")],
)
def test_healthy_twins_get_no_finding(runtime, env, fault):
    measured(openmp(runtime), fault, env=env, findings=[])


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_tasks_that_run_at_a_barrier_are_work(runtime):
    shares = measured(openmp(runtime), "tasks", env=ACTIVE, findings=[], tolerance=0.1)["time"]
    assert shares["work"] + shares["preempted"] > 0.85


def test_sleep_is_told_from_spinning_in_the_same_thread():
    measured(openmp("libgomp"), "sleeping", env=ACTIVE, findings=["imbalance"])


@pytest.mark.parametrize(
    ("runtime", "fault", "mark"), [("libomp", "tiny", "too short"), ("libgomp", "chunks", "one by one")]
)
def test_work_in_too_small_pieces_is_overhead(runtime, fault, mark):
    def check():
        analysis = analyzed(openmp(runtime), fault, env=ACTIVE)
        assert finding(analysis, "short_regions")["line"] == line_of("waits_openmp.c", mark)
        assert analysis["time"]["runtime"] > 0.3

    undisturbed(check)


def test_threads_on_one_cpu_are_preempted_and_not_imbalanced(two_cpus):
    analysis = analyzed("taskset", "-c", two_cpus[0], openmp("libgomp"), "healthy")
    assert analysis["time"]["work"] < 0.55
    assert analysis["time"]["preempted"] > 0.15
    assert not FINDINGS.intersection(kinds(analysis))


def test_a_crash_inside_a_region_loses_none_of_its_time():
    analysis = analyzed(openmp("libgomp"), "endless", status=-6)
    (region,) = analysis["parallel_regions"]
    assert (region["line"], region["calls"]) == (line_of("waits_openmp.c", "never ends"), 1)
    assert region["seconds"] >= 0.2
    assert region["imbalance"] is None
    assert analysis["time"]["imbalance"] > 0.35


def test_fortran_gets_its_region_and_its_lock():
    program = analysis_program(
        "waits.F90", "-fopenmp", f"-J{BUILD}", name="waits-fortran", compiler="gfortran"
    )

    def check():
        analysis = analyzed(program)
        shares = analysis["time"]
        for kind, own in json.loads(analysis["process"].stdout).items():
            assert shares[kind] == pytest.approx(own, abs=0.03), kind
        region = analysis["parallel_regions"][0]
        assert (region["name"], region["line"]) == ("planted::sweep", line_of("waits.F90", "the region"))

    undisturbed(check)


@pytest.mark.parametrize(
    ("fault", "kind", "mark"),
    [
        ("healthy", None, None),
        ("serial", "serial_time", "by one thread"),
        ("pool", "serial_time", "by one thread"),
        ("serial_at_barrier", "serial_time", "by one thread"),
        ("imbalance", "imbalance", "// uneven"),
        ("barrier", "imbalance", "end of a step"),
        ("locks", "lock_contention", "// contended"),
    ],
)
def test_plain_threads(fault, kind, mark):
    # Without optimisation, the lock is taken three calls deep in <mutex>.
    analysis = measured(threads("-O0"), fault, findings=[kind] if kind else [])
    assert analysis["parallel_regions"] == []
    if kind:
        assert finding(analysis, kind)["line"] == line_of("waits_threads.cpp", mark)


def test_short_lived_threads_share_lanes():
    analysis = measured(threads("-O0"), "many_threads", findings=["imbalance"], tolerance=0.08)
    lanes = analysis["timeline"]["lanes"]
    assert len(lanes) <= 3
    assert sum(lane["threads"] for lane in lanes) >= 50


def test_the_timeline_shows_when_the_workers_began():
    timeline = analyzed(threads("-O0"), "serial")["timeline"]
    main, *workers = (lane["bins"].strip(".") for lane in timeline["lanes"])
    seconds_each = timeline["bin_seconds"] / 8
    assert len(workers) == 2
    for bins in (main, *workers):
        assert (bins.count("w") + bins.count("p")) * seconds_each == pytest.approx(0.25, abs=0.06)
    assert all(lane["bins"].index("w") * seconds_each > 0.2 for lane in timeline["lanes"][1:])


@pytest.mark.parametrize(("fault", "findings"), [("tbb_healthy", []), ("tbb_serial", ["serial_time"])])
def test_tbb(fault, findings):
    measured(threads("-O0"), fault, findings=findings, tolerance=0.06)


@pytest.mark.parametrize("method", METHODS)
def test_a_spinning_blas_pool_is_not_work(method):
    require("/usr/bin/python3")
    script = ROOT / "tests/programs/analysis/waits_numpy.py"
    env = METHODS[method] | {"OPENBLAS_NUM_THREADS": "2"}
    measured("/usr/bin/python3", script, env=env, findings=["serial_time"], tolerance=0.08)


def test_the_shell_of_a_script_does_not_count():
    measured("sh", "-c", f"{openmp('libgomp')} healthy; true", findings=[])


def test_a_static_program_is_estimated_from_outside():
    program = openmp("libgomp", "-static")
    measured(program, "serial", env=ACTIVE, findings=["serial_time"], tolerance=0.06)


def test_a_running_program_is_estimated_from_outside():
    with subprocess.Popen([openmp("libgomp"), "imbalance", "30"], env=ENVIRONMENT) as process:
        try:
            time.sleep(0.1)
            shares = analyzed("--pid", process.pid, "-S", "0.6s")["time"]
        finally:
            process.kill()
    assert shares["imbalance"] + shares["preempted"] == pytest.approx(0.45, abs=0.12)


def mpi_program(mpi, source, *flags):
    compiler = f"{'mpicc' if source.endswith('.c') else 'mpif90'}.{mpi}"
    return analysis_program(source, *flags, name=f"{source}-{mpi}{''.join(flags[:1])}", compiler=compiler)


def check_ranks(processes, printed, tolerance):
    own = sorted([float(word) for word in line.split()] for line in printed.splitlines())
    assert [process["rank"] for process in processes] == [0, 1]
    for process, (_, inside, outside, _) in zip(processes, own, strict=True):
        margin = tolerance * (inside + outside)
        assert process["mpi_seconds"] == pytest.approx(inside, abs=margin)
        assert process["outside_seconds"] == pytest.approx(outside, abs=margin)
    return own


@pytest.mark.parametrize(
    ("mpi", "source", "flags", "arguments"),
    [
        ("openmpi", "waits.F90", ("-DWITH_MPI", f"-J{BUILD}"), ()),
        ("mpich", "waits.F90", ("-DWITH_MPI", f"-J{BUILD}"), ()),
        ("mpich", "waits_mpi.c", (), ("4", "poll")),
    ],
)
def test_one_perfctr_over_all_ranks(mpi, source, flags, arguments):
    def check():
        analysis = analyzed(*MPIRUN[mpi], mpi_program(mpi, source, *flags), *arguments)
        check_ranks(analysis["mpi_processes"], analysis["process"].stdout, 0.08 if arguments else 0.03)
        assert analysis["threads"] == 2
        assert not FINDINGS.intersection(kinds(analysis))

    undisturbed(check)


def test_a_perfctr_for_each_rank(tmp_path):
    def check():
        program = mpi_program("openmpi", "waits_mpi.c")
        printed = output(*MPIRUN["openmpi"], "perfctr", "--analyze", "-o", tmp_path / "%r.json", program, "4")
        ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
        own = check_ranks([rank["mpi_processes"][0] for rank in ranks], printed, 0.03)
        for rank, (_, inside, _, setup) in zip(ranks, own, strict=True):
            assert rank["threads"] == 1
            assert rank["time"]["mpi"] * rank["thread_seconds"] == pytest.approx(inside + setup, abs=0.05)

    undisturbed(check)
