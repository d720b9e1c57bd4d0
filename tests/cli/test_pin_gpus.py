"""pin --gpus: one assignment for a node's ranks, among the GPUs that the job was given."""

import itertools
import random
import re
from collections import Counter

import pytest

from fake_pmus import CPUS
from gpu_nodes import AMD, INTEL, NVIDIA, GpuNode, amd_uuid, node_xml, nvidia_uuid
from jobs import launch
from support import document, shared_file

CUDA, ROCR, HIP, ZE = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
)
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def planned(machine, ranks, layout="auto", **options):
    plan = ("-p", "--topology", machine, "--ranks", layout, "--gpus", "--oversubscribe")
    return document("pin", *plan, "--local-size", ranks, **options)["ranks"]


def least_distance(costs):
    """Tries every way in which the loads differ by at most one. costs[rank][gpu]."""
    gpus = len(costs[0])
    fewest, most = len(costs) // gpus, -(-len(costs) // gpus)
    best = {(0,) * gpus: 0}
    for row in costs:
        before, best = best, {}
        for (loads, total), gpu in itertools.product(before.items(), range(gpus)):
            if loads[gpu] < most:
                after = (*loads[:gpu], loads[gpu] + 1, *loads[gpu + 1 :])
                best[after] = min(best.get(after, float("inf")), total + row[gpu])
    return min(total for loads, total in best.items() if min(loads) >= fewest)


def check_assignment(ranks, variable, gpu_nodes, distance):
    costs = [
        [min(distance(start, end) for start in rank["numa_nodes"] for end in near) for near in gpu_nodes]
        for rank in ranks
    ]
    chosen = [int(rank["environment"][variable]) for rank in ranks]
    loads = [chosen.count(gpu) for gpu in range(len(gpu_nodes))]
    assert sum(loads) == len(ranks) and max(loads) - min(loads) <= 1
    assert sum(row[gpu] for row, gpu in zip(costs, chosen, strict=True)) == least_distance(costs)


@pytest.mark.parametrize("seed", range(60))
def test_loads_are_even_and_the_total_distance_is_least(seed, tmp_path):
    dice = random.Random(seed)
    nodes, cores = dice.randint(2, 6), dice.randint(1, 3)
    distances = [[10 if a == b else dice.randint(11, 40) for b in range(nodes)] for a in range(nodes)]
    gpu_nodes = [dice.randrange(nodes) for _ in range(dice.randint(1, 6))]
    (tmp_path / "node.xml").write_text(node_xml(distances, cores, gpu_nodes))
    count = dice.randint(1, 12)
    anywhere = "".join(f"P:{dice.randrange(nodes * cores)}_" for _ in range(count))
    for layout in ("auto", anywhere):
        ranks = planned(tmp_path / "node.xml", count, layout)
        check_assignment(ranks, CUDA, [[node] for node in gpu_nodes], lambda a, b: distances[a][b])


@pytest.mark.parametrize(
    ("name", "variable"),
    [("paired-gpus", CUDA), ("epyc-8-gpus", ROCR), ("power9-4-gpus", CUDA), ("xeon-2-gpus", CUDA)],
)
def test_recorded_machines(name, variable):
    machine = shared_file(f"machines/{name}.xml")
    topology = document("topo", "--devices", "--topology", machine)
    nodes = {node["id"]: node for node in topology["numa_nodes"]}
    gpu_nodes = [
        [number for number, node in nodes.items() if set(node["cpus"]) & set(device["cpus"])]
        for device in topology["devices"]
        if device["type"] == "gpu"
    ]

    def distance(start, end):
        return (nodes[start]["distances"] or {}).get(str(end), 10 if start == end else 20)

    for count in (1, 2, 3, 4, 6, 8, 9, 16):
        # This machine's variables must not enter a plan for another.
        check_assignment(planned(machine, count, env={variable: "1"}), variable, gpu_nodes, distance)


def run_ranks(nodes, settings):
    """A rank on each socket, each with its own view of the node and its own variables."""
    show = ("pin", "--ranks", f"P:{CPUS[0]}_P:{CPUS[1]}", "--gpus", "env")
    return launch(
        [
            ("env", *(f"{name}={value}" for name, value in (node.env | given).items()), *show)
            for node, given in zip(nodes, settings, strict=True)
        ]
    )


def seen(outcomes, *names):
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes[0][2]
    variables = [dict(line.partition("=")[::2] for line in said.splitlines()) for _, said, _ in outcomes]
    return [" ".join(each.get(name, "unset") for name in names) for each in variables]


