"""perfctr --analyze names the array that is on the wrong node, for an ordinary user on real NUMA nodes.

An emulated analysis takes ten seconds or more, so most of these run only with TEST_RELEASE."""

import functools
import os
import re

import pytest

from guest.boot import AS_USER, boot, page_cache_filler
from misplaced_data import (
    MEGABYTES,
    PAIR,
    TABLES,
    TRUTH,
    check_case,
    chosen_runs,
    data_findings,
    placement,
    row_at,
    suspect_lines,
)
from support import document

IS_RELEASE = bool(os.environ.get("TEST_RELEASE"))
before_release = pytest.mark.skipif(not IS_RELEASE, reason="runs only with TEST_RELEASE")

COVERING = {"c O2": "healthy", "cpp O3": "serial", "f90 O3": "reversed"}
# The emulator runs one CPU at a time, so a dynamic schedule gives most of a sweep to one thread.
RUNS = chosen_runs(COVERING, [case for case in TRUTH if case != "dynamic"])
ANALYZE = f"{AS_USER} perfctr --analyze --json"
SOLVERS = {
    "jacobi": "jacobi --size 64x64x256 --scheme naive --bandwidth 1GB/s --sweeps 8",
    "cg": "cg --rows 100000 --iterations 10 -s 1ms",
}
PLACEMENTS = ("first-touch", "serial", "interleave", "membind:1", "preferred:1", "next-touch", "queues")


def command(language, level, case, sweeps=48):
    return f"{placement(language, level)} {case} {MEGABYTES} {2 * sweeps if case in TABLES else sweeps}"


def analyzed(language, level, case, **options):
    return f"{ANALYZE} {'' if case == 'wandering' else '-C N'} {command(language, level, case, **options)}"


def remedy_of(name, kind):
    """Analyzes the launch line that a finding of an earlier command offers."""
    finding = f"""tr -d '\\n' <{name}.out | grep -o '"kind": *"{kind}"[^}}]*'"""
    return f"""{ANALYZE} sh -c "$({finding} | sed 's/.*"command_line": *"\\([^"]*\\)".*/\\1/')" """


def setting(name, value):
    return f"echo {value} >/proc/sys/kernel/{name}"


@pytest.fixture(scope="module")
def in_pair(tmp_path_factory):
    def run_commands(commands):
        # The first analysis reads all libraries from the host, and falls far behind its program.
        start = f"""{setting('perf_event_paranoid', 2)}; {setting('numa_balancing', 0)}
            {ANALYZE} {placement('c', 'O2')} healthy 1 4"""
        return boot(tmp_path_factory.mktemp("misplaced"), "pair", {"start": start} | commands)

    return run_commands


@pytest.fixture(scope="module")
def measured(in_pair):
    """Gives the analysis of one of RUNS, or of "paranoid". Before a release, each build has its own boot."""

    @functools.cache
    def booted(build):
        commands = {"-".join(run): analyzed(*run) for run in RUNS if not IS_RELEASE or run[:2] == build}
        if build == ("c", "O2"):
            # A timer also samples the kernel's part of the first touch, which is local. So this runs longer.
            serial = analyzed(*build, "serial", sweeps=144)
            commands["c-O2-paranoid"] = f"{setting('perf_event_paranoid', 3)}; {serial}"
        return in_pair(commands)

    return lambda *run: booted(run[:2] if IS_RELEASE else ("c", "O2"))["-".join(run)].json()


@pytest.mark.parametrize(("language", "level", "case"), RUNS)
def test_each_cause_is_found_and_its_twin_is_not(measured, language, level, case):
    check_case(measured(language, level, case), language, case, "remote_share")


