"""pin's memory options and --verify on four NUMA nodes, as an unprivileged user."""

import json
import shlex

import pytest

import probes
from guest.boot import boot, page_cache_filler, verified
from probes import finding_kinds, pages_by_node, shares
from support import ROOT

POLICIES = {
    "": {1: 0.5, 3: 0.5},
    "-i": {1: 0.5, 3: 0.5},
    "--mem interleave:0-3": dict.fromkeys(range(4), 0.25),
    "--mem membind:2": {2: 1},
    "--mem preferred:0": {0: 1},
}


# Options, how the program initializes its data, and the finding whose remedies are applied.
FAULTS = {
    "serial": ("-c M:scatter:2 --no-numa-balancing", "serial", "uneven_pages"),
    "serial-bound": ("-c M:scatter:2 -m", "serial", "uneven_pages"),
    "remote": ("-c M0:0-1 --mem membind:2", "parallel", "remote_pages"),
    "remote-of-two": ("-c M:scatter:2 --mem preferred:3", "serial", "remote_pages"),
    "siblings": ("-c 0,1", "parallel", "shared_core"),
}

CHECKS_REMEDIES = r"topo --check | sed -n 's/^ *Remedy: *\(pin [^;]*\);.*/\1/p'"


def followed(options, mode, mebibytes=12):
    """A command that applies each printed remedy, and prints the reports before and after."""
    commands = [f"{probes.work()} {each} {mebibytes} 0.3" for each in (mode, "parallel")]
    script = ["/usr/bin/python3", "-BIS", f"{ROOT}/tests/remedies.py", options, *commands]
    return "KEEP_ARRAY=1 " + shlex.join(
        script
    )  # The look at its exit then sees all, however slow the guest is.


def moved_as_told():
    """Moves a program's threads away from its pages, and runs the command that --status then prints."""
    return f"""
        rm -f ready; export OMP_NUM_THREADS=1
        numactl -l -C 0 {probes.work()} parallel 32 100 ready >/dev/null & pid=$!
        until [ -e ready ]; do sleep 0.1; done; taskset -pc 12 $pid >&2
        pin --status $pid | sed -n 's/^ *remote_pages.*, run pin/pin/p' | tee remedy >&2
        test -s remedy && sh remedy >&2 && pin --status $pid --json
        status=$?; kill $pid; exit $status"""


def balanced(options):
    """Initializes serially, and uses the array on two nodes. Prints the report, and on stderr how many
    pages the kernel marked and moved meanwhile. Nothing else runs long enough to be scanned."""
    counts = "grep -e numa_pte_updates -e numa_pages_migrated /proc/vmstat >&2"
    run = f"pin -o report.json -c M:scatter:2 {options} {probes.work()} serial 32 3 >/dev/null"
    return f"{counts}; USE_ARRAY=1 KEEP_ARRAY=1 {run}; {counts}; cat report.json"


def moved(options):
    """Starts a program on node 0, pins it anew, and prints the kernel's masks and its largest mapping."""
    return f"""
        rm -f ready; pin -c M0:0-1 {probes.work()} parallel 32 100 ready >/dev/null & pid=$!
        until [ -e ready ]; do sleep 0.1; done; sleep 2
        pin --pid $pid {options} >&2 &&
          sed -n 's/Cpus_allowed_list:.//p' /proc/$pid/task/*/status | xargs &&
          grep 'anon=8192 ' /proc/$pid/numa_maps
        status=$?; kill $pid; exit $status"""


@pytest.fixture(scope="module")
def ring4(tmp_path_factory):
    work, filler = probes.work(), page_cache_filler(tmp_path_factory.mktemp("disk"), 640)
    commands = {
        f"policy{i}": f"pin -c M1:0@M3:0 {options} {work} parallel 32 0" for i, options in enumerate(POLICIES)
    }
    commands |= {
        "serial-interleaved": f"pin -c M1:0@M3:0 -i {work} serial 32 0",
        "serial-bound": f"pin -c M1:0@M3:0 -m {work} serial 32 0",
        "parallel": verified("-c M:scatter:4", work, "parallel 32 0.3"),
        "serial": verified("-c M:scatter:4", work, "serial 32 0.3"),
        **{f"remedy-{name}": followed(*fault[:2]) for name, fault in FAULTS.items()},
        "remedy-moved": moved_as_told(),
        "balanced": balanced(""),
        "exempt": balanced("--no-numa-balancing"),
        "watched": verified("--watch-only env OMP_NUM_THREADS=2 OMP_PLACES='{0},{4}'", work, "serial 12 2"),
        "follow": moved("-c M3:1-0"),
        "bind": moved("-c M3:1-0 --mem membind:1"),
        "spread": moved("-c M3:1-0 --mem interleave:1-2"),
        "fill": f"pin -c M2:0 cat {filler} >/dev/null; topo --check --json",
        "remedy-spilled": followed("-c M2:0", "parallel", 800),
        "sweep": f"pin -c M2:0 cat {filler} >/dev/null; $({CHECKS_REMEDIES} | grep -e -S) --json",
        "remedy-check": f"$({CHECKS_REMEDIES} | grep balancing) topo --check --json",
        "kills": "grep oom_kill /proc/vmstat",
    }
    return boot(tmp_path_factory.mktemp("ring4"), "ring4", commands, options=["--user"])


