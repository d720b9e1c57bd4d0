"""A profile that was measured beside other work is marked wherever it is used."""

import json
import os
import subprocess

import pytest

import profiles
from support import MARKER_FLAGS, ROOT, document, output, program, run

BUSY = "the machine is busy: other programs used 1.0 CPUs meanwhile"
CPU = min(os.sched_getaffinity(0))


def with_busy_points(profile, count):
    """Each of them has the warning twice, as a cell of the NUMA map can."""
    results = [each | {"warnings": [BUSY] * 2 * (i < count)} for i, each in enumerate(profile["results"])]
    return profile | {"results": results}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A released profile as idle.json and busy.json, and the words that mark the second."""
    directory = tmp_path_factory.mktemp("profiles")
    profile = json.loads((ROOT / "tests/data/profile-1.json").read_text())
    for name, count in (("idle", 0), ("busy", 3)):
        (directory / f"{name}.json").write_text(json.dumps(with_busy_points(profile, count)))
    return directory, f"busy machine (at 3 of {len(profile['results'])} points)"


@pytest.mark.parametrize(
    ("command", "suffixes"),
    [
        ("bench model -t triad --profile {}", "txt json html svg"),
        ("bench report {}", "txt json html svg"),
        ("bench compare idle.json {}", "txt json csv"),
        ("bench compare idle.json idle.json {}", "txt json"),
        ("perfctr -m --roofline plot.svg --profile {} {marked} +a =a -a", "txt json"),
    ],
    ids=["model", "report", "pair", "fleet", "roofline"],
)
def test_the_result_says_so(command, suffixes, files):
    directory, mark = files
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    for name in ("idle.json", "busy.json"):
        for suffix in suffixes.split():
            tool, *words = command.format(name, marked=marked).split()
            result = run(tool, "-o", f"out.{suffix}", *words, cwd=directory)
            assert result.returncode == 0, result.stderr
            text = (directory / f"out.{suffix}").read_text()
            assert (("busy machine" if suffix == "svg" else mark) in text) == (name == "busy.json")
            assert (mark in result.stderr) == (name == "busy.json" and "--profile" in words)
        if tool == "perfctr":
            assert ("busy machine" in (directory / "plot.svg").read_text()) == (name == "busy.json")


def test_a_point_is_counted_once(files):
    assert "the machine is busy at 3 of" in output("bench", "report", "busy.json", cwd=files[0])


def test_an_outlier_that_was_busy(files, tmp_path):
    slow = profiles.changed(json.loads((files[0] / "busy.json").read_text()), 0.5)
    (tmp_path / "slow.json").write_text(json.dumps(slow))
    fleet = document("bench", "compare", *[files[0] / "idle.json"] * 3, tmp_path / "slow.json")
    assert [outlier["was_busy"] for outlier in fleet["outliers"]] == [True]


def test_the_cache_beside_other_work(files, tmp_path):
    """An undisturbed profile is not given up for a disturbed one, and a cached disturbed one is marked."""

    def bench(*words):
        result = run(
            "taskset", "-c", CPU, "bench", *words, env={"XDG_CACHE_HOME": str(tmp_path)}, timeout=300
        )
        assert result.returncode == 0, result.stderr
        return result.stderr

    fingerprint = output("topo", "--fingerprint").strip()
    idle = json.loads((files[0] / "idle.json").read_text()) | {"fingerprint": fingerprint, "cpus": [CPU]}
    cached = tmp_path / f"numawise-profiles/{fingerprint}-{CPU}.json"
    cached.parent.mkdir(0o700)
    cached.write_text(json.dumps(idle))
    with subprocess.Popen(["taskset", "-c", str(CPU), "sh", "-c", "while :; do :; done"]) as rival:
        try:
            said = bench("node", "-s", "1ms", "--samples", "1", "-o", tmp_path / "busy.json")
        finally:
            rival.kill()
    assert "the machine is busy at" in said and "keeps the undisturbed profile" in said
    assert json.loads(cached.read_text()) == idle and "busy" not in bench("node", "--cached")
    (tmp_path / "busy.json").replace(cached)
    assert "measured on a busy machine" in bench("model", "-t", "triad")
    assert "measured on a busy machine" in bench("node", "--cached")


@pytest.mark.parametrize(
    "command",
    [
        "model -t triad --profile {}",
        "report {}",
        "report idle.json {}",
        "compare idle.json {}",
        "compare --fleet idle.json {}",
    ],
)
def test_a_page_opens_with_a_summary_and_a_banner(command, files):
    for name in ("idle.json", "busy.json"):
        output("bench", *command.format(name).split(), "-o", "page.html", cwd=files[0])
        opening = (files[0] / "page.html").read_text().partition("</h1>")[2].partition("<nav>")[0]
        assert '<p class="summary">' in opening
        assert ('role="alert"' in opening) == (name == "busy.json")


@pytest.mark.parametrize(("every", "has_banner"), [(10, False), (2, True)])
def test_a_few_noisy_points_bring_no_banner(every, has_banner, tmp_path):
    profile = json.loads((ROOT / "tests/data/profile-1.json").read_text())
    for position, point in enumerate(profile["results"]):
        point["warnings"] = ["the samples are noisy: their middle half spans 20%"] * (position % every == 0)
    (tmp_path / "noisy.json").write_text(json.dumps(profile))
    output("bench", "report", "noisy.json", "-o", "page.html", cwd=tmp_path)
    page = (tmp_path / "page.html").read_text()
    assert "noisy at" in page and ('role="alert"' in page) == has_banner
