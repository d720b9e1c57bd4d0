"""pin -p --ranks on recorded and synthetic machines."""

import pytest

from support import document, numbers, output, recorded_machines, refusal

TWO_BY_FOUR = "package:2 [numa] l3:1 core:4 pu:1"
CHIPLETS = "package:2 group:2 [numa] l3:2 core:2 pu:2"


def plan(machine, layout, ranks, *options, **more):
    text = output(
        "pin", "-p", "--topology", machine, "--ranks", layout, "--local-size", ranks, *options, **more
    )
    return [numbers(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("layout", "lists"),
    [
        ("N:1:8", [[0, 1, 2, 3, 4, 5, 6, 7]]),
        ("S:1:4", [[0, 1, 2, 3], [4, 5, 6, 7]]),
        ("S0:0@S1:0@S0:1@S1:1_S0:2@S1:2@S0:3@S1:3", [[0, 4, 1, 5], [2, 6, 3, 7]]),
        ("s:2", [[0, 1], [2, 3], [4, 5], [6, 7]]),
    ],
    ids=["one-per-node", "blockwise", "round-robin", "two-per-socket"],
)
def test_the_tutorials_four_layouts(layout, lists):
    assert plan(TWO_BY_FOUR, layout, len(lists)) == lists


def test_auto_goes_over_nodes_and_then_caches():
    assert plan(CHIPLETS, "auto", 2) == [list(range(0, 16, 2)), list(range(16, 32, 2))]
    assert plan(CHIPLETS, "auto", 4) == [list(range(first, first + 8, 2)) for first in range(0, 32, 8)]
    assert [cpus[0] // 8 for cpus in plan(CHIPLETS, "auto", 6)] == [0, 0, 1, 2, 2, 3]
    assert plan(CHIPLETS, "auto", 8)[:2] == [[0, 2], [4, 6]]
    assert plan(CHIPLETS, "auto", 8, env={"OMP_NUM_THREADS": "3"})[0] == [0, 2, 1]
    assert plan(CHIPLETS, "C:1:4", 1) == [[0, 2, 1, 3]]
    assert plan(CHIPLETS, "auto", 2, "--allowed", "1,2,9") == [[1, 2], [9]]


@pytest.mark.parametrize("machine", [CHIPLETS, *recorded_machines()])
def test_ranks_stay_apart_and_inside_for_every_count(machine):
    topology = document("topo", "--topology", machine)
    cpus = {cpu["id"]: cpu for cpu in topology["cpus"] if cpu["allowed"]}
    last = max((cache["level"] for cache in topology["caches"]), default=0)
    for number, cache in enumerate(cache for cache in topology["caches"] if cache["level"] == last):
        for cpu in set(cache["cpus"]) & set(cpus):
            cpus[cpu]["cache"] = number

    def parts(ids, *keys):
        return {tuple(cpus[cpu].get(key) for key in keys) for cpu in ids}

    for count in range(1, len(cpus) + 1):
        lists = plan(machine, "auto", count)
        used = [cpu for each in lists for cpu in each]
        assert len(lists) == count and all(lists) and len(set(used)) == len(used) and set(used) <= set(cpus)
        assert len(parts(used, "core")) == min(len(used), len(parts(cpus, "core")))
        for keys in (("socket", "numa"), ("socket", "numa", "cache")):
            if count >= len(parts(cpus, *keys)):
                assert all(len(parts(each, *keys)) == 1 for each in lists)
                assert parts(used, *keys) == parts(cpus, *keys)
    assert "would share" in refusal(
        "pin", "-p", "--topology", machine, "--ranks", "auto", "--local-size", len(cpus) + 1
    )
    assert len(plan(machine, "auto", 2 * len(cpus) + 1, "--oversubscribe")) == 2 * len(cpus) + 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ranks S:1:5 --local-size 2", "4 CPUs for 5 threads"),
        ("--ranks S:1 --local-size 3", "room for 2 ranks"),
        ("--ranks 0_1 --local-size 3", "2 expressions for 3 ranks"),
        ("--ranks 0-1_1 --local-size 2", "would share"),
        ("--ranks 0-3 --local-size 1", "bad layout"),
        ("--ranks S:0 --local-size 1", "bad layout"),
        ("--ranks auto", "--local-size"),
        ("--ranks auto --local-size 2 --gpus", "no GPU"),
        ("--ranks auto --local-size 2 -c 0", "exclude"),
        ("--gpus", "--ranks"),
    ],
)
def test_refusals(options, cause):
    assert cause in refusal("pin", "-p", "--topology", TWO_BY_FOUR, *options.split())
