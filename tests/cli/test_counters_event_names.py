"""How perfctr turns the name of an event into codes, on made-up machines."""

import json
import re
import subprocess

import pytest

from counting import can_count_whole_cpus
from event_names import kernels_event_files, resolved
from fake_pmus import DEVICES, UNCORE, Machine, known_machine
from support import (
    ENVIRONMENT,
    document,
    refusal,
    require,
    run,
)


def perf_encodings(machine, event):
    environment = ENVIRONMENT | {"SYSFS_PATH": str(machine.root / "sys")}
    said = subprocess.run(
        ["perf", "stat", "-vv", "-e", event, "true"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    ).stderr
    found = set()
    for attributes in said.split("perf_event_attr:")[1:]:
        values = [
            re.search(rf"^  {key} +(\w+)", attributes, re.MULTILINE)
            for key in ("type", "config", r"\{ bp_addr, config1 \}")
        ]
        found.add(tuple(int(value[1], 0) if value else 0 for value in values))
    return found


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("skylake-sp", "cpu/event=0xb7,umask=0x1,cmask=3,inv,edge,offcore_rsp=0x10003c0001/"),
        ("skylake-sp", "uncore_imc_1/cas_count_write/"),
        ("skylake-sp", "uncore_imc/cas_count_read/"),
        ("skylake-sp", "power/energy-ram/"),
        ("granite-rapids", "uncore_imc_0/cas_count_read_sch1/"),
        ("zen3", "cpu/event=0x18e,umask=0x18/"),
        ("zen3", "amd_df/event=0x31c7,umask=0x38/"),
        ("zen4", "amd_umc_1/event=0xa,rdwrmask=2/"),
        ("alderlake", "cpu_atom/event=0xd0,umask=0x81/"),
        ("alderlake", "cpu_atom/topdown-be-bound/"),
        ("neoverse-n1", "arm_cmn_0/hnf_mc_reqs/"),
    ],
)
def test_encodings_agree_with_perf(machines, name, event):
    require("perf")
    (counter,) = document("perfctr", "-H", "-g", event, env=machines[name].env)["groups"][0]["counters"]
    ours = {
        (each["type"], int(each["config"], 16), int(each["config1"], 16)) for each in counter["encodings"]
    }
    theirs = perf_encodings(machines[name], event)
    # perf stops at the first counter that it may not open.
    assert theirs and (theirs == ours if can_count_whole_cpus() else theirs <= ours)


def test_a_generic_event_goes_to_each_kind_of_core(machines):
    machine = machines["alderlake"]
    (counter,) = document("perfctr", "-H", "-g", "instructions", env=machine.env)["groups"][0]["counters"]
    for each in counter["encodings"]:
        number = int((machine.root / DEVICES[1:] / each["pmu"] / "type").read_text())
        assert (each["type"], int(each["config"], 16)) == (0, number << 32 | 1)
    assert [each["pmu"] for each in counter["encodings"]] == ["cpu_atom", "cpu_core"]


def test_vendors_and_likwids_names(machines):
    skylake = machines["skylake-sp"]
    assert resolved(skylake, "L2_LINES_IN.ALL") == [("cpu", "0x1ff1")]
    assert resolved(machines["sapphire-rapids"], "L2_LINES_IN_ALL:PMC0") == [("cpu", "0x1f25")]
    assert resolved(skylake, "l1d_replacement:pmc1:edgedetect:threshold=0x2") == [("cpu", "0x2040151")]
    assert resolved(skylake, "r1c7") == [("cpu", "0x1c7")]
    assert resolved(skylake, "INSTR_RETIRED_ANY:FIXC0") == [(None, "0x1")]
    assert resolved(skylake, "PWR_PKG_ENERGY:PWR0") == [("power", "0x2")]
    assert resolved(skylake, "CAS_COUNT_WR:MBOX1C1") == [("uncore_imc_1", "0xc04")]
    assert "no counterpart" in resolved(skylake, "UNC_CHA_REQUESTS_READS_LOCAL:CBOX3C0")
    assert "MATCH0 cannot be applied" in resolved(skylake, "L1D_REPLACEMENT:PMC0:MATCH0=0x1")
    assert resolved(machines["neoverse-n1"], "L2D_CACHE_REFILL:PMC2") == [("armv8_pmuv3_0", "0x17")]
    assert "unknown event" in refusal("perfctr", "-H", "-g", "NO_SUCH.EVENT", env=skylake.env)
    assert "too large" in refusal("perfctr", "-H", "-g", "cpu/event=0x100/", env=skylake.env)
    assert "no term 'umsk'" in refusal("perfctr", "-H", "-g", "cpu/event=1,umsk=1/", env=skylake.env)


