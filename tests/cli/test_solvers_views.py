"""One view for each solver: for a fresh run and a saved one, as text, CSV, SVG and HTML."""

import json
import re
from xml.etree import ElementTree

import pytest

from support import ROOT, document, output, run

BRIEF = ("-s", "1ms", "--samples", "2")
JACOBI = ("bench", "jacobi", "--size", "20x20x20", "--scheme", "naive", *BRIEF)
SOLVERS = ("jacobi", "stencil", "cg", "amr")


def sample(name):
    return json.loads((ROOT / f"tests/data/version1/{name}.json").read_text())


def report_of(saved, tmp_path, suffix):
    (tmp_path / "run.json").write_text(json.dumps(saved))
    output("bench", "report", tmp_path / "run.json", "-o", tmp_path / f"report.{suffix}")
    return (tmp_path / f"report.{suffix}").read_text()


def test_a_page_shows_the_counters(tmp_path):
    counting = (*JACOBI, "-g", "page-faults")
    output(*counting, "-o", tmp_path / "fresh.html")
    for page in ((tmp_path / "fresh.html").read_text(), report_of(document(*counting), tmp_path, "html")):
        assert "<td>page-faults</td>" in page and "Code balance" in page


@pytest.mark.parametrize("name", SOLVERS)
def test_a_page_has_a_summary_and_names_its_doubts(name, tmp_path):
    saved = sample(name) | {"complete": False}
    page = report_of(saved, tmp_path, "html")
    assert re.search(r'class="summary">[^<]*\d', page) and "whiskers span all samples" in page
    assert re.search(r'class="doubts".*cut short', page, re.DOTALL)


def test_whiskers_span_from_min_to_max(tmp_path):
    def picture(**figures):
        saved = sample("cg")
        saved["results"][0]["flops_per_s"] |= figures
        return re.search("<svg.*</svg>", report_of(saved, tmp_path, "html"), re.DOTALL)[0]

    assert picture(min=1e9) != picture() == picture(p05=1e9, p95=3e9) != picture(max=3e9)


def test_a_saved_study_is_drawn_as_the_papers_figure(tmp_path):
    study = document(*JACOBI, "--study")
    assert "static,1 kji" in report_of(study, tmp_path, "html")
    stopped_early = study | {"results": study["results"][:2], "complete": False}
    picture = re.search("<svg.*</svg>", report_of(stopped_early, tmp_path, "html"), re.DOTALL)[0]
    assert "static, interleave" in " ".join(ElementTree.fromstring(picture).itertext())


def test_migrated_bytes_use_the_saved_page_size(tmp_path):
    saved = sample("amr")
    saved["results"][0] |= {
        "migrate": "pull",
        "page_size_bytes": 65536,
        "migrated_by_node": {"0": {"to": 250, "from": 750}},
    }
    assert re.search(r"^0 +250 +750 +-500 +1000 +65.54 MB$", report_of(saved, tmp_path, "txt"), re.MULTILINE)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("damage", [None, -1, "x", [{}]])
def test_a_damaged_point_is_shown_as_far_as_it_goes(name, damage, tmp_path):
    saved = sample(name)
    good = saved["results"][0]
    saved["results"] = [good | {key: damage} for key in good] + [dict.fromkeys(good, damage)]
    (tmp_path / "run.json").write_text(json.dumps(saved))
    result = run("bench", "report", tmp_path / "run.json")
    assert result.returncode == 0 and not re.search(r"\b(nan|inf)\b", result.stdout)
    assert not re.search(r"\b(nan|inf)\b", report_of(saved, tmp_path, "html"))
