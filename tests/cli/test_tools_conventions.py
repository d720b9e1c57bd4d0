"""The conventions that all four tools share."""

import csv
import io
import json
import os
import re
import socket

import pytest

from support import FAILURE_STATUS, output, refusal, run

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


@pytest.mark.parametrize(
    "address", ["127.0.0.1:9100", ":9100", "9100", "node7:9100/metrics", "[::]:9100", "http://node7/metrics"]
)
def test_prometheus_takes_a_file(address, tmp_path):
    said = refusal("perfctr", "-S", "1ms", "--prometheus", address, cwd=tmp_path)
    assert "takes a file for node_exporter" in said and os.listdir(tmp_path) == []


def test_other_words_that_are_no_file_names(tmp_path):
    for words, cause in (
        ("topo -o localhost:8086", "address"),
        ("topo -o https://node7/out.json", "address"),
        ("topo -o --json", "followed by the option"),
        ("perfctr -S 1ms --prometheus -q", "followed by the option"),
        ("perfctr -t 1s --influx http://node7:8086", "standard output"),
    ):
        assert cause in refusal(*words.split(), cwd=tmp_path)
    assert "# TYPE" in output("perfctr", "-S", "1ms", "--prometheus", "-", cwd=tmp_path)
    assert os.listdir(tmp_path) == []
    assert "-o out.json" in run("topo", "-o", "json", cwd=tmp_path).stderr
    assert ".prom" in run("perfctr", "-S", "1ms", "--prometheus", "./:9100", cwd=tmp_path).stderr
    assert run("topo", "-o", "run:1", cwd=tmp_path).stderr == ""
    assert sorted(os.listdir(tmp_path)) == [":9100", "json", "run:1"]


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