def test_without_page_faults_the_pages_still_give_the_cause(measured):
    analysis = measured("c", "O2", "paranoid")
    (finding,) = data_findings(analysis)
    row = row_at(analysis, suspect_lines("c", "serial")[0])
    assert (finding["kind"], finding["line"]) == ("serial_first_touch", row["line"])
    assert row["first_touch"]["threads"] is None and row["first_touch"]["reason"]
    assert row["remote_share"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "run", [run for run in RUNS if run[2] in ("serial", "reversed", "changing", "shared")]
)
def test_a_prediction_on_this_machine_agrees_with_the_guest(measured, run):
    language, _, case = run
    words = command(*run, sweeps=240).split()
    predicted = document("perfctr", "--analyze", "--predict", PAIR, *words, env={"OMP_NUM_THREADS": "4"})
    if predicted["sampling"]["method"] != "perf_events":
        pytest.skip("page faults cannot be sampled here")
    line = suspect_lines(language, case)[0]
    share = row_at(measured(*run), line)["remote_share"]
    assert row_at(predicted, line)["predicted_remote_share"] == pytest.approx(share, abs=0.1)


@before_release
@pytest.mark.parametrize(("case", "language"), [("shared", "f90"), ("wandering", "cpp")])
def test_the_launch_line_of_a_finding_removes_it(in_pair, case, language):
    guest = in_pair({"fault": analyzed(language, "O3", case), "remedy": remedy_of("fault", TRUTH[case][0])})
    check_case(guest["fault"].json(), language, case, "remote_share")
    mended = guest["remedy"].json()
    assert not data_findings(mended)
    share = row_at(mended, suspect_lines(language, case)[0])["remote_share"]
    assert share == pytest.approx(0.5 if case == "shared" else 0, abs=0.1)


@before_release
def test_pages_that_spilled_from_a_full_node_are_found_and_sweeping_mends_that(in_pair, tmp_path):
    # Reserved huge pages take most of the node at once, and page cache takes the rest.
    fill = f"""echo 340 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
        pin -c M1:0 cat {page_cache_filler(tmp_path, 340)} >/dev/null"""
    spill = f"{ANALYZE} -C M1 {command('c', 'O2', 'healthy')}"
    guest = in_pair({"fill": fill, "fault": spill, "remedy": remedy_of("fault", "spilled_pages")})
    (finding,) = data_findings(guest["fault"].json())
    assert finding["kind"] == "spilled_pages" and finding["command_line"].startswith("pin -c M1 -S ")
    mended = guest["remedy"].json()
    assert not data_findings(mended) and row_at(mended, finding["line"])["remote_share"] <= 0.1


@before_release
def test_balancing_does_not_hide_the_first_touch(in_pair):
    runs = {case: analyzed("c", "O2", case, sweeps=240) for case in ("serial", "healthy")}
    guest = in_pair({"on": setting("numa_balancing", 1)} | runs)
    (finding,) = data_findings(guest["serial"].json())
    allocates, touches = suspect_lines("c", "serial")
    assert (finding["kind"], finding["line"]) == ("serial_first_touch", allocates)
    assert f"placement.c:{touches}" in finding["text"]
    assert int(re.search(r"migrated (\d+) pages", finding["text"])[1]) >= MEGABYTES * 10**6 / 4096 / 4
    assert not data_findings(guest["healthy"].json())


@before_release
@pytest.mark.parametrize("solver", SOLVERS)
def test_the_sampled_remote_share_agrees_with_the_exact_one_of_bench(in_pair, solver):
    bench = f"bench {SOLVERS[solver]} --json --samples 3"
    guest = in_pair({each: f"{ANALYZE} sh -c '{bench} --placement {each} >&2'" for each in PLACEMENTS})
    exact, sampled = {}, {}
    for each in PLACEMENTS:
        exact[each] = float(re.search(r'"remote_share": *([\d.e-]+)', guest[each].stderr)[1])
        # bench counts the solver's arrays, which it maps itself.
        rows = [row for row in guest[each].json()["allocations"] if row["kind"] == "mapping"]
        shares = [(row["access_share"], row["remote_share"]) for row in rows if row["samples"] >= 20]
        sampled[each] = sum(time * remote for time, remote in shares) / sum(time for time, _ in shares)
    assert sampled == pytest.approx(exact, abs=0.1)
