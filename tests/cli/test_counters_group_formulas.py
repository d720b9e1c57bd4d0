"""The groups' formulas and their choice of events, held against the kernel's metrics, files and drivers."""

import random
import re

import pytest

from counting import can_count_whole_cpus
from event_names import config_of, entries_in, kernel_source
from fake_pmus import CPUS, NARROW_FABRIC, UNCORE, WIDE_FABRIC, known_machine
from group_formulas import counts_by_event, explained, metrics_of
from support import document

XEON_MAX = "Intel(R) Xeon(R) CPU Max 9480"
SHARES = {
    "Front End [%]": "frontend_bound",
    "Speculation [%]": "bad_speculation",
    "Retiring [%]": "retiring",
    "Back End [%]": "backend_bound",
}


def events_in(directory):
    return {entry["EventName"]: entry for entry in entries_in(directory) if "EventName" in entry}


def codes_of(group, pmu):
    return {
        counter["event"]: int(each["config"], 16)
        for counter in group["counters"]
        for each in counter["encodings"]
        if (each["pmu"] or "").startswith(pmu)
    }


def doctor_on_memory(machine):
    checks = document("perfctr", "--doctor", env=machine.env)["checks"]
    return next(check for check in checks if check["kind"] == "memory")


def kernels_metric(directories, name, counts, **facts):
    """One of perf's metrics. Later directories override earlier ones."""
    metrics = {
        entry.get("MetricName", entry.get("ArchStdEvent")): entry["MetricExpr"]
        for directory in directories
        for entry in entries_in(directory)
        if "MetricExpr" in entry
    }

    def is_at_least(wanted):
        """perf's strcmp_cpuid_str on Arm: the same part, in this or a later revision."""
        return int(facts["midr"] & ~0xF0000F == wanted & ~0xF0000F and facts["midr"] >= wanted)

    def spell(match):
        word = match.group().replace("\\", "")
        if word in ("if", "else", "max", "d_ratio", "strcmp_cpuid_str"):
            return word
        return repr(
            facts["slots"] if word == "#slots" else value(word) if word in metrics else counts[word.lower()]
        )

    def value(metric):
        source = re.sub(r"(?<!\w)#?[A-Za-z](?:[\w.]|\\-)*", spell, metrics[metric])
        return eval(source, {"d_ratio": lambda a, b: a / b, "strcmp_cpuid_str": is_at_least})

    return value(name)


def random_counts(group, generator):
    counts = {counter["resolved"].lower(): generator.uniform(1e8, 1e9) for counter in group["counters"]}
    return counts, metrics_of(group, lambda counter: counts[counter["resolved"].lower()])


@pytest.mark.parametrize(
    ("name", "midr", "directory", "slots"),
    [
        ("neoverse-v1", 0x411FD401, "neoverse-v1", 8),
        ("neoverse-n2", 0x410FD490, "neoverse-n2-v2", 5),
        ("neoverse-n2", 0x410FD492, "neoverse-n2-v2", 5),
        ("neoverse-n2", 0x410FD493, "neoverse-n2-v2", 5),
        ("neoverse-n2", 0x411FD490, "neoverse-n2-v2", 5),
        ("neoverse-v2", 0x410FD4F0, "neoverse-n2-v2", 8),
    ],
)
def test_top_down_on_neoverse_is_arms_for_each_core_and_revision(tmp_path, name, midr, directory, slots):
    group = explained(known_machine(tmp_path, name, stepping=midr >> 16 & 0xF0 | midr & 15), "TMA")
    generator = random.Random(midr)
    for _ in range(5):
        counts, ours = random_counts(group, generator)
        counts["cpu_cycles"] = counts["cycles"]
        for metric, theirs in SHARES.items():
            expected = kernels_metric(
                ["arm64", f"arm64/arm/{directory}"], theirs, counts, midr=midr, slots=slots
            )
            assert ours[metric] == pytest.approx(expected), metric


@pytest.mark.parametrize(
    ("name", "directory", "prefix"),
    [
        ("icelake-sp", "icelakex", "tma_"),
        ("tigerlake", "tigerlake", "tma_"),
        ("sapphire-rapids", "sapphirerapids", "tma_"),
        (
            "granite-rapids",
            "sapphirerapids",
            "tma_",
        ),  # Linux 6.12 has no metrics for it; Intel's are the same.
        ("zen4", "amdzen4", ""),
        ("zen5", "amdzen5", ""),
    ],
)
def test_top_down_on_x86_is_the_makers(machines, name, directory, prefix):
    group, generator = explained(machines[name], "TMA"), random.Random(1)
    for _ in range(5):
        counts, ours = random_counts(group, generator)
        counts["topdown.slots"] = sum(
            count for event, count in counts.items() if event.startswith("topdown-")
        )
        counts["ls_not_halted_cyc"] = counts["cycles"]
        for metric, theirs in SHARES.items():
            expected = 100 * kernels_metric([f"x86/{directory}"], prefix + theirs, counts)
            assert ours[metric] == pytest.approx(expected), metric


