"""perfctr --analyze names the array that is on the wrong node, for an ordinary user on real NUMA nodes."""

import re

import pytest

from guest.boot import boot, page_cache_filler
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

COVERING = {"c O2": "healthy changing", "cpp O3": "serial copied", "f90 O3": "reversed"}
# The emulator runs one CPU at a time, so a dynamic schedule gives most of a sweep to one thread.
RUNS = chosen_runs(COVERING, [case for case in TRUTH if case != "dynamic"])
AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups"
ANALYZE = f"{AS_USER} perfctr --analyze --json"
SOLVERS = {
    "jacobi": "jacobi --size 64x64x256 --scheme naive --bandwidth 1GB/s --sweeps 8",
    "cg": "cg --rows 100000 --iterations 10 -s 1ms",
}
PLACEMENTS = ("first-touch", "serial", "interleave", "membind:1", "preferred:1", "next-touch", "queues")
SOLVED = [(solver, each) for solver in SOLVERS for each in PLACEMENTS]
SOLVED = SOLVED if len(RUNS) > 20 else [("jacobi", "first-touch"), ("jacobi", "interleave"), ("cg", "serial")]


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
def guest(tmp_path_factory):
    commands = {"settings": f"{setting('perf_event_paranoid', 2)}; {setting('numa_balancing', 0)}"}
    # The first analysis reads all libraries from the host, and falls far behind its program.
    commands["warm-up"] = f"{ANALYZE} {placement('c', 'O2')} healthy 1 4"
    commands |= {"-".join(run): analyzed(*run) for run in RUNS}
    for case, build in (("shared", ("f90", "O3")), ("wandering", ("cpp", "O3"))):
        commands[case] = analyzed(*build, case)
        commands[f"{case}-remedy"] = remedy_of(case, TRUTH[case][0])
    commands["paranoid"] = f"""{setting('perf_event_paranoid', 3)}; {analyzed('c', 'O2', 'serial')}
        {setting('perf_event_paranoid', 2)}"""
    commands["balancing"] = f"{setting('numa_balancing', 1)}; {analyzed('c', 'O2', 'serial', sweeps=240)}"
    commands["balancing-twin"] = (
        f"{analyzed('c', 'O2', 'healthy', sweeps=240)}; {setting('numa_balancing', 0)}"
    )
    for solver, each in SOLVED:
        bench = f"bench {SOLVERS[solver]} --json --samples 3 --placement {each}"
        commands[f"{solver}-{each}"] = f"{ANALYZE} sh -c '{bench} >&2'"
    # Reserved huge pages take most of the node at once, and page cache takes the rest.
    filler = page_cache_filler(tmp_path_factory.mktemp("disk"), 260)
    commands["fill"] = f"""echo 380 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
        pin -c M1:0 cat {filler} >/dev/null"""
    commands["spilled"] = f"{ANALYZE} -C M1 {command('c', 'O2', 'healthy')}"
    commands["spilled-remedy"] = remedy_of("spilled", "spilled_pages")
    return boot(tmp_path_factory.mktemp("misplaced"), "pair", commands)


@pytest.mark.parametrize(("language", "level", "case"), RUNS)
def test_each_cause_is_found_and_its_twin_is_not(guest, language, level, case):
    check_case(guest[f"{language}-{level}-{case}"].json(), language, case, "remote_share")


@pytest.mark.parametrize(("case", "language"), [("shared", "f90"), ("wandering", "cpp")])
def test_the_launch_line_of_a_finding_removes_it(guest, case, language):
    check_case(guest[case].json(), language, case, "remote_share")
    mended = guest[f"{case}-remedy"].json()
    assert not data_findings(mended)
    share = row_at(mended, suspect_lines(language, case)[0])["remote_share"]
    assert share == pytest.approx(0.5 if case == "shared" else 0, abs=0.1)


def test_pages_that_spilled_from_a_full_node_are_found_and_sweeping_mends_that(guest):
    (finding,) = data_findings(guest["spilled"].json())
    assert finding["kind"] == "spilled_pages" and finding["command_line"].startswith("pin -c M1 -S ")
    mended = guest["spilled-remedy"].json()
    assert not data_findings(mended) and row_at(mended, finding["line"])["remote_share"] <= 0.1


def test_balancing_does_not_hide_the_first_touch(guest):
    analysis = guest["balancing"].json()
    (finding,) = data_findings(analysis)
    allocates, touches = suspect_lines("c", "serial")
    assert (finding["kind"], finding["line"]) == ("serial_first_touch", allocates)
    assert f"placement.c:{touches}" in finding["text"]
    assert int(re.search(r"migrated (\d+) pages", finding["text"])[1]) >= MEGABYTES * 10**6 / 4096 / 4
    assert not data_findings(guest["balancing-twin"].json())


def test_without_page_faults_the_pages_still_give_the_cause(guest):
    analysis = guest["paranoid"].json()
    (finding,) = data_findings(analysis)
    row = row_at(analysis, suspect_lines("c", "serial")[0])
    assert (finding["kind"], finding["line"]) == ("serial_first_touch", row["line"])
    assert row["first_touch"]["threads"] is None and row["first_touch"]["reason"]
    assert row["remote_share"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("solver", "each"), SOLVED)
def test_the_sampled_remote_share_agrees_with_the_exact_one_of_bench(guest, solver, each):
    outcome = guest[f"{solver}-{each}"]
    exact = float(re.search(r'"remote_share": *([\d.e-]+)', outcome.stderr)[1])
    # bench counts the solver's arrays, which it maps itself.
    rows = [row for row in outcome.json()["allocations"] if row["kind"] == "mapping" and row["samples"] >= 20]
    remote = sum(row["access_share"] * row["remote_share"] for row in rows)
    assert remote / sum(row["access_share"] for row in rows) == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(
    "run", [run for run in RUNS if run[2] in ("serial", "reversed", "changing", "shared")]
)
def test_a_prediction_on_this_machine_agrees_with_the_guest(guest, run):
    language, level, case = run
    words = command(*run, sweeps=160).split()
    predicted = document("perfctr", "--analyze", "--predict", PAIR, *words, env={"OMP_NUM_THREADS": "4"})
    if predicted["sampling"]["method"] != "perf_events":
        pytest.skip("page faults cannot be sampled here")
    line = suspect_lines(language, case)[0]
    measured = row_at(guest[f"{language}-{level}-{case}"].json(), line)["remote_share"]
    assert row_at(predicted, line)["predicted_remote_share"] == pytest.approx(measured, abs=0.1)
