"""Ordinary mistakes, and habits from other tools, get an error that leads the right way."""

import json

import pytest

from support import ROOT, document, output, refusal, run


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("perfctr -g SOFTWARE,TIME true", "repeat -g"),
        ("perfctr -H MEM", "-H -g MEM"),
        ("perfctr -e cycles true", "-g cycles"),
        ("perfctr --verify -S 1s", "needs a command"),
        ("pin --membind=0 true", "--mem membind:0"),
        ("pin -N 0 true", "-c M0"),
        ("pin --mem 0 true", "use first-touch, interleave"),
        ("bench node -g L2", "see bench node -h"),
        ("bench -t triad --size 1 GB", "as in 1GB"),
        ("bench -t triad --placement 0", "serial"),
        ("bench -t triad -w S0:1MB:9999", "'S0:9999'"),
        ("bench model -t triad --bandwidth 34", "34GB/s"),
        ("bench model -t triad --peak 147", "147GF/s"),
        ("bench model --jacobi 99x99 --cache 512", "1kB or more"),
        ("topo --topology core:x", "topo -o FILE.xml"),
    ],
)
def test_the_error_has_the_remedy(line, remedy):
    assert remedy in refusal(*line.split())


@pytest.mark.parametrize(
    ("line", "remedy"), [("-m 0 true", "--mem membind:0"), ("S0:0-1 true", "after -c"), ("A=b true", "env")]
)
def test_a_word_that_was_not_meant_as_the_program(line, remedy):
    result = run("pin", *line.split())
    assert result.returncode == 127 and remedy in result.stderr


def test_a_comparison_of_nothing_gives_no_all_clear(tmp_path):
    results = json.loads((ROOT / "tests/data/results-1.json").read_text())
    for name in "abc":
        renamed = [result | {"name": name, "series": name} for result in results["results"]]
        (tmp_path / f"{name}.json").write_text(json.dumps(results | {"results": renamed}))
    assert "No speeds were judged" in output("bench", "compare", tmp_path)
    assert document("bench", "compare", tmp_path)["unjudged"] == 3
    assert "paired in order" in output("bench", "compare", tmp_path / "a.json", tmp_path / "b.json")
    result = run("bench", "compare", tmp_path / "a.json", tmp_path / "absent.json")
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("subcommand", "page"), [("sweep", "bench"), ("cg", "bench-solvers"), ("check", "bench-node")]
)
def test_help_names_its_page(subcommand, page):
    text = output("bench", subcommand, "-h")
    assert text.startswith(f"bench {subcommand} - ") and text.endswith(f"The reference is {page}(1).\n")


def test_a_dash_is_standard_output(tmp_path):
    assert output("topo", "-o", "-", "--fingerprint", cwd=tmp_path) == output("topo", "--fingerprint")
    assert not list(tmp_path.iterdir())


def test_the_clocks_name_their_unit():
    events = document("perfctr", "-g", "task-clock,page-faults", "true")["groups"][0]["events"]
    assert [event["unit"] for event in events] == ["ns", None]
