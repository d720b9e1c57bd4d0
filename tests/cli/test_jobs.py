"""perfctr --jobs on made-up cgroup trees. tests/guest/test_slurm_jobs.py has the real Slurm."""

import contextlib
import csv
import io
import json
import pwd
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from counting import can_count_whole_cpus
from fake_pmus import CPUS, UNCORE, Machine
from job_nodes import NOBODY, SLURM_SCOPE, JobNode, Thread, one_thread_on_each
from monitoring import eventually, running
from support import ROOT, document, output, refusal, require, run

USER = pwd.getpwuid(NOBODY).pw_name
FOUR = [0, 1, 2, 3]
EIGHT = list(range(8))


def after_a_second(node, *options, meanwhile=lambda: None):
    """The status, stdout and stderr of a run in which the node's clocks advance by exactly one second."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running("perfctr", "--jobs", "-S", "60s", *options, env=node.env, **pipes) as process:
        eventually(
            lambda: "poll" in Path(f"/proc/{process.pid}/wchan").read_text() or process.poll() is not None
        )
        end = time.monotonic() + 1
        node.advance(node.seconds + 1)
        meanwhile()
        time.sleep(max(0, end - time.monotonic()))
        process.send_signal(signal.SIGINT)
        said = process.communicate()
    return process.returncode, *said


def jobs_of(node, *options, **more):
    """By id. `cpu_seconds` is what the node's clocks have gained."""
    status, said, error = after_a_second(node, "--json", *options, **more)
    assert status == 0, error
    result = json.loads(said)
    assert result["schema"] == "numawise.jobs/1"
    for job in result["jobs"]:
        job["cpu_seconds"] = None if job["used_cpus"] is None else job["used_cpus"] * result["seconds"]
        job["kinds"] = [finding["kind"] for finding in job["findings"]]
    return {job["job_id"]: job for job in result["jobs"]}


# The CPUs, the threads and the megabytes by node of a wasteful job and of its healthy twin.
WASTE = {
    "unused_cores": [(FOUR, one_thread_on_each([0]), {0: 500}), (FOUR, one_thread_on_each(FOUR), {0: 500})],
    "shared_core": [
        (FOUR, [Thread([0], 0.25, 0.75) for _ in FOUR], {0: 500}),
        (FOUR, [Thread(FOUR) for _ in FOUR], {0: 500}),
    ],
    "oversubscribed": [
        (FOUR, [Thread(FOUR, 0.5, 0.5) for _ in EIGHT], {0: 500}),
        (FOUR, [Thread(FOUR, 1, 0.02) for _ in FOUR] + [Thread(FOUR, 0.01, 0.01) for _ in EIGHT], {0: 500}),
    ],
    "remote_pages": [
        (FOUR, one_thread_on_each(FOUR), {0: 100, 1: 400}),
        (FOUR, one_thread_on_each(FOUR), {0: 1, 1: 9}),
    ],
    "uneven_pages": [
        (EIGHT, one_thread_on_each(EIGHT), {0: 990, 1: 10}),
        (EIGHT, one_thread_on_each(EIGHT), {0: 500, 1: 500}),
    ],
}


@pytest.mark.parametrize("kind", WASTE)
@pytest.mark.parametrize("version", [1, 2])
def test_each_kind_of_waste_is_found_and_its_twin_is_not(tmp_path, kind, version):
    for index, (job, expected) in enumerate(zip(WASTE[kind], ([kind], []), strict=True)):
        node = JobNode(tmp_path / str(index), version)
        node.add_job(7, *job)
        assert jobs_of(node)["7"]["kinds"] == expected


@pytest.mark.parametrize("version", [1, 2])
def test_the_figures_are_those_of_the_cgroup_and_its_threads(tmp_path, version):
    node = JobNode(tmp_path, version)
    node.add_job(12, [4, 5], [Thread([4], 0.5, 0.25), Thread([5], 0.75)], {0: 10, 1: 30})
    job = jobs_of(node)["12"]
    assert (job["user"], job["cpus"], job["cores"], job["busy_threads"]) == (USER, [4, 5], 2, 2)
    assert job["cpu_seconds"] == pytest.approx(1.25)
    assert job["waiting_threads"] / job["used_cpus"] == pytest.approx(0.25 / 1.25)
    assert (job["memory_bytes"], job["remote_share"]) == ({"0": 10 << 20, "1": 30 << 20}, 0.25)


