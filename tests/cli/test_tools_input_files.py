"""Files that users name: a wrong one is refused early, and a topology opens however it was saved."""

import gzip
import json
import re
import resource
import subprocess
from xml.dom import minidom
from xml.etree import ElementTree

import pytest

from support import ROOT, TWO_SOCKETS, document, output, refusal, run

XML = TWO_SOCKETS.read_text()
PROFILE = ROOT / "tests/data/profile-1.json"
# A command for each reader, and a word of its refusal.
READERS = {
    "bench cg --matrix {}": "Matrix Market",
    "topo --topology {}": "not a topology",
    "bench report {}": "numawise",
    "bench compare --fleet {}": "numawise",
    "bench check --baseline {}": "numawise",
    "bench model -t triad --profile {}": "numawise",
    "perfctr --report {}": "numawise",
    "perfctr -g {} true": "1 MB",
    "bench -t {}": "1 MB",
}


def in_little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (150_000_000,) * 2)


def refused(command, path, **options):
    result = run(*command.format(path).split(), preexec_fn=in_little_memory, **options)
    said = result.stdout + result.stderr
    assert result.returncode > 1 and said.count("\n") == 1 and "out of memory" not in said, said
    return said


def huge(path, start, size=400_000_000):
    with path.open("w") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize("command", READERS)
def test_a_wrong_file_is_not_read_whole(command, tmp_path):
    for start in ("not it\n", '{"traceEvents": [', "<html>"):
        assert READERS[command] in refused(command, huge(tmp_path / "data.bin", start))
    assert READERS[command] in refused(command, "/dev/zero")
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        assert READERS[command] in refused(command, "/dev/stdin", stdin=endless.stdout)
        endless.kill()


@pytest.mark.parametrize(
    ("command", "start", "size", "cause"),
    [
        ("bench cg --matrix {}", "%%MatrixMarket matrix array real general\n3 4\n", 4e8, "not square"),
        ("bench cg --matrix {}", "%%MatrixMarket matrix array real general\n3 3\n", 1e12, "an eighth"),
        ("bench check --baseline {}", '{\n  "schema": "numawise.counters/1",', 4e8, "holds 'counters'"),
        ("bench report {}", '{"schema":"numawise.profile/2",', 4e8, "later version"),
        ("bench report {}", '{"schema": "numawise.profile/1",', 6e8, "512 MB"),
        ("topo --topology {}", XML[:500], 2e8, "128 MB"),
    ],
    ids=["shape", "matrix-size", "kind", "version", "result-size", "topology-size"],
)
def test_the_head_or_the_size_is_enough(command, start, size, cause, tmp_path):
    assert cause in refused(command, huge(tmp_path / "data", start, int(size)))


def test_long_files_of_the_right_kind_open(tmp_path):
    profile = json.loads(PROFILE.read_text()) | {"padding": "x" * 100_000}
    for is_sorted in (False, True):
        text = json.dumps(profile, sort_keys=is_sorted)
        assert profile["fingerprint"] in output("bench", "report", "/dev/stdin", input=text)
    entries = "".join(f"{row} {row} 2\n" for row in range(1, 10_001))
    for comments in (0, 20_000):
        head = "%%MatrixMarket matrix coordinate real symmetric\n" + "% so\n" * comments
        (tmp_path / "a.mtx").write_text(f"{head}10000 10000 10000\n{entries}")
        result = document("bench", "cg", "--matrix", tmp_path / "a.mtx", "--samples", "1", "-s", "1ms")
        assert result["results"][0]["verified"]


SAVED = {
    "crlf": XML.replace("\n", "\r\n").encode(),
    "cr": XML.replace("\n", "\r").encode(),
    "byte-order-mark": XML.encode("utf-8-sig"),
    "powershell": XML.replace("\n", "\r\n").encode("utf-16"),
    "terminal-log": f"$ ssh node7 lstopo --of xml\nWelcome <all>\n\n{XML}$ exit\n".encode(),
    "comments": XML.replace("<topology", "<!-- <topology> of node7 -->\n<topology")
    .replace("<info", "<!-- it's\n <b> --><info")
    .encode(),
    "one-line": re.sub(r">\s+<", "><", XML).encode(),
    "wrapped": re.sub(r' (\w+=")', r"\n\t\1", XML).encode(),
    "single-quotes": XML.replace('"', "'").encode(),
    "element-tree": ElementTree.tostring(ElementTree.fromstring(XML), xml_declaration=True),
    "minidom": minidom.parseString(XML).toxml("utf-8"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_topology_opens_as_it_was_saved(way, tmp_path):
    (tmp_path / "saved.xml").write_bytes(SAVED[way])
    saved = document("topo", "--topology", tmp_path / "saved.xml", env={"HWLOC_LIBXML": "0"})
    assert saved == document("topo", "--topology", TWO_SOCKETS) and len(saved["cpus"]) == 16


def test_a_topology_that_cannot_open_says_why(tmp_path):
    def said(content):
        (tmp_path / "saved.xml").write_bytes(content)
        return refusal("topo", "--topology", tmp_path / "saved.xml")

    assert "gunzip" in said(gzip.compress(XML.encode()))
    assert "ends before" in said(XML[:3000].encode())
    assert "topo -o FILE.xml" in said(b"")
    assert re.search("version 9.0 .* --export-xml-flags v2", said(XML.replace('"2.0"', '"9.0"').encode()))


def test_version_3_opens_or_is_named():
    result = run("topo", "--json", "--topology", "/dev/stdin", input=XML.replace('"2.0"', '"3.0"'))
    if result.returncode == 0:
        assert len(json.loads(result.stdout)["cpus"]) == 16
    else:
        assert re.search("version 3.0 .* --export-xml-flags v2", result.stderr)
