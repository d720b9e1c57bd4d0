"""What users' scripts read stays as it is: text, CSV, JSON and exit status.

After a change that is meant, run make renew-expected and review the difference. The files in
tests/data/version1 were saved by version 0.1.0, and are never renewed.
"""

import json
import re

import pytest

from counting import require_counting
from support import BUILD
from transcripts import DATA, LABELS, labels_of, make_directory, read_cases, run_command, transcript_names

SAMPLES = DATA / "version1"
BRIEFLY = "--samples 6 -s 6ms"
# The command that saved each sample. {} is the place for the options that choose the format.
MEASUREMENTS = {
    "kernel": f"bench -t triad_scalar -c N:0 --size 64kB -g page-faults {BRIEFLY} {{}}",
    "sweep": f"bench sweep -t load_scalar -c N:0 --min-size 4kB --size 16kB --points 1 {BRIEFLY} {{}}",
    "scale": f"bench scale -t load_scalar -c N:0-1 --size 64kB {BRIEFLY} {{}}",
    "numa": f"bench numa -t load_scalar -c N:0 --size 1MB {BRIEFLY} {{}}",
    "latency": f"bench latency -c N:0-1 --min-size 32kB --size 64kB --points 1 {BRIEFLY} {{}}",
    "sync": f"bench sync -c N:0-1 --runtime native {BRIEFLY} {{}}",
    "smt": f"bench smt -c N:0 {BRIEFLY} {{}}",
    "jacobi": f"bench jacobi -c N:0 --size 24x24x24 --bandwidth 10GB/s -g page-faults {BRIEFLY} {{}}",
    "stencil": f"bench stencil -c N:0 --size 64x64 --kind red-black -g page-faults {BRIEFLY} {{}}",
    "cg": f"bench cg -c N:0 --rows 1000 --schedule static --schedule queues -g page-faults {BRIEFLY} {{}}",
    "amr": "bench amr -c N:0 --blocks-per-side 4 --cells-per-side 8 --steps 20 {}",
    "model": f"bench model -t load_scalar --measure -c N:0-1 --profile profile-1.json {BRIEFLY} {{}}",
    "counters": "perfctr {} -C N:0-1 -g SOFTWARE ./marked p100",
    "regions": "perfctr {} -C N:0 -g SOFTWARE -m ./marked +touch p100 =touch -touch",
    "timeline": "perfctr {} -C N:0 -g page-faults -t 20ms sleep 0.05",
    "verify": "pin {} --verify -c N:0 ./marked p100",
    "info": "perfctr -i {}",
    "variants": "bench -l copy {}",
}
EXPERIMENTS = ("kernel", "scale", "numa", "sync", "smt", "jacobi", "stencil", "cg", "amr", "sweep", "latency")
# Lists that are empty when all is well, and the pages where the kernel does not tell their nodes.
MAY_BE_EMPTY = re.compile(r"\.(warnings|notes|findings)\[\]|\.pages\.N")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return make_directory(tmp_path_factory.mktemp("expected"))


def cases_of(*names):
    return [pytest.param(case, id=f"{name}: {case.command}") for name in names for case in read_cases(name)]


def require_what_it_measures_with(command, request):
    if "N:0-1" in command:
        request.getfixturevalue("two_cpus")
    if " -g " in command:
        require_counting()


def assert_holds(actual, expected, is_ordered, path="$"):
    """`actual` may have more members than `expected`. Fractions may differ in their last digits."""
    if isinstance(expected, dict):
        assert isinstance(actual, dict), path
        arrange = list if is_ordered else sorted
        assert arrange(key for key in actual if key in expected) == arrange(expected), path
        for key, value in expected.items():
            assert_holds(actual[key], value, is_ordered, f"{path}.{key}")
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_holds(actual[index], value, is_ordered, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-9), path
    else:
        assert actual == expected and type(actual) is type(expected), path


