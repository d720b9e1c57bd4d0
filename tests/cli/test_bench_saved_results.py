"""bench report and compare, on the kept sample of each format and on made-up fleets."""

import csv
import io
import json
import random
import re
from html.parser import HTMLParser

import pytest

import profiles
from support import ROOT, document, output, refusal, run

DATA = ROOT / "tests/data"
SAMPLES = DATA / "version1"
PROFILE = json.loads((DATA / "profile-1.json").read_text())
HOSTILE = '=<script>alert("x")</script>&é'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        if tag != "svg" or "xmlns" in dict(attributes):  # The symbols of a legend are no pictures.
            self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data + " "


def save(path, content):
    path.write_text(json.dumps(content))
    return path


def page_of(tmp_path, *command):
    output("bench", *command, "-o", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert all(link.startswith("#") for link in page.links) and "script" not in page.tags
    return page


def test_the_page_of_eight_nodes_has_a_sentence_under_each_picture(tmp_path):
    page = page_of(tmp_path, "report", save(tmp_path / "eight.json", profiles.made_up_profile(document)))
    markup = (tmp_path / "page.html").read_text()
    assert page.tags.count("svg") == len(re.findall(r"</svg>\s*</div>\s*<figcaption>\w", markup)) == 12
    for words in (
        "8 NUMA nodes",
        "saturates with 4 threads at 45.0 GB/s",
        "21.4 to 37.5 GB/s with another's",
        "Latency [ns]",
    ):
        assert words in page.text


@pytest.mark.parametrize("sample", sorted(path.name for path in DATA.glob("*-[0-9].json")))
def test_each_kept_format_opens(sample, tmp_path):
    page = page_of(tmp_path, "report", DATA / sample)
    assert "node01" in page.text and ("unused_cores" in page.text if "jobs" in sample else "svg" in page.tags)


@pytest.mark.parametrize(
    "command",
    [
        "-t copy_scalar --size 64kB",
        "scale -t copy_scalar --size 64kB",
        "numa -t copy_scalar --size 1MB",
        "latency --size 64kB",
        "sync",
        "smt",
        "jacobi --size 20x20x20 --scheme naive",
    ],
)
def test_every_run_can_be_a_page_and_be_compared(command, tmp_path):
    words = (*command.split(), "-s", "1ms", "--samples", "6")
    page = page_of(tmp_path, *words)
    assert 0 < page.tags.count("svg") <= page.tags.count("figcaption")
    saved = save(tmp_path / "run.json", document("bench", *words))
    figures = document("bench", "compare", saved, saved)["figures"]
    assert {figure["verdict"] for figure in figures} == {"alike"}
    assert not [figure["label"] for figure in figures if figure["label"].endswith("(2)")]


def test_names_stay_text(tmp_path):
    hostile = PROFILE | {"machine": PROFILE["machine"] | {"host": HOSTILE}}
    files = [save(tmp_path / f"<b>{i}.json", profiles.changed(hostile, 1 / i**9)) for i in (1, 1.001, 2)]
    for command in (("report", files[0]), ("compare", *files[:2]), ("compare", *files)):
        page = page_of(tmp_path, *command)
        assert HOSTILE in page.text and "<b>" in page.text and "b" not in page.tags
    fields = [
        field for row in csv.reader(io.StringIO(output("bench", "compare", "-O", *files))) for field in row
    ]
    assert "'" + HOSTILE in fields and HOSTILE not in fields


def test_two_runs_side_by_side(tmp_path):
    base = profiles.made_up_profile(document, "package:1 l2:2(size=1MB) l1d:1(size=32kB) core:1 pu:1")
    other = profiles.changed(base, 0.8, where=lambda result: result["label"] == "load in memory, 2 cores")
    other = profiles.changed(other, 1.02, where=lambda result: result["label"] == "copy in memory, 2 cores")
    other = profiles.changed(other, 0.5, "latency_s", lambda result: result["part"] == "latency")
    next(result for result in other["results"] if result["label"] == "triad in L1, 1 core")["variant"] = "new"
    files = save(tmp_path / "a.json", base), save(tmp_path / "b.json", other)
    figures = {figure["label"]: figure for figure in document("bench", "compare", *files)["figures"]}
    assert {label: each["verdict"] for label, each in figures.items() if each["significant"]} == {
        "load in memory, 2 cores": "slower",
        **{f"latency of {level}": "faster" for level in ("L1", "L2", "memory")},
    }
    assert figures["load in memory, 2 cores"]["change"] == pytest.approx(-0.2)
    assert [label for label, each in figures.items() if each["variants_differ"]] == ["triad in L1, 1 core"]
    assert "variants differ: triad, new" in output("bench", "compare", *files)


def test_a_fleet_is_grouped_and_its_outliers_are_ranked(tmp_path):
    nodes = {f"n{i:02}": profiles.sibling(PROFILE, f"n{i:02}", i) for i in range(30)}
    nodes["n07"] = profiles.changed(nodes["n07"], 0.8, where=lambda result: result["part"] == "numa")
    nodes["n12"] = profiles.changed(nodes["n12"], 0.5)
    nodes["n20"] = profiles.changed(nodes["n20"], 2)
    nodes["n25"] = profiles.changed(nodes["n25"], 0.1) | {"fingerprint": "other"}
    nodes["n28"]["results"][1]["verified"] = False
    for host, profile in nodes.items():
        save(tmp_path / f"{host}.json", profile)
    fleet = document("bench", "compare", tmp_path)
    assert [len(group["members"]) for group in fleet["groups"]] == [29, 1]
    assert [each["host"] for each in fleet["outliers"]] == ["n28", "n12", "n07"]
    assert (fleet["outliers"][2]["label"], fleet["outliers"][2]["figures"]) == (
        "triad from node 0 to node 0",
        1,
    )
    assert fleet["outliers"][2]["shortfall"] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("command", ["compare", "report"])
def test_bad_files_are_named_and_skipped(command, tmp_path):
    whole = json.dumps(PROFILE)
    bad = {
        "cut.json": (whole[: len(whole) // 2], "cut short"),
        "empty.json": ("", "empty"),
        "text.json": ("hello", "not JSON"),
        "foreign.json": ('{"results": []}', "not a result"),
        "later.json": (whole.replace("profile/1", "profile/2"), "later version"),
        "deep.json": ('{"schema": "numawise.profile/1", "results": ' + "[" * 100_000, "nested"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_text(content)
    result = run("bench", command, DATA / "profile-1.json", tmp_path, "--json")
    skipped = {
        each["file"].rpartition("/")[2]: each["reason"] for each in json.loads(result.stdout)["skipped"]
    }
    assert result.returncode == 1 and set(skipped) == set(bad) and "nested" in skipped["deep.json"]
    for name, (_, cause) in bad.items():
        assert re.search(rf"skipped '.*/{name}': .*{cause}", result.stderr)
    assert run("bench", command, tmp_path).returncode == 2
    assert "limit of 10000" in refusal("bench", command, *["x"] * 10_001)


def test_damaged_values_never_crash_a_reader(tmp_path):
    generator = random.Random(1)
    odd = [None, -1, 0, 1e300, 1e-300, 8191, 2**63, "", "L1", [], {}, True, [[]], [8191, 0]]

    def damaged(value):
        if generator.random() < 0.004:
            return generator.choice(odd)
        if isinstance(value, dict):
            return {key: damaged(member) for key, member in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    samples = [json.loads(path.read_text()) for path in sorted(DATA.glob("*-[0-9].json"))]
    for i in range(150):
        save(tmp_path / f"{i}.json", damaged(samples[i % len(samples)]))
    for command in (("report",), ("report", "-o", tmp_path / "all.html"), ("compare",)):
        result = run("bench", *command, tmp_path)
        assert result.returncode in (0, 1) and "internal error" not in result.stderr, result.stderr[-500:]
    for i in range(1, 150, len(samples)):
        result = run("bench", "model", "-t", "triad", "--profile", tmp_path / f"{i}.json")
        assert result.returncode in (0, 2) and "internal error" not in result.stderr


def changed_sample(directory, name, **members):
    path = directory / f"{name}.json"
    path.write_text(json.dumps(json.loads((SAMPLES / path.name).read_text()) | members))
    return path


@pytest.mark.parametrize(
    ("warning", "casts_doubt"),
    [
        ("only 3.0% of the command's CPU time was counted; the rest ran on other CPUs", True),
        ("region 'a': left out 2 calls on CPUs that are not measured", True),
        ("ignored 1 marker call with a null name", True),
        ("region 'a': left out 1 call that never stopped", False),
    ],
)
def test_the_warnings_of_a_counters_file_without_kinds_bring_the_banner(tmp_path, warning, casts_doubt):
    output(
        "bench", "report", changed_sample(tmp_path, "counters", warnings=[warning]), "-o", tmp_path / "a.html"
    )
    assert (warning[-18:] in (tmp_path / "a.html").read_text()) == casts_doubt


def test_cpu_numbers_in_quotes_are_read_and_other_words_are_refused(tmp_path):
    assert re.search(
        r"CPUs: +4-5\n", output("bench", "report", changed_sample(tmp_path, "counters", cpus=["4", "5"]))
    )
    for cpus in (["a", 1], "0-1"):
        refused = run("bench", "report", changed_sample(tmp_path, "counters", cpus=cpus))
        assert refused.returncode != 0 and "not a list of CPU numbers" in refused.stderr


@pytest.mark.parametrize(
    "name", ["kernel", "numa", "smt", "jacobi", "stencil", "cg", "amr", "sync", "latency"]
)
def test_no_two_tables_of_a_csv_have_one_name(name):
    rows = output("bench", "report", "-O", SAMPLES / f"{name}.json").splitlines()
    # The counters of each run have LIKWID's table names, which repeat.
    names = [row.rstrip(",").rsplit(",", 1)[0] for row in rows if re.match("TABLE,(?!Group )", row)]
    assert names and len(set(names)) == len(names), names