@pytest.mark.parametrize(("precision", "word"), [("DP", "double"), ("SP", "single")])
def test_zen5_counts_each_precision_alone(machines, precision, word):
    """On a model of the counter: a mask's upper three bits choose one kind of operand, or all with 0."""
    events = events_in("x86/amdzen5")
    work = {"scalar_single": 1e6, "packed_single": 30e6, "scalar_double": 200e6, "packed_double": 600e6}
    by_kind = {config_of(events[f"fp_ret_sse_avx_ops.{kind}_flops"]) >> 13: work[kind] for kind in work}

    def count_of(counter):
        config = int(counter["encodings"][0]["config"], 16)
        if not counter["event"].startswith("fp_ret"):
            return 1
        return (by_kind | {0: sum(work.values())})[config >> 13] * (config >> 8 & 15).bit_count() / 4

    group = explained(machines["zen5"], f"FLOPS_{precision}")
    metrics, total = metrics_of(group, count_of), work[f"scalar_{word}"] + work[f"packed_{word}"]
    assert metrics[f"{precision} [MFLOP/s]"] == pytest.approx(total / 1e6)
    assert metrics["Vector share of flops [%]"] == pytest.approx(100 * work[f"packed_{word}"] / total)
    assert not any("precision" in note for note in group["notes"])
    wide = metrics_of(explained(machines["zen5"], "FLOPS_AVX"), count_of)
    assert wide[f"Packed {precision} [MFLOP/s]"] == pytest.approx(work[f"packed_{word}"] / 1e6)


def test_the_made_up_fabrics_have_the_formats_of_the_driver():
    driver = (kernel_source() / "arch/x86/events/amd/uncore.c").read_text()
    formats = dict(re.findall(r'DEFINE_UNCORE_FORMAT_ATTR\((\w+),\s+\w+,\s+"(.*?)"', driver))
    assert {"event": formats["event14"], "umask": formats["umask8"]} == NARROW_FABRIC
    assert {"event": formats["event14v2"], "umask": formats["umask12"]} == WIDE_FABRIC


def test_genoa_without_amd_umc_counts_all_channels_in_its_fabric(tmp_path):
    machine = known_machine(tmp_path, "zen4")
    assert set(codes_of(explained(machine, "MEM"), "amd_")) == {"umc_cas_cmd.rd", "umc_cas_cmd.wr"}
    machine.remove("amd_umc_*")
    events = {name: entry for name, entry in events_in("x86/amdzen4").items() if "_beats_cs" in name}
    counts = {name: random.Random(name).uniform(1e6, 1e7) for name in events}

    def megabytes(*kinds):
        beats = (
            kernels_metric(["x86/amdzen4"], "dram_{}_data_for_{}_processor".format(*kind), counts)
            for kind in kinds
        )
        return pytest.approx(64e-6 * sum(beats))

    memory, numa = explained(machine, "MEM"), explained(machine, "NUMA")
    for group in (memory, numa):
        assert codes_of(group, "amd_df") == {name: config_of(entry) for name, entry in events.items()}
    metrics = metrics_of(memory, counts_by_event(counts)) | metrics_of(numa, counts_by_event(counts))
    for way in ("read", "write"):
        assert metrics[f"Memory {way} bandwidth [MBytes/s]"] == megabytes((way, "local"), (way, "remote"))
    for side in ("local", "remote"):
        assert metrics[f"{side.title()} bandwidth [MBytes/s]"] == megabytes(("read", side), ("write", side))


def test_turin_without_amd_umc_counts_both_sockets_requests_at_once(tmp_path):
    """Linux 6.12 has no file for its fabric. Later ones give it Zen 4's codes, with both masks at once."""
    machine = known_machine(tmp_path, "zen5")
    machine.remove("amd_umc_*")
    group, events = explained(machine, "MEM"), events_in("x86/amdzen4")
    assert codes_of(group, "amd_df") == {
        f"local_or_remote_socket_{way}_data_beats_dram_{channel}": config_of(
            events[f"local_processor_{way}_data_beats_cs{channel}"]
        )
        | config_of(events[f"remote_processor_{way}_data_beats_cs{channel}"])
        for way in ("read", "write")
        for channel in range(12)
    }
    assert metrics_of(group, lambda _: 1e6)["Memory bandwidth [MBytes/s]"] == pytest.approx(24 * 64)


