"""bench's matrices, workgroups and teams on real NUMA nodes and SMT siblings. Only places are real there."""

import pytest

from guest.boot import boot

BRIEF = "--json -s 1ms --samples 1"
ONCE = "--json -i 1 --samples 1"


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    commands = {
        "arrays": f"bench {ONCE} -t copy_scalar -w M0:8MiB:2-0:M2,1:M0",
        "serial": f"bench {ONCE} -t copy_scalar -w S1:8MiB:4:1:2",
        "own": f"bench {ONCE} -t copy_scalar -W S1:8MiB:4:1:2",
        "gather": f"bench {ONCE} -t gather -c M:scatter:4 --size 8MiB",
        "scale": f"bench scale {BRIEF} -t load_scalar -c M:scatter:2 --size 2MiB",
        "smt": f"bench smt {BRIEF}",
        "sync": f"bench sync {BRIEF} --part barrier -c P:0,1,2,8",
    }
    return boot(tmp_path_factory.mktemp("ring"), "ring4", commands, options=["--user"])


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    commands = {"numa": f"bench numa {BRIEF} -t copy_scalar --size 4MiB", "topo": "topo --json"}
    outcomes = boot(tmp_path_factory.mktemp("odd"), "odd", commands, options=["--user"])
    return outcomes["numa"].json()["results"], outcomes["topo"].json()["numa_nodes"]


def test_the_matrix_goes_from_every_node_with_cpus_to_every_node_with_memory(cells):
    results, nodes = cells
    assert [(cell["cpu_node"], cell["memory_node"]) for cell in results] == [
        (row, column) for row in (0, 1, 2) for column in (0, 1, 3)
    ]
    for cell in results:
        source = nodes[cell["cpu_node"]]
        assert (cell["cpus"], cell["distance"]) == (
            source["cpus"],
            source["distances"][str(cell["memory_node"])],
        )
        assert cell["pages"] == {str(cell["memory_node"]): pytest.approx(1024, abs=4)}
        assert (cell["verified"], cell["share_on_memory_node"]) == (True, 1)
        assert cell["remote_share"] == (cell["cpu_node"] != cell["memory_node"])


def shares_of(outcome):
    (result,) = outcome.json()["results"]
    assert result["verified"]
    total = sum(result["pages"].values())
    return {int(node): round(pages / total, 2) for node, pages in result["pages"].items()}, round(
        result["remote_share"], 2
    )


def test_workgroups_place_pages_as_likwids_do(ring):
    assert shares_of(ring["arrays"]) == ({0: 0.5, 2: 0.5}, 0.5)
    assert shares_of(ring["serial"]) == ({2: 1}, 0.5)
    assert shares_of(ring["own"]) == ({2: 0.5, 3: 0.5}, 0)
    assert "spans several NUMA nodes" in ring["serial"].stderr


def test_a_gather_is_remote_whatever_the_placement(ring):
    # One of its three accesses goes to a random one of four nodes.
    assert shares_of(ring["gather"]) == (dict.fromkeys(range(4), 0.25), 0.25)


def test_scale_sets_placements_side_by_side(ring):
    on_two = {
        each["placement"]: each["remote_share"]
        for each in ring["scale"].json()["results"]
        if each["threads"] == 2
    }
    assert on_two == pytest.approx({"first-touch": 0, "serial": 0.5, "interleave:0-1": 0.5}, abs=0.01)


def test_siblings_and_sockets_get_their_teams(ring):
    loops = ring["smt"].json()["results"]
    assert [each["cpus"] for each in loops] == [[0], [0, 1]] * 8 and all(each["verified"] for each in loops)
    measured = {
        (each["team"], each["runtime"]) for each in ring["sync"].json()["results"] if "cycles" in each
    }
    assert {
        (team, runtime)
        for team in ("smt-siblings", "other-socket", "node-with-smt")
        for runtime in ("openmp", "native")
    } <= measured
