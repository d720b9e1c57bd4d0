"""pin and perfctr under Open MPI and MPICH, and under the variables of other launchers."""

import json
import os

import pytest

import probes
from counting import by_name, require_counting
from jobs import OPEN_MPI, hybrid, launch, places
from support import MARKER_FLAGS, document, numbers, output, program, refusal, require, run

SHOW_CPUS = ("pin", "-q", "-p", "-c", "N")
LAUNCHERS = {
    "open-mpi": lambda rank, size: {
        "OMPI_COMM_WORLD_LOCAL_RANK": rank,
        "OMPI_COMM_WORLD_LOCAL_SIZE": size,
        "SLURM_LOCALID": 0,
        "SLURM_STEP_TASKS_PER_NODE": 1,
    },
    "mvapich": lambda rank, size: {"MV2_COMM_WORLD_LOCAL_RANK": rank, "MV2_COMM_WORLD_LOCAL_SIZE": size},
    "pals": lambda rank, size: {"PALS_LOCAL_RANKID": rank, "PALS_LOCAL_SIZE": size, "PALS_APID": os.getpid()},
    "mvapich-3": lambda rank, size: {"MVP_COMM_WORLD_LOCAL_RANK": rank, "MVP_COMM_WORLD_LOCAL_SIZE": size},
    "slurm-on-cray": lambda rank, size: {
        "PALS_LOCAL_RANKID": rank,
        "SLURM_LOCALID": rank,
        "SLURM_STEP_TASKS_PER_NODE": size,
    },
    "flux": lambda rank, size: {"FLUX_TASK_LOCAL_ID": rank, "FLUX_JOB_SIZE": size, "FLUX_JOB_NNODES": 1},
    "slurm": lambda rank, size: {
        "SLURM_LOCALID": rank,
        "SLURM_NODEID": 3,
        "SLURM_STEP_TASKS_PER_NODE": f"7(x3),{size},5",
    },
}


@pytest.fixture
def cores():
    """The first CPUs of two cores, which ranks are confined to."""
    chosen = run("pin", "-q", "-p", "-c", "N:0-1")
    if chosen.returncode != 0 or len({cpu["core"] for cpu in document("topo")["cpus"] if cpu["allowed"]}) < 2:
        pytest.skip("needs two cores")
    return numbers(chosen.stdout)


def confined(cpus, *command):
    return ("taskset", "-c", ",".join(map(str, cpus)), *command)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_two_ranks_of_a_real_mpi_program(mpi, cores):
    require(f"mpirun.{mpi}")
    launcher = (*OPEN_MPI, "--bind-to", "none") if mpi == "openmpi" else ("mpirun.mpich",)
    found = places(output(*launcher, "-np", 2, *confined(cores, "pin", "--ranks", "auto", hybrid(mpi))))
    assert {key: cpus for key, (cpus, _) in found.items()} == {(0, 0): [cores[0]], (1, 0): [cores[1]]}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_each_launchers_variables(launcher, cores):
    ranks = launch([confined(cores, "pin", "--ranks", "auto", *SHOW_CPUS)] * 2, LAUNCHERS[launcher])
    assert [numbers(said) for _, said, _ in ranks] == [[cpu] for cpu in cores]


def test_the_launchers_binding_is_kept(cores):
    def lists(layout, *masks):
        return [
            numbers(said)
            for _, said, _ in launch([confined(mask, "pin", "--ranks", layout, *SHOW_CPUS) for mask in masks])
        ]

    first, second = cores
    assert lists("auto", [second], [first]) == [[second], [first]]
    assert lists("auto", cores, [first]) == [[second], [first]]
    assert lists("N:1", [second], [first]) == [[second], [first]]
    assert lists("1_0", cores, cores) == [[second], [first]]


def test_ranks_meet_through_scripts_and_more_than_once(cores):
    twice = "pin --ranks auto true && sh -c 'pin --ranks auto pin -q -p -c N; true'"
    assert [numbers(said) for _, said, _ in launch([confined(cores, "sh", "-c", twice)] * 2)] == [
        [cpu] for cpu in cores
    ]


@pytest.mark.parametrize(
    ("layout", "cause"), [("N:1", "room for 1 rank"), ("1_0", "has bound it"), ("auto", "would share")]
)
def test_a_misfit_fails_alike_on_every_rank(layout, cause, cores):
    masks = [cores[:1], cores[1:]] if layout == "1_0" else [cores[:1]] * 3
    (outcome,) = set(launch([confined(mask, "pin", "--ranks", layout, "true") for mask in masks]))
    assert outcome[0] == 125 and cause in outcome[2] and outcome[2].count("\n") == 1


