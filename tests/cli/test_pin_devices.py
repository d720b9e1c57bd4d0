"""pin --gpus-per-rank, layouts with G, --nics, and how plans and devices are shown and exported."""

import itertools
import json
import random
import re

import pytest

from fake_pmus import CPUS
from gpu_nodes import AMD, NVIDIA, GpuNode, node_xml
from jobs import launch
from support import TWO_SOCKETS, document, output, refusal, run, shared_file
from terminals import on_terminal

CUDA = "CUDA_VISIBLE_DEVICES"
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def plan_of(machine, layout, ranks, *options):
    return ("-p", "--topology", machine, "--ranks", layout, "--local-size", ranks, *options)


@pytest.fixture
def four_gpus(tmp_path):
    """Two nodes of 6 cores, each with two GPUs."""
    (tmp_path / "node.xml").write_text(node_xml([[10, 20], [20, 10]], 6, [1, 1, 0, 0]))
    return tmp_path / "node.xml"


@pytest.mark.parametrize("seed", range(40))
def test_several_gpus_for_a_rank_are_different_evenly_loaded_and_nearest(seed, tmp_path):
    dice = random.Random(seed)
    nodes = dice.randint(2, 4)
    distances = [[10 if a == b else dice.randint(11, 40) for b in range(nodes)] for a in range(nodes)]
    homes = [dice.randrange(nodes) for _ in range(dice.randint(2, 5))]
    (tmp_path / "node.xml").write_text(node_xml(distances, 1, homes))
    each, places = dice.randint(2, len(homes)), [dice.randrange(nodes) for _ in range(dice.randint(1, 4))]
    layout = "".join(f"P:{place}_" for place in places)
    options = ("--gpus-per-rank", each, "--oversubscribe")
    ranks = document("pin", *plan_of(tmp_path / "node.xml", layout, len(places), *options))["ranks"]
    chosen = tuple(tuple(map(int, rank["environment"][CUDA].split(","))) for rank in ranks)

    def demerit(sets):
        loads = [sum(gpu in gpus for gpus in sets) for gpu in range(len(homes))]
        distance = sum(
            distances[place][homes[gpu]] for place, gpus in zip(places, sets, strict=True) for gpu in gpus
        )
        return max(max(loads) - min(loads), 1), distance

    choices = list(itertools.product(itertools.combinations(range(len(homes)), each), repeat=len(places)))
    assert chosen in choices and demerit(chosen) == min(map(demerit, choices))


@pytest.mark.parametrize(
    ("layout", "ranks", "options", "expected"),
    [
        ("G:1", 4, ["--gpus"], [([6, 7, 8], "0"), ([9, 10, 11], "1"), ([0, 1, 2], "2"), ([3, 4, 5], "3")]),
        ("g:1:2", 3, ["--gpus"], [([6, 7], "0"), ([9, 10], "1"), ([0, 1], "2")]),
        ("G:1:5", 2, ["--gpus-per-rank", 2], [([6, 7, 8, 9, 10], "0,1"), ([0, 1, 2, 3, 4], "2,3")]),
    ],
)
def test_gpus_divide_the_cores_that_they_share(four_gpus, layout, ranks, options, expected):
    planned = document("pin", *plan_of(four_gpus, layout, ranks, *options))["ranks"]
    assert [(rank["cpus"], rank["environment"][CUDA]) for rank in planned] == expected


def test_one_rank_of_seven_cores_at_each_of_eight_gpus_with_its_card():
    machine = shared_file("machines/epyc-8-gpus.xml")
    devices = document("topo", "--devices", "--topology", machine)["devices"]
    near = {name: device for device in devices for name in (device["domain"], *device["names"])}
    ranks = document("pin", *plan_of(machine, "G:1:7", 8, "--gpus", "--nics"))["ranks"]
    assert sorted(gpu for rank in ranks for gpu in rank["gpus"]) == [f"G{gpu}" for gpu in range(8)]
    assert len({cpu for rank in ranks for cpu in rank["cpus"]}) == 56
    for rank in ranks:
        assert set(rank["cpus"]) <= set(near[rank["gpus"][0]]["cpus"])
        assert rank["numa_nodes"] == near[rank["nic"].replace("cxi", "hsi")]["numa_nodes"]
        assert rank["environment"]["FI_CXI_DEVICE_NAME"] == rank["nic"]