@pytest.mark.parametrize("case", cases_of(*(name for name in transcript_names() if name != LABELS)))
def test_recorded(case, directory):
    actual = run_command(case.command, directory)
    if case.stdout.startswith("{\n") and case.stdout.endswith("\n}\n") and actual.stdout:
        is_measured = "--report" in case.command or "bench report" in case.command
        assert_holds(json.loads(actual.stdout), json.loads(case.stdout), is_ordered=not is_measured)
    else:
        assert actual.stdout == case.stdout
    assert actual.status == case.status


def is_shown(figure, text):
    """Whether the text has the figure in some unit, rounded to two digits or more."""
    for number in re.findall(r"\d+\.?\d*", text):
        decimals = len(number.partition(".")[2])
        rounded = {f"{figure * scale:.{decimals}f}" for scale in (1e-9, 1e-6, 1, 1e9)}
        if number in rounded and len(number.replace(".", "").lstrip("0")) >= 2:
            return True
    return False


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_report_shows_every_saved_figure(name, directory):
    shown = "".join(run_command(f"bench report {name}.json {form}", directory).stdout for form in ("", "-O"))
    for result in json.loads((SAMPLES / f"{name}.json").read_text())["results"]:
        medians = [each["median"] for each in result.values() if isinstance(each, dict) and "median" in each]
        assert not medians or any(is_shown(median, shown) for median in medians), result


def member_types(value, path="$", found=None):
    """{path: the types found there}. All entries of a list share a path, as do members named by numbers."""
    found = {} if found is None else found
    found.setdefault(path, set()).add(float if type(value) is int else type(value))
    if isinstance(value, dict):
        for key, member in value.items():
            member_types(member, f"{path}.{'N' if key.isdigit() else key}", found)
    elif isinstance(value, list):
        for entry in value:
            member_types(entry, f"{path}[]", found)
    return found


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_fresh_json_has_the_members_of_the_saved_sample(name, directory, request):
    require_what_it_measures_with(MEASUREMENTS[name], request)
    result = run_command(MEASUREMENTS[name].format("--json"), directory)
    assert result.status == 0
    fresh = member_types(json.loads(result.stdout))
    null = {type(None)}
    for path, types in member_types(json.loads((SAMPLES / f"{name}.json").read_text())).items():
        if path not in fresh:
            assert MAY_BE_EMPTY.search(path), f"{path} is gone"
        elif null not in (types, fresh[path]):  # What is known on one host is null on another.
            assert fresh[path] - null == types - null, path


@pytest.mark.parametrize("name", ["before", "heat", "job/0"])
def test_a_saved_analysis_is_read_whole(name, directory):
    again = run_command(f"perfctr --report analysis-1/{name}.json --json", directory)
    assert_holds(json.loads(again.stdout), json.loads((DATA / f"analysis-1/{name}.json").read_text()), False)


def test_a_fresh_analysis_has_the_members_of_the_saved_sample(directory):
    command = f"perfctr --analyze -o fresh.json {BUILD}/examples/similar 20000 >/dev/null && cat fresh.json"
    fresh = member_types(json.loads(run_command(command, directory).stdout))
    null = {type(None)}
    for path, types in member_types(json.loads((DATA / "analysis-1/before.json").read_text())).items():
        if path in fresh:
            assert null in (types, fresh[path]) or fresh[path] - null == types - null, path
        else:  # Only with all else in its list or object, or by design.
            is_optional = path.endswith(("[]", ".N", ".lines"))
            assert is_optional or dict not in fresh.get(path.rpartition(".")[0], ()), f"{path} is gone"


@pytest.mark.parametrize("case", cases_of(LABELS))
def test_fresh_labels(case, directory, request):
    """A larger machine may add rows and tables."""
    require_what_it_measures_with(case.command, request)
    actual = run_command(case.command, directory)
    assert actual.status == case.status
    remaining = iter(labels_of(actual))
    for label in case.stdout.splitlines():
        assert label in remaining, f"'{label}' is gone or has moved:\n{actual.stdout}"
