"""Every command of docs/workshop.md, as a participant would type it."""

import json
import os
import re

import pytest

from support import BUILD, ROOT, numbers, output, require


def test_the_commands_work_in_order(tmp_path):
    require("cc", "pkg-config")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/workshop.md").read_text(), re.DOTALL)
    # Shorter samples change no outcome.
    brief = """bench() {
        case $* in *--peak* | *--jacobi* | report*) ;; *) set -- "$@" -s 1ms --samples 2 ;; esac
        command bench "$@"
    }\n"""
    environment = {"PKG_CONFIG_PATH": f"{BUILD}/lib/pkgconfig", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    said = output("sh", "-ec", brief + "".join(blocks), cwd=tmp_path, env=environment, timeout=900)
    assert "shared_core" in said and "= 1.7 GFlop/s" in said
    # Part 6 has figures throughout, and part 7 shows first touch on one node too.
    jacobi = said[said.index("jacobi 400x400x400") : said.index("jacobi 400x400x200")]
    assert "n/a" not in jacobi and re.search(r"^sweep .*% +declared +declared$", jacobi, re.MULTILINE)
    serial, parallel = (numbers(line) for line in re.findall(r"of each thread:(.*)", said)[-2:])
    assert serial[0] > 10 * max(serial[1:]) and parallel[0] < serial[0]
    touch = json.loads((tmp_path / "touch.json").read_text())
    if touch["sampling"]["method"] == "perf_events":
        assert "serial_first_touch" in [finding["kind"] for finding in touch["findings"]]
    temperatures = re.findall(r"it is (\S+) degrees", said)
    assert len(temperatures) == 6 and len(set(temperatures)) == 1
    # Part 8 mends one of its two flaws.
    assert re.search(r"^imbalance +gone .* similar.c:\d+$", said, re.MULTILINE)
    assert re.search(r"^serial_time +remaining ", said, re.MULTILINE)
    assert {"node.html", "heat.svg", "before.html"} < {path.name for path in tmp_path.iterdir()}
