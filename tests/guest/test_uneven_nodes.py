"""Nodes without memory or without CPUs, as root and not, on Debian's own kernel and on 6.12."""

import pytest

import probes
from guest.boot import boot, verified
from probes import finding_kinds, in_order, masks, pages_by_node, shares

NEWER = ["--kernel", "6.12"]


@pytest.fixture(scope="module", params=[["--user"], NEWER], ids=["user", "root-6.12"])
def odd(request, tmp_path_factory):
    """Node 2 has CPUs 4 and 5 and no memory, and is nearest to node 1. Node 3 has memory and no CPUs."""
    commands = {
        "topo": "topo --json",
        "text": "topo -g",
        "saved": "topo -o odd.xml && topo --json --topology odd.xml",
        "masks": f"pin -c M2:1-0 {probes.threads()} pool 1",
        "bound": f"pin -c M2 -m {probes.work()} parallel 16 0",
        "interleaved": f"pin -i {probes.work()} serial 32 0",
        "far": f"pin -c M0 --mem membind:3 {probes.work()} parallel 16 0",
        "no-memory": "pin --mem membind:2 true",
        "no-cpus": "pin -c M3 true",
        "verified": verified("-c M2", probes.work(), "parallel 16 0.2"),
    }
    return boot(tmp_path_factory.mktemp("odd"), "odd", commands, options=request.param)


@pytest.fixture(scope="module", params=[[], ["--user", *NEWER]], ids=["root", "user-6.12"])
def hmat(request, tmp_path_factory):
    """Node 2 is slow memory without CPUs, which the firmware describes."""
    commands = {
        "topo": "topo --json",
        "text": "topo",
        "masks": f"pin -c M:scatter {probes.threads()} pool 3",
        "interleaved": f"pin -i {probes.work()} serial 32 0",
        "slow": verified("-c M0 --mem preferred:2", probes.work(), "parallel 16 0.2"),
    }
    return boot(tmp_path_factory.mktemp("hmat"), "hmat", commands, options=request.param)


def placed(outcome):
    return shares(pages_by_node(outcome.text()))


def test_topo_shows_both_kinds_of_node(odd):
    for topology in (odd["topo"].json(), odd["saved"].json()):
        nodes = topology["numa_nodes"]
        assert [node["cpus"] for node in nodes] == [[0, 1], [2, 3], [4, 5], []]
        assert [node["memory_bytes"] > 0 for node in nodes] == [True, True, False, True]
        assert nodes[2]["distances"] == {"0": 21, "1": 12, "2": 10, "3": 28}
    assert odd["saved"].json()["fingerprint"] == odd["topo"].json()["fingerprint"]
    assert "none; its CPUs use domain 1" in odd["text"].text()


def test_cpus_without_memory_use_the_nearest(odd):
    assert masks(odd["masks"].text()) == in_order([5, 4])
    assert placed(odd["bound"]) == {1: 1}
    assert placed(odd["interleaved"]) == pytest.approx({0: 0.5, 1: 0.5}, abs=0.01)
    assert odd["verified"].json()["findings"] == []
    assert odd["no-memory"].status == 125 and "node 2 has no memory" in odd["no-memory"].stderr


def test_memory_without_cpus_is_a_target_and_no_domain(odd):
    assert placed(odd["far"]) == {3: 1}
    assert odd["no-cpus"].status == 125 and "M0 to M2" in odd["no-cpus"].stderr


def test_the_firmwares_bandwidth_and_latency(hmat):
    near, _, slow = hmat["topo"].json()["numa_nodes"]
    assert (slow["cpus"], slow["near_cpus"]) == ([], [0, 1])
    assert [near["declared_bytes_per_s"], slow["declared_bytes_per_s"]] == [100 * 2**30, 20 * 2**30]
    assert [near["declared_latency_s"], slow["declared_latency_s"]] == pytest.approx([80e-9, 250e-9])
    assert "250 ns (declared by the firmware)" in hmat["text"].text()


def test_slow_memory_is_used_only_on_request(hmat):
    assert masks(hmat["masks"].text()) == in_order([0, 2, 1, 3])
    assert placed(hmat["interleaved"]) == pytest.approx({0: 0.5, 1: 0.5}, abs=0.01)
    assert finding_kinds(hmat["slow"].json(status=1)) == ["remote_pages"]
