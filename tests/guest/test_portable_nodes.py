"""The unpacked tarball on four NUMA nodes, as a plain user. It has an hwloc of its own."""

import pytest

from guest.boot import boot
from kernel_code import HOST
from portable import portable

JACOBI = "bench jacobi --json -c E:N:8:1:2 --samples 1 --sweeps 2 --size 64x64x512 --bandwidth 1GB/s"


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ring")
    commands = {"topo": "topo --json", "jacobi": f"{JACOBI} --placement first-touch --placement interleave"}
    return boot(
        directory, "ring4", commands, options=["--user"], tools=portable(HOST).unpack(directory) / "bin"
    )


def test_topo_sees_the_ring(ring):
    nodes = ring["topo"].json()["numa_nodes"]
    assert [node["cpus"] for node in nodes] == [list(range(first, first + 4)) for first in (0, 4, 8, 12)]
    assert list(nodes[0]["distances"].values()) == [10, 16, 22, 16]


def test_jacobi_is_local_under_first_touch_and_spread_under_interleave(ring):
    touched, interleaved = ring["jacobi"].json()["results"]
    assert touched["verified"] and interleaved["verified"]
    assert touched["remote_share"] <= 0.1
    assert interleaved["remote_share"] == pytest.approx(0.75, abs=0.1)
