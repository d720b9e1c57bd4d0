"""Analyses as perfctr --analyze would save them, of programs and machines that the tests cannot run."""

import json

KINDS = ("work", "serial", "imbalance", "locks", "runtime", "mpi", "blocked", "preempted")


def shares(**lost):
    return {kind: lost.get(kind, 0) for kind in KINDS} | {"work": 1 - sum(lost.values())}


def function(name, share, line=10, file="/src/app.c", **members):
    lines = [{"file": file, "line": line + 2, "share": share, "text": "  a[i] = b[i] * s;"}]
    known = {"name": name, "object": "app", "file": file, "line": line, "share": share, "lines": lines}
    return known | {"library": "none", "runtime_share": 0} | members


def region(name, seconds, line=12, file="/src/app.c"):
    figures = {"calls": 100, "seconds": seconds, "imbalance": 0.25, "threads": 2, "overhead": 0.01}
    return {"name": name, "file": file, "line": line} | figures


def allocation(name, share, line=40, file="/src/app.c", **members):
    known = {"name": name, "kind": "heap", "file": file, "line": line, "size_bytes": 10**8, "blocks": 1}
    touch = {"file": file, "line": line + 1, "threads": 1}
    use = {"access_share": share, "first_touch": touch, "users": {"threads": 2}, "remote_share": 0.5}
    return known | use | {"pages": {"0": 24415}, "huge_page_share": 0} | members


def finding(kind, gain, line=12, file="/src/app.c", **members):
    words = {"text": f"The evidence for {kind}.", "remedy": f"The remedy for {kind}."}
    return {"kind": kind, "file": file, "line": line, "gain": gain, "predicted": False} | words | members


def lanes(threads, name="app"):
    """A serial start, and then a loop in which the later threads have more to do."""

    def bins(thread):
        busy = 2 + 6 * (thread + 1) // threads
        return ("w" if thread == 0 else "s") * 8 * 16 + ("w" * busy + "i" * (8 - busy)) * 48

    return [
        {"name": name, "pid": 700, "tid": 700 + each, "threads": 1, "bins": bins(each)}
        for each in range(threads)
    ]


def analysis(seconds=10, threads=2, **members):
    """A healthy run, unless `members` say otherwise."""
    no_pmu = {"value": None, "reason": "this machine has no hardware counters"}
    return {
        "schema": "numawise.analysis/1",
        "machine": {"host": "node0", "cpu": "Mock", "kernel": "6.1", "allowed_cpus": list(range(threads))},
        "command": ["./app", "input"],
        "unix_time": 1_800_000_000,
        "seconds": seconds,
        "exit_status": 0,
        "signal": None,
        "sampling": {"method": "perf_events", "reason": None, "samples": 5000, "lost": 0},
        "time": shares(),
        "threads": threads,
        "thread_seconds": seconds * threads,
        "parallel_regions": [region("solve", 0.75 * seconds)],
        "timeline": {"bin_seconds": seconds / 64, "lanes": lanes(threads)},
        "sampled_seconds": seconds * threads,
        "functions": [function("solve", 0.75), function("setup", 0.25, line=30)],
        "stacks": [
            {"depth": 0, "name": "main", "seconds": 0},
            {"depth": 1, "name": "solve", "seconds": 0.75 * seconds * threads},
            {"depth": 1, "name": "setup", "seconds": 0.25 * seconds * threads},
        ],
        "allocations": [allocation("main", 1)],
        "memory_accesses": {"samples": 2500, "share_of_samples": 0.5, "resolved_share": 0.98},
        "hardware": {"ipc": no_pmu, "flops_per_s": no_pmu, "bytes_per_s": no_pmu},
        "findings": [],
        "notes": [],
    } | members


def rank(number, size, outside, seconds=10, per_host=2, **members):
    """One that spends `outside` of its seconds outside MPI."""
    letters = round(8 * outside / seconds)
    lane = {"name": "app", "pid": 700, "tid": 700, "threads": 1, "bins": ("w" * letters).ljust(8, "m") * 64}
    own = {
        "rank": {"launcher": "Open MPI", "rank": number, "size": size, "local_rank": number % per_host},
        "machine": {"host": f"node{number // per_host}", "cpu": "Mock"},
        "time": shares(mpi=1 - outside / seconds),
        "mpi_processes": [{"rank": number, "mpi_seconds": seconds - outside, "outside_seconds": outside}],
        "timeline": {"bin_seconds": seconds / 64, "lanes": [lane]},
    }
    return analysis(seconds, threads=1, **own | members)


def saved(path, document):
    """Half a surrogate pair in a string becomes a byte that is not UTF-8."""
    path.write_bytes(json.dumps(document, ensure_ascii=False).encode(errors="surrogateescape"))
    return path


def saved_job(directory, ranks):
    directory.mkdir()
    for position, each in enumerate(ranks):
        saved(directory / f"{position:05}.json", each)
    return directory
