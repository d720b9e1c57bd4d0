"""Three jobs under a real Slurm on ring4: one healthy, one with idle cores, and one with remote memory."""

import os
import re

import pytest

from guest.boot import AS_USER, boot
from support import ARCHITECTURE, ROOT, program, unpacked
from terminals import TERM, emulator

WASTE = {"1": "", "2": "unused_cores", "3": "remote_pages"}
before_release = pytest.mark.skipif(not os.environ.get("TEST_RELEASE"), reason="runs only with TEST_RELEASE")


@pytest.fixture(scope="module", params=["v2", pytest.param("v1", marks=before_release)])
def node(request, tmp_path_factory):
    packages = unpacked(ARCHITECTURE, "slurmd", "slurmctld", "slurm-client", "munge")
    spin, epilogue = program("spin.c", "spin", "-fopenmp"), ROOT / "packaging/slurm/epilogue.sh"
    submit = f"{AS_USER} sbatch -Q -D /tmp/work -n1"
    commands = {
        "start": f"CGROUPS={request.param} {ROOT}/tests/rig/slurm-in-guest {packages} Epilog={epilogue}",
        # A node has 4 CPUs, and Slurm fills the machine from its first.
        "jobs": f"""set -e; mkdir -m 777 /tmp/work; mkdir /run/numawise-summaries
            {submit} -c4 --wrap 'OMP_NUM_THREADS=2 exec pin {spin} 64'
            {submit} -c8 --wrap 'OMP_NUM_THREADS=1 exec {spin} 64'
            {submit} -c4 --wrap 'OMP_NUM_THREADS=2 exec pin --mem membind:$(
                grep -q "Cpus_allowed_list:.0" /proc/self/status && echo 2 || echo 0) {spin} 64'
            has_data() {{ ps -C spin -o rss= | awk '$1 > 65536'; }}
            timeout_at=$(($(date +%s) + 200))
            until [ $(has_data | wc -l) = 3 ]; do sleep 1; [ $(date +%s) -lt $timeout_at ] || exit; done
            scontrol -d show job | grep -o 'CPU_IDs=[0-9,-]*' """,
        "table": f"{AS_USER} perfctr --jobs -S 4s --json",
        "top": f"""(until grep -qs remote_pages top.out; do sleep 1; done; sleep 5; printf q) |
            TERM={TERM} timeout 100 script -qf /dev/null \
                -c 'stty rows 40 cols 120; {AS_USER} perfctr --top -t 3s' """,
        "series": """perfctr --jobs -t 4s --prometheus node.prom --summaries /run/numawise-summaries &
            monitor=$!; until [ -s node.prom ]; do sleep 0.5; done; cat node.prom
            scancel 1 2 3; while squeue -h | grep -q .; do sleep 1; done
            until grep -q '^numawise_jobs 0' node.prom; do sleep 0.5; done; kill $monitor""",
        "after": "cat node.prom",
        "summaries": "stat -c %U /tmp/work/efficiency-*; cat /tmp/work/efficiency-*",
    }
    outcomes = boot(tmp_path_factory.mktemp("slurm-jobs"), "ring4", commands)
    outcomes["start"].text()
    outcomes["jobs"].text()
    return outcomes


def test_the_table_flags_exactly_the_two_wasteful_jobs(node):
    jobs = node["table"].json()["jobs"]
    assert {job["job_id"]: ",".join(each["kind"] for each in job["findings"]) for job in jobs} == WASTE
    assert [(job["user"], len(job["cpus"]), round(job["used_cpus"])) for job in jobs] == [
        ("nobody", 4, 2),
        ("nobody", 8, 1),
        ("nobody", 4, 2),
    ]
    assert [job["remote_share"] for job in jobs] == pytest.approx([0, 0, 1], abs=0.15)


def test_the_series_do_too_and_end_with_the_jobs(node):
    flagged = re.findall(r'job_finding{job_id="(\d+)",user="nobody",kind="(\w+)"} 1', node["series"].text())
    assert flagged == [(job, kind) for job, kind in WASTE.items() if kind]
    assert "job_id=" not in node["after"].text()


def test_the_live_view_does_too(node):
    screen, feed = emulator(120, 40)
    feed(node["top"].text().encode())
    rows = re.findall(r"^[a-c] (\d) +nobody .*% *(\S*) *$", "\n".join(screen.display), re.MULTILINE)
    assert dict(rows) == WASTE


def test_the_epilogue_leaves_each_user_a_summary(node):
    owners, *summaries = node["summaries"].text().split("Job ")
    assert owners.split() == ["nobody"] * 3
    kinds = {each.split()[0]: ",".join(re.findall(r"^(\w+), for", each, re.MULTILINE)) for each in summaries}
    assert kinds == WASTE
