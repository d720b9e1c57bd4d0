"""Groups that users write, and those that they have from LIKWID."""

import re
from pathlib import Path

import pytest

from fake_pmus import known_machine
from support import ROOT, document, output, refusal, run, shared_file, unavailable

SAMPLES = ROOT / "tests/data/groups"
LIKWID_GROUPS = Path("/usr/share/likwid/perfgroups")
BUILT_IN_NAMES = {"time", "inverseClock", "num_numadomains", "num_sockets"}


def explained(path, **options):
    return document("perfctr", "-H", "-g", path, **options)["groups"][0]


def test_the_sample_of_each_format_version_opens_whole(tmp_path):
    machine = known_machine(tmp_path, "skylake-sp")
    group = explained(SAMPLES / "version1.txt", env=machine.env)
    assert [counter["name"] for counter in group["counters"]][-3:] == ["FAULTS", "PACKED", "CHANNELS"]
    assert [(metric["name"], metric["reason"]) for metric in group["metrics"]] == [
        ("New memory [MB]", None),
        ("Packed operations per cycle", None),
        ("Reads [MiB]", None),
        ("Guesses", "it has no such event"),
    ]
    assert group["notes"] == ["made for the tests"]


def test_a_group_in_likwids_format(tmp_path):
    group = explained(SAMPLES / "likwid-style.txt", env=known_machine(tmp_path, "skylake-sp").env)
    configs = {
        counter["name"]: [each["config"] for each in counter["encodings"]] for counter in group["counters"]
    }
    assert configs == {
        "FIXC0": ["0x1"],
        "FIXC1": ["0x0"],
        "PMC0": ["0x1040114"],
        "PMC1": [],
        "MBOX0C0": ["0x304"],
        "MBOX7C0": [],
        "UPMC0": [],
    }
    missing = {metric["name"]: metric["reason"] is not None for metric in group["metrics"]}
    assert missing == {
        "Runtime [s]": False,
        "Episodes (any kind) [1/s]": False,
        "Old packed [1/s]": True,
        "Reads [MBytes/s]": False,
        "Old reads [MBytes/s]": True,
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: re.sub("  +", "\t", text),
        lambda text: text.replace("\n", ";\n"),
        lambda text: text.replace("\n", "  # why\n# more\n"),
        lambda text: text.replace("\n", "\n\n   "),
        str.lower,
        str.upper,
    ],
)
@pytest.mark.parametrize("sample", ["version1.txt", "likwid-style.txt"])
def test_spelling_makes_no_difference(tmp_path, sample, change):
    def meaning(path):
        group = explained(path, env=machine.env)
        metrics = [
            (metric["name"], metric["formula"] and re.sub(r"\s", "", metric["formula"]), metric["reason"])
            for metric in group["metrics"]
        ]
        return str(([counter["encodings"] for counter in group["counters"]], metrics)).lower()

    machine = known_machine(tmp_path / "root", "skylake-sp")
    (tmp_path / sample).write_bytes(change((SAMPLES / sample).read_text()).encode())
    assert meaning(tmp_path / sample) == meaning(SAMPLES / sample)
    output("perfctr", "--lint", tmp_path / sample)


