"""Advice under a launcher that binds its ranks: it names the launcher's option, and following it helps."""

import json
import os
import re

import pytest

import probes
from fake_pmus import CPUS, Machine, mask
from jobs import OPEN_MPI, hydra, launch
from support import document, numbers, require, run

SHOW_CPUS = ("pin", "-q", "-p", "-c", "N")
# How each is started so that it binds. Open MPI does so by default.
BINDING = {"openmpi": (OPEN_MPI[:2], ()), "mpich": (("mpirun.mpich",), ("-bind-to", "core"))}


@pytest.fixture(autouse=True)
def whole_machine():
    cpus = document("topo")["cpus"]
    if len({cpu["core"] for cpu in cpus}) < 2 or not all(cpu["allowed"] for cpu in cpus):
        pytest.skip("needs two cores, and no confinement")


@pytest.fixture(params=BINDING)
def mpirun(request):
    """Runs one rank: bound, or with the option that a piece of advice names."""
    launcher, binding = BINDING[request.param]
    require(launcher[0])

    def start(*command, following=None, env=None):
        options = re.search(r"start mpirun with (-\S+ \w+)", following)[1].split() if following else binding
        return run(*launcher, *options, "-np", 1, *command, env=env)

    return start


def one_core_and_one_more():
    return sum(cpu["core"] == 0 for cpu in document("topo")["cpus"]) + 1


@pytest.mark.parametrize("choice", ["-c N:0-{last}", "-c 0-{last}", "--ranks N:1:{count}"])
def test_an_error_names_the_launchers_option(mpirun, choice):
    count = one_core_and_one_more()
    command = ("pin", *choice.format(count=count, last=count - 1).split(), *SHOW_CPUS)
    bound = mpirun(*command)
    assert bound.returncode == 125
    assert len(numbers(mpirun(*command, following=bound.stderr).stdout)) == count


def test_no_advice_where_it_would_not_help(mpirun):
    for choice in (("-c", "N:0-8000"), ("--ranks", "N:1:8000")):
        result = mpirun("pin", *choice, "true")
        assert result.returncode == 125 and "bind-to" not in result.stderr


def test_idle_cores_are_noted(mpirun):
    command = ("pin", "--ranks", "auto", *SHOW_CPUS)
    bound = mpirun(*command)
    free = mpirun(*command, following=bound.stderr)
    assert len(numbers(free.stdout)) > len(numbers(bound.stdout)) and "pin:" not in free.stderr


def test_a_finding_names_the_launchers_option(mpirun, tmp_path):
    def findings(**options):
        command = ("pin", "--verify", "-o", tmp_path / "report.json", probes.work(), "parallel", 1, 0.3)
        assert (
            mpirun(*command, env={"OMP_NUM_THREADS": str(one_core_and_one_more())}, **options).returncode == 0
        )
        return json.loads((tmp_path / "report.json").read_text())["findings"]

    (finding,) = findings()
    assert finding["kind"] == "shared_core" and findings(following=finding["text"]) == []


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"SLURM_LOCALID": 0, "SLURM_STEP_TASKS_PER_NODE": 1}, "srun with --cpu-bind=none"),
        ({"PALS_LOCAL_RANKID": 0, "PALS_LOCAL_SIZE": 1}, "mpiexec with --cpu-bind none"),
        ({"FLUX_TASK_LOCAL_ID": 0, "FLUX_JOB_SIZE": 1, "FLUX_JOB_NNODES": 1}, "-o cpu-affinity=off"),
        (hydra(0, 1) | {"I_MPI_ROOT": "/opt"}, "-genv I_MPI_PIN off"),
        (hydra(0, 1) | {"I_MPI_PIN": "off"}, None),
        ({"SLURM_LOCALID": 0, "SLURM_STEP_TASKS_PER_NODE": 1, "SLURM_CPU_BIND_TYPE": "none"}, None),
    ],
)
def test_other_launchers_options(variables, advice):
    command = ("taskset", "-c", min(os.sched_getaffinity(0)), "pin", "--ranks", "N:1:2", "true")
    ((status, _, said),) = launch([command], lambda rank, size: variables)
    assert status == 125 and (advice in said if advice else "or start" not in said)


def test_the_remedy_for_ranks_on_one_core():
    def findings(*options):
        ranks = launch([("pin", "-q", "--verify", "--json", *options, "true")] * 2)
        return [finding for _, said, _ in ranks for finding in json.loads(said)["findings"]]

    first, second = findings("-c", "N:0")
    assert first["kind"] == second["kind"] == "ranks_share_core"
    assert findings(*re.search(r"--ranks \w+", first["text"])[0].split()) == []


def test_more_threads_than_cpus_are_noted():
    def notes(threads):
        return run("pin", "--ranks", "auto", "true", env=rank | {"OMP_NUM_THREADS": str(threads)}).stderr

    rank = {name: str(value) for name, value in hydra(0, 1).items()}
    assert "take turns" in notes(8000) and notes(1) == ""


def test_ranks_whose_masks_overlap_do_not_share_a_cpu_while_another_is_idle(tmp_path):
    # Two CPUs as the threads of one core, so that the ranks outnumber the cores.
    machine = Machine(tmp_path)
    for cpu in CPUS:
        machine.write(f"/sys/devices/system/cpu/cpu{cpu}/topology/core_id", 0)
        machine.write(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings", mask(CPUS))
    masks = (f"{CPUS[0]},{CPUS[1]}", CPUS[0])
    ranks = launch(
        [("taskset", "-c", m, "pin", "--ranks", "auto", *SHOW_CPUS) for m in masks], env=machine.env
    )
    assert [numbers(said) for _, said, _ in ranks] == [[CPUS[1]], [CPUS[0]]]