OLD_MIG = [f"MIG-{nvidia_uuid(gpu)}/1/0" for gpu in range(4)]
UUIDS = [nvidia_uuid(gpu) for gpu in range(4)]
# The maker, the GPUs that the job may open, its variables, those to look at, and what each rank has there.
JOBS = {
    "nvidia-all": (NVIDIA, range(4), {}, [CUDA, "CUDA_DEVICE_ORDER"], ["2 PCI_BUS_ID", "0 PCI_BUS_ID"]),
    "nvidia-cgroup": (NVIDIA, [1, 3], {CUDA: "0,1"}, [CUDA], ["1", "0"]),
    "nvidia-cgroup-alone": (NVIDIA, [1, 2], {}, [CUDA], ["1", "0"]),
    "nvidia-list-alone": (NVIDIA, range(4), {CUDA: "1,3"}, [CUDA], ["3", "1"]),
    "nvidia-one-side": (NVIDIA, range(4), {CUDA: "2,3"}, [CUDA], ["2", "3"]),
    "nvidia-list-ends": (NVIDIA, range(4), {CUDA: "1,-1,3"}, [CUDA], ["1", "1"]),
    "nvidia-no-files-yet": (NVIDIA, [], {}, [CUDA], ["2", "0"]),
    "uuids": (NVIDIA, [0, 3], {CUDA: f"{UUIDS[0]},{UUIDS[3][:8]}"}, [CUDA], [UUIDS[3][:8], UUIDS[0]]),
    "old-mig": (NVIDIA, range(4), {CUDA: ",".join(OLD_MIG[1:3])}, [CUDA], [OLD_MIG[2], OLD_MIG[1]]),
    "mig": (NVIDIA, [2], {CUDA: "MIG-aa,MIG-bb"}, [CUDA], ["MIG-aa", "MIG-bb"]),
    "amd-all": (AMD, range(4), {}, [ROCR, HIP], ["0 unset", "2 unset"]),
    "amd-cgroup": (AMD, [0, 2], {}, [ROCR], ["0", "1"]),
    "amd-slurm": (AMD, [0, 2], {ROCR: "0,1", CUDA: "0,1"}, [ROCR, CUDA], ["0 0", "1 0"]),
    "amd-slurm-no-cgroup": (AMD, range(4), {ROCR: "3,1", CUDA: "3,1"}, [ROCR, CUDA], ["1 0", "3 0"]),
    "amd-hip": (AMD, range(4), {HIP: "3,1"}, [ROCR, HIP], ["1 0", "3 0"]),
    "amd-hip-within-rocr": (AMD, range(4), {ROCR: "0,3,1", HIP: "1,2"}, [ROCR, HIP], ["1 0", "3 0"]),
    "amd-uuids": (AMD, range(4), {ROCR: f"{amd_uuid(1)},{amd_uuid(2)}"}, [ROCR], [amd_uuid(2), amd_uuid(1)]),
    "intel-cgroup": (INTEL, [1, 3], {}, [ZE, "ZE_FLAT_DEVICE_HIERARCHY"], ["1 COMPOSITE", "0 COMPOSITE"]),
    "intel-flat": (INTEL, range(4), {ZE: "3,4"}, [ZE, "ZE_FLAT_DEVICE_HIERARCHY"], ["4 unset", "3 unset"]),
    "intel-cards": (INTEL, range(4), {ZE: "1,2", "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, [ZE], ["2", "1"]),
    "intel-tiles": (INTEL, range(4), {ZE: "0.1,3.0"}, [ZE], ["3.0", "0.1"]),
}


@two_cpus
@pytest.mark.parametrize("job", JOBS)
def test_the_choice_is_among_the_jobs_gpus_and_keeps_their_spelling(job, tmp_path):
    vendor, usable, given, names, expected = JOBS[job]
    outcomes = run_ranks([GpuNode(tmp_path, vendor, usable)] * 2, [given] * 2)
    assert seen(outcomes, *names) == expected
    assert [re.sub(r".* GPUs stay unused.*\n", "", complaints) for _, _, complaints in outcomes] == ["", ""]


@two_cpus
def test_ranks_that_were_given_different_gpus(tmp_path):
    # Both call GPU 2 by another number. It is near rank 0, but the only one that rank 1 has.
    nodes = [GpuNode(tmp_path / "a", NVIDIA, [0, 2]), GpuNode(tmp_path / "b", NVIDIA, [2])]
    assert seen(run_ranks(nodes, [{CUDA: "0,1"}, {CUDA: "0"}]), CUDA) == ["0", "0"]
    assert seen(run_ranks(nodes[:1] * 2, [{}, {CUDA: UUIDS[2]}]), CUDA) == ["0", UUIDS[2]]
    for nothing in ("", "NoDevFiles", "1"):
        ((status, _, complaint),) = set(run_ranks(nodes, [{}, {CUDA: nothing}]))
        assert status == 125 and "no GPU that local rank 1 may use" in complaint


@two_cpus
def test_a_place_that_is_not_known_is_not_guessed(tmp_path):
    node = GpuNode(tmp_path, NVIDIA, models=(1, 1, 2, 2))
    for names in (["MIG-aa", "MIG-bb"], ["1", "3"]):
        outcomes = run_ranks([node] * 2, [{CUDA: ",".join(names)}] * 2)
        assert seen(outcomes, CUDA) == names and "does not show which is near" in outcomes[0][2]
    assert seen(outcomes, "CUDA_DEVICE_ORDER") == ["unset"] * 2
    by_bus = {CUDA: "1,3", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert seen(run_ranks([node] * 2, [by_bus] * 2), CUDA) == ["3", "1"]


@two_cpus
def test_each_partition_of_an_amd_gpu_counts(tmp_path):
    node = GpuNode(tmp_path, AMD, [0, 3], partitions=2)
    layout = f"P:{CPUS[1]}_P:{CPUS[1]}_P:{CPUS[0]}_P:{CPUS[0]}"
    plan = ("-p", "--ranks", layout, "--gpus", "--oversubscribe", "--local-size", 4)
    chosen = [rank["environment"][ROCR] for rank in document("pin", *plan, env=node.env)["ranks"]]
    assert Counter(chosen[:2]) == Counter("23") and Counter(chosen[2:]) == Counter("01")