def test_one_thread_for_each_core_is_no_waste_of_its_smt_siblings(tmp_path):
    node = JobNode(tmp_path, smt=4)
    node.add_job(1, range(16), one_thread_on_each(range(0, 16, 4)), {0: 500})
    assert jobs_of(node)["1"]["kinds"] == []


@pytest.mark.parametrize(
    ("version", "paths"),
    [
        (
            2,
            {
                f"{SLURM_SCOPE}/job_5": "5",
                "batch.slice/n01_slurmstepd.scope/job_6": "6",
                f"{SLURM_SCOPE}/sEKNKTV3WPV500": "4711",
                "pbs_jobs.service/jobs/77": "77",
                f"{SLURM_SCOPE}/system": None,
                "system.slice/cron.service": None,
            },
        ),
        (
            1,
            {
                "slurm/uid_5/job_8": "8",
                "slurm_n01/uid_5/job_9": "9",
                "pbs_jobs.service/jobid/10[2].head": "10[2].head",
                "pbspro.slice/pbspro-11.head.slice": "11.head",
                "pbspro/12.head": "12.head",
                "pbs_jobs.service/jobid/13.head.orphan": None,
                "slurm/system": None,
            },
        ),
    ],
)
def test_the_paths_of_each_batch_system(tmp_path, version, paths):
    node = JobNode(tmp_path, version)
    for path in paths:
        threads = [Thread([0], title="slurmstepd: [666.0]", tid=4_999_999)]
        node.add_job(path, [0], threads, daemon_title="slurmstepd: [4711.batch]")
    found = document("perfctr", "--jobs", "-S", "10ms", env=node.env)["jobs"]
    assert {job["cgroup"][1:]: job["job_id"] for job in found} == {
        path: id for path, id in paths.items() if id
    }


def test_a_container_is_judged_by_its_quota_and_one_without_limits_wastes_nothing(tmp_path):
    node = JobNode(tmp_path)
    node.add_job("system.slice/docker-idle.scope", [], [Thread(EIGHT, 0.1)], quota=4)
    node.add_job("system.slice/docker-full.scope", [], [Thread(EIGHT, 0.25, 0.75) for _ in EIGHT], quota=2)
    node.add_job("system.slice/docker-free.scope", [], [Thread(EIGHT, 0.1)])
    assert jobs_of(node) == {}
    jobs = jobs_of(node, "--job-cgroups", "/sys/fs/cgroup/system.slice/docker-*.scope/")
    kinds = {name: job["kinds"] for name, job in jobs.items()}
    assert kinds == {"idle": ["unused_cores"], "full": ["oversubscribed"], "free": []}


def test_without_controllers_the_threads_tell_the_cpus_and_the_rest_has_its_reason(tmp_path):
    node = JobNode(tmp_path, 1, controllers=["freezer"])
    node.add_job(3, FOUR, [Thread(FOUR, 0.5)])
    job = jobs_of(node)["3"]
    assert (job["cpus"], job["kinds"]) == (FOUR, ["unused_cores"])
    idle_seconds = (4 - job["used_cpus"]) * job["cpu_seconds"] / job["used_cpus"]
    assert idle_seconds == pytest.approx(3.5, abs=0.03)
    assert job["memory_bytes"] is job["remote_share"] is None and "controller" in job["memory_reason"]


