"""Four NUMA nodes under a real kernel, as an unprivileged user. Node n has CPUs 4n to 4n + 3."""

import os
import re

import pytest

import probes
from guest.boot import boot
from jobs import places
from probes import in_order, masks, pages_by_node, shares
from support import HELLO, program

SIZE_PAGES = 4096
# One thread on node 1 and three on node 3, so that no two policies give the same counts.
BENCH = f"bench -t copy_scalar -c M1:0@M3:0-2 --size {SIZE_PAGES * 4}KiB"
PLACEMENTS = {
    "first-touch": ({1: 0.25, 3: 0.75}, 0),
    "serial": ({1: 1}, 0.75),
    "interleave": ({1: 0.5, 3: 0.5}, 0.5),
    "interleave:0-3": ({0: 0.25, 1: 0.25, 2: 0.25, 3: 0.25}, 0.75),
    "membind:2": ({2: 1}, 1),
    "preferred:0": ({0: 1}, 1),
}


def kernel_page_counts(policy):
    """A command that prints the numa_maps lines of bench's arrays, once all their pages exist."""
    return f"""
        {BENCH} --placement {policy} -s 5m >/dev/null & pid=$!
        for try in $(seq 300); do
          grep -v ' default' /proc/$pid/numa_maps >maps
          awk -F'anon=' '{{ pages += $2 }} END {{ exit pages < {SIZE_PAGES} }}' maps && break
          sleep 0.1
        done
        kill $pid; cat maps"""


# One line for each choice of CPUs and memory, with another combination of the other switches each time.
EACH_PLACEMENT = """awk 'match($0, / -c [^ ]+( --mem [^ ]+)?/) {
        placement = substr($0, RSTART, RLENGTH)
        if (placement != last) ++n
        last = placement; lines[n, count[n]++] = $0
    }
    END { for (i = 1; i <= n; ++i) print lines[i, 3 * i % count[i]] }'"""


def candidate_lines():
    """Lists the candidates of --tune, and pastes their lines into a shell: all of them before a release."""
    facts = "grep -h -m1 -e THP_enabled -e file= /proc/self/status /proc/self/numa_maps"
    probe = f"sh -c '{facts}; exec {program('hybrid.c', 'hybrid', '-fopenmp')}'"
    chosen = "cat" if os.environ.get("TEST_RELEASE") else EACH_PLACEMENT
    return {
        "candidates": f"pin --tune -p --json {probe}",
        "lines": f"""pin --tune -p {probe} | grep OMP_NUM_THREADS | {chosen} |
            while read -r line; do echo "$ $line"; eval "$line" || exit; done""",
    }


@pytest.fixture(scope="module")
def ring4(tmp_path_factory):
    commands = {
        "topo": "topo --json",
        "openmp": f"pin -c M2:0-1 {probes.openmp()}",
        "pthreads": f"pin -c M2:0-1 {probes.threads()} pool 1",
        "touch": "pin -c M2:0-1 cat /proc/self/numa_maps",
        "order": f"pin -c 9,2,14,5 {probes.threads()} pool 5",
        "brief": f"pin -c 9,2,14,5 {probes.threads()} brief 3",
        "rebuilt": f"pin -c 9,2,14,5 {probes.threads()} rebuilt 2",
        "openmp-order": f"pin -c M:scatter:6 {probes.openmp()}",
        "huge": "bench --json -t store_scalar -c M1:0@M3:0 --size 80MiB -i 1 --samples 1",
        "inherited": f"numactl --membind 0 {BENCH} --json -i 1 --samples 1",
        "too-big": "bench -t copy --size 2GB --placement membind:2",
        "dispatch": "bench --json -t triad -c 0 --size 4kB -s 1ms",
        "paranoid": f"perfctr -o counts.json -C M2:0-1 {HELLO} >/dev/null && cat counts.json",
    }
    commands |= candidate_lines()
    for policy in PLACEMENTS:
        commands[f"{policy}-maps"] = kernel_page_counts(policy)
        commands[policy] = f"{BENCH} --json --placement {policy} -i 1 --samples 1"
    return boot(tmp_path_factory.mktemp("ring4"), "ring4", commands, options=["--user"])


