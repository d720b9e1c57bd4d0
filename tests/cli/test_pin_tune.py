"""pin --tune on scripts that print their own figure, so that no result depends on the machine's speed."""

import csv
import functools
import io
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from jobs import OPEN_MPI, places
from probes import in_order, masks, openmp
from support import (
    BIN,
    ENVIRONMENT,
    ROOT,
    document,
    numbers,
    output,
    program,
    recorded_machines,
    refusal,
    run,
)

SAMPLE = ROOT / "tests/data/tuning-1.json"
RATE = ("--maximize", r"rate (\d+)")
ONE_CPU = ("-c", "N:0")


def tuned(*arguments, **options):
    return document("pin", "--tune", *arguments, **options)


@functools.cache
def candidates_on(machine, *options):
    """Without the switches that multiply them."""
    fewer = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=0"}
    return tuned("-p", "--topology", machine, "--vary", "OMP_WAIT_POLICY=active", *options, env=fewer)[
        "candidates"
    ]


def script(text):
    return "sh", "-c", text


def by_value(result, name):
    """{a variable's value: the candidates with it that have run}"""
    found = {}
    for candidate in result["candidates"]:
        if candidate["runs"]:
            found.setdefault(candidate["env"][name], []).append(candidate)
    return found


def is_alive(pid):
    return os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("machine", recorded_machines())
def test_each_line_selects_its_candidates_cpus(machine):
    for launcher in ((), ("--launcher", "mpirun -np {ranks}")):
        listed = candidates_on(machine, *launcher)
        assert len({each["command_line"] for each in listed}) == len(listed)
        assert all(each["runs"] == 0 and each["value"] is None for each in listed)
        spelt = [(re.search(r" pin (\S+) (\S+)", each["command_line"]).groups(), each) for each in listed]
        # The largest of each way to spell CPUs.
        for options, candidate in {options[1][0]: (options, each) for options, each in spelt}.values():
            size = ("--local-size", candidate["ranks"]) if candidate["ranks"] else ()
            planned = output("pin", "-p", "--topology", machine, *options, *size)
            assert numbers(planned) == candidate["cpus"], options


def test_the_candidates_follow_the_machine_and_the_bounds():
    machine = ("--topology", "package:2 [numa] core:4 pu:2")
    listed = tuned("-p", *machine, "--vary", r"B=1,x\,2")["candidates"]
    layouts = {tuple(each["cpus"]) for each in listed}
    assert {(0,), (0, 1), (0, 2, 4, 6), (0, 2, 8, 10), tuple(range(0, 16, 2)), tuple(range(16))} <= layouts
    assert {each["env"]["B"] for each in listed} == {"1", "x,2"}
    assert all(each["numa_domains"] == 2 for each in listed if each["mem"] == "interleave")
    lines = "\n".join(each["command_line"] for each in listed)
    assert all(word in lines for word in ("interleave", "--no-numa-balancing", "hugetlb=1", "POLICY=active"))
    for bounds in (("-c", "P:6-11"), ("--allowed", "6-11")):
        listed = tuned("-p", *machine, *bounds)["candidates"]
        assert {cpu for each in listed for cpu in each["cpus"]} == set(range(6, 12))


@pytest.mark.parametrize("machine", recorded_machines())
def test_fast_memory_and_core_kinds_are_tried_where_they_exist(machine):
    listed = candidates_on(machine)
    named = {each["mem"] for each in listed if ":" in each["mem"]}
    assert bool(named) == (machine.stem in ("knl-snc4-hbm", "memory-tiers"))
    assert ("membind:4-7" in named) == (machine.stem == "knl-snc4-hbm")
    if machine.stem == "hybrid-p-and-e-cores":
        assert {tuple(range(0, 12, 2)), tuple(range(12, 20))} <= {tuple(each["cpus"]) for each in listed}