@pytest.mark.parametrize(
    ("layout", "ranks", "options", "note"),
    [
        (
            "auto",
            2,
            ["--gpus"],
            "2 of the 4 GPUs stay unused; start 4 ranks on each machine, or add --gpus-per-rank 2",
        ),
        ("auto", 2, ["--gpus-per-rank", 2], None),
        ("auto", 2, ["--gpus-per-rank", 1], None),
        ("auto", 4, ["--gpus"], None),
        ("auto", 5, ["--gpus"], "unequal cores, from 2 to 3"),
        ("M:3:2", 5, ["--gpus"], None),
        ("G:1", 4, [], "add --gpus"),
    ],
)
def test_a_wasteful_layout_says_so_and_its_remedy_does_not(four_gpus, layout, ranks, options, note):
    result = run("pin", *plan_of(four_gpus, layout, ranks, *options))
    assert result.returncode == 0 and (note in result.stderr if note else result.stderr == "")


def test_refusals(four_gpus):
    assert "may use only 4 GPUs" in refusal("pin", *plan_of(four_gpus, "auto", 1, "--gpus-per-rank", 5))
    assert "room for 4 ranks" in refusal("pin", *plan_of(four_gpus, "G:1", 5))
    assert "no GPU" in refusal("pin", *plan_of(TWO_SOCKETS, "G:1", 1))
    assert "no network card" in refusal("pin", *plan_of(four_gpus, "auto", 1, "--nics"))
    assert "--ranks" in refusal("pin", "--nics", "true")


def variables_of_ranks(node, *options, env=None, layout="S:1"):
    outcomes = launch([("pin", "--ranks", layout, *options, "env")] * 2, env=node.env | (env or {}))
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes[0][2]
    return [dict(line.partition("=")[::2] for line in said.splitlines()) for _, said, _ in outcomes]


@two_cpus
def test_running_ranks_get_lists_in_each_runtimes_own_numbers(tmp_path):
    ranks = variables_of_ranks(GpuNode(tmp_path / "a", NVIDIA), "--gpus-per-rank", 2)
    assert [rank[CUDA] for rank in ranks] == ["2,3", "0,1"]
    ranks = variables_of_ranks(
        GpuNode(tmp_path / "b", AMD), "--gpus-per-rank", 2, env={"HIP_VISIBLE_DEVICES": "0,1,2,3"}
    )
    assert [(rank["ROCR_VISIBLE_DEVICES"], rank["HIP_VISIBLE_DEVICES"]) for rank in ranks] == [
        ("0,1", "0,1"),
        ("2,3", "0,1"),
    ]


@two_cpus
def test_a_layout_with_g_goes_by_the_jobs_own_gpus(tmp_path):
    node = GpuNode(tmp_path, NVIDIA, usable=[2, 3])
    plan = document("pin", "-p", "--ranks", "G:1", "--gpus", "--local-size", 1, env=node.env)["ranks"]
    assert (plan[0]["cpus"], plan[0]["gpus"]) == ([CPUS[0]], ["G2"])


@pytest.fixture
def networked(tmp_path):
    """Each socket has InfiniBand and Ethernet. The first also has three worse ports with RDMA."""
    node = GpuNode(tmp_path, NVIDIA)
    for number, socket in ((0, 1), (1, 0)):
        node.add_card(f"eth{number}", socket)
    node.add_card("mlx5_0", 0, state="1: DOWN")
    node.add_card("mlx5_1", 0, link_layer="Ethernet")
    node.add_card("mlx5_2", 0, rate="56 Gb/sec (4X FDR)")
    node.add_card("mlx5_3", 1)
    node.add_card("mlx5_4", 0)
    return node


@two_cpus
def test_each_rank_gets_the_nearest_live_card_of_the_best_network(networked):
    names = ("UCX_NET_DEVICES", "NCCL_IB_HCA", "FI_VERBS_DEVICE_NAME")
    assert [[rank[name] for name in names] for rank in variables_of_ranks(networked, "--nics")] == [
        ["mlx5_4:1", "=mlx5_4:1", "mlx5_4"],
        ["mlx5_3:1", "=mlx5_3:1", "mlx5_3"],
    ]
    names = ("UCX_NET_DEVICES", "NCCL_SOCKET_IFNAME", "FI_TCP_IFACE")
    ranks = variables_of_ranks(networked, "--nics", env={"UCX_NET_DEVICES": "eth0,eth1"})
    assert [[rank[name] for name in names] for rank in ranks] == [
        ["eth1", "=eth1", "eth1"],
        ["eth0", "=eth0", "eth0"],
    ]
    listed = networked.env | {"UCX_NET_DEVICES": "mlx5_0:1"}
    assert "UCX_NET_DEVICES" in refusal(
        "pin", "-p", "--ranks", "auto", "--nics", "--local-size", 1, env=listed
    )


