"""perfctr --jobs for a collector: its series, the alert rules, the dashboard and the summaries."""

import json
import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from job_nodes import NOBODY, JobNode, one_thread_on_each
from jobs import series
from monitoring import collector, dashboard_queries, eventually, prometheus, running
from support import ROOT, output, run

USER = pwd.getpwuid(NOBODY).pw_name
ALERTS = {
    "unused_cores": ("JobLeavesCoresIdle", "leaves most of its cores idle"),
    "shared_core": ("JobThreadsShareCores", "has its threads bound to too few of its cores"),
    "oversubscribed": ("JobHasTooManyThreads", "has more busy threads than CPUs"),
    "remote_pages": ("JobMemoryIsRemote", "has its memory away from its CPUs"),
    "uneven_pages": ("JobMemoryIsOnOneNode", "has nearly all its memory on one of its NUMA nodes"),
}


@pytest.fixture
def node(tmp_path):
    node = JobNode(tmp_path / "node")
    node.add_job(1, range(4), one_thread_on_each(range(4)), {0: 500})
    node.add_job(2, range(4, 8), one_thread_on_each([4]), {0: 300, 1: 100})
    return node


def findings_in(text):
    return set(re.findall(r'^numawise_job_finding{job_id="(\w+)".*kind="(\w+)"} 1$', text, re.MULTILINE))


def test_prometheus_answers_the_job_view_and_series_end_with_their_job(node, tmp_path):
    path, summaries = tmp_path / "textfiles/node.prom", tmp_path / "summaries"
    for directory in (path.parent, summaries):
        directory.mkdir()
    command = ("perfctr", "--jobs", "-t", "500ms", "--prometheus", path, "--summaries", summaries)
    with node.ticking() as lock, running(*command, env=node.env), prometheus(path.parent, tmp_path) as query:
        eventually(lambda: findings_in(path.read_text()) == {("2", "unused_cores"), ("2", "remote_pages")})
        output(collector("promtool"), "check", "metrics", input=path.read_text())
        assert series(path.read_text())[f'job_memory_bytes{{job_id="2",user="{USER}",node="1"}}'] == 100 << 20
        job_queries = [each for each in dashboard_queries() if "numawise_job_" in each]
        assert len(job_queries) >= 5
        eventually(lambda: all(map(query, job_queries)))
        with lock:
            node.remove_job(node.slurm_path(2))
        eventually(lambda: {each["metric"]["job_id"] for each in query('{job_id!=""}')} == {"1"})
    assert "Findings:           none" in (summaries / "1.txt").read_text()
    summary = (summaries / "2.txt").read_text()
    assert (
        re.search(r"CPUs in use: +(0.9|1.0|1.1) on average, of 4 cores", summary)
        and "75.0% was on other" in summary
    )
    assert "unused_cores, for" in summary and "remote_pages, for" in summary


def test_odd_names_stay_text_for_both_collectors(node):
    node.add_job(os.fsdecode(b'pbs_jobs.service/jobs/a "b\\c,d=\xc3\xa4\xff'), [0], [])
    exported = output("perfctr", "--jobs", "-S", "50ms", "--prometheus", "-", env=node.env)
    output(collector("promtool"), "check", "metrics", input=exported)
    assert 'job_id="a \\"b\\\\c,d=ä\ufffd"' in exported
    lines = output("perfctr", "--jobs", "-S", "50ms", "--influx", env=node.env).splitlines()
    assert any(',job_id=a\\ "b\\\\c\\,d\\=ä\ufffd,user=root ' in line for line in lines)
    assert any(f",job_id=2,user={USER},kind=remote_pages job_finding=1 " in line for line in lines)


