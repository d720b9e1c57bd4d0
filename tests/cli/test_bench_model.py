"""bench model against the tutorial's numbers, and perfctr --roofline. Nothing here depends on speed."""

import json
import math
import os
from xml.etree import ElementTree

import pytest

import profiles
from counting import by_name
from support import MARKER_FLAGS, ROOT, document, output, program, refusal, run, unavailable

SANDY_BRIDGE = (
    "--cores 8 --clock 2.7GHz --flops-per-cycle 8 --load-width 32 --store-width 16 "
    "--link-width 32 --link-width 32 --bandwidth 36GB/s"
).split()


def model(*arguments):
    return document("bench", "model", *arguments)


def cycles(result, overlap="none"):
    return {level["level"]: level["cycles"][overlap] for level in result["ecm"]["levels"]}


@pytest.fixture(scope="module")
def eight_nodes(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "eight.json"
    path.write_text(json.dumps(profiles.made_up_profile(document)))
    return path


def test_the_triad_on_interlagos():
    arguments = ("-t", "triad", "--bandwidth", "34GB/s", "--peak", "147GF/s")
    result = model(*arguments)
    assert (result["traffic_bytes_per_update"], result["flops_per_byte"]) == (40, 0.05)
    assert result["roofline"]["flops_per_s"] == pytest.approx(1.7e9)
    assert (result["roofline"]["bottleneck"], result["ecm"]) == ("memory bandwidth", None)
    assert "34 GB/s / 40 B = 1.7 GFlop/s" in output("bench", "model", *arguments)


def test_enough_bandwidth_leaves_the_peak():
    roofline = model("-t", "triad", "--bandwidth", "9TB/s", "--peak", "147 gflops")["roofline"]
    assert (roofline["flops_per_s"], roofline["bottleneck"]) == (pytest.approx(147e9), "arithmetic")


@pytest.mark.parametrize(
    ("options", "balance"),
    [("--cache 3MB", 24), ("--cache 0.5MB", 40), ("--cache 4kB", 56), ("--cache 0.5MB --scheme nt", 16)],
)
def test_the_balance_of_jacobi(options, balance):
    assert model("--jacobi", "400x400x400", *options.split())["traffic_bytes_per_update"] == balance


def test_the_block_of_jacobi():
    result = model("--jacobi", "400x400x400", "--cache", "0.5MB")
    assert result["layer_conditions"][0]["largest_block"] == 78
    for rows, balance in ((78, 24), (79, 40)):
        blocked = model("--jacobi", "400x400x400", "--cache", "0.5MB", "--block", f"400x{rows}x400")
        assert blocked["traffic_bytes_per_update"] == balance


def test_the_triad_on_sandy_bridge():
    result = model("-t", "triad", *SANDY_BRIDGE)
    assert round(result["roofline"]["peak_flops_per_s"] / 1e9) == 173
    assert (result["ecm"]["load_cycles"], result["ecm"]["arithmetic_cycles"]) == (6, 2)
    assert cycles(result) == pytest.approx({"L1": 6, "L2": 16, "L3": 26, "memory": 50})
    assert cycles(result, "partial") == pytest.approx({"L1": 6, "L2": 16, "L3": 16, "memory": 24})
    assert cycles(result, "full") == pytest.approx({"L1": 6, "L2": 10, "L3": 10, "memory": 24})
    scaling = result["ecm"]["scaling"]
    assert scaling["saturation_cores"] == 3
    assert [point["updates_per_s"] / 1e6 for point in scaling["points"][:4]] == pytest.approx(
        [432, 864, 900, 900]
    )


def test_a_division_hides_the_transfers():
    result = model("-t", "triad_div", *SANDY_BRIDGE, "--divide-cycles", 44)
    assert cycles(result, "full") == {"L1": 44, "L2": 44, "L3": 44, "memory": 44}
    assert model("-t", "triad_div", *SANDY_BRIDGE)["ecm"] is None


def test_a_kernel_file_and_non_temporal_stores(tmp_path):
    (tmp_path / "mine.txt").write_text("loop w[i] = s * x[i] + t * y[i]\n")
    result = model("-t", tmp_path / "mine.txt", "--bandwidth", "32GB/s")
    assert (result["traffic_bytes_per_update"], result["roofline"]["flops_per_s"]) == (32, 3e9)
    result = model("-t", "copy_mem", *SANDY_BRIDGE)
    assert (result["traffic_bytes_per_update"], list(cycles(result))) == (16, ["memory"])


def test_a_profile_gives_back_the_figures_that_it_was_made_of(eight_nodes):
    result = model("-t", "load", "--profile", eight_nodes, "--overlap", "none")
    expected = {level: 64 * profiles.CLOCK_HZ / rate for level, rate in profiles.CORE_BYTES_PER_S.items()}
    assert cycles(result) == pytest.approx(expected)
    assert result["roofline"]["bytes_per_s"] == pytest.approx(8 * profiles.NODE_BYTES_PER_S)
    saturation = math.ceil(profiles.NODE_BYTES_PER_S / profiles.CORE_BYTES_PER_S["memory"])
    assert result["ecm"]["scaling"]["saturation_cores"] == saturation
    assert (
        model("-t", "load", "--profile", eight_nodes, "--bandwidth", "1GB/s")["roofline"]["bytes_per_s"]
        == 1e9
    )


def model_of(profile, directory, *arguments):
    (directory / "node.json").write_text(json.dumps(profile))
    return model(*arguments, "--profile", directory / "node.json")


def test_the_roofline_has_the_bandwidth_of_the_loops_mix(eight_nodes, tmp_path):
    def is_pure_store(result):
        return (result.get("level"), result["name"]) == ("memory", "clstore")

    profile = profiles.changed(json.loads(eight_nodes.read_text()), 0.5, where=is_pure_store)
    whole = 8 * profiles.NODE_BYTES_PER_S
    # The made-up rates leave out write-allocate. stream lies between scale and triad_div.
    for kernel, share in (
        ("load", 1),
        ("store", 0.5 * 2),
        ("copy", 3 / 2),
        ("stream", 4 / 3),
        ("triad", 5 / 4),
    ):
        assert model_of(profile, tmp_path, "-t", kernel)["roofline"]["bytes_per_s"] == pytest.approx(
            share * whole
        )
    one_core = 64 * profiles.CLOCK_HZ / (0.5 * profiles.CORE_BYTES_PER_S["memory"])
    assert cycles(model_of(profile, tmp_path, "-t", "store", "--overlap", "none"))["memory"] == pytest.approx(
        one_core
    )


def test_arrays_beyond_the_profiles_kernels_cost_what_those_of_ddot_do(eight_nodes, tmp_path):
    profile = profiles.changed(
        json.loads(eight_nodes.read_text()), 0.5, where=lambda result: result["name"] == "ddot"
    )
    (tmp_path / "wide.txt").write_text("loop a[i] = a[i] * b[i] + c[i] * d[i]\n")
    roofline = model_of(profile, tmp_path, "-t", tmp_path / "wide.txt")["roofline"]
    # Three lines as in daxpy, and two at half that speed.
    assert roofline["bytes_per_s"] == pytest.approx(8 * profiles.NODE_BYTES_PER_S * 5 / (3 + 2 * 2))


def test_the_roofline_is_that_of_the_cores_that_are_measured(eight_nodes):
    result = model(
        "-t", "load", "--profile", eight_nodes, "-c", "N:0", "--measure", "-s", "1ms", "--samples", 1
    )
    assert result["roofline"]["cores"] == 1
    assert result["roofline"]["bytes_per_s"] == pytest.approx(profiles.CORE_BYTES_PER_S["memory"])


@pytest.mark.parametrize("rule", ["none", "full"])
def test_the_overlap_rule_is_the_one_that_the_profiles_scalar_loop_follows(rule, eight_nodes, tmp_path):
    profile = json.loads(eight_nodes.read_text())
    vector = {level: 128 * profiles.CLOCK_HZ / rate for level, rate in profiles.CORE_BYTES_PER_S.items()}
    for level, cycles_of_vectors in vector.items():
        scalar = 8 + cycles_of_vectors - vector["L1"] if rule == "none" else max(8, cycles_of_vectors)
        label = f"scalar ddot in {level}"
        profile = profiles.changed(
            profile, cycles_of_vectors / scalar, where=lambda result, label=label: result["label"] == label
        )
    result = model_of(profile, tmp_path, "-t", "load")
    assert result["ecm"]["scaling"]["overlap"] == rule
    assert cycles(result, rule)["memory"] == pytest.approx(vector["memory"] / 2)


def test_a_profile_without_mixes_gives_its_best_bandwidth_and_no_overlap():
    path = ROOT / "tests/data/profile-1.json"
    results = [model("-t", kernel, "--profile", path) for kernel in ("load", "store")]
    assert results[0]["roofline"]["bytes_per_s"] == results[1]["roofline"]["bytes_per_s"] > 0
    assert results[1]["ecm"]["scaling"]["overlap"] == "none"


def test_a_measurement_stands_beside_the_prediction():
    machine = ("--cores", 1, "-c", "N:0", *SANDY_BRIDGE[2:], *("--cache", "16kB") * 3)
    result = model("--jacobi", "60x50x40", *machine, "--measure", "-s", "2ms", "--samples", 2)
    roofline, memory = result["roofline"], result["ecm"]["levels"][-1]
    assert roofline["error"] == pytest.approx(
        roofline["updates_per_s"] / roofline["measured_updates_per_s"] - 1
    )
    assert result["complete"] and [point["verified"] for point in result["results"]] == [True]
    assert memory["measured_cycles"] == pytest.approx(2.7e9 * 8 / roofline["measured_updates_per_s"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no loop"),
        ("-t gather", "random places"),
        ("-t nothing", "nothing"),
        ("--jacobi 9", "two or three"),
        ("--jacobi 9x9 --peak 1GF/s", "--cache"),
        ("-t load --peak fast", "bad peak"),
        ("-t load --clock 3", "below 1 MHz"),
        ("-t load --load-width 0", "above zero"),
        ("-t load --flops-per-cycle 8", "--clock"),
        ("-t load --profile /dev/null", "empty"),
        ("-t load --cores 999 --measure", "999 cores"),
    ],
)
def test_refusals(arguments, cause):
    assert cause in refusal("bench", "model", *arguments.split())


@pytest.fixture
def roofline(tmp_path):
    """Runs marked regions on one core of a made-up profile, and returns their points and the plot's text."""
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")

    def plot(profile, *steps):
        (tmp_path / "node.json").write_text(json.dumps(profile))
        options = ("-C", "N:0", "-g", "page-faults", "-m", "--profile", "node.json", "--roofline", "out.svg")
        result = document("perfctr", *options, marked, *steps, cwd=tmp_path)
        points = {point["region"]: point for point in result["roofline"]}
        return (
            points,
            by_name(result["regions"]),
            "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext()),
        )

    return plot


def test_regions_stand_under_the_ceiling_that_binds(roofline, eight_nodes):
    profile, name = json.loads(eight_nodes.read_text()), "<a>&"
    points, regions, text = roofline(profile, f"+{name}", "s5", f"={name}", f"-{name}", "+bare", "-bare")
    point = points[name]
    assert (point["flops_per_byte"], point["cores"]) == (pytest.approx(1.5), 1)
    assert (point["flops_source"], point["bytes_source"]) == ("declared", "declared")
    assert (point["ceiling"], point["ceiling_flops_per_s"]) == ("memory bandwidth", pytest.approx(18e9))
    assert point["share_of_ceiling"] == pytest.approx(3e6 / regions[name]["seconds"] / 18e9, rel=0.01)
    assert f"{name}: " in text and "flops declared" in text and "memory 12.0 GB/s" in text
    assert points["bare"]["ceiling"] is None and "numawise_marker_work" in points["bare"]["reason"]

    steps = ("+a", "s5", "=a", "-a")
    assert roofline(profiles.changed(profile, 1e3), *steps)[0]["a"]["ceiling"] == "peak arithmetic"
    # The made-up peak follows this CPU's vectors, and must be above L3's roof with any.
    strong = profiles.changed(profile, 10, key="flops_per_s")
    starved = profiles.changed(strong, 1e-6, where=lambda result: result.get("level") == "memory")
    assert roofline(starved, *steps)[0]["a"]["ceiling"] == "L3 bandwidth"


def test_counters_come_before_declared_work(eight_nodes, tmp_path):
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    (tmp_path / "mine.txt").write_text(
        "EVENTSET\nF page-faults\nMEM_BYTES = 4096 * F\nMETRICS\nBytes MEM_BYTES\n"
    )
    options = (
        "-g",
        tmp_path / "mine.txt",
        "-m",
        "--profile",
        eight_nodes,
        "--roofline",
        tmp_path / "out.svg",
    )
    (point,) = document("perfctr", *options, marked, "+a", "p1000", "=a", "-a")["roofline"]
    if os.geteuid() != 0 and point["bytes_source"] == "declared":
        unavailable("this user cannot count page faults")
    assert (point["flops_source"], point["bytes_source"]) == ("declared", "counted")
    assert point["flops_per_byte"] == pytest.approx(3e6 / 4096e3, rel=0.02)


def test_a_bad_roofline_is_refused_before_the_command_runs(tmp_path):
    profile = ("--profile", ROOT / "tests/data/profile-1.json")
    for options, cause in (
        (("--roofline", "a.svg"), "-m"),
        (("-m", "--roofline", "a.png", *profile), ".svg"),
        (("-m", "--roofline", "absent/a.svg", *profile), "cannot write"),
        (("-m", "--roofline", "a.svg", "--profile", ROOT / "tests/data/results-1.json"), "bench node"),
    ):
        assert cause in refusal("perfctr", *options, "touch", "ran", cwd=tmp_path)
    assert not list(tmp_path.iterdir())
    assert run("perfctr", "-m", "--roofline", "a.svg", *profile, "false", cwd=tmp_path).returncode == 1
