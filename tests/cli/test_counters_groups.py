"""The shipped groups on made-up machines, with their codes held against independent sources."""

import json
import re
import sys

import pytest

import group_table
from counting import can_count_whole_cpus
from event_names import config_of, entries_in, kernel_source, kernels_event_files, resolved
from fake_pmus import UNCORE, Machine, arm_aliases, known_machine, known_models, replay
from group_table import GROUPS, groups_on
from support import (
    ROOT,
    document,
    output,
    refusal,
)

MODELS = known_models()
LIBPFM_NAMES = {
    **{
        "haswell": "hsw",
        "haswell-ep": "hsw_ep",
        "broadwell": "bdw",
        "broadwell-ep": "bdw_ep",
        "skylake": "skl",
    },
    **{"skylake-sp": "skx", "icelake": "icl", "icelake-sp": "icx", "sapphire-rapids": "spr"},
    **{"zen2": "amd64_fam17h_zen2", "zen3": "amd64_fam19h_zen3", "zen4": "amd64_fam19h_zen4"},
}
# libpfm4 has names of its own for AMD's events.
LIBPFM_AMD = {
    "fp_ret_sse_avx_ops.all": "RETIRED_SSE_AVX_FLOPS:ANY",
    "fp_ret_sse_avx_ops.div_flops": "RETIRED_SSE_AVX_FLOPS:DIV_FLOPS",
    "ls_dispatch.ld_dispatch": "LS_DISPATCH:LD_DISPATCH",
    "ls_dispatch.store_dispatch": "LS_DISPATCH:STORE_DISPATCH",
}


def named_codes(machine):
    """{(PMU, vendor's name): config} for each raw event that the groups have on that machine."""
    codes = {}
    for group in groups_on(machine).values():
        for counter in group["counters"]:
            names = counter["event"].split(" + ")
            # A line has one event for each kind of core, or several on the instances of one PMU.
            configs = list(
                dict.fromkeys(
                    (re.sub(r"_\d+$", "", each["pmu"] or ""), each["config"]) for each in counter["encodings"]
                )
            )
            if "/" in counter["event"] or not re.search("[._]", counter["event"]):
                continue
            for name, (pmu, config) in zip(
                names * len(configs) if len(names) == 1 else names, configs, strict=True
            ):
                codes[pmu, name] = int(config, 16)
    return codes


def kernels_x86_events(name):
    directory = kernels_event_files() / "x86"
    vendor, family, model, _ = MODELS[name]
    identity = f"{'GenuineIntel' if vendor == 'intel' else 'AuthenticAMD'}-{family}-{model:X}"
    rows = [
        line.split(",")
        for line in (directory / "mapfile.csv").read_text().replace("[:xdigit:]", "0-9A-F").splitlines()
    ]
    row = next(row for row in rows if re.fullmatch(row[0], identity) or re.fullmatch(row[0], identity + "-0"))
    return {
        (entry["EventName"], entry.get("Unit") == "cpu_atom"): entry
        for entry in entries_in(f"x86/{row[2]}")
        if "EventName" in entry
    }