@pytest.mark.parametrize(
    ("name", "model", "fabric", "version"),
    [
        ("zen4", 0x11, NARROW_FABRIC, "6.0"),
        ("zen5", 0x02, NARROW_FABRIC, "6.0"),
        ("zen4", 0x61, WIDE_FABRIC, "6.7"),
    ],
)
def test_a_kernel_that_cannot_count_amds_memory_is_named_as_the_cause(tmp_path, name, model, fabric, version):
    machine = known_machine(tmp_path, name, model=model)
    machine.remove("amd_umc_*")
    machine.uncore("amd_df", fabric)
    group = explained(machine, "MEM")
    assert codes_of(group, "amd_") == {}
    assert all(f"Linux {version}" in metric["reason"] for metric in group["metrics"][3:])
    remedy = doctor_on_memory(machine)["remedy"]
    assert f"Linux {version}" in remedy and "modprobe" not in remedy
    # The remedy, as such a kernel looks.
    if version == "6.0":
        machine.uncore("amd_df", WIDE_FABRIC)
    else:
        machine.uncore("amd_umc_0", {"event": "config:0-7", "rdwrmask": "config:8-9"})
    assert not any(metric["reason"] for metric in explained(machine, "MEM")["metrics"][3:])


def test_a_driver_is_advised_only_while_it_is_not_loaded(tmp_path):
    machine = known_machine(tmp_path, "granite-rapids")
    machine.remove("uncore_*")
    assert "modprobe intel_uncore" in doctor_on_memory(machine)["remedy"]
    machine.write("/sys/module/intel_uncore/refcnt", 0)
    assert "a newer kernel" in doctor_on_memory(machine)["remedy"]


def test_the_driver_has_hbm_as_unit_14():
    driver = (kernel_source() / "arch/x86/events/intel/uncore_snbep.c").read_text()
    units = re.search(r"\*spr_uncores\[\w+\] = \{(.*?)\};", driver, re.DOTALL)[1].split(",")
    assert units[14].strip() == "&spr_uncore_hbm"
    assert re.search(r'spr_uncore_hbm = \{[^}]*\.name\s+= "hbm"', driver)


@pytest.mark.parametrize("pmu", ["uncore_hbm", "uncore_type_14"])
def test_xeon_max_has_lines_for_hbm_after_those_of_other_machines(tmp_path, machines, pmu):
    machine = known_machine(tmp_path, "sapphire-rapids", brand=XEON_MAX)
    for unit in range(3):
        machine.uncore(f"{pmu}_{unit}", UNCORE)
    counts = {
        "UNC_MCHBM_CAS_COUNT.RD": 9e6,
        "UNC_MCHBM_CAS_COUNT.WR": 1e6,
        "UNC_M_CAS_COUNT.RD": 2e6,
        "UNC_M_CAS_COUNT.WR": 1e6,
    }
    for name in ("MEM", "MEM_DP", "MEM_SP", "CACHES"):
        group = explained(machine, name)
        metrics = metrics_of(group, counts_by_event(counts))
        plain = metrics_of(explained(machines["sapphire-rapids"], name), counts_by_event(counts))
        assert list(metrics) == [*plain, "HBM bandwidth [MBytes/s]", "HBM data volume [GBytes]"]
        assert metrics["HBM bandwidth [MBytes/s]"] == pytest.approx(320)
        assert (
            metrics["Memory bandwidth [MBytes/s]"]
            == plain["Memory bandwidth [MBytes/s]"]
            == pytest.approx(192)
        )
        if name.startswith("MEM_"):
            intensity = "Operational intensity [FLOP/Byte]"
            assert None not in plain.values() and metrics[intensity] * 512e6 == pytest.approx(
                plain[intensity] * 192e6
            )
    # The kernel's files leave out the CAS events of HBM, to which Intel's give the codes of DDR's.
    events = events_in("x86/sapphirerapids")
    assert codes_of(group, pmu) == {
        f"UNC_MCHBM_CAS_COUNT.{way}": config_of(events[f"UNC_M_CAS_COUNT.{way}"]) for way in ("RD", "WR")
    }
    assert [len(counter["encodings"]) for counter in group["counters"] if "HBM" in counter["name"]] == [3, 3]


def test_xeon_max_says_so_where_the_kernel_hides_its_hbm(tmp_path):
    machine = known_machine(tmp_path, "sapphire-rapids", brand=XEON_MAX)
    reasons = {metric["name"]: metric["reason"] for metric in explained(machine, "MEM_DP")["metrics"]}
    assert reasons["Memory bandwidth [MBytes/s]"] is None
    assert (
        "HBM" in reasons["HBM bandwidth [MBytes/s]"] and "HBM" in reasons["Operational intensity [FLOP/Byte]"]
    )
    assert "HBM" in doctor_on_memory(machine)["text"]