def test_an_absent_rank_is_named_and_not_guessed():
    (outcome,) = set(launch([("pin", "--ranks", "auto", "--rank-timeout", "1s", "true")] * 2, size=3))
    assert outcome[0] == 125 and "local rank 2 of 3 did not report" in outcome[2]
    assert "no launcher" in refusal("pin", "--ranks", "auto", "true", env={"SLURM_LOCALID": "0"})
    flux = {"FLUX_TASK_LOCAL_ID": "0", "FLUX_JOB_SIZE": "4", "FLUX_JOB_NNODES": "2"}
    assert "--local-size" in refusal("pin", "--ranks", "auto", "true", env=flux)
    output("pin", "--ranks", "auto", "--local-size", 1, "true", env=flux)


def test_verify_finds_two_ranks_on_one_core(cores):
    def findings(*options):
        ranks = launch([confined(cores, "pin", "-q", "--verify", "--strict", "--json", *options, "true")] * 2)
        return [(status, probes.finding_kinds(json.loads(said))) for status, said, _ in ranks]

    assert findings("-c", "0") == [(1, ["ranks_share_core"])] * 2
    assert findings("--ranks", "auto") == [(0, [])] * 2


def test_verify_goes_by_where_the_threads_really_were(cores):
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    ranks = launch(
        [confined(cores, "pin", "--ranks", "auto", "--verify", "--json", marked, f"c{cores[0]}", "s100")] * 2
    )
    assert all("ranks_share_core" in probes.finding_kinds(json.loads(said)) for _, said, _ in ranks)


@pytest.fixture
def job(cores, tmp_path):
    """Two ranks' results in tmp_path. Rank 1 takes longer, and touches more pages."""
    require_counting()
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")

    def measure(*options):
        perfctr = ("perfctr", "--ranks", "auto", *options, "-o", tmp_path / "%h.%r.json", marked)
        ranks = launch(
            [confined(cores, *perfctr, "+work", *steps, "-work") for steps in (["p1000"], ["p3000", "s300"])]
        )
        assert [status for status, _, _ in ranks] == [0, 0], ranks
        return sorted(tmp_path.glob("*.json"))

    return measure


def test_a_report_adds_events_and_derives_metrics_from_the_sums(job, cores):
    files = job("-m")
    assert [json.loads(path.read_text())["cpus"] for path in files] == [[cpu] for cpu in cores]
    report = json.loads(output("perfctr", "--report", *files, "--json"))
    assert (report["ranks"], report["missing_ranks"], report["slowest_rank"], len(report["hosts"])) == (
        2,
        [],
        1,
        1,
    )
    (region,) = report["regions"]
    group = region["groups"][0]
    faults = by_name(group["events"])["page-faults"]
    assert (region["calls"], faults["total"], faults["rank_of_max"]) == (2, pytest.approx(4000, abs=30), 1)
    assert faults["imbalance"] == pytest.approx(0.5, abs=0.02)
    assert by_name(group["metrics"])["Page fault rate [1/s]"]["total"] == pytest.approx(
        faults["total"] / group["seconds"]
    )


def test_a_report_names_missing_ranks_and_broken_files(job, tmp_path):
    first, second = job()
    (tmp_path / "again.json").write_text(first.read_text())
    second.write_text(second.read_text()[:200])
    result = run("perfctr", "--report", first, second, tmp_path / "again.json")
    assert result.returncode == 1 and "1 of 2" in result.stdout
    for words in (
        "lack 1 rank: 1",
        f"{second.name}': it is cut short",
        "again.json': it is a second result of rank 0",
    ):
        assert words in result.stderr
    output("perfctr", "-o", first, "true")
    assert "names no rank" in refusal("perfctr", "--report", first)


@pytest.mark.parametrize("options", [(), ("-m",)], ids=["whole", "regions"])
def test_a_socket_is_counted_once(options, cores, tmp_path, energy_machine):
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    for placing in (("--ranks", "auto"), ()):
        command = (
            "perfctr",
            *placing,
            *options,
            "-g",
            "power/energy-pkg/",
            "-o",
            tmp_path / "%r.json",
            marked,
            "+a",
            "s50",
            "-a",
        )
        assert [status for status, _, _ in launch([confined(cores, *command)] * 2, env=energy_machine)] == [
            0,
            0,
        ]

        def total(result):
            return (result["regions"][0] if options else result)["groups"][0]["events"][0]["total"]

        first, second = (total(json.loads((tmp_path / f"{rank}.json").read_text())) for rank in (0, 1))
        assert first > 0 and (second is None) == bool(placing)
        assert total(document("perfctr", "--report", tmp_path)) == first
