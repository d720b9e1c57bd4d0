"""perfctr --topology: a plan for another machine depends on that machine alone."""

import os
import re

import pytest

from fake_pmus import known_machine, known_models
from group_table import GROUPS, groups_on
from support import document, output, refusal

MODELS = known_models()
ALL_GROUPS = [word for name in GROUPS for word in ("-g", name)]
PLAIN = "package:1 [numa] core:2 pu:1"


def recording(directory, name, layout=PLAIN, **more):
    """An XML file of a machine with that CPU, labelled as hwloc does."""
    vendor, family, model, _ = MODELS[name]
    infos = {"CPUImplementer": f"{family:#x}", "CPUPart": f"{model:#05x}"}
    if vendor != "arm":
        maker = {"intel": "GenuineIntel", "amd": "AuthenticAMD"}[vendor]
        infos = {"CPUVendor": maker, "CPUFamilyNumber": family, "CPUModelNumber": model}
    labels = "".join(f'<info name="{key}" value="{value}"/>' for key, value in (infos | more).items())
    path = directory / f"{name}.xml"
    output("topo", "--topology", layout, "-o", path)
    path.write_text(
        re.sub(r'<object type="Package".*', lambda match: match.group() + labels, path.read_text())
    )
    return path


def planned(path, *arguments, **options):
    return document("perfctr", "--topology", path, *arguments, **options)["groups"]


def outline(group):
    """The events, and which metrics beside the clock have a value."""
    metrics = [metric for metric in group["metrics"] if metric["name"] != "Clock [MHz]"]
    return group["events"], group["notes"], [(metric["name"], metric["reason"] is None) for metric in metrics]


@pytest.mark.parametrize("name", MODELS)
def test_a_plan_has_the_events_that_the_machine_itself_would_choose(tmp_path, machines, name):
    plan = {group["name"]: outline(group) for group in planned(recording(tmp_path, name), *ALL_GROUPS)}
    assert plan == {group: outline(there) for group, there in groups_on(machines[name]).items()}


@pytest.mark.parametrize(
    "mode",
    [
        ["--json"],
        ["-H"],
        ["-H", "--json"],
        ["-m"],
        ["-t", "1s"],
        ["-S", "1s", "-O"],
        ["-m", "--roofline", "r.svg"],
    ],
)
def test_a_plan_is_the_same_wherever_it_is_made(tmp_path, machines, mode):
    path, group = recording(tmp_path, "broadwell-ep"), tmp_path / "OWN.txt"
    group.write_text(
        "REQUIRE_NOHT\nEVENTSET\nA cycles\nB UOPS_ISSUED.ANY\nC RETIRED_UOPS\nD cpu/l1d_cache_wb/\n"
    )
    requests = ["-g", "MEM_DP", "-g", "ENERGY", "-g", group, "-g", "CAS_COUNT_RD:MBOX1C0,msr/aperf/"]
    here = known_machine(tmp_path / "here", "zen2")
    here.write("/sys/devices/system/cpu/smt/active", 1)
    here.write("/proc/sys/kernel/perf_event_paranoid", 3)
    places = [
        {},
        here.env | {"LIBPFM_FORCE_PMU": "amd64_fam17h_zen2"},
        machines["meteorlake"].env,
        machines["a64fx"].env,
    ]
    arguments = ["--topology", path, *mode, *([] if "--roofline" in mode else requests)]
    (plan,) = {output("perfctr", *arguments, env=place, cwd=tmp_path) for place in places}
    assert "FP_ARITH_INST_RETIRED" in plan and "cas_count_read" in plan and "REQUIRE_NOHT" not in plan


def test_a_plan_gives_terms_and_invents_no_codes(tmp_path):
    path = recording(tmp_path, "zen3")
    plan = document("perfctr", "--topology", path, "-g", "fp_ret_sse_avx_ops.all,no_such.event")
    known, unknown = plan["groups"][0]["counters"]
    assert [(each["terms"], each["type"], each["config"]) for each in known["encodings"]] == [
        ("event=0x3,umask=0xff", None, None)
    ]
    assert "only that machine" in unknown["reason"]
    assert plan["model"] == "Zen 3" and "amd_df" in plan["assumed_pmus"]
    assert "did you mean" in refusal("perfctr", "--topology", path, "-g", "FLOPS_DPP").lower()


def test_a_plan_follows_the_recordings_layout_brand_and_revision(tmp_path):
    def text_of(name, group, **more):
        return output("perfctr", "--topology", recording(tmp_path, name, **more), "-H", "-g", group)

    assert "OCR.DEMAND" in text_of("icelake-sp", "NUMA", layout="package:1 group:2 [numa] core:2 pu:1")
    assert "OCR.DEMAND" not in text_of("icelake-sp", "NUMA", layout="package:2 [numa] core:2 pu:1")
    assert "UNC_MCHBM" in text_of("sapphire-rapids", "MEM", CPUModel="Intel(R) Xeon(R) CPU Max 9480")
    assert "STALLS - CYCLES" in text_of("neoverse-n2", "TMA", CPUVariant="0x0", CPURevision=2)
    assert "STALLS - CYCLES" not in text_of("neoverse-n2", "TMA", CPUVariant="0x0", CPURevision=3)
    (tmp_path / "OWN.txt").write_text("REQUIRE_NOHT\nEVENTSET\nA cycles\n")
    assert "without SMT" in text_of("zen3", tmp_path / "OWN.txt", layout="package:1 core:2 pu:2")


def test_a_description_without_a_cpu_gets_no_makers_events(machines):
    plan = output("perfctr", "--topology", PLAIN, "-g", "FLOPS_DP", env=machines["skylake-sp"].env)
    assert "FP_ARITH" not in plan and "which the topology does not name" in plan


def test_a_cpuset_alone_plans_for_this_machine(machines):
    cpu = min(os.sched_getaffinity(0))
    assert "FP_ARITH" in output("perfctr", "--allowed", cpu, "-g", "FLOPS_DP", env=machines["skylake-sp"].env)


@pytest.mark.parametrize(
    "mode",
    ["-a", "-e", "-i", "--doctor", "--validate", "--dump-pmus", f"--pid={os.getpid()}"],
    ids=lambda mode: mode.split("=")[0],
)
def test_what_looks_at_this_machine_refuses_another(mode):
    assert "needs this machine" in refusal("perfctr", "--topology", PLAIN, mode)
