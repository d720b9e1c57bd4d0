"""What the tests of perfctr --analyze share."""

import json
import tempfile
from pathlib import Path

from support import program, run

# The environment for each way of sampling.
METHODS = {"perf_events": {}, "timer": {"NUMAWISE_SAMPLING": "timer"}}


def analysis_program(source, *flags, name=None, compiler=None):
    """Builds tests/programs/analysis/`source` with -O2 -g."""
    name = name or Path(source).stem
    return program(f"analysis/{source}", name, "-O2", "-g", *flags, compiler=compiler)


def analyzed(*arguments, status=0, launcher=(), **options):
    """The JSON of perfctr --analyze, with the finished process under "process"."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o777)
        path = Path(directory) / "analysis.json"
        result = run(*launcher, "perfctr", "--analyze", "-o", path, *arguments, **options)
        assert result.returncode == status, result.stderr
        return json.loads(path.read_text()) | {"process": result}


def kinds(analysis):
    return [each["kind"] for each in analysis["findings"]]


def finding(analysis, kind):
    """The first of that kind, which must be there."""
    assert kind in kinds(analysis), analysis["findings"]
    return analysis["findings"][kinds(analysis).index(kind)]


def line_of(source, mark):
    """The number of the one line of tests/programs/analysis/`source` that holds `mark`."""
    lines = (Path(__file__).parent / "programs/analysis" / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if mark in line)
    return number
