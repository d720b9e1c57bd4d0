"""bench node and check on the host. Baselines are changed tenfold, so that nothing depends on speed."""

import contextlib
import json
import os
import pwd
import re
import subprocess

import pytest

import profiles
from support import ROOT, document, output, recorded_machines, run

BRIEF = ("-s", "1ms", "--samples", "2")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture(scope="module")
def profile(home):
    return document("bench", "node", *BRIEF, env=home, timeout=300)


def test_a_fresh_profile_has_every_figure_of_the_released_sample(profile):
    def figures(document):
        points = [point for point in document["results"] if not point.get("reason")]
        return {(point["part"], key) for point in points for key, value in point.items() if value is not None}

    fresh, released = figures(profile), figures(json.loads((ROOT / "tests/data/profile-1.json").read_text()))
    parts = {part for part, _ in fresh}
    assert "numa" in parts and {each for each in released if each[0] in parts} <= fresh


@pytest.fixture
def check(profile, tmp_path):
    """Checks against a lenient copy of the profile, which `edit` may change."""

    def checked(edit=lambda baseline: None, *options):
        baseline = json.loads(json.dumps(profiles.changed(profile, 0.1)))
        clock = next(result for result in baseline["results"] if result["part"] == "clock")
        clock["clocks_hz"] = [hertz / 10 for hertz in clock["clocks_hz"]]
        for result in baseline["results"]:
            result["warnings"] = []
        (tmp_path / "baseline.json").write_text(json.dumps(edit(baseline) or baseline))
        result = run("bench", "check", "--baseline", tmp_path / "baseline.json", *options)
        if not options:
            verdict = ["OK", "WARNING", "CRITICAL", "UNKNOWN"][result.returncode]
            assert re.fullmatch(rf"{verdict}: .+\n", result.stdout) and not result.stderr
        return result.stdout

    return checked


@pytest.mark.parametrize("name", ["node", "model", "report", "check", "compare"])
def test_the_man_page_has_every_option_of_the_help(name):
    text = output("bench", name, "-h")
    assert max(len(line) for line in text.splitlines()) <= 80
    page = "".join((ROOT / "man" / each).read_text() for each in ("bench-node.1", "numawise.7")).replace(
        "\\-", "-"
    )
    options = re.findall(r"^ +(?:-\w, )*(--[a-z-]+)", text, re.MULTILINE)
    assert [option for option in options if not re.search(rf"{option}(?![a-z-])", page)] == []


def test_a_profile_has_every_part_verified(profile):
    assert (profile["schema"], profile["complete"]) == ("numawise.profile/1", True)
    assert profile["fingerprint"] == output("topo", "--fingerprint").strip()
    assert profile["topology"]["cpus"] == document("topo")["cpus"]
    parts = {result["part"] for result in profile["results"]} - {"loaded"}  # That one needs two cores.
    assert parts == {
        "clock",
        "peak",
        "level",
        "latency",
        "transfer",
        "mix",
        "sweep",
        "chase",
        "scale",
        "numa",
        "barrier",
    }
    assert all(each["verified"] for each in profile["results"] if each["part"] not in ("clock", "barrier"))
    peaks = {(each["width"], each["precision"]) for each in profile["results"] if each["part"] == "peak"}
    assert {("scalar", "double"), ("scalar", "single")} < peaks


def test_a_profile_has_the_members_of_version_1_and_few_others(profile):
    """A fleet has thousands of profiles, so they keep less of each point than the experiments do."""
    released = json.loads((ROOT / "tests/data/profile-1.json").read_text())
    members = {result["part"]: set(result) for result in released["results"]}
    members["mix"] = members["transfer"]
    assert set(profile) == set(released)
    for result in profile["results"]:
        if "reason" not in result and result["part"] != "loaded":
            assert set(result) ^ members[result["part"]] <= {"warnings", "warning_kinds", "shared_cpus"}


def test_a_profile_looks_the_same_fresh_and_saved(profile, home, tmp_path):
    (tmp_path / "node.json").write_text(json.dumps(profile))
    saved = output("bench", "report", "node.json", cwd=tmp_path)
    assert output("bench", "node", "--cached", env=home) == re.sub(r"File: +node.json\n", "", saved)


def test_the_cache_is_by_fingerprint_and_cpus(profile, home):
    directory = f"{home['XDG_CACHE_HOME']}/numawise-profiles"
    (name,) = os.listdir(directory)
    assert name.startswith(profile["fingerprint"]) and os.stat(directory).st_mode & 0o77 == 0
    assert document("bench", "node", "--cached", env=home) == profile
    assert profile["time"] in output("bench", "model", "-t", "triad", env=home)
    assert (
        "no profile here"
        in run("bench", "model", "-t", "triad", "--topology", "core:3 pu:1", env=home).stderr
    )