def test_hidden_threads_and_a_new_job_give_no_figure_and_an_ended_job_no_row(tmp_path):
    node = JobNode(tmp_path)
    hidden, ended = node.add_job(1, FOUR, one_thread_on_each(FOUR)), node.add_job(2, [4], [])

    def change():
        for thread in node.jobs[hidden]:
            (tmp_path / f"proc/{thread.tid}/schedstat").unlink()
        node.remove_job(ended)
        node.add_job(3, [4, 5, 6, 7], [])

    jobs = jobs_of(node, meanwhile=change)
    assert list(jobs) == ["1", "3"] and jobs["1"]["cpu_seconds"] == pytest.approx(4)
    assert jobs["1"]["waiting_threads"] is None and "hides" in jobs["1"]["threads_reason"]
    assert (
        jobs["3"]["used_cpus"] is None
        and jobs["3"]["kinds"] == []
        and "began" in jobs["3"]["used_cpus_reason"]
    )


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("old", "new"), [(None, "step_1"), (None, "step_0/slurm/a"), ("step_0/user", "step_0/b")]
)
def test_threads_are_found_in_cgroups_that_appear_later(tmp_path, version, old, new):
    node = JobNode(tmp_path, version)
    path = node.add_job(1, FOUR, [])
    # Their ids fill more than one read.
    late = [Thread([0], runs=0) for _ in range(600)] + [Thread([0], runs=0.9)]

    def change():
        for directory in node.directories(f"{path}/{old}") if old else ():
            shutil.rmtree(directory)
        file = "tasks" if version == 1 else "cgroup.threads"
        node.write_cgroup("freezer", f"{path}/{new}/{file}", "\n".join(str(each.tid) for each in late))
        node.add_thread(late[-1])
        node.write_clocks(path, late[-1:])

    assert jobs_of(node, meanwhile=change)["1"]["busy_threads"] == 1


