"""The papers' results on real NUMA nodes. Only places are real there, so locality is what is checked."""

from collections import Counter

import pytest

from guest.boot import boot
from library import example

CPUS_PER_NODE = 4
EIGHT = "--json -c E:N:8:1:2"
ONCE = f"{EIGHT} --samples 1 --sweeps"
# The emulator runs one CPU at a time. With short sweeps, one would steal most of a sweep within its turn.
JACOBI = f"bench jacobi {ONCE} 8 --size 64x64x1024 --block 64x16x4 --scheme naive --bandwidth 1GB/s"
MIGRATED = "grep pgmigrate_success /proc/vmstat | cut -d' ' -f2 >&2"


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    dynamic = "--schedule dynamic --schedule pattern --steal nearest --steal off"
    amr = "bench amr --json --study --blocks-per-side 8 --cells-per-side 8"
    commands = {
        "placements": f"{JACOBI} --placement serial --placement interleave --placement next-touch",
        "schedules": f"{JACOBI} --schedule static --schedule queues {dynamic}",
        "openmp": f"{JACOBI} --runtime openmp --order kji "
        "--schedule static --schedule tasks --schedule queues",
        "tbb": f"{JACOBI} --runtime tbb --schedule queues",
        "temporal": f"bench jacobi {ONCE} 8 --size 32x32x256 --scheme temporal",
        "stencils": f"bench stencil {ONCE} 1 --size 511x255",
        "weighted": f"bench stencil {ONCE} 1 --kind red-black --size 255x1024 --schedule weighted",
        "cg": f"bench cg {EIGHT} --rows 100000 --iterations 2 -s 1ms --samples 6 {dynamic}",
        "example": f"pin -c E:N:8:1:2 {example('placed_memory.cpp')}",
        # The kernel's count would include what automatic balancing does to the rest of the process.
        "amr": f"{MIGRATED}; pin --no-numa-balancing {amr}; {MIGRATED}",
    }
    return boot(tmp_path_factory.mktemp("ring"), "ring4", commands, options=["--user"])


def by_label(outcome):
    results = outcome.json()["results"]
    assert all(each["verified"] for each in results)
    return {each["label"]: each for each in results}


def remote_shares(outcome):
    return {label: each["remote_share"] for label, each in by_label(outcome).items()}


def test_placements_put_pages_where_they_say(ring):
    serial, interleaved, touched = by_label(ring["placements"]).values()
    assert list(serial["pages"]) == ["0"] and min(serial["remote_share"], interleaved["remote_share"]) >= 0.6
    quarter = sum(serial["pages"].values()) / 4
    assert list(interleaved["pages"].values()) == pytest.approx([quarter] * 4, rel=0.01)
    assert touched["remote_share"] <= 0.1 and touched["migrated_pages"] == pytest.approx(3 * quarter, rel=0.1)


def test_queues_keep_dynamic_work_local(ring):
    remote = remote_shares(ring["schedules"])
    assert max(remote["static"], remote["queues, steal off"], remote["pattern, steal off"]) <= 0.1
    assert max(remote["queues, steal nearest"], remote["pattern, steal nearest"]) <= 0.3
    assert remote["dynamic"] >= 0.6
    assert by_label(ring["schedules"])["queues, steal off"]["blocks"] == {
        "local": 8 * 1024,
        "global": 0,
        "stolen": 0,
    }


def test_queues_keep_openmp_tasks_local(ring):
    remote = remote_shares(ring["openmp"])
    assert remote["static"] <= 0.1 and remote["queues"] <= 0.3 and remote["tasks"] >= 0.6


def test_queues_keep_tbb_tasks_as_local_as_their_pages_allow(ring):
    """TBB shares out the first touch dynamically, and the emulator's CPUs run at uneven speeds. So a node may
    get anything from 2% to 45% of the pages, and what it works beyond that share must be remote."""
    (result,) = by_label(ring["tbb"]).values()
    pages, blocks = result["pages"], result["blocks"]
    work = Counter()
    for thread in result["by_thread"]:
        work[str(thread["cpu"] // CPUS_PER_NODE)] += thread["work_share"]
    unavoidable = sum(
        max(0, share - pages.get(node, 0) / sum(pages.values())) for node, share in work.items()
    )
    assert len(pages) > 1 and result["remote_share"] - unavoidable <= 0.3
    # Whatever the timing, only stolen blocks and the edges of the others are remote.
    assert (blocks["global"], blocks["local"] + blocks["stolen"]) == (0, 8 * 1024)
    assert result["remote_share"] - blocks["stolen"] / (8 * 1024) <= 0.1


def test_stencil_aware_placement_is_local_for_all_but_the_butterfly(ring):
    remote = remote_shares(ring["stencils"]) | remote_shares(ring["temporal"])
    # In 2 of its 8 phases, one of the three rows lies in another quarter of the grid.
    assert remote.pop("butterfly") == pytest.approx(2 / 8 / 3, abs=0.03)
    assert len(remote) == 4 and max(remote.values()) <= 0.1


def test_the_weighted_schedule_gives_border_threads_their_weight(ring):
    (result,) = by_label(ring["weighted"]).values()
    assert [thread["at_border"] for thread in result["by_thread"]] == [False, *[True] * 6, False]
    weights = [result["border_weight"] if thread["at_border"] else 1 for thread in result["by_thread"]]
    shares = [thread["work_share"] for thread in result["by_thread"]]
    assert 0.5 <= result["border_weight"] <= 1 and result["remote_share"] <= 0.1
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.002)


def test_the_pattern_schedule_keeps_cg_local(ring):
    remote = remote_shares(ring["cg"])
    assert (
        remote["pattern, steal nearest"] <= 0.3
        and remote["pattern, steal off"] <= 0.15
        and remote["dynamic"] >= 0.55
    )


def test_vectors_and_objects_are_touched_first_in_parallel(ring):
    nodes = {line.split()[0]: line.count("node") for line in ring["example"].text().splitlines()}
    assert nodes == {"plain": 1, "vector": 4, "objects": 4, "interleaved": 4}


def test_next_touch_follows_the_pulse(ring):
    uma, numa, migrating = by_label(ring["amr"]).values()
    assert (uma["cpus"], numa["cpus"]) == ([0, 2, 1, 3], [0, 4, 8, 12])
    assert uma["remote_share"] == 0 and 3 * migrating["remote_share"] <= min(0.3, numa["remote_share"])
    assert migrating["load_balance"] <= 1.15 and uma["checksum"] == numa["checksum"] == migrating["checksum"]
    before, after = (int(line) for line in ring["amr"].stderr.splitlines() if line.isdigit())
    assert migrating["migrated_pages"] == after - before > 0 == numa["migrated_pages"]
    assert migrating["migrated_share"] == migrating["reassigned_share"] < 0.2
    assert sum(flow["from"] for flow in migrating["migrated_by_node"].values()) == after - before
