"""likwid-perfctr's -a, -e, -E and -H, and the names of groups and metrics that public scripts ask for."""

import re

import pytest

from event_names import entries_in
from group_formulas import counts_by_event, explained, metrics_of
from group_table import GROUPS
from support import BIN, output, require, run

OWN_GROUP = (
    "SHORT Mine, all mine\n\nEVENTSET\nPMC0 RETIRED_INSTRUCTIONS\n\nMETRICS\nCount PMC0\n\nLONG\nOne\n\nTwo\n"
)
OWN_NAME = "A_NAME_LONGER_THAN_ANY_OTHER"


@pytest.fixture
def alias(tmp_path):
    (tmp_path / "likwid-perfctr").symlink_to(BIN / "perfctr")
    return tmp_path / "likwid-perfctr"


@pytest.fixture
def both(alias, tmp_path):
    """Runs Debian's LIKWID and our alias, both with one group of the user's."""
    peer = "/usr/bin/likwid-perfctr"
    require(peer)
    name = re.search(r"^CPU short:\s+(\S+)", run(peer, "-i").stdout, re.MULTILINE)
    if not name or run(peer, "-a").returncode != 0:
        pytest.skip("Debian's LIKWID does not know this CPU")
    directory = tmp_path / ".likwid/groups" / name[1]
    directory.mkdir(parents=True)
    (directory / f"{OWN_NAME}.txt").write_text(OWN_GROUP)
    environment = {"HOME": str(tmp_path), "NUMAWISE_GROUPS": str(directory)}
    return lambda *arguments: [output(tool, *arguments, env=environment) for tool in (peer, alias)]


@pytest.mark.parametrize("options", [[], ["-O"]])
def test_the_list_of_groups_is_laid_out_as_likwids(both, options):
    theirs, ours = (listing.splitlines() for listing in both("-a", *options))
    assert ours[:2] == theirs[:2]
    assert f"{OWN_NAME}\tMine, all mine" in set(ours) & set(theirs)
    assert {line.index("\t") for line in ours[2:]} == {line.index("\t") for line in theirs[2:]}


def test_a_groups_help_is_likwids(both):
    theirs, ours = both("-H", "-g", OWN_NAME, "-g", OWN_NAME)
    assert ours == theirs and "Two" in ours


def test_the_lists_of_events_have_likwids_headings(both):
    def frame(listing):
        return [re.sub(r"\d+", "N", line) for line in listing.splitlines() if not re.match(r"\S+, ", line)]

    for arguments in (["-e"], ["-E", "clock"]):
        theirs, ours = both(*arguments)
        assert frame(ours) == frame(theirs)
    theirs, ours = both("-E", "no-such-event")
    assert ours == theirs


def test_a_script_can_loop_over_the_groups(alias):
    assert [line.split("\t")[0].strip() for line in output(alias, "-a").splitlines()[2:]] == GROUPS
    assert "\t" not in output("perfctr", "-a")


@pytest.mark.parametrize(
    ("name", "directory", "part"), [("skylake-sp", "skylakex", "fp_arith"), ("zen4", "amdzen4", "ic_tag")]
)
def test_an_events_row_has_its_code_and_mask_and_can_be_asked_for(alias, machines, name, directory, part):
    head, *lines = output(alias, "-E", part, env=machines[name].env).split("\n\n")[0].splitlines()
    rows = {row[0]: row[1:] for row in (line.split(", ") for line in lines)}
    assert head == f"Found {len(rows)} event(s) with search key {part}:"
    theirs = [entry for entry in entries_in(f"x86/{directory}") if entry.get("EventName") in rows]
    assert len(theirs) >= 2
    for entry in theirs:
        code, mask, counter = rows[entry["EventName"]]
        assert (int(code, 16), int(mask, 16)) == (int(entry["EventCode"], 16), int(entry["UMask"], 16))
    assert explained(machines[name], f"{entry['EventName']}:{counter}0", alias)["counters"][0]["encodings"]


def test_scripts_find_the_labels_that_they_grep(alias, machines):
    wanted = {
        "FLOPS_DP": ["AVX DP [MFLOP/s]", "AVX512 DP [MFLOP/s]", "Packed [MUOPS/s]", "Runtime unhalted [s]"],
        "FLOPS_AVX": ["Packed DP [MFLOP/s]", "Packed SP [MFLOP/s]"],
        "MEM": ["Memory read data volume [GBytes]", "Memory write data volume [GBytes]"],
        "CACHE": ["data cache miss ratio"],
        "L2": ["L2D load bandwidth [MBytes/s]"],
        "CACHES": ["L2 to L1 load bandwidth [MBytes/s]", "Memory read data volume [GBytes]"],
        "CYCLE_ACTIVITY": ["Cycles without execution [%]"],
        "CYCLE_STALLS": ["Total execution stalls", "Stalls caused by L1D misses [%]"],
        "CPI": ["CPI"],
    }
    for group, labels in wanted.items():
        metrics = explained(machines["skylake-sp"], group, alias)["metrics"]
        own = [metric["name"] for metric in explained(machines["skylake-sp"], group)["metrics"]]
        assert set(labels) <= {
            metric["name"] for metric in metrics if "nominal" in (metric["reason"] or "nominal")
        }
        assert [metric["name"] for metric in metrics[: len(own)]] == own
    assert "AVX DP [MFLOP/s]" in output(alias, "-g", "FLOPS_DP", "true")
    assert output("perfctr", "-C", "N:0", "-g", "FLOPS_DP", "-O", "true").count("\nDP [MFLOP/s],") == 1
    assert "AVX DP" not in output("perfctr", "-H", "-g", "FLOPS_DP", env=machines["skylake-sp"].env)


@pytest.mark.parametrize(("precision", "word", "bits"), [("DP", "DOUBLE", 64), ("SP", "SINGLE", 32)])
def test_avx_is_vectors_of_256_bits_and_more(alias, machines, precision, word, bits):
    instructions = {128: 1e6, 256: 20e6, 512: 300e6}
    counts = {f"FP_ARITH_INST_RETIRED.{width}B_PACKED_{word}": count for width, count in instructions.items()}
    counts[f"FP_ARITH_INST_RETIRED.SCALAR_{word}"] = 679e6
    for name, widths in (("broadwell-ep", [256]), ("icelake-sp", [256, 512])):
        metrics = {}
        for group in (f"FLOPS_{precision}", "FLOPS_AVX"):
            metrics |= metrics_of(explained(machines[name], group, alias), counts_by_event(counts))
        wide = pytest.approx(sum(instructions[width] * width / bits for width in widths) / 1e6)
        assert metrics[f"AVX {precision} [MFLOP/s]"] == metrics[f"Packed {precision} [MFLOP/s]"] == wide
    assert metrics[f"AVX512 {precision} [MFLOP/s]"] == pytest.approx(300 * 512 / bits)
    assert metrics["Vectorization ratio [%]"] == pytest.approx(32.1)