def test_topo_sees_the_ring(ring4):
    topology = ring4["topo"].json()
    assert [node["cpus"] for node in topology["numa_nodes"]] == [list(range(n, n + 4)) for n in (0, 4, 8, 12)]
    assert topology["numa_nodes"][1]["distances"] == {"0": 16, "1": 10, "2": 16, "3": 22}
    assert [(cpu["socket"], cpu["core"]) for cpu in topology["cpus"]] == [(n // 8, n // 2) for n in range(16)]


def test_pin_lands_on_two_cores_of_node_2(ring4):
    assert masks(ring4["pthreads"].text()) == in_order([8, 10])
    assert masks(ring4["openmp"].text()) == in_order([8, 10]) | {"processors": [2]}
    heap = next(line for line in ring4["touch"].text().splitlines() if " heap " in line)
    assert list(pages_by_node(heap)) == ["2"]


def test_threads_follow_a_longer_list(ring4):
    assert masks(ring4["order"].text()) == in_order([9, 2, 14, 5, 9, 2])
    assert masks(ring4["brief"].text()) == in_order([9, 2, 14, 5])
    assert masks(ring4["rebuilt"].text()) == in_order([9, 2, 14, 2, 14, 2, 14])
    assert masks(ring4["openmp-order"].text()) == in_order([0, 4, 8, 12, 2, 6]) | {"processors": [6]}


@pytest.mark.parametrize("policy", PLACEMENTS)
def test_pages_are_where_the_placement_says(ring4, policy):
    wanted, remote_share = PLACEMENTS[policy]
    counted_by_kernel = pages_by_node(ring4[f"{policy}-maps"].text())
    assert sum(counted_by_kernel.values()) == SIZE_PAGES
    assert shares(counted_by_kernel) == pytest.approx(wanted, abs=0.005)
    (result,) = ring4[policy].json()["results"]
    assert result["verified"]
    assert result["pages"] == pytest.approx(dict(counted_by_kernel), abs=8)
    assert result["remote_share"] == pytest.approx(remote_share, abs=0.005)


def test_first_touch_holds_with_huge_pages_and_under_an_inherited_policy(ring4):
    assert shares(ring4["huge"].json()["results"][0]["pages"]) == {1: 0.5, 3: 0.5}
    assert shares(ring4["inherited"].json()["results"][0]["pages"]) == {1: 0.25, 3: 0.75}


def test_a_size_that_the_bound_node_cannot_hold_is_refused(ring4):
    assert ring4["too-big"].status == 2
    assert "available for membind:2" in ring4["too-big"].stderr


def test_the_same_binary_runs_on_a_cpu_without_avx512(ring4):
    (result,) = ring4["dispatch"].json()["results"]
    assert result["verified"] and "avx512" not in result["variant"]


def test_debians_default_forbids_counters_and_totals_remain(ring4):
    faults = ring4["paranoid"].json()["groups"][0]["events"][1]
    assert (faults["name"], faults["values"], faults["source"]) == ("page-faults", [None, None], "rusage")
    assert "perf_event_paranoid is 3" in faults["reason"]
    assert 3000 <= faults["total"] <= 3500


def test_each_candidate_has_its_threads_and_pages_where_its_line_says(ring4):
    candidates = {each["command_line"]: each for each in ring4["candidates"].json()["candidates"]}
    runs = dict(
        part.split("\n", 1) for part in re.split(r"^\$ ", ring4["lines"].text(), flags=re.MULTILINE)[1:]
    )
    placement_of = {line: (each["mem"], *each["cpus"]) for line, each in candidates.items()}
    assert {placement_of[line] for line in runs} == set(placement_of.values())
    for word in ("interleave", "--no-numa-balancing", "--no-huge-pages", "OMP_NUM_THREADS=16"):
        assert any(word in line for line in runs), word
    for line, said in runs.items():
        cpus, interleaves = candidates[line]["cpus"], candidates[line]["mem"] == "interleave"
        found = {thread: (mask, set(nodes)) for (_, thread), (mask, nodes) in places(said).items()}
        nodes = {cpu // 4 for cpu in cpus}
        assert found == {i: ([cpu], nodes if interleaves else {cpu // 4}) for i, cpu in enumerate(cpus)}, line
        assert (" local " in said) == ("--no-numa-balancing" in line), line
        assert ("THP_enabled:\t0" in said) == ("--no-huge-pages" in line), line
