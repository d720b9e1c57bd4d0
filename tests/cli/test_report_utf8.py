"""Whatever bytes a name holds, every format is valid UTF-8."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from counting import can_count_whole_cpus
from support import MARKER_FLAGS, ROOT, TWO_SOCKETS, output, program, run

LATIN_1 = b"gr\xf6\xdfe"
NAME = os.fsdecode(LATIN_1)


def strictly_decoded(*command, **options):
    result = run(*command, text=False, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode() + result.stderr.decode()


@pytest.mark.parametrize("suffix", ["txt", "csv", "json"])
def test_a_thread_name_that_the_kernel_cuts_inside_a_letter(suffix, tmp_path):
    command = shutil.copy(shutil.which("sleep"), tmp_path / "simulation_runä")
    strictly_decoded("pin", "--verify", "-o", tmp_path / f"out.{suffix}", command, "0")
    assert "simulation_run\ufffd" in (tmp_path / f"out.{suffix}").read_text("utf-8")


@pytest.mark.parametrize("options", [(), ("-O",), ("--json",)], ids=["text", "csv", "json"])
def test_regions_in_another_encoding(options):
    marked = program("marked.c", "marked", *MARKER_FLAGS, "-pthread")
    text = strictly_decoded("perfctr", "-m", *options, marked, f"+{NAME}", f"-{NAME}", "+größe", "-größe")
    assert "gr\ufffd\ufffde" in text and "größe" in text


@pytest.mark.parametrize(
    "options",
    ["-t 1s true", "-t 1s -O true", "-t 1s -o out.svg true", "-S 1ms --influx", "-S 1ms --prometheus -"],
)
def test_metrics_in_another_encoding(options, tmp_path):
    if "-S" in options and not can_count_whole_cpus():
        pytest.skip("this user may not count whole CPUs")
    (tmp_path / "g.txt").write_bytes(b"EVENTSET\nF page-faults\nMETRICS\nPages " + LATIN_1 + b" F\n")
    text = strictly_decoded("perfctr", "-g", "./g.txt", *options.split(), cwd=tmp_path)
    if "svg" in options:
        text = "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
    assert "pages" in text.lower()


def test_file_names_in_pages_and_errors(tmp_path):
    saved = shutil.copy(ROOT / "tests/data/results-1.json", tmp_path / f"{NAME}.json")
    output("bench", "report", saved, "-o", tmp_path / "out.html")
    assert "gr\ufffd\ufffde.json" in (tmp_path / "out.html").read_text("utf-8")
    assert "gr\ufffd\ufffde" in run("bench", "report", NAME, text=False).stderr.decode()
    assert "gr\ufffd\ufffde" in run("bench", "check", "--baseline", NAME, text=False).stdout.decode()


@pytest.mark.parametrize("suffix", ["xml", "svg"])
def test_a_cpu_name_in_a_topology(suffix, tmp_path):
    (tmp_path / "in.xml").write_bytes(TWO_SOCKETS.read_bytes().replace(b"Mock", b"Mock " + LATIN_1))
    saving = ("topo", "--topology", tmp_path / "in.xml", "-o", tmp_path / f"out.{suffix}")
    strictly_decoded(*saving, env={"HWLOC_LIBXML": "0"})
    assert len(ElementTree.parse(tmp_path / f"out.{suffix}").getroot()) > 0
