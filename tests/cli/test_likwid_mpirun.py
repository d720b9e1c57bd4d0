"""likwid-mpirun, with Open MPI and MPICH for real, and the lines that it gives other launchers."""

import json
import shlex
import shutil
import signal
import subprocess

import pytest

from counting import by_name, require_counting
from jobs import hybrid, places
from support import BIN, BUILD, ENVIRONMENT, MARKER_FLAGS, document, output, program, require, run

MACHINE = ("--topology", "package:2 [numa] l3:1 core:8 pu:2")
# The tools are not on this PATH.
SITE = {
    "PATH": ENVIRONMENT["PATH"].removeprefix(f"{BIN}:"),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
}


@pytest.fixture(scope="module")
def alias(tmp_path_factory):
    """In a tree as PROGRAM_PREFIX=nw- installs it."""
    tree = tmp_path_factory.mktemp("tree")
    (tree / "bin").mkdir()
    for tool in ("pin", "perfctr"):
        shutil.copy(BIN / tool, tree / f"bin/nw-{tool}")
    for part in ("lib", "share"):
        (tree / part).symlink_to(BUILD / part)
    (tree / "bin/likwid-mpirun").symlink_to("nw-pin")
    return tree / "bin/likwid-mpirun"


@pytest.fixture
def work(tmp_path):
    """The working directory, whose name needs care."""
    (tmp_path / "100% a'b").mkdir()
    return tmp_path / "100% a'b"


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request):
    require(f"mpirun.{request.param}")
    if len({cpu["core"] for cpu in document("topo")["cpus"] if cpu["allowed"]}) < 2:
        pytest.skip("needs two cores")
    return request.param


@pytest.fixture
def site(mpi, tmp_path):
    """The environment in which mpirun is this MPI's, as after loading its module."""
    (tmp_path / "mpirun").write_text(f'#!/bin/sh\nexec mpirun.{mpi} "$@"\n')
    (tmp_path / "mpirun").chmod(0o755)
    return SITE | {"PATH": f"{tmp_path}:{SITE['PATH']}"}


@pytest.fixture
def job(alias, site, work):
    return lambda *words: run(alias, *words, env=site, cwd=work)


def test_the_job_runs_pinned(job, mpi):
    found = places(job("-pin", "N:1_N:0", hybrid(mpi)).stdout)
    assert found[0, 0][0] + found[1, 0][0] == document("pin", "-p", "-c", "N:1,0")["cpus"] and len(found) == 2


def test_status_variables_and_arguments_get_through(job, work):
    script = 'echo "$OMP_NUM_THREADS|$GREETING|$0"; exit 7'
    result = job("-d", "-np", 1, "-t", 2, "-e", "GREETING=a 'b'", "sh", "-c", script, "$x *")
    assert result.returncode == 7 and "2|a 'b'|$x *\n" in result.stdout and "nw-pin --ranks" in result.stderr
    assert job("-np", 1, "-g", "page-faults", "./absent").returncode == 127
    failed = job("-np", 1, "-g", "page-faults", "sh", "-c", "exit 9")
    assert failed.returncode == 9 and "page-faults" in failed.stdout and not list(work.iterdir())


def test_results_are_merged_and_nothing_is_left(job, work):
    require_counting()
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    result = job("-nperdomain", "N:2", "-m", "-o", "all.json", marked, "+work", "p1000", "-work")
    assert result.returncode == 0, result.stderr
    assert [path.name for path in work.iterdir()] == ["all.json"]
    report = json.loads((work / "all.json").read_text())
    faults = by_name(report["regions"][0]["groups"][0]["events"])["page-faults"]
    assert report["ranks"] == 2 and faults["total"] == pytest.approx(2000, abs=30)