@pytest.mark.parametrize("machine", [profiles.EIGHT_NODES, *recorded_machines()])
def test_a_plan_covers_every_node_within_five_minutes(machine):
    plan, topology = (document(*tool, "--topology", machine) for tool in (("bench", "node"), ("topo",)))
    assert 10 < plan["estimated_seconds"] < 300
    allowed = {cpu["id"] for cpu in topology["cpus"] if cpu["allowed"]}
    assert all(set(step["cpus"]) <= allowed for step in plan["runs"])
    usable = {node["id"] for node in topology["numa_nodes"] if node["allowed"] and node["memory_bytes"] != 0}
    assert {step["memory_node"] for step in plan["runs"] if step["part"] == "numa"} == usable


def test_an_unchanged_machine_is_ok(check):
    assert check().startswith("OK")


def test_a_slow_node_is_measured_again_before_it_is_condemned(check):
    result = json.loads(check(lambda baseline: profiles.changed(baseline, 100), "--json"))
    assert (result["verdict"], {each["kind"] for each in result["findings"]}) == ("CRITICAL", {"slow_node"})
    assert result["measurements"][-1]["attempts"] > 1


@contextlib.contextmanager
def stray_process(cpu, niceness=0):
    command = ["taskset", "-c", str(cpu), "nice", f"-n{niceness}", "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(command) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def test_a_slow_cpu_is_broken_though_another_is_taken(check, profile):
    def faster(baseline):
        baseline["results"][0]["clocks_hz"][0] *= 100

    first, last = profile["cpus"][0], profile["cpus"][-1]
    with stray_process(last, niceness=19):
        line = check(faster)
    assert line.startswith("CRITICAL") and f"keeps CPU {last} busy" in line and f"CPU {first} runs at" in line


def test_a_busy_node_is_not_broken_and_the_process_is_named(check, profile):
    cpu = profile["cpus"][-1]
    with stray_process(cpu) as pid:
        result = json.loads(check(lambda baseline: profiles.changed(baseline, 100), "--json"))
        strict = check(lambda baseline: None, "--strict")
    (process,) = (each for each in result["processes"] if each["pid"] == pid)
    user = pwd.getpwuid(os.getuid()).pw_name
    assert (process["name"], process["user"], process["cpus"]) == ("sh", user, [cpu])
    first = result["processes"][0]
    assert result["busy"] and f"process {first['pid']} ({first['name']}, user " in result["text"]
    (numa,) = (each["numa"] for each in profile["topology"]["cpus"] if each["id"] == cpu)
    (slow,) = (each for each in result["findings"] if each["text"].startswith(f"node {numa} reaches"))
    assert slow["severity"] == "WARNING" and "that work may explain" in slow["text"]
    assert result["verdict"] == "WARNING" or len(profile["topology"]["numa_nodes"]) > 1
    assert strict.startswith("CRITICAL: other work keeps CPU")


def test_a_disturbed_baseline_is_marked(check):
    def disturbed(baseline):
        baseline["results"][1]["warnings"] = ["the machine is busy: other programs used 1.0 CPUs meanwhile"]

    assert "busy machine (at 1 of" in json.loads(check(disturbed, "--json"))["baseline_disturbance"]


def test_missing_memory_and_cpus(check):
    def larger(baseline):
        topology = baseline["topology"]
        topology["numa_nodes"][0]["memory_bytes"] *= 2
        topology["numa_nodes"].append(topology["numa_nodes"][0] | {"id": 999, "cpus": []})
        topology["cpus"].append(topology["cpus"][0] | {"id": 8000, "core": 8000})

    line = check(larger)
    assert re.match(
        r"CRITICAL: CPU 8000 is missing; node \d+ has .* of memory, not .*; NUMA node 999 is missing", line
    )


@pytest.mark.parametrize(
    ("group", "key"), [("machine", "thp"), ("machine", "governor"), ("settings", "turbo")]
)
def test_a_changed_setting_is_a_warning(check, group, key):
    line = check(lambda baseline: baseline[group].update({key: "other\nwise"}))
    assert re.fullmatch(rf"WARNING: {key} is \S+, not other\\nwise\n", line)


def test_whatever_goes_wrong_is_unknown(check, tmp_path):
    def with_a_file_as_variant(baseline):
        for result in baseline["results"]:
            result["variant"] = "./mine.txt"

    assert "not a complete profile" in check(lambda baseline: baseline.update(complete=False))
    assert "cannot run" in check(with_a_file_as_variant)
    assert "not a result" in check(lambda baseline: [1])
    for arguments in (
        (),
        ("--baseline", tmp_path / "absent"),
        ("--bad",),
        ("--baseline", "x", "--tolerance", "100"),
    ):
        result = run("bench", "check", *arguments)
        assert (result.returncode, result.stdout[:9], result.stdout.count("\n")) == (3, "UNKNOWN: ", 1)