def test_the_search_path_comes_before_the_installed_groups(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/clock.txt").write_text("USE CLOCK\nMETRICS\nIPC INSTRUCTIONS/CYCLES\n")
    (tmp_path / "numawise/groups").mkdir(parents=True)
    (tmp_path / "numawise/groups/MINE.txt").write_text("SHORT Mine\nEVENTSET\nF page-faults\n")
    (tmp_path / "numawise/groups/BAD.txt").write_text("nonsense\n")
    env = {"NUMAWISE_GROUPS": f"/absent:{tmp_path}/site", "XDG_CONFIG_HOME": str(tmp_path)}
    assert [metric["name"] for metric in explained("CLOCK", env=env)["metrics"]] == ["IPC"]
    assert explained("mine", env=env)["summary"] == "Mine"
    listing = run("perfctr", "-a", env=env)
    assert re.search("^MINE +Mine", listing.stdout, re.MULTILINE) and "BAD.txt:1:1" in listing.stderr


def test_lint_finds_every_mistake_in_the_sets_for_other_machines_too(tmp_path):
    path = tmp_path / "bad.txt"
    path.write_text(
        "EVENTSET zen3\nA  cpu/event=0xzz/\nB  cylces\nEVENTSET neoverse\nA  cycles\n"
        "EVENTSET skylak\nA cs\nB cs\nMETRICS\nRatio  A / B\nOpen  (A + 1\n"
    )
    result = run("perfctr", "--lint", path, tmp_path / "absent.txt", ROOT / "groups/MEM.txt")
    assert result.returncode == 1
    places = re.findall(r"bad\.txt:(\d+:\d+): (\w+ \S+)", result.stdout)
    assert sorted(places) == [
        ("10:12", "unknown name"),
        ("11:13", "expected ')',"),
        ("2:4", "bad number"),
        ("3:4", "unknown event"),
        ("6:10", "unknown CPU"),
    ]
    assert "3 files checked, 2 with mistakes" in result.stdout
    assert "files to check" in refusal("perfctr", "--lint")


def test_lint_says_which_names_it_could_not_check(tmp_path):
    result = run(
        "perfctr", "--lint", SAMPLES / "likwid-style.txt", env=known_machine(tmp_path, "skylake-sp").env
    )
    assert (result.returncode, result.stderr.split("not checked: ")[1]) == (
        0,
        "FP_COMP_OPS_EXE_SSE_FP_PACKED\n",
    )


def test_the_tutorials_group_loads_as_printed(tmp_path):
    paper = shared_file("papers/node-level-tutorial.txt").read_text()
    printed = paper[paper.index("SHORT PSTI") : paper.index("- Groups are architecture-specific")]
    (tmp_path / "PSTI.txt").write_text(printed.replace("```", ""))
    output("perfctr", "--lint", tmp_path / "PSTI.txt")
    group = explained(tmp_path / "PSTI.txt")
    assert (len(group["events"]), len(group["metrics"])) == (11, 10)
    assert group["metrics"][3]["name"] == "DP MFlops/s (DP assumed)"


def test_a_broken_metric_costs_only_itself(tmp_path):
    (tmp_path / "g.txt").write_text("EVENTSET\nF page-faults\nMETRICS\nGood time\nBad G/time\n")
    result = run("perfctr", "-O", "-C", "N:0", "-g", tmp_path / "g.txt", "true")
    assert result.returncode == 0 and "g.txt:5:5: unknown name 'G'" in result.stderr
    assert re.search(r"^Good,0\.\d+", result.stdout, re.MULTILINE) and "\nBad,n/a" in result.stdout


def likwids_reading(path):
    """The metrics' names, and whether a formula uses an undefined name, by LIKWID's simple rules."""
    sections = re.split(
        r"^(EVENTSET|METRICS|LONG).*\n?", path.read_text(errors="replace"), flags=re.MULTILINE
    )
    lines = {
        name: [line.split() for line in sections[sections.index(name) + 1].splitlines() if line.strip()]
        if name in sections
        else []
        for name in ("EVENTSET", "METRICS")
    }
    defined = {line[0].split(":")[0] for line in lines["EVENTSET"]} | BUILT_IN_NAMES
    used = {name for line in lines["METRICS"] for name in re.findall(r"(?<![\w.:=])[A-Za-z]\w*", line[-1])}
    return [" ".join(line[:-1]) for line in lines["METRICS"]], bool(used - defined)


def test_debians_likwid_groups_load_and_only_the_broken_ones_are_objected_to():
    paths = sorted(path for path in LIKWID_GROUPS.glob("*/*.txt") if "gpu" not in path.parent.name)
    if not paths:
        unavailable("likwid is not installed")
    theirs = {str(path): likwids_reading(path) for path in paths}
    linted = run("perfctr", "--lint", *paths).stdout
    objected = set(re.findall(r"^(\S+\.txt):", linted, re.MULTILINE))
    assert objected == {path for path, (_, is_broken) in theirs.items() if is_broken}
    assert 0 < len(objected) < 20
    groups = document("perfctr", "-H", *(word for path in paths for word in ("-g", path)))["groups"]
    misread = [
        path
        for path, group in zip(theirs, groups, strict=True)
        if [metric["name"] for metric in group["metrics"]] != theirs[path][0]
    ]
    # One file has a blank in a formula, which LIKWID's rule takes for the end of the name.
    assert [path for path in misread if not path.endswith("ivybridgeEP/CACHES.txt")] == []


def test_metrics_for_some_machines_follow_the_others_and_are_linted_everywhere(tmp_path):
    path = tmp_path / "OWN.txt"
    path.write_text(
        "EVENTSET\nA cycles\nMETRICS FOR zen4+model:0x11-0x12 a64fx\nSome 2 * A\nMETRICS\nAll A\n"
    )
    for model, names in ((0x10, ["All"]), (0x11, ["All", "Some"]), (0x13, ["All"])):
        machine = known_machine(tmp_path / str(model), "zen4", model=model)
        assert [metric["name"] for metric in explained(path, env=machine.env)["metrics"]] == names
    path.write_text(path.read_text().replace("2 * A", "2 * B"))
    result = run("perfctr", "--lint", path, env=machine.env)
    assert result.returncode == 1 and "OWN.txt:4:" in result.stdout


@pytest.mark.parametrize(
    "selector", ["model:", "model:9-3", "stepping:x", "named:", "has:amd_df/umask=zz/", "subnuma"]
)
def test_a_bad_selector_is_refused_with_its_place(tmp_path, selector):
    (tmp_path / "OWN.txt").write_text(f"EVENTSET\nA cycles\nMETRICS FOR {selector}\nAll A\n")
    assert "OWN.txt:3:13" in refusal("perfctr", "-H", "-g", tmp_path / "OWN.txt")