def test_an_interrupted_job_leaves_nothing(alias, site, work):
    command = [alias, "-np", "1", "-g", "page-faults", "sh", "-c", "echo started; exec sleep 60"]
    with subprocess.Popen(
        command, env=ENVIRONMENT | site, cwd=work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as running:
        assert running.stdout.readline() == b"started\n" and list(work.iterdir())
        running.send_signal(signal.SIGTERM)
        running.communicate(timeout=50)
    assert not list(work.iterdir())


def test_two_ranks_share_a_cpu_only_by_force(job):
    assert job("-pin", "0_0", "true").returncode == 125
    assert job("-pin", "0_0", "-f", "true").returncode == 0


def test_force_holds_for_a_measured_job_too(job):
    require_counting()
    assert "Ranks:,2 of 2" in job("-pin", "0_0", "-f", "-g", "page-faults", "-O", "true").stdout


def test_the_dry_run_runs_nothing_but_its_line_works(job, site, work):
    require_counting()
    line = job("--dry-run", "-np", 2, "-g", "page-faults", "-O", "touch", "it ran").stdout
    assert not list(work.iterdir())
    assert "Ranks:,2 of 2" in output("sh", "-c", line, env=site, cwd=work) and (work / "it ran").exists()


@pytest.mark.parametrize(
    ("options", "variables", "expected"),
    [
        (
            "-nperdomain S:2:4",
            {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "3"},
            "srun --cpu-bind=none -n 12 --ntasks-per-node 4 env OMP_NUM_THREADS=4 PIN --ranks S:2:4",
        ),
        (
            "-mpi slurm -hostfile hosts -pin S0:0-1",
            {},
            "srun --cpu-bind=none -n 2 --ntasks-per-node 1 --nodelist ./hosts PIN --ranks S0:0-1_",
        ),
        (
            "-mpi intelmpi -nperdomain S:1",
            {"PBS_NODEFILE": "hosts"},
            "mpirun -genv I_MPI_PIN off -n 4 -ppn 2 -f hosts PIN --ranks S:1:1",
        ),
        (
            "-mpi openmpi -np 3 -t 2:close -omp gnu --mpiopts \"--tag 'a b'\"",
            {},
            "mpirun --bind-to none -n 3 --tag 'a b' env OMP_NUM_THREADS=2 PIN --ranks auto",
        ),
    ],
)
def test_the_line_for_each_launcher(alias, options, variables, expected, tmp_path):
    (tmp_path / "hosts").write_text("# two hosts\na\na\nb slots=2\n")
    words = ("--dry-run", *MACHINE, *shlex.split(options), "./app")
    line = output(alias, *words, env=variables | {"PATH": "/nonexistent"}, cwd=tmp_path)
    assert line.replace(str(alias.parent / "nw-pin"), "PIN") == f"{expected} --main now ./app\n"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("-np 1", 127, "mpirun"),
        ("-np 1 -g CLOCK", 127, "mpirun"),
        ("", 125, "number of ranks"),
        ("-np 1 --dist 2", 125, "-pin"),
        ("-np 1 -t 2:spread", 125, "not supported"),
        ("-np 1 -O", 125, "-g or -m"),
        ("-np 1 -o x.csv", 125, "-g or -m"),
        ("-np 1 -g CLOCK -o absent/x.csv", 125, "absent"),
        ("-np 1 -omp cray", 125, "gnu, intel"),
        ("-np 1 -e NAME", 125, "NAME=VALUE"),
        ("-np 1 -mpi openmp", 125, "openmpi"),
        ("-np 1 -hostfile absent", 125, "hostfile"),
        ("-np 1 --allowed 0", 125, "--dry-run"),
        ("-nperdomain S:1:2 -t 3", 125, "different numbers"),
        ("-nperdomain auto", 125, "S:2"),
        ("-np 1 true :", 125, "second program"),
    ],
)
def test_refusals(alias, options, status, cause, work):
    result = run(alias, *options.split(), "true", env={"PATH": "/nonexistent"}, cwd=work)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert cause in result.stderr and not list(work.iterdir())
