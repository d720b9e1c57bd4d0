"""Real jobs of two ranks, merged and compared. The ranks' own clocks say what is right."""

import re

import pytest

from analysis import analysis_program, analyzed, finding, kinds
from jobs import OPEN_MPI
from support import document, output, require

LAUNCHERS = {"openmpi": (*OPEN_MPI, "-np", 2), "mpich": ("mpirun.mpich", "-np", 2)}


def uneven_ranks(mpi):
    require(LAUNCHERS[mpi][0])
    return analysis_program("uneven_ranks.c", name=f"uneven_ranks-{mpi}", compiler=f"mpicc.{mpi}")


def assert_agrees_with_clocks(job, said):
    clocks = sorted(re.findall(r"rank (\d) worked (\S+) waited (\S+)", said))
    assert [(each["outside_seconds"], each["mpi_seconds"]) for each in job["job"]["ranks"]] == [
        pytest.approx((float(worked), float(waited)), abs=0.06) for _, worked, waited in clocks
    ]


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_an_uneven_job_and_its_balanced_twin(mpi, tmp_path, two_cpus):
    def merged(name, *seconds):
        (tmp_path / name).mkdir()
        analyze = ("perfctr", "--analyze", "-o", tmp_path / name / "%r.json")
        said = output(*LAUNCHERS[mpi], *analyze, uneven_ranks(mpi), *seconds)
        job = document("perfctr", "--report", tmp_path / name)
        assert_agrees_with_clocks(job, said)
        return job

    uneven, balanced = merged("uneven", 0.1, 0.9), merged("balanced", 0.5, 0.5)
    assert uneven["job"]["slowest"]["rank"] == 1 and "Rank 1" in finding(uneven, "rank_imbalance")["text"]
    assert "rank_imbalance" not in kinds(balanced) and balanced["job"]["load_balance"] > 0.9
    assert "work_until" in [each["name"] for each in uneven["functions"][:2]]
    change = document("perfctr", "--report", tmp_path / "uneven", tmp_path / "balanced", "--diff")
    assert "rank_imbalance" in [each["kind"] for each in change["gone_findings"]]


def test_one_perfctr_in_front_of_the_launcher_judges_the_ranks_too(two_cpus):
    job = analyzed(*LAUNCHERS["mpich"], uneven_ranks("mpich"), 0.7, 0.1)
    assert_agrees_with_clocks(job, job["process"].stdout)
    assert "Rank 0" in finding(job, "rank_imbalance")["text"]
