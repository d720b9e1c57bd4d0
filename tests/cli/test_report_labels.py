"""No label of a plot is cut off or overlaps another, at 2 CPUs or 256. A real font's measures decide."""

import json
import re

import pytest

from plots import SAMPLES, label_faults, large_results
from support import ROOT, output

PROFILE = ROOT / "tests/data/profile-1.json"
SMALL = "kernel sweep scale numa latency sync smt jacobi stencil cg amr".split()


def assert_readable(markup):
    pictures = re.findall(r"<svg xmlns.*?</(?:g|text)>\n</svg>", markup, re.DOTALL)
    assert pictures
    for picture in pictures:
        labels, faults = label_faults(picture)
        assert labels > 0 and faults == []


def written(path, *command):
    output(*command, "-o", path)
    return path.read_text()


@pytest.mark.parametrize(
    "saved", [*(SAMPLES / f"{name}.json" for name in SMALL), PROFILE], ids=lambda path: path.stem
)
def test_pages_of_two_cpus(saved, tmp_path):
    assert_readable(written(tmp_path / "page.html", "bench", "report", saved))


@pytest.mark.parametrize("name", ["scale", "numa", "latency", "jacobi"])
def test_pages_of_256_cpus(name, tmp_path):
    (tmp_path / "saved.json").write_text(json.dumps(large_results()[name]))
    assert_readable(written(tmp_path / "page.html", "bench", "report", tmp_path / "saved.json"))


@pytest.mark.parametrize("machine", ["core:2 pu:1", "package:2 numa:4 l3:2 l2:8 core:1 pu:2"])
def test_drawings_of_machines(machine, tmp_path):
    assert_readable(written(tmp_path / "machine.svg", "topo", "--topology", machine))


@pytest.mark.parametrize("subject", ["-t triad", "--jacobi 400x400x400"])
def test_models(subject, tmp_path):
    assert_readable(written(tmp_path / "model.svg", "bench", "model", *subject.split(), "--profile", PROFILE))


def test_the_check_finds_each_fault():
    texts = [(10, 20, "a long label"), (40, 22, "another"), (90, 60, "past the edge"), (10, 90, "cut...")]
    body = "".join(f'<text x="{x}" y="{y}">{shown}</text>' for x, y, shown in texts)
    style = 'width="130" height="100" font-size="15" font-family="sans-serif"'
    _, faults = label_faults(f'<svg xmlns="http://www.w3.org/2000/svg" {style}>{body}</svg>')
    assert faults == ["cut short: cut...", "outside: past the edge", "overlap: a long label and another"]