@two_cpus
def test_the_exported_script_starts_a_rank_as_pin_would(networked, tmp_path):
    options = ("--gpus", "--nics")
    script = output(
        "pin", "-p", "--ranks", "S:1", "--local-size", 2, *options, "--export", "shell", env=networked.env
    )
    (tmp_path / "bind.sh").write_text(script)
    show = "import json, os; print(json.dumps([list(os.sched_getaffinity(0)), dict(os.environ)]))"
    *outcomes, extra = launch([("sh", tmp_path / "bind.sh", "/usr/bin/python3", "-c", show)] * 3)
    for (_, said, _), pinned, cpu in zip(
        outcomes, variables_of_ranks(networked, *options), CPUS, strict=True
    ):
        cpus, variables = json.loads(said)
        names = (CUDA, "CUDA_DEVICE_ORDER", "UCX_NET_DEVICES", "NCCL_IB_HCA", "OMP_PLACES")
        assert cpus == [cpu] and [variables[name] for name in names] == [pinned[name] for name in names]
    assert extra[0] == 125 and "not for rank 2" in extra[2]


def test_the_other_exports_have_the_gpus(four_gpus):
    plan = plan_of(four_gpus, "M:1:2", 2, "--gpus-per-rank", 2, "--export")
    assert output("pin", *plan, "slurm") == "mask_cpu:0x3,0xc0 --gpu-bind=mask_gpu:0xc,0x3\n"
    assert (
        output("pin", *plan, "omp").splitlines()[0] == f"{{0}},{{1}} CUDA_DEVICE_ORDER=PCI_BUS_ID {CUDA}=2,3"
    )
    rankfile = run("pin", *plan, "rankfile")
    assert (
        rankfile.stdout.endswith(f"{CUDA}=0,1\nrank 1=localhost slot=6-7\n")
        and "--export shell" in rankfile.stderr
    )


def test_a_terminal_gets_a_table_and_a_pipe_the_lists(four_gpus):
    plan = ("pin", *plan_of(four_gpus, "auto", 2, "--gpus-per-rank", 2))
    assert output(*plan) == f"0,1,2,3,4,5 {CUDA}=2,3\n6,7,8,9,10,11 {CUDA}=0,1\n"
    assert [line.split() for line in on_terminal(*plan).splitlines()] == [
        ["Rank", "Cores", "CPUs", "NUMA", "node", "GPU"],
        ["0", "6", "0-5", "0", "G2,G3"],
        ["1", "6", "6-11", "1", "G0,G1"],
    ]
    assert re.search(r"r1 .*\n.*G0,G1", output(*plan, "--explain"))


@pytest.mark.parametrize("columns", [40, 80, 132])
@pytest.mark.parametrize("name", ["epyc-8-gpus", "power9-4-gpus", "knl-snc4-hbm"])
def test_the_devices_lead_and_no_line_is_wider_than_the_terminal(name, columns):
    command = ("topo", "--devices", "--topology", shared_file(f"machines/{name}.xml"))
    lines = on_terminal(*command, columns=columns).splitlines()
    assert lines[0].startswith("Device") and max(map(len, lines)) <= columns
    described = document(*command)
    kinds = [
        {"gpu": "GPU", "network": "Network", "disk": "Disk"}[each["type"]]
        for each in described["devices"] + described["disks"]
    ]
    assert [line.split()[0] for line in lines[1 : lines.index("")]] == kinds or columns == 40
    assert "Disk" in kinds


def test_the_ranges_of_devices_are_expressions_for_their_cpus():
    machine = shared_file("machines/xeon-2-gpus.xml")
    row = re.search(
        r"^GPU G1 .*", on_terminal("topo", "--devices", "--topology", machine, columns=200), re.MULTILINE
    )
    ranges = re.split(r"  +", row[0])[3]
    cpus = document("pin", "-p", "--topology", machine, "-c", f"P:{ranges}")["cpus"]
    assert cpus == document("topo", "--devices", "--topology", machine)["devices"][1]["cpus"]