def test_every_raw_code_has_a_name():
    raw = [
        word
        for name in GROUPS
        for word in (ROOT / f"groups/{name}.txt").read_text().split()
        if "event=" in word
    ]
    assert len(raw) > 100
    assert [word for word in raw if "name=" not in word] == []


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name][0] != "arm"])
def test_x86_codes_agree_with_the_kernels_event_files(machines, name):
    theirs = kernels_x86_events(name)
    codes = named_codes(machines[name])
    assert len(codes) >= (4 if name == "sierra-forest" else 20)  # It has only those of MEM.
    for (pmu, event), config in codes.items():
        entry = theirs[event, pmu == "cpu_atom"]
        expected = config_of(entry)
        # These masks choose a precision and no kind of operation, so those of all kinds must be added.
        if re.fullmatch(r"fp_ret_sse_avx_ops\.(scalar|packed)_\w+", event):
            expected |= config_of(theirs["fp_ret_sse_avx_ops.all", False])
        assert config == expected, event


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name][0] == "arm"])
def test_arm_events_agree_with_the_kernels_event_files(machines, name):
    shared = "arm/neoverse-n2-v2" if name[-1] == "2" else f"arm/{name}"
    own = entries_in("arm64/" + ("fujitsu/a64fx" if name == "a64fx" else shared))
    known = {
        entry["EventName"].upper(): int(entry["EventCode"], 0)
        for entry in entries_in("arm64") + own
        if "EventName" in entry
    }
    implemented = {entry.get("ArchStdEvent", entry.get("EventName", "")).upper() for entry in own}
    codes = {event: config for (_, event), config in named_codes(machines[name]).items()}
    assert "LD_SPEC" in codes
    for event, config in (codes | arm_aliases(name)).items():
        assert (config, event.upper() in implemented) == (known[event.upper()], True), event
    driver = (kernel_source() / "drivers/perf/arm_pmuv3.c").read_text()
    assert set(arm_aliases(name)) <= set(re.findall(r"ARMV8_EVENT_ATTR\((\w+),", driver))
    _, implementer, part, _ = MODELS[name]
    assert f"{implementer:x}0f{part:03x}0,v1," in (kernels_event_files() / "arm64/mapfile.csv").read_text()


def libpfm_codes(names):
    """In a process of its own, since the library reads its environment once."""
    script = """
import ctypes, sys
pfm = ctypes.CDLL("libpfm.so.4")
pfm.pfm_initialize()
for name in sys.argv[1:]:
    codes, count = ctypes.POINTER(ctypes.c_uint64)(), ctypes.c_int()
    results = ctypes.byref(codes), ctypes.byref(count)
    failed = pfm.pfm_get_event_encoding(name.encode(), 8, None, None, *results)
    print(-1 if failed else codes[0] & ~0x530000)  # Less the bits for mode and enabling.
"""
    lines = output(sys.executable, "-c", script, *names, env={"LIBPFM_ENCODE_INACTIVE": "1"})
    return [int(line) for line in lines.split()]


@pytest.mark.parametrize("name", LIBPFM_NAMES)
def test_core_codes_agree_with_libpfm(libpfm, machines, name):
    ours = {event: config for (pmu, event), config in named_codes(machines[name]).items() if pmu == "cpu"}
    theirs = libpfm_codes([f"{LIBPFM_NAMES[name]}::{LIBPFM_AMD.get(event, event)}" for event in ours])
    known = {event: code for event, code in zip(ours, theirs, strict=True) if code >= 0}
    if name in ("zen2", "zen3"):  # The kernel's files also set four bits of this mask that have no meaning.
        ours["fp_ret_sse_avx_ops.all"] &= ~0xF000
    assert len(known) >= (3 if name.startswith("zen") else 0.7 * len(ours))
    assert {event: hex(ours[event]) for event in known} == {event: hex(code) for event, code in known.items()}


def test_every_event_that_a_group_names_for_a_cpu_resolves_there(machines):
    for name, machine in machines.items():
        for group in groups_on(machine).values():
            unresolved = [counter["reason"] for counter in group["counters"] if counter["reason"]]
            assert unresolved == [] or group["name"] == "ENERGY", (name, group["name"])


def test_an_unknown_cpu_keeps_the_generic_energy_and_memory_groups(tmp_path):
    machine = known_machine(tmp_path, "skylake-sp")
    machine.write("/proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 19\nmodel\t\t: 1")
    groups = groups_on(machine)
    working = {name for name, group in groups.items() if group_table.entry(group) != "-"}
    assert working == {
        "BRANCH",
        "CACHE",
        "CACHES",
        "CLOCK",
        "CPI",
        "DATA",
        "ENERGY",
        "ICACHE",
        "MEM",
        "MEM_DP",
        "MEM_SP",
        "SOFTWARE",
        "TIME",
        "TLB",
        "TLB_DATA",
        "TLB_INSTR",
    }
    assert (
        "no events for this CPU (intel family 0x13, model 0x1)" in groups["FLOPS_DP"]["metrics"][3]["reason"]
    )