def test_hbm_is_counted_from_end_to_end(tmp_path):
    """With units whose formats turn both events into the kernel's software clock."""
    if not can_count_whole_cpus():
        pytest.skip("this user may not count whole CPUs")
    machine = known_machine(tmp_path, "sapphire-rapids", brand=XEON_MAX)
    machine.remove("*")
    machine.uncore("uncore_hbm_0", {"event": "config1:0-7", "umask": "config1:8-15"}, number=1)
    group = document("perfctr", "-g", "MEM", "-S", "20ms", "-c", "N", env=machine.env)["groups"][0]
    commands = sum(event["total"] for event in group["events"] if "MCHBM" in event["name"])
    assert commands > 0 and group["metrics"][-1]["total"] == pytest.approx(32e-9 * commands)


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
@pytest.mark.parametrize(
    ("name", "directory"),
    [("icelake-sp", "icelakex"), ("sapphire-rapids", "sapphirerapids"), ("granite-rapids", "sapphirerapids")],
)
def test_under_sub_numa_clustering_a_sockets_other_nodes_are_remote(tmp_path, name, directory):
    """On a model of the counter: it counts the reads whose source has its bits in the mask."""
    events = events_in(f"x86/{directory}")
    reads = {"LOCAL": 60e6, "SNC": 30e6, "REMOTE": 10e6}
    sources = {int(events[f"OCR.DEMAND_DATA_RD.{kind}_DRAM"]["MSRValue"], 16): reads[kind] for kind in reads}

    def count_of(counter):
        mask = int(counter["encodings"][0]["config1"], 16)
        return sum(count for bits, count in sources.items() if bits & mask == bits) or 1

    split, whole = known_machine(tmp_path / "split", name), known_machine(tmp_path / "whole", name, sockets=2)
    for machine in (split, whole):
        machine.give_each_cpu_a_node()
    group = explained(split, "NUMA")
    assert metrics_of(group, count_of)["Remote share of loads [%]"] == pytest.approx(40)
    assert codes_of(group, "cpu") == {event: config_of(events[event]) for event in codes_of(group, "cpu")}
    assert "MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM" in explained(whole, "NUMA")["events"]


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_skylake_says_that_it_cannot_see_sub_numa_clusters(tmp_path):
    machine = known_machine(tmp_path, "skylake-sp")
    assert explained(machine, "NUMA")["notes"] == []
    machine.give_each_cpu_a_node()
    assert "sub-NUMA" in explained(machine, "NUMA")["notes"][0]


def test_a64fx_has_its_wide_vectors_and_long_lines(machines):
    counts = {"FP_DP_SCALE_OPS_SPEC": 3e6, "FP_DP_FIXED_OPS_SPEC": 4e6, "L1D_CACHE_REFILL": 1e6}
    counts |= {"L2D_CACHE_REFILL": 9e6, "L2D_SWAP_DM": 2e6, "L2D_CACHE_MIBMCH_PRF": 3e6, "L2D_CACHE_WB": 1e6}
    metrics = {}
    for name in ("FLOPS_DP", "MEM", "L2", "L3"):
        metrics |= metrics_of(explained(machines["a64fx"], name), counts_by_event(counts))
    expected = {"DP [MFLOP/s]": 16, "Vector share of flops [%]": 75, "L2 load bandwidth [MBytes/s]": 256}
    expected |= {"Memory bandwidth [MBytes/s]": 5 * 256, "L3 bandwidth [MBytes/s]": 5 * 256}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_the_group_caches_agrees_with_those_of_each_level(machines):
    def count_of(counter):
        return random.Random(counter["event"]).uniform(1e6, 1e7)

    for name in (
        "broadwell-ep",
        "skylake-sp",
        "granite-rapids",
        "alderlake",
        "zen3",
        "zen4",
        "zen5",
        "neoverse-v2",
    ):
        whole = metrics_of(explained(machines[name], "CACHES"), count_of)
        for inner, outer in (("L1", "L2"), ("L2", "L3")):
            level = metrics_of(explained(machines[name], outer), count_of)
            for flow, own in (
                (f"{outer} to {inner} load", f"{outer} load"),
                (f"{inner} to/from {outer}", outer),
            ):
                assert whole[f"{flow} data volume [GBytes]"] == pytest.approx(
                    level[f"{own} data volume [GBytes]"]
                )
