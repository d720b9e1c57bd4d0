"""The conventions that all four tools share."""

import csv
import io
import json
import os
import re
import socket

import pytest

from support import FAILURE_STATUS, ROOT, output, refusal, run

TOOLS = list(FAILURE_STATUS)
# A quick command line with a result, for each tool.
RESULT = {
    "topo": [],
    "pin": ["-p"],
    "perfctr": ["true"],
    "bench": ["-t", "copy_scalar", "--size", "1MB", "-i", "1"],
}
every_tool = pytest.mark.parametrize("tool", TOOLS)


@every_tool
def test_help_fits_a_terminal_and_shows_examples(tool):
    text = output(tool, "-h")
    assert f"Examples:\n  {tool}" in text
    assert max(len(line) for line in text.splitlines()) <= 80
    assert re.fullmatch(rf"{tool} \(numawise\) \d+\.\d+\.\d+\n", output(tool, "-v"))


@every_tool
def test_the_man_page_has_every_option_of_the_help(tool):
    page = (ROOT / "man" / f"{tool}.1").read_text().replace("\\-", "-")
    options = re.findall(r"^ +(?:-\w, )*(--[a-z-]+)", output(tool, "-h"), re.MULTILINE)
    assert len(options) > 5
    assert [option for option in options if not re.search(rf"{option}(?![a-z-])", page)] == []


@every_tool
def test_bad_usage_gets_one_line(tool):
    assert "did you mean '--json'?" in refusal(tool, "--jsno")
    assert "unknown option '-Y'" in refusal(tool, "-Y")
    assert "--topology needs a value" in refusal(tool, "--topology")
    assert "more than once" in refusal(tool, "-V", "1", "-V", "2")
    assert "0 to 3" in refusal(tool, "-V", "loud")


@every_tool
def test_the_suffix_picks_the_format(tool, tmp_path):
    for suffix in ("json", "csv", "txt"):
        assert output(tool, "-o", tmp_path / f"out.{suffix}", *RESULT[tool]) == ""
    assert re.fullmatch(r"numawise\.[a-z]+/1", json.loads((tmp_path / "out.json").read_text())["schema"])
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text()), strict=True))
    assert rows[0][0] in ("STRUCT", "TABLE")
    assert len({len(row) for row in rows}) == 1
    assert ":" in (tmp_path / "out.txt").read_text().splitlines()[0]
    assert len(list(tmp_path.iterdir())) == 3


@every_tool
def test_a_failed_write_is_an_error(tool):
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal(tool, *RESULT[tool], stdout=full)


def test_placeholders_in_file_names(tmp_path):
    job = {"SLURM_JOB_ID": "12.a", "PMI_RANK": "3"}
    pid = output("sh", "-c", 'echo $$; exec topo -o "$0"', tmp_path / "%h_%j_%r_%p_%%.json", env=job).strip()
    assert os.listdir(tmp_path) == [f"{socket.gethostname().split('.')[0]}_12.a_3_{pid}_%.json"]
    assert "SLURM_JOB_ID" in refusal("topo", "-o", tmp_path / "%j.json")
    assert "placeholder" in refusal("topo", "-o", tmp_path / "%x.json")


def test_the_output_file_is_checked_before_any_work(tmp_path):
    marker = tmp_path / "ran"
    for path, cause in (("absent/out.json", "No such file"), (".", "directory"), ("out.xls", "suffix")):
        assert cause in refusal("perfctr", "-o", tmp_path / path, "touch", marker)
    assert "contradicts" in refusal("perfctr", "--json", "-o", tmp_path / "out.csv", "touch", marker)
    assert os.listdir(tmp_path) == []


def test_a_failure_keeps_the_previous_file(tmp_path):
    path = tmp_path / "out.json"
    path.write_text("precious")
    refusal("bench", "-t", "nonsense", "-o", path)
    result = run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec topo -o "$0"', path)
    assert result.returncode == 2 and "too large" in result.stderr
    assert path.read_text() == "precious"
    assert os.listdir(tmp_path) == ["out.json"]


def test_a_link_and_the_file_mode_survive(tmp_path):
    (tmp_path / "real.json").touch(0o600)
    (tmp_path / "link.json").symlink_to("real.json")
    output("topo", "-o", tmp_path / "link.json")
    assert (tmp_path / "link.json").is_symlink()
    assert "numawise.topology" in (tmp_path / "real.json").read_text()
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600