def test_the_table_in_the_docs_is_that_of_the_files():
    assert group_table.table() in (ROOT / "docs/groups.md").read_text(), "run tests/group_table.py"


def test_the_shipped_groups_pass_lint_and_explain_themselves():
    assert "none with mistakes" in output("perfctr", "--lint", *(ROOT / "groups").glob("*.txt"))
    assert [group["name"] for group in document("perfctr", "-a")["groups"]] == GROUPS
    for name in GROUPS:
        assert len(document("perfctr", "-H", "-g", name.lower())["groups"][0]["explanation"]) > 100


def test_an_explanation_leaves_out_what_only_other_machines_need(machines):
    explanation = output("perfctr", "-H", "-g", "MEM", env=machines["neoverse-n1"].env)
    assert re.search("^MEM_READ_BYTES +n/a", explanation, re.MULTILINE) and "CHANNEL_0" not in explanation


def test_a_dump_replays_as_the_same_machine(machines, tmp_path):
    for name in ("meteorlake", "zen4", "neoverse-v2"):
        dump = json.loads(output("perfctr", "--dump-pmus", env=machines[name].env))
        copy = Machine.__new__(Machine)
        copy.env = replay(tmp_path / name, dump)
        assert groups_on(copy) == groups_on(machines[name])
        assert document("perfctr", "-i", env=copy.env)["model"] == MODELS[name][3]
    assert "JSON only" in refusal("perfctr", "--dump-pmus", "-O")


@pytest.mark.parametrize("name", ["granite-rapids", "sierra-forest"])
def test_both_schedulers_of_a_channel_are_counted_whatever_the_kernel_calls_them(machines, name):
    read = next(c for c in groups_on(machines[name])["MEM"]["counters"] if c["name"] == "READ")
    assert {(each["pmu"], each["config"]) for each in read["encodings"]} == {
        (f"uncore_imc_{channel}", config) for channel in (0, 1) for config in ("0xcf05", "0xcf06")
    }
    assert "use the group MEM" in resolved(machines[name], "CAS_COUNT_RD:MBOX0C0")


def test_amds_cores_have_their_energy_in_a_pmu_of_their_own(machines):
    cores = next(c for c in groups_on(machines["zen5"])["ENERGY"]["counters"] if c["name"] == "CORES")
    assert [(each["pmu"], each["config"]) for each in cores["encodings"]] == [("power_core", "0x1")]


def test_a_mesh_counts_requests_to_memory_without_retries_where_it_can(tmp_path):
    def volume(number, **aliases):
        machine = Machine(tmp_path / str(number))
        machine.uncore("arm_cmn_0", UNCORE, aliases, number=1)
        # Context switches stand in for the retries, so there must be some on the one CPU that counts.
        switching = ("sh", "-c", "sleep 0.01; sleep 0.01")
        there = f"P:{machine.first_cpus[0]}"
        group = document("perfctr", "-g", "MEM", "-C", there, *switching, env=machine.env)["groups"][0]
        counts = [event["total"] for event in group["events"] if "arm_cmn" in event["name"]]
        return counts, group["metrics"][-1]["total"] * 1e9 / 64

    if not can_count_whole_cpus():
        pytest.skip("this user may not count whole CPUs")
    (requests, retries), lines = volume(0, hnf_mc_reqs="event=0x0", hnf_mc_retries="event=0x3")
    assert lines == pytest.approx(requests - retries, abs=0.5) and retries > 0
    assert volume(1, hns_mc_reqs_local_sn="event=0x0", hns_mc_reqs_remote_sn="event=0x0")[1] > 2 * 20e6
