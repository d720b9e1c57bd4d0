"""perfctr --top on a real pseudo-terminal."""

import os
import re
import signal

import pytest

from job_nodes import JobNode, Thread, one_thread_on_each
from monitoring import eventually, running
from support import program, unprivileged
from terminals import Session

TOP = ("perfctr", "--top", "-t", "500ms")
DOWN = "\x1bOB"


def has_footer(text):
    return text.splitlines()[-1].startswith("q quit")


def cores_in(text):
    return re.findall(r"(?<= )[a-zA-Z+-][.1-9#]+(?= |$)", text.split("A core is")[0], re.MULTILINE)


@pytest.mark.parametrize(("nodes", "cores", "smt"), [(2, 128, 1), (8, 16, 2), (16, 4, 4), (32, 8, 1)])
def test_256_cpus_fit_120_by_40(tmp_path, nodes, cores, smt):
    node = JobNode(tmp_path, nodes=nodes, cores_per_node=cores, smt=smt)
    node.add_job(1, range(32), [Thread(range(32), 32)], {0: 100})
    node.add_job(2, range(128, 256), one_thread_on_each([128]), {0: 100})
    with node.ticking(), Session(*TOP, env=node.env) as session:
        text = session.until(lambda text: has_footer(text) and cores_in(text)[:1] == ["a" + "#" * smt])
    boxes = cores_in(text)
    assert "".join(box[0] for box in boxes) == "a" * (32 // smt) + "-" * (96 // smt) + "b" * (128 // smt)
    assert all(len(box) == 1 + smt for box in boxes) and boxes[-1] == "b" + "." * smt
    assert text.count("25% of 64GiB") == nodes and "larger terminal" not in text
    assert re.search(r"^b 2 .* 128-255 .*unused_cores,remote_pages$", text, re.MULTILINE)


def test_the_chosen_job_has_its_remedy_shown_and_the_view_survives_any_size(tmp_path):
    node = JobNode(tmp_path)
    node.add_job(1, range(4), one_thread_on_each(range(4)))
    node.add_job("pbs_jobs.service/jobs/x\x1b[2Jä", range(4, 8), [])
    with node.ticking(), Session(*TOP, env=node.env) as session:
        assert "Ask for fewer" not in session.until(lambda text: "unused_cores" in text and has_footer(text))
        session.type(DOWN)
        session.until(lambda text: "It holds 4 cores and uses 0.0. Ask for fewer" in text)
        for columns, rows in ((1, 1), (20, 10), (33, 11), (7, 50), (300, 3), (200, 60), (80, 24)):
            session.resize(columns, rows)
            session.read(0.1)
        assert len(cores_in(session.until(lambda text: has_footer(text) and "It holds" in text))) == 8
        session.type("q")
        assert session.process.wait(30) == 0


def test_nothing_is_cut_off_at_80_by_24_and_a_chosen_job_has_its_findings(tmp_path):
    node = JobNode(tmp_path, nodes=8, cores_per_node=16, smt=2)
    node.add_job(4711001, range(128, 256), [], {0: 1000})
    for number in range(3):
        node.add_job(4711002 + number, [number], [])
    with Session(*TOP, env=node.env, columns=80, rows=24) as session:
        text = session.until(has_footer)
        assert len(cores_in(text)) == 128 and "unused_cores,remote_pages" in text
        assert all(part in text for part in ("# full)", "no automatic NUMA balancing", "Up/Down 1 of 4"))
        session.type("k")
        text = session.until(lambda text: "on more nodes." in " ".join(text.split()))
        assert "It holds 64 cores (128 CPUs)" in text and "NUMA nodes 4-7" in " ".join(text.split())


def test_a_plain_user_sees_a_crowded_process_and_one_key_shows_its_threads_and_pages(public_tree, two_cpus):
    team = {"OMP_NUM_THREADS": "3"}
    crowded = ("taskset", "-c", two_cpus[0], public_tree / "spin")
    (public_tree / "spin").write_bytes(program("spin.c", "spin", "-fopenmp").read_bytes())
    (public_tree / "spin").chmod(0o755)
    with (
        running(*crowded, env=team, **unprivileged()) as spinner,
        Session(
            public_tree / "bin/perfctr", *TOP[1:], "--job-cgroups", "absent", **unprivileged()
        ) as session,
    ):
        row = rf"^([a-zA-Z]) +{spinner.pid} .* spin .* shared_core$"
        if "Process " not in session.until(has_footer) and "Busy processes" not in session.until(has_footer):
            session.type("\t")
        session.until(lambda text: (found := re.search(row, text, re.MULTILINE)) and f"{found[1]}#" in text)
        while "Its 3 busy threads" not in session.until(has_footer):
            session.type(DOWN)
        session.type("\r")
        text = session.until(lambda text: f"pages of process {spinner.pid}" in text and has_footer(text))
        threads = re.findall(rf"^{spinner.pid} +(\d+) ", text, re.MULTILINE)
        assert sorted(threads) == sorted(os.listdir(f"/proc/{spinner.pid}/task"))
        assert re.search(r"^Node +Pages", text, re.MULTILINE)
        spinner.kill()
        spinner.wait()
        session.until(lambda text: "has ended" in text)
        session.type("\r")
        session.until(lambda text: "Socket Node" in text)


@pytest.mark.parametrize(
    ("ending", "status"),
    [("q", 0), ("\x03", 0), ("\x1c", -signal.SIGQUIT)]
    + [
        (each, -each)
        for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGSEGV, signal.SIGABRT)
    ],
)
def test_every_exit_restores_the_terminal(ending, status, tmp_path):
    with Session(*TOP, cwd=tmp_path) as session:
        session.until(has_footer)
        assert not session.is_restored()
        session.type(ending) if isinstance(ending, str) else session.process.send_signal(ending)
        assert session.process.wait(30) == status and session.is_restored()


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again():
    with Session("sh", "-mc", f"{' '.join(TOP)}; echo suspended; read line; fg") as session:
        session.until(has_footer)
        session.type("\x1a")
        session.until(lambda text: "suspended" in text)
        assert session.is_restored()
        session.type("\n")
        eventually(lambda: not session.is_restored())
        session.until(has_footer)
        session.type("q")
        assert session.process.wait(30) == 0 and session.is_restored()


def test_it_ends_when_its_terminal_goes_away():
    with Session("sh", "-c", f"trap '' HUP; exec {' '.join(TOP)}") as session:
        session.until(has_footer)
        os.close(session.master)
        assert session.process.wait(30) in (0, -signal.SIGHUP)


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_without_a_screen_gets_one_error(kind):
    with Session(*TOP, env={"TERM": kind}, columns=200) as session:
        assert session.process.wait(30) == 125
        assert session.until(lambda text: "set TERM" in text).strip().count("\n") == 0