def test_real_threads_are_followed_with_few_descriptors_which_close_when_they_end(tmp_path):
    node, result = JobNode(tmp_path / "node"), tmp_path / "jobs.csv"
    with contextlib.ExitStack() as stack:
        sleepers = [stack.enter_context(running("sleep", "600")) for _ in range(20)]
        node.add_job(1, FOUR, [Thread([0], tid=each.pid) for each in sleepers])
        shutil.rmtree(node.root / "proc")
        (node.root / "proc").symlink_to("/proc")
        command = ("prlimit", "--nofile=64", "perfctr", "--jobs", "-t", "50ms", "-o", result)
        watcher = stack.enter_context(running(*command, env=node.env))

        def open_clocks():
            return sum(
                file.readlink().name == "schedstat" for file in Path(f"/proc/{watcher.pid}/fd").iterdir()
            )

        eventually(lambda: result.read_text().count("unused_cores") > 1 and open_clocks() == 64 // 8)
        assert "n/a" not in [row[6] for row in csv.reader(result.read_text().splitlines()) if len(row) > 6]
        for each in sleepers:
            each.kill()
            each.wait()
        eventually(lambda: open_clocks() == 0 and watcher.poll() is None)


def test_the_table_the_csv_and_the_status(tmp_path):
    node = JobNode(tmp_path)
    node.add_job(9, *WASTE["remote_pages"][0])
    node.add_job('pbs_jobs.service/jobs/a,"b\x1b', [4, 5], one_thread_on_each([4, 5]), {1: 100})
    status, said, error = after_a_second(node, "--strict")
    assert (status, error) == (1, "perfctr: exit status 1: job 9: remote_pages\n") and "\x1b" not in said
    assert re.search(
        rf"^9 +{USER} +0-3 +4 +\S+ +0.0 +0:100MiB 1:400MiB +80.0% +remote_pages$", said, re.MULTILINE
    )
    assert "Job 9: remote_pages" in said and "Remedy:" in said
    titles, *rows = list(csv.reader(io.StringIO(after_a_second(node, "-O")[1])))[1:]
    rows = [dict(zip(titles, row, strict=True)) for row in rows]
    assert rows[0]["Memory on node 1 [B]"] == str(400 << 20) and rows[1]["Job"].startswith('a,"b')


def test_a_timeline_in_json_is_whole_after_an_interrupt(tmp_path):
    node = JobNode(tmp_path / "node")
    node.add_job(9, FOUR, [])
    path = tmp_path / "jobs.json"
    with running("perfctr", "--jobs", "-t", "20ms", "-o", path, env=node.env) as process:
        eventually(lambda: path.read_text().count("job_id") > 2)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    result = json.loads(path.read_text())
    assert len(result["timeline"]) > 2 and result["jobs"] == result["timeline"][-1]["jobs"]


@pytest.mark.parametrize("sockets", [1, 2])
def test_a_shared_sockets_figure_is_charged_to_no_job(tmp_path, sockets):
    """Each socket draws 50 W, by a clock under another name."""
    if len(CPUS) < 2 or not can_count_whole_cpus():
        pytest.skip("needs two CPUs, and the right to count whole ones")
    machine = Machine(tmp_path, sockets=sockets)
    units = {"scale": "5e-8", "unit": "Joules"}
    machine.uncore("power", UNCORE, {"energy-pkg": "event=0x00"}, number=1, alias_files=units)
    machine.write("/sys/fs/cgroup/cgroup.controllers", "cpuset")
    for cpu in CPUS:
        machine.write(f"/sys/fs/cgroup/{SLURM_SCOPE}/job_{cpu}/cpuset.cpus", cpu)
        machine.write(f"/sys/fs/cgroup/{SLURM_SCOPE}/job_{cpu}/cpu.stat", "usage_usec 0")
    options = ("--jobs", "-S", "300ms", "-g", "ENERGY", "-g", "cpu-clock")
    result = document("perfctr", *options, env=machine.env)
    assert len(result["jobs"]) == 2
    for job in result["jobs"]:
        metrics = {metric["name"]: metric for group in job["groups"] for metric in group["metrics"]}
        assert metrics["cpu-clock"]["total"] == pytest.approx(result["seconds"] * 1e9, rel=0.2)
        power, watts = metrics["Power [W]"], pytest.approx(50, rel=0.2)
        assert (power["total"], power["shared_total"]) == ((None, watts) if sockets == 1 else (watts, None))
    assert ("(shared socket)" in output("perfctr", *options, env=machine.env)) == (sockets == 1)
    exported = output("perfctr", *options, "--prometheus", "-", env=machine.env)
    assert ("numawise_job_power_watts{" in exported) == (sockets == 2)
    assert ("numawise_job_shared_socket_info{" in exported) == (sockets == 1)


def test_it_walks_no_page_tables_and_starts_no_program(tmp_path):
    require("strace")
    node = JobNode(tmp_path / "node")
    node.add_job(9, *WASTE["remote_pages"][0])
    calls = run(
        "strace", "-f", "-e", "trace=%file,move_pages", "perfctr", "--jobs", "-S", "10ms", env=node.env
    ).stderr
    assert "memory.numa_stat" in calls and calls.count("execve(") == 1
    assert not re.search("numa_maps|smaps|pagemap|move_pages", calls)


def test_a_node_without_jobs_says_how_to_name_some(tmp_path):
    result = run("perfctr", "--jobs", "-S", "10ms", env=JobNode(tmp_path).env)
    assert result.returncode == 0 and result.stdout.startswith("0 jobs") and "--job-cgroups" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--jobs true", "command"),
        ("--jobs -c 0", "exclude"),
        ("--jobs --job-cgroups /", "names no cgroup"),
        ("--jobs --job-cgroups a/../..", "names no cgroup"),
        ("--job-cgroups a -S 1s", "--jobs or --top"),
        ("--jobs --summaries /tmp", "--prometheus"),
        ("--jobs -t 1s --influx --summaries /absent", "/absent"),
        ("--jobs -t 1s --strict", "one sample"),
        ("--top", "needs a terminal"),
        ("--top --json", "exclude"),
    ],
)
def test_refusals(options, cause):
    assert cause in refusal("perfctr", *options.split())


def test_a_saved_list_is_sent_to_the_command_that_shows_it():
    assert "bench report" in refusal("perfctr", "--report", ROOT / "tests/data/jobs-1.json")
