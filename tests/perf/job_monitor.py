"""What watching jobs costs, merging the placements of a large job, and regions in Python."""

import contextlib
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from paired import BUILD, ROOT, Comparison, output, peak_megabytes, seconds_of

sys.path.append(str(ROOT / "tests"))
from job_nodes import JobNode, Thread

PERFCTR = BUILD / "bin/perfctr"


class NodeWithRealThreads(JobNode):
    """Its cgroups are plain files, but its /proc is the real one, since that costs more to read."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, nodes=8, cores_per_node=16, smt=2)
        for file in (root / "proc").iterdir():
            file.unlink()
        (root / "proc").rmdir()
        (root / "proc").symlink_to("/proc")

    def write(self, path: str, content: object) -> None:
        if not (path.startswith("/proc/") and (self.root / "proc").is_symlink()):
            super().write(path, content)


@contextlib.contextmanager
def monitor(node: JobNode, interval: str) -> Iterator[subprocess.Popen]:
    """With the files that the service writes."""
    (node.root / "summaries").mkdir()
    files = ("--prometheus", node.root / "node.prom", "--summaries", node.root / "summaries")
    command = [PERFCTR, "--jobs", "-t", interval, *files]
    with subprocess.Popen(command, env=node.env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_jobs(node: JobNode, count: int) -> None:
    """Until the next sample that has so many."""
    path = node.root / "node.prom"
    path.unlink(missing_ok=True)
    while not path.exists() or f"\nnumawise_jobs {count}\n" not in path.read_text():
        time.sleep(0.01)


def figure_of(process: subprocess.Popen, file: str, position: int) -> int:
    return int(Path(f"/proc/{process.pid}/{file}").read_text().split()[position])


def seconds_for_a_look(node: JobNode, interval: str, looks: int) -> float:
    with monitor(node, interval) as process:
        await_jobs(node, len(node.jobs))
        time.sleep(0.1)
        before = figure_of(process, "schedstat", 0)
        for _ in range(looks):
            await_jobs(node, len(node.jobs))
        time.sleep(0.1)
        return (figure_of(process, "schedstat", 0) - before) / 1e9 / looks


def share_with_200_jobs() -> float:
    """In percent. Each job has four threads."""
    is_over = threading.Event()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        node = NodeWithRealThreads(Path(name))
        for number in range(200):
            threads = [threading.Thread(target=is_over.wait) for _ in range(4)]
            for thread in threads:
                thread.start()
            node.add_job(
                number, [number], [Thread([number], tid=each.native_id) for each in threads], {0: 100}
            )
        try:
            return 100 * seconds_for_a_look(node, "10s", 4) / 10
        finally:
            is_over.set()


def look_at_job_of(megabytes: int) -> float:
    """In milliseconds."""
    hold = f"data = b'x' * ({megabytes} << 20); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as name,
        subprocess.Popen([sys.executable, "-c", hold], **pipes) as job,
    ):
        job.stdout.readline()
        node = NodeWithRealThreads(Path(name))
        node.add_job(1, [0], [Thread([0], tid=job.pid)], {0: megabytes})
        milliseconds = 1e3 * seconds_for_a_look(node, "200ms", 10)
        job.communicate(b"\n")
    return milliseconds


def growth_over_10000_jobs() -> float:
    """In pages, after the first 2,000 of 12,000."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        node, resident = JobNode(Path(name)), []
        with monitor(node, "50ms") as process:
            for first in range(0, 12_000, 200):
                paths = [node.add_job(first + each, [0], [Thread([0])], {0: 1}) for each in range(200)]
                for _ in range(2):
                    await_jobs(node, 200)
                resident.append(figure_of(process, "statm", 1))
                for path in paths:
                    node.remove_job(path)
    return max(resident[-10:]) - max(resident[:10])


def on_placements() -> Iterator[Comparison]:
    """Each rank has 16 threads on a machine of 256 CPUs."""
    saved = json.loads((ROOT / "tests/data/placement-1.json").read_text())
    lists = [
        " ".join(f"{core},{core + 128}" for core in range(16 * node, 16 * node + 16)) for node in range(8)
    ]
    saved["cores"] = [
        {"socket": node // 4, "numa_node": node, "cpus_by_core": each} for node, each in enumerate(lists)
    ]
    saved["machine"]["allowed_cpus"] = list(range(256))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        for rank in range(10_000):
            saved["rank"].update(rank=rank, size=10_000, local_rank=rank % 8)
            saved["machine"]["host"] = f"n{rank // 8}"
            saved["threads"] = [
                saved["threads"][0] | {"actual_cpus": [rank % 8 * 16 + each]} for each in range(16)
            ]
            Path(name, f"{rank}.json").write_text(json.dumps(saved, indent=2))
        command = (PERFCTR, "--report", name)
        yield Comparison(
            "Merging 10,000 placements", partial(seconds_of, *command), None, "s", at_most=10, most_runs=3
        )
        yield Comparison(
            "Its memory", partial(peak_megabytes, *command), None, "MB", at_most=500, most_runs=1
        )


def microseconds_for_a_region() -> float:
    timing = "timeit.timeit('with numawise.region(\"a\"): pass', 'import numawise', number=1000000)"
    package = f"PYTHONPATH={BUILD}/share/numawise/python"
    return float(output("env", package, sys.executable, "-B", "-c", f"import timeit; print({timing})"))


def comparisons() -> Iterator[Comparison]:
    yield Comparison(
        "Watching 200 jobs at 10 s", share_with_200_jobs, None, "% of a core", at_most=0.3, most_runs=1
    )
    title = "Pages gained while 10,000 jobs come and go"
    yield Comparison(title, growth_over_10000_jobs, None, "", at_most=64, most_runs=1)
    title = "A look at a job of 4 GB, against one of 4 MB"
    yield Comparison(
        title, partial(look_at_job_of, 4096), partial(look_at_job_of, 4), "ms", at_most=1.2, most_runs=5
    )
    yield from on_placements()
    yield Comparison("A region in Python, without perfctr", microseconds_for_a_region, None, "us", at_most=1)
