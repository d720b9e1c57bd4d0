"""pin --tune on real programs whose best launch is known. They differ by far more than any noise."""

import pytest

from support import document, program


@pytest.fixture
def tune(two_cpus):
    def run_search(*arguments, **environment):
        bounds = ("-c", "P:{},{}".format(*two_cpus))
        return document("pin", "--tune", "--budget", "40s", *bounds, *arguments, env=environment)

    return run_search


def tunable(kind, iterations):
    return program("tunable.c", "tunable", "-fopenmp"), kind, iterations


def test_a_program_that_scales_gets_all_cores(tune):
    result = tune(*tunable("even", 150), OMP_NUM_THREADS="1")
    assert len(result["best"]["cpus"]) == len(result["cheapest"]["cpus"]) == 2
    assert result["gain"]["ci95"][0] > 1 and not result["tie"]


def test_a_program_that_fights_over_a_lock_gets_one(tune):
    result = tune(*tunable("locked", 100))
    assert len(result["best"]["cpus"]) == 1 and not result["tie"]


def test_a_triangular_loop_gets_a_better_schedule(tune):
    result = tune("--vary", "OMP_SCHEDULE=static,dynamic", *tunable("triangle", 200), OMP_SCHEDULE="static")
    assert result["best"]["env"]["OMP_SCHEDULE"] == "dynamic" and len(result["best"]["cpus"]) == 2


def test_sleep_is_a_tie():
    result = document("pin", "--tune", "--budget", "5s", "sleep", "0.1")
    assert (
        result["tie"]
        and result["best"]["command_line"].endswith("sleep 0.1")
        and not result["best"]["pinned"]
    )
    assert result["spent_seconds"] < 5.5