def test_only_instances_of_one_kind_are_added_up(tmp_path):
    machine = Machine(tmp_path)
    for name in ("ddr_pmu_87e1b0000000", "ddr_pmu_871000000000", "ddr_pmu_df"):
        machine.uncore(name, UNCORE, {"reads": "event=0x1"})
    machine.pmu("cstate_core", UNCORE, {"c6-residency": "event=0x2"})
    machine.pmu("cstate_pkg", UNCORE, {"c6-residency": "event=0x3"})
    instances = {pmu for pmu, _ in resolved(machine, "ddr_pmu/reads/")}
    assert instances == {"ddr_pmu_87e1b0000000", "ddr_pmu_871000000000"}
    assert "and cstate_pkg/c6-residency/ are different events" in resolved(machine, "c6-residency")
    assert resolved(machine, "cstate_pkg/c6-residency/") == [("cstate_pkg", "0x3")]


def test_a_level_is_not_taken_for_a_count(tmp_path):
    machine = Machine(tmp_path)
    machine.pmu("msr", UNCORE, {"cpu_thermal_margin": "event=0x7"}, alias_files={"snapshot": "1"})
    assert "it is a level" in resolved(machine, "msr/cpu_thermal_margin/")


def test_names_from_libpfm(libpfm, machines):
    skylake = {"LIBPFM_FORCE_PMU": "skx"}
    assert resolved(machines["skylake-sp"], "BR_MISP_RETIRED_NEAR_CALL:PMC0", **skylake) == [("cpu", "0x2c5")]
    listed = document("perfctr", "-E", "br_misp_ret", env=machines["skylake-sp"].env | skylake)["events"]
    assert ("BR_MISP_RETIRED.NEAR_CALL", "libpfm4") in [(event["name"], event["source"]) for event in listed]


def test_names_from_a_sites_vendor_files(machines, tmp_path):
    (tmp_path / "mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\nGenuineIntel-6-AD,V1,/gnr.json,core\n"
    )
    event = {
        "EventName": "MADE.UP",
        "EventCode": "0x2A,0x2B",
        "UMask": "0x01",
        "CounterMask": "4",
        "Invert": "1",
    }
    (tmp_path / "gnr.json").write_text(json.dumps({"Events": [event]}))
    site = {"NUMAWISE_EVENTS": str(tmp_path)}
    assert resolved(machines["granite-rapids"], "made_up", **site) == [("cpu", "0x480012a")]
    assert run("perfctr", "-H", "-g", "MADE.UP", env=machines["sapphire-rapids"].env | site).returncode == 125
    (tmp_path / "gnr.json").write_text("{")
    assert "not JSON" in refusal("perfctr", "-H", "-g", "MADE.UP", env=machines["granite-rapids"].env | site)


def test_names_from_the_kernels_event_files(machines):
    site = {"NUMAWISE_EVENTS": str(kernels_event_files() / "x86")}
    assert resolved(machines["zen5"], "ex_ret_near_ret", **site) == [("cpu", "0xc8")]
    assert sorted(resolved(machines["alderlake"], "BR_INST_RETIRED.COND", **site)) == [
        ("cpu_atom", "0x7ec4"),
        ("cpu_core", "0x11c4"),
    ]


def test_masks_that_the_files_repeat_in_the_unit_mask_are_set_once(tmp_path):
    machine = known_machine(tmp_path, "granite-rapids")
    machine.uncore("uncore_iio_0", UNCORE | {"ch_mask": "config:36-47", "fc_mask": "config:48-50"})
    event, site = "UNC_IIO_TXN_REQ_BY_CPU.MEM_READ.ALL_PARTS", str(kernels_event_files() / "x86")
    assert resolved(machine, event, NUMAWISE_EVENTS=site) == [("uncore_iio_0", "0x70ff0000004c1")]
