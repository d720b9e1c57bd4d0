"""perfctr --report and bench report draw a job from the files of --verify."""

import copy
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from fake_pmus import CPUS
from gpu_nodes import AMD, GpuNode
from jobs import launch
from support import HELLO, ROOT, document, output, refusal, run

SAMPLE = json.loads((ROOT / "tests/data/placement-1.json").read_text())
CORES = [{"socket": node, "numa_node": node, "cpus_by_core": f"{2 * node} {2 * node + 1}"} for node in (0, 1)]
FINDING = {"kind": "remote_pages", "text": "its pages are far <away>"}


def write_job(directory, hosts, change=lambda rank, saved: None):
    """Two ranks on each host, each with a socket of its own."""
    directory.mkdir(exist_ok=True)
    for rank in range(2 * hosts):
        saved, local = copy.deepcopy(SAMPLE), rank % 2
        saved["machine"]["host"] = f"n{rank // 2 + 1}"
        saved["rank"] |= {"rank": rank, "size": 2 * hosts, "local_rank": local}
        thread = saved["threads"][0] | {"cpu_seconds": 5 + rank / 100}
        saved["threads"] = [thread | {"actual_cpus": [2 * local + each]} for each in (0, 1)]
        saved["threads"].append(
            thread | {"role": "helper", "actual_cpus": [0, 1, 2, 3], "cpu_seconds": 0.001}
        )
        pages = {str(local): 1024 * (1 + rank // 2), str(1 - local): rank}
        saved |= {
            "cores": CORES,
            "gpus": [f"G{local}"],
            "pages": pages,
            "page_size_bytes": 4096,
            "findings": [],
        }
        change(rank, saved)
        (directory / f"{rank}.json").write_text(json.dumps(saved))
    return directory


def misplace_rank_7(rank, saved):
    if rank == 7:
        saved |= {"pages": {"0": 5000}, "findings": [FINDING]}


@pytest.mark.parametrize("tool", [("perfctr", "--report"), ("bench", "report")])
def test_equal_hosts_are_folded_and_findings_come_first(tmp_path, tool):
    text = output(*tool, write_job(tmp_path, 12, misplace_rank_7))
    assert text.startswith("The job has 24 ranks on 12 hosts, and 1 finding.")
    places = [
        text.index(part)
        for part in ("1. remote_pages in rank 7 on n4", "\nn4\n", "11 equal hosts: n1-n3,n5-n12")
    ]
    assert places == sorted(places) and text.count("Socket 0") == 2
    assert re.search(r"\| +r0 +\|.*\| +r1! +\|.*\n.*G0.*G1", text)
    assert re.search(r"^1 +7 +2 +2-3 +1 +19.53MiB: 100% on 0 +G1 .*remote_pages$", text, re.MULTILINE)


def test_the_json_has_each_hosts_ranks_and_mean_sizes(tmp_path):
    job = document("perfctr", "--report", write_job(tmp_path, 3))
    (group,) = job["nodes"]
    assert (job["ranks"], group["hosts"], group["job_ranks"]) == (6, ["n1", "n2", "n3"], list(range(6)))
    assert [rank["cpus"] for rank in group["ranks"]] == [[0, 1], [2, 3]]
    assert group["ranks"][0]["memory_bytes"] == pytest.approx({"0": 2048 * 4096, "1": 2 * 4096})


def test_names_stay_text_in_pages_and_pictures(tmp_path):
    def change(rank, saved):
        saved["machine"]["host"] = "<b>&"
        saved |= {"gpus": ["<i>ä"], "findings": [FINDING]}

    job = write_job(tmp_path / "job", 1, change)
    for suffix in ("html", "svg"):
        output("perfctr", "--report", job, "-o", tmp_path / f"job.{suffix}")
        assert not re.search("<b>|<i>|<away>", (tmp_path / f"job.{suffix}").read_text())
    assert "r1!" in "".join(ElementTree.parse(tmp_path / "job.svg").getroot().itertext())


def test_missing_repeated_and_broken_files_are_named(tmp_path):
    job = write_job(tmp_path, 3)
    (job / "5.json").write_text((job / "4.json").read_text())
    (job / "3.json").write_text('{"schema": "numawise.placement/1"}')
    result = run("perfctr", "--report", job)
    assert result.returncode == 1 and "files have 4 ranks on 3 hosts" in result.stdout
    assert "no file for ranks 3,5." in " ".join(result.stdout.split())
    assert all(part in result.stderr for part in ("second result of rank 4", "damaged", "lacks 2 ranks: 3,5"))


@pytest.mark.parametrize("cores", [None, 7, [{"cpus_by_core": "0 0"}], [{"socket": -1, "cpus_by_core": "x"}]])
def test_without_usable_cores_there_is_still_the_table(tmp_path, cores):
    text = output("perfctr", "--report", write_job(tmp_path, 1, lambda _, saved: saved.update(cores=cores)))
    assert "no drawing" in text and re.search(r"^1 +2 +2-3 +n/a", text, re.MULTILINE)


def test_the_kind_is_that_of_the_schema_wherever_it_stands(tmp_path):
    (tmp_path / "0.json").write_text(json.dumps({"command": ["numawise.analysis/1"]} | SAMPLE))
    assert "1 rank on 1 host" in run("perfctr", "--report", tmp_path).stdout


def test_counts_and_placements_are_merged_in_one_pass(tmp_path):
    """So even pipes will do. The first rank ran without --verify."""
    saved = document("perfctr", "--verify", "true")
    for rank in range(2):
        identity = {"rank": SAMPLE["rank"] | {"rank": rank, "size": 2, "local_rank": rank}}
        placement = saved["placement"] | identity if rank else None
        (tmp_path / f"{rank}.json").write_text(json.dumps(saved | identity | {"placement": placement}))
    job = json.loads(
        output("bash", "-c", "perfctr --json --report <(cat 0.json) <(cat 1.json)", cwd=tmp_path)
    )
    assert (job["ranks"], job["placement"]["ranks"], job["placement"]["missing_ranks"]) == (2, 1, [0])
    assert [file["reason"] for file in job["placement"]["skipped"]] == ["it was measured without --verify"]


@pytest.mark.parametrize("of_counts", [False, True])
def test_a_merged_report_is_refused_with_what_is_needed_instead(tmp_path, of_counts):
    counts = sorted((ROOT / "tests/data/version1").glob("rank?.json"))
    files = counts if of_counts else [write_job(tmp_path / "job", 1)]
    output("perfctr", "--report", *files, "-o", tmp_path / "merged.json")
    assert "needs the ranks' files" in refusal("perfctr", "--report", tmp_path / "merged.json")


def test_a_file_of_the_first_release_opens():
    assert "1 rank on 1 host" in output("bench", "report", ROOT / "tests/data/version1/verify.json")


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("tool", ["pin", "perfctr"])
def test_real_ranks_are_drawn_with_their_gpus(tmp_path, tool):
    node = GpuNode(tmp_path / "node", AMD)
    shutil.rmtree(node.root / "proc")
    (node.root / "proc").symlink_to("/proc")
    command = (tool, "--ranks", "S:1", "--gpus", "--verify", "-o", tmp_path / "%r.json", HELLO)
    assert [status for status, _, _ in launch([command] * 2, env=node.env)] == [0, 0]
    job = document("perfctr", "--report", tmp_path)
    (group,) = job.get("placement", job)["nodes"]
    assert [(rank["cpus"], rank["gpus"]) for rank in group["ranks"]] == [
        ([CPUS[0]], ["G3"]),
        ([CPUS[1]], ["G1"]),
    ]
    assert "Socket 1" in output("perfctr", "--report", tmp_path)