def test_each_alert_fires_for_lasting_waste_only_and_ends_with_the_job(node, tmp_path):
    exported = output("perfctr", "--jobs", "-S", "50ms", "--prometheus", "-", env=node.env)
    assert set(re.findall(r'kind="(\w+)"', exported)) == set(ALERTS)
    tests = []
    for kind, (alert, words) in ALERTS.items():
        values = {"lasting": "1x30 stale", "brief": "0x5 1x5 0x30", "healthy": "0x40"}
        labels = {"user": "u", "instance": "n1", "kind": kind}
        others = ",".join(f'{name}="{value}"' for name, value in labels.items())
        firing = {
            "exp_labels": labels | {"job_id": "lasting", "severity": "info"},
            "exp_annotations": {"summary": f"Job lasting of u on n1 {words}"},
        }
        tests.append(
            {
                "interval": "1m",
                "input_series": [
                    {"series": f'numawise_job_finding{{job_id="{job}",{others}}}', "values": each}
                    for job, each in values.items()
                ],
                "alert_rule_test": [
                    {"eval_time": time, "alertname": alert, "exp_alerts": alerts}
                    for time, alerts in (("10m", []), ("25m", [firing]), ("33m", []))
                ],
            }
        )
    stopped = {
        "exp_labels": {"instance": "n1", "severity": "warning"},
        "exp_annotations": {"summary": "The series of n1 are more than 5 minutes old"},
    }
    tests.append(
        {
            "interval": "1m",
            "input_series": [
                {
                    "series": 'numawise_last_sample_timestamp_seconds{instance="n1"}',
                    "values": "0+60x10 600x10",
                }
            ],
            "alert_rule_test": [
                {"eval_time": time, "alertname": "NumawiseMonitorHasStopped", "exp_alerts": alerts}
                for time, alerts in (("12m", []), ("17m", [stopped]))
            ],
        }
    )
    rules = [str(ROOT / "packaging/monitoring/alerts.yml")]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": rules, "tests": tests}))
    assert "SUCCESS" in output(collector("promtool"), "test", "rules", tmp_path / "test.yml")


def test_a_summary_replaces_a_link_and_one_that_fails_leaves_no_draft(node, tmp_path):
    summaries, other = tmp_path / "summaries", tmp_path / "other"
    (summaries / "1.txt").mkdir(parents=True)
    other.write_text("kept")
    (summaries / "2.txt").symlink_to(other)
    result = run("perfctr", "--jobs", "-S", "50ms", "--influx", "--summaries", summaries, env=node.env)
    assert "cannot write" in result.stderr and sorted(os.listdir(summaries)) == ["1.txt", "2.txt"]
    assert (summaries / "2.txt").read_text().startswith("Job 2 ") and other.read_text() == "kept"


def test_a_steady_jobs_summary_is_renewed_in_turn_and_a_changed_ones_at_once(tmp_path):
    node, summaries = JobNode(tmp_path / "node"), tmp_path / "summaries"
    summaries.mkdir()
    paths = [node.add_job(number, [0], [], {0: 1}) for number in range(6)]
    command = ("perfctr", "--jobs", "-t", "50ms", "--influx", "--summaries", summaries)
    with running(*command, env=node.env, stdout=subprocess.PIPE) as monitor:
        for number, path in enumerate(paths):
            file = summaries / f"{number}.txt"
            node.write_cgroup("memory", f"{path}/memory.numa_stat", node.numa_stat({0: 2}))
            grown = rf",job_id={number},.*node=0 job_memory_bytes={2 << 20} "
            assert any(re.search(grown, line) for line in monitor.stdout)
            assert "at most 2MiB" in file.read_text()
        file.unlink()
        assert any(file.exists() for _ in monitor.stdout)


def test_only_the_summaries_of_the_last_thousand_jobs_are_kept():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        node, summaries = JobNode(Path(name, "node")), Path(name, "summaries")
        summaries.mkdir()
        paths = [node.add_job(number, [0], []) for number in range(1010)]
        command = ("perfctr", "--jobs", "-t", "200ms", "--prometheus", "/dev/null", "--summaries", summaries)
        with running(*command, env=node.env):
            eventually(lambda: len(list(summaries.glob("[0-9]*.txt"))) == len(paths))
            for path in paths:
                node.remove_job(path)
            eventually(lambda: len(os.listdir(summaries)) == 1000)