def placed(outcome):
    return shares(pages_by_node(outcome.text()))


@pytest.mark.parametrize(("number", "options"), list(enumerate(POLICIES)))
def test_policies(ring4, number, options):
    assert placed(ring4[f"policy{number}"]) == pytest.approx(POLICIES[options], abs=0.01)


def test_interleaving_spreads_what_one_thread_touches_and_binding_does_not(ring4):
    assert placed(ring4["serial-interleaved"]) == pytest.approx({1: 0.5, 3: 0.5}, abs=0.01)
    assert " bind:1,3 " in ring4["serial-bound"].text()
    assert placed(ring4["serial-bound"]) == {1: 1}


def test_verify_catches_serial_initialisation_and_passes_parallel(ring4):
    good, bad = ring4["parallel"].json(), ring4["serial"].json(status=1)
    assert good["findings"] == []
    assert shares(good["pages"]) == pytest.approx(dict.fromkeys(range(4), 0.25), abs=0.05)
    assert finding_kinds(bad) == ["uneven_pages"] and "serial" in bad["findings"][0]["text"]
    assert shares(bad["pages"])[0] > 0.9


@pytest.mark.parametrize("name", [*FAULTS, "spilled"])
def test_each_remedy_removes_its_finding_and_brings_no_other(ring4, name):
    before, after = ring4[f"remedy-{name}"].json()
    assert finding_kinds(before) == [FAULTS[name][2] if name in FAULTS else "remote_pages"]
    assert after and {remedy: report["findings"] for remedy, report in after.items()} == {
        remedy: [] for remedy in after
    }


def test_siblings_are_named(ring4):
    assert "SMT siblings (CPUs 0-1)" in ring4["remedy-siblings"].json()[0]["findings"][0]["text"]


def test_the_remedy_for_a_running_programs_remote_pages(ring4):
    assert ring4["remedy-moved"].json()["findings"] == []


def test_the_remedies_of_the_check_that_need_no_root(ring4):
    verdicts = {
        check["kind"]: check["verdict"] for check in json.loads(ring4["remedy-check"].stdout)["checks"]
    }
    assert (verdicts["page_cache"], verdicts["numa_balancing"]) == ("ok", "ok")


def marked_and_moved(outcome):
    marked, moved, marked_after, moved_after = map(int, outcome.stderr.split()[1::2])
    return marked_after - marked, moved_after - moved


def test_balancing_is_off_for_that_program_alone(ring4):
    assert marked_and_moved(ring4["balanced"])[0] >= 4096
    assert marked_and_moved(ring4["exempt"])[0] < 500


def test_migrations_are_counted_as_by_the_kernel_and_are_a_finding(ring4):
    report, exempt = ring4["balanced"].json(), ring4["exempt"].json()
    assert report["migrated_pages"] == pytest.approx(marked_and_moved(ring4["balanced"])[1], rel=0.1)
    assert finding_kinds(report) == ["migrated_pages"]
    assert report["findings"][0]["text"].endswith("--mem interleave:0-1")
    assert (exempt["migrated_pages"], finding_kinds(exempt)) == (0, ["uneven_pages"])


def test_the_pages_of_a_users_own_binding_are_judged(ring4):
    report = ring4["watched"].json(status=1)
    assert finding_kinds(report) == ["uneven_pages"]
    assert report["findings"][0]["text"].endswith("--mem interleave:0-1")


@pytest.mark.parametrize(
    ("name", "wanted"), [("follow", {3: 1}), ("bind", {1: 1}), ("spread", {1: 0.5, 2: 0.5})]
)
def test_a_running_process_is_pinned_anew_and_its_pages_move(ring4, name, wanted):
    assert ring4[name].text().splitlines()[0] == "14 12"
    # Balancing may mark a huge page in the instant before it is moved, and one is a sixteenth.
    assert placed(ring4[name]) == pytest.approx(wanted, abs=0.07 if name == "spread" else 0.01)


def test_page_cache_makes_pages_spill_until_it_is_swept(ring4):
    assert (
        "of node 2"
        in {finding["kind"]: finding["text"] for finding in ring4["fill"].json(status=1)["findings"]}[
            "page_cache"
        ]
    )
    spilled, after = ring4["remedy-spilled"].json()
    (swept,) = after.values()
    assert shares(spilled["pages"]).get(2, 0) < 0.5 and spilled["findings"][0]["text"].endswith("add -S")
    assert shares(swept["pages"])[2] > 0.99


def test_sweeping_alone_reports_what_it_evicted_and_kills_nothing(ring4):
    (node,) = ring4["sweep"].json()["numa_nodes"]
    assert (node["id"], node["reason"]) == (2, None)
    # The kernel's reserve, which the sweeper leaves alone, may hold some 75 MB of it.
    assert node["cache_before_bytes"] > 600e6 and node["cache_after_bytes"] < 100e6
    assert ring4["kills"].text() == "oom_kill 0\n"