def test_listing_runs_nothing_and_a_later_tune_is_the_commands(tmp_path):
    assert " pin -c P:" in output("pin", "-p", "--tune", "touch", "ran", cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
    assert output("pin", "echo", "--tune") == "--tune\n"


def test_the_lines_pin_as_they_say_in_a_shell_with_other_settings(two_cpus):
    for candidate in tuned("-p", "-c", "P:{},{}".format(*two_cpus), openmp())["candidates"]:
        found = masks(output("sh", "-c", candidate["command_line"], env={"OMP_NUM_THREADS": "5"}))
        assert {name: cpus for name, cpus in found.items() if name != "processors"} == in_order(
            candidate["cpus"]
        )


def test_the_line_names_this_pin_if_path_does_not():
    listed = json.loads(output(BIN / "pin", "--tune", "-p", "--json", "true", env={"PATH": "/usr/bin:/bin"}))
    assert str((BIN / "pin").resolve()) in shlex.split(listed["candidates"][0]["command_line"])


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_pasted_line_has_the_same_arguments(shell, tmp_path):
    words = [
        "",
        "a b",
        "it's",
        '"$HOME"',
        "`id`;*",
        "\\n",
        "-x",
        "~",
        "é",
        "tab\t",
        "two\nlines\n",
        "\x1b[0m",
    ]
    words += [os.fsdecode(b"\xff\xfe"), "<b>", "{ranks}", "!!"]
    printer = tmp_path / "a=b c"
    printer.write_text('#!/bin/sh\nprintf "%s\\0" "$@"\n')
    printer.chmod(0o755)
    listed = tuned("-p", "--vary", "V=$(id) '", printer, *words)
    shown = output("pin", "--tune", "-p", printer, *words).split("\n\n")[1]
    for line in (listed["baseline"]["command_line"], listed["candidates"][0]["command_line"], shown):
        assert output(shell, "-c", line, text=False).split(b"\0")[:-1] == list(map(os.fsencode, words))


@pytest.mark.parametrize(("goal", "wanted", "gain"), [("--maximize", "30", 1.5), ("--minimize", "5", 4)])
def test_a_printed_figure_is_the_goal(goal, wanted, gain):
    command = script("echo rate 1; echo L2 rate ${B:-20} per second")
    done = run("pin", "--tune", "--json", *ONE_CPU, goal, "rate", "--vary", "B=10,30,5", *command)
    assert "many times" in done.stderr and "cut short" in done.stderr.splitlines()[0]
    result = json.loads(done.stdout)
    assert (result["best"]["env"]["B"], result["best"]["value"], result["tie"]) == (
        wanted,
        int(wanted),
        False,
    )
    assert [result["gain"]["median"], *result["gain"]["ci95"]] == pytest.approx([gain] * 3)
    fresh = [each["launch"] for each in result["history"] if each["stage"] == "confirmation"]
    assert len(fresh) == 12 and fresh[:4] == [fresh[0], 0, 0, fresh[0]]
    assert "GLIBC_TUNABLES" not in result["best"]["env"]
    released = json.loads(SAMPLE.read_text())
    assert set(released) <= set(result) and set(released["best"]) <= set(result["best"])


def test_equal_launches_are_a_tie_and_the_cheapest_has_one_core(two_cpus):
    arguments = (*RATE, "-c", "P:{},{}".format(*two_cpus), *script("echo rate $((98 + OMP_NUM_THREADS))"))
    result = tuned(*arguments)
    assert result["tie"] and result["best"] == result["baseline"] and result["gain"]["median"] == 1
    assert (len(result["best"]["cpus"]), len(result["cheapest"]["cpus"])) == (2, 1)


def test_launches_that_fail_hang_or_are_wrong_win_nothing(tmp_path):
    body = """case $B in
        exits) echo rate 99; echo 'no such block' >&2; exit 3;;
        crashes) kill -SEGV $$;;
        hangs) echo rate 99; (setsid sleep 600 & echo $! >>pids); sleep 600 & echo $! >>pids; wait;;
        wrong) echo rate 99;;
        silent) echo converged;;
        good) (setsid sleep 600 & echo $! >>pids); echo converged rate 20;;
        *) echo converged rate 10;;
    esac"""
    vary = ("--vary", "B=exits,crashes,hangs,wrong,silent,good", "--check", "grep -q converged")
    output("pin", "--tune", *ONE_CPU, *RATE, *vary, "-o", "t.json", *script(body), cwd=tmp_path)
    assert not [pid for pid in numbers((tmp_path / "pids").read_text()) if is_alive(pid)]
    result = json.loads((tmp_path / "t.json").read_text())
    assert result["best"]["env"]["B"] == "good"
    text = output("bench", "report", tmp_path / "t.json")
    causes = {"exits": "exit status 3: no such block", "crashes": "signal 11", "hangs": "it hangs"}
    for name, cause in (causes | {"wrong": "--check failed", "silent": "no number"}).items():
        (candidate,) = by_value(result, "B")[name]
        assert cause in candidate["failure"] and candidate["value"] is None and cause in text


def test_if_all_fail_the_first_stderr_is_shown():
    done = run("pin", "--tune", *ONE_CPU, *script("echo first line ${B:-own} >&2; echo oops >&2; exit 4"))
    assert done.returncode == 125 and "first line own\noops\n" in done.stderr
    assert "every launch failed" in done.stderr and "exit status 4" in done.stdout
    assert run("pin", "--tune", "./absent").returncode == 127


def test_a_candidate_can_win_where_the_users_launch_fails():
    result = tuned(*ONE_CPU, *RATE, "--vary", "B=0,7", *script("test $B = 7 && echo rate 1"))
    assert result["baseline"]["failure"] and result["best"]["env"]["B"] == "7" and result["gain"] is None


def test_each_run_is_prepared_and_fed(tmp_path):
    (tmp_path / "my input").write_text("rate 5\n")
    options = ("--prepare", "touch token; echo >>count", "--input", "my input")
    result = tuned(*ONE_CPU, *RATE, *options, *script("rm token && cat"), cwd=tmp_path)
    assert result["best"]["value"] == 5 and not any(each["failure"] for each in result["history"])
    assert len((tmp_path / "count").read_text()) == len(result["history"])
    assert result["best"]["command_line"].endswith(" < 'my input'")


def test_a_failing_prepare_ends_the_search_and_loses_no_run(tmp_path):
    prepare = "echo >>count; test $(wc -l <count) -le 3 || { echo disk full; false; }"
    done = run("pin", "--tune", "--json", "--prepare", prepare, "true", cwd=tmp_path)
    assert done.returncode == 125 and "--prepare failed with exit status 1: disk full" in done.stderr
    assert len(json.loads(done.stdout)["history"]) == 3


def test_a_run_that_is_too_long_names_the_budget_and_is_ended(tmp_path):
    assert re.search(
        r"at least --budget \d+s", refusal("pin", "--tune", "-q", "--budget", "2s", "sleep", "0.3")
    )
    stubborn = script("trap '' TERM; (setsid sleep 600 & echo $! >pids); echo $$ >>pids; exec sleep 600")
    assert "more than 1 s" in refusal("pin", "--tune", "-q", "--budget", "1s", *stubborn, cwd=tmp_path)
    assert not [pid for pid in numbers((tmp_path / "pids").read_text()) if is_alive(pid)]


def test_ctrl_c_saves_what_is_known_and_resume_goes_on(tmp_path):
    body = """echo ${B:-own} >>log
        if [ $(wc -l <log) = 6 ]; then echo $$ >waiting; exec sleep 600; fi; echo rate ${B:-10}"""
    arguments = (*ONE_CPU, *RATE, "--vary", "B=20,40,30", "-o", "t.json", *script(body))
    with subprocess.Popen(["pin", "--tune", *arguments], cwd=tmp_path, env=ENVIRONMENT) as tuner:
        while not (tmp_path / "waiting").exists():
            assert tuner.poll() is None
            time.sleep(0.005)
        tuner.send_signal(signal.SIGINT)
        assert tuner.wait(30) == -signal.SIGINT
    first = json.loads((tmp_path / "t.json").read_text())
    assert (first["complete"], first["tie"], first["gain"], len(first["history"])) == (False, None, None, 5)
    assert first["best"]["env"]["B"] == "40" and "not confirmed" in output(
        "bench", "report", tmp_path / "t.json"
    )

    resume = ("--tune", "--resume", "t.json")
    assert "the saved search ran" in refusal("pin", *resume, "true", cwd=tmp_path)
    assert "is not part of" in refusal("pin", *resume, *ONE_CPU, *RATE, *script(body), cwd=tmp_path)
    output("pin", *resume, *arguments, cwd=tmp_path)
    second = json.loads((tmp_path / "t.json").read_text())
    assert second["history"][:5] == first["history"] and second["complete"]
    assert second["gain"]["median"] == pytest.approx(4)
    assert (tmp_path / "log").read_text().split().count("20") == 1


def test_a_scaling_study_fits_and_plots(two_cpus, tmp_path):
    study = ("--scaling", "-c", "P:{},{}".format(*two_cpus), *RATE)
    command = script("echo rate $((OMP_NUM_THREADS == 1 ? 100 : 160))")
    scaling = tuned(*study, *command)["scaling"]
    curve = scaling["across_domains"] or scaling["within_domain"]
    assert [point["efficiency"] for point in curve["points"]] == pytest.approx([1, 0.8])
    assert curve["serial_fraction"] == pytest.approx(0.25, abs=0.002)
    output("pin", "--tune", *study, "-o", tmp_path / "s.svg", *command)
    labels = "".join(ElementTree.parse(tmp_path / "s.svg").getroot().itertext())
    assert "Speed-up" in labels and "Efficiency" in labels


def test_a_page_keeps_the_users_text_as_text(tmp_path):
    command = (*script("echo rate 3"), "<script>")
    output("pin", "--tune", *ONE_CPU, *RATE, "--vary", "B=<i>", "-o", tmp_path / "t.html", *command)
    page = (tmp_path / "t.html").read_text()
    assert "<svg" in page and "It is a tie" in page and "<script>" not in page and "<i>" not in page


def test_a_saved_result_is_shown_in_every_format(tmp_path):
    best = json.loads(SAMPLE.read_text())["best"]
    assert f"\n  {best['command_line']}\n" in output("bench", "report", SAMPLE)
    rows = list(csv.reader(io.StringIO(output("bench", "report", "-O", SAMPLE))))
    assert [row[6] for row in rows if row[0] == "best"] == [best["command_line"]]
    output("bench", "report", SAMPLE, "-o", tmp_path / "t.svg")
    assert best["label"].split(",")[0] in "".join(ElementTree.parse(tmp_path / "t.svg").getroot().itertext())
    for key in json.loads(SAMPLE.read_text()).keys() - {"schema"}:
        (tmp_path / f"{key}.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | {key: [{}]}))
    assert run("bench", "report", tmp_path, "-o", tmp_path / "damaged.html").returncode == 0


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    command = ("pin", "--tune", *ONE_CPU, *RATE, *script("echo rate 1"))
    with subprocess.Popen(
        command, env=ENVIRONMENT | {"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=terminal
    ):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # Linux ends a terminal's output with EIO.
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert re.search(rb"\[#+-+\] \d+/\d+ 1 thread", shown) and shown.endswith(b"\r\033[K")


def test_energy_is_a_goal_where_it_can_be_measured(energy_machine, tmp_path):
    arguments = (*ONE_CPU, "--goal", "energy", "--vary", "B=0.02", *script("sleep ${B:-0.1}"))
    result = tuned("--budget", "30s", *arguments, env=energy_machine)
    ratios = sorted(each["value"] / each["seconds"] for each in result["history"] if each["value"])
    assert ratios[len(ratios) // 2] == pytest.approx(50, rel=0.25) and result["goal"] == "energy"


def test_open_mpi_runs_each_shape_of_ranks_and_threads(two_cpus, tmp_path):
    launcher = shlex.join([*OPEN_MPI, "--bind-to", "none"]) + " -np {ranks}"
    probe = program("hybrid.c", "hybrid", "-fopenmp")
    # One rank with one thread hangs. The others print where they are, and one rank with two threads is best.
    body = f"""shape=$OMPI_COMM_WORLD_SIZE$OMP_NUM_THREADS
        if [ $shape = 11 ]; then echo $$ >pid; exec sleep 600; fi
        SLURM_PROCID=$OMPI_COMM_WORLD_RANK {probe} >places.$shape.$OMPI_COMM_WORLD_RANK
        echo rate $((100 * OMP_NUM_THREADS))"""
    bounds = ("-c", "P:{},{}".format(*two_cpus))
    result = tuned(*bounds, *RATE, "--launcher", launcher, *script(body), cwd=tmp_path)
    assert (result["baseline"]["ranks"], result["best"]["ranks"], result["gain"]["median"]) == (
        2,
        1,
        pytest.approx(2),
    )
    assert not is_alive((tmp_path / "pid").read_text().strip())
    for shape, threads in (("12", [(0, 0), (0, 1)]), ("21", [(0, 0), (1, 0)])):
        found = places("".join(path.read_text() for path in tmp_path.glob(f"places.{shape}.*")))
        assert [found[thread][0] for thread in threads] == [[cpu] for cpu in sorted(two_cpus)]


def test_no_huge_pages_reaches_the_program():
    assert re.search(r"THP_enabled:\s+0", output("pin", "--no-huge-pages", "cat", "/proc/self/status"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--tune", "no command"),
        ("--budget 1m true", "needs --tune"),
        ("--tune --vary B true", "bad value"),
        ("--tune --vary B=1,1 true", "same value twice"),
        ("--tune --vary B=1 --vary B=2 true", "names B twice"),
        ("--tune --vary OMP_NUM_THREADS=1,2 true", "sets OMP_NUM_THREADS itself"),
        ("--tune --launcher mpirun true", "no {ranks}"),
        ("--tune --maximize ( true", "bad pattern"),
        ("--tune --maximize a --goal time true", "excludes"),
        ("--tune --input absent true", "cannot read"),
        ("--tune --input / true", "regular file"),
        ("--tune --goal energy true", "energy cannot be measured"),
        (f"--tune --resume {ROOT}/tests/data/results-1.json true", "pin --tune -o"),
        ("--tune -p " + " ".join(f"--vary V{n}=1,2,3,4,5,6" for n in range(9)), "limit of 20000"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, cause, tmp_path):
    assert cause in refusal("pin", *arguments.split(), env={"NUMAWISE_SYSROOT": str(tmp_path)})
