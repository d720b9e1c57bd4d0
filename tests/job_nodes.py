"""A made-up node for NUMAWISE_SYSROOT, with the cgroups of jobs and the threads in them."""

import contextlib
import itertools
import os
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

PAGE = os.sysconf("SC_PAGE_SIZE")
NOBODY = 65534
SLURM_SCOPE = "system.slice/slurmstepd.scope"
# Above any real one.
THREAD_IDS = itertools.count(5_000_000)


def hex_mask(cpus):
    bits = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in range(max(cpus) // 32 * 32, -1, -32))


def listed(cpus):
    return ",".join(map(str, cpus))


@dataclass
class Thread:
    """It runs and waits for these shares of the time."""

    cpus: list
    runs: float = 1
    waits: float = 0
    user: int = NOBODY
    title: str = "app"
    tid: int = field(default_factory=lambda: next(THREAD_IDS))


def one_thread_on_each(cpus):
    return [Thread([cpu]) for cpu in cpus]


class JobNode:
    """Two sockets with `nodes` NUMA nodes in all. A core's CPUs are numbered next to each other."""

    def __init__(self, root, version=2, nodes=2, cores_per_node=4, smt=1, controllers=None):
        self.root, self.version, self.jobs, self.seconds = Path(root), version, {}, 0
        self.controllers = controllers or ("freezer", "cpuset", "cpuacct", "memory", "cpu")
        self.env = {"NUMAWISE_SYSROOT": str(root)}
        self.nodes, self.cpus = range(nodes), range(nodes * cores_per_node * smt)
        self.write("/proc/cpuinfo", "processor\t: 0\nmodel name\t: Made up")
        self.write("/sys/devices/system/cpu/online", listed(self.cpus))
        half = len(self.cpus) // 2
        for cpu in self.cpus:
            directory, core, socket = f"/sys/devices/system/cpu/cpu{cpu}/topology", cpu // smt, cpu // half
            self.write(f"{directory}/physical_package_id", socket)
            self.write(f"{directory}/core_id", core)
            self.write(f"{directory}/thread_siblings", hex_mask(self.cpus[core * smt :][:smt]))
            self.write(f"{directory}/core_siblings", hex_mask(self.cpus[socket * half :][:half]))
        self.write("/sys/devices/system/node/online", listed(self.nodes))
        for node in self.nodes:
            size = cores_per_node * smt
            self.write(
                f"/sys/devices/system/node/node{node}/cpumap", hex_mask(self.cpus[node * size :][:size])
            )
            sizes = {"MemTotal": 64 << 20, "MemFree": 40 << 20, "Active(file)": 8 << 20, "Inactive(file)": 0}
            lines = (f"Node {node} {name}: {size} kB" for name, size in sizes.items())
            self.write(f"/sys/devices/system/node/node{node}/meminfo", "\n".join(lines))
        if version == 2:
            self.write("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory")
        self.advance(0)

    def write(self, path, content):
        """In one step, since a tool may be reading."""
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(".draft")
        draft.write_text(f"{content}\n")
        draft.replace(file)

    def directories(self, path):
        return {
            self.root / f"sys/fs/cgroup/{each if self.version == 1 else ''}/{path}"
            for each in self.controllers
        }

    def write_cgroup(self, controller, path, content):
        if controller in self.controllers:
            self.write(f"/sys/fs/cgroup/{controller if self.version == 1 else ''}/{path}", content)

    def slurm_path(self, number):
        return f"{SLURM_SCOPE}/job_{number}" if self.version == 2 else f"slurm/uid_{NOBODY}/job_{number}"

    def add_job(self, path, cpus, threads, megabytes=None, quota=None, daemon_title="slurmstepd: [0.batch]"):
        """`path` may be the number of a Slurm job. `megabytes` is by node. It gets a thread of root's."""
        path = self.slurm_path(path) if isinstance(path, int) else path
        daemon = Thread(list(self.cpus), runs=0, user=0, title=daemon_title)
        for below, members in (("step_0/slurm", [daemon]), ("step_0/user/task_0", threads)):
            ids = "\n".join(str(thread.tid) for thread in members)
            for controller in self.controllers:
                self.write_cgroup(
                    controller, f"{path}/{below}/{'tasks' if self.version == 1 else 'cgroup.threads'}", ids
                )
        for thread in (daemon, *threads):
            self.add_thread(thread)
        self.write_cgroup("cpuset", f"{path}/cpuset.cpus", listed(cpus))
        if self.version == 2:
            self.write_cgroup("cpu", f"{path}/cpu.max", f"{round(quota * 100000) if quota else 'max'} 100000")
        else:
            self.write_cgroup("cpu", f"{path}/cpu.cfs_quota_us", round(quota * 100000) if quota else -1)
            self.write_cgroup("cpu", f"{path}/cpu.cfs_period_us", 100000)
        self.write_cgroup("memory", f"{path}/memory.numa_stat", self.numa_stat(megabytes or {}))
        self.write_clocks(path, [daemon, *threads])
        self.jobs = self.jobs | {path: [daemon, *threads]}
        return path

    def add_thread(self, thread):
        self.write(f"/proc/{thread.tid}/cmdline", f"{thread.title}\0")
        ids = "\t".join([str(thread.user)] * 4)
        self.write(f"/proc/{thread.tid}/status", f"Uid:\t{ids}\nCpus_allowed_list:\t{listed(thread.cpus)}")

    def numa_stat(self, megabytes):
        """The last node has much page cache, which is not the job's data."""
        unit = PAGE if self.version == 1 else 1
        kinds = {"anon": megabytes, "file": {self.nodes[-1]: 9000}, "unevictable": {}}
        lines = []
        for kind, sizes in kinds.items():
            counts = [(sizes.get(node, 0) << 20) // unit for node in self.nodes]
            by_node = " ".join(f"N{node}={count}" for node, count in enumerate(counts))
            if self.version == 1:
                lines += [f"{kind}=7 N0=7", f"hierarchical_{kind}={sum(counts)} {by_node}"]
            else:
                lines += [f"{kind} {by_node}", f"{kind}_thp {by_node}"]
        return "\n".join(lines)

    def remove_job(self, path):
        self.jobs = {other: threads for other, threads in self.jobs.items() if other != path}
        for directory in self.directories(path):
            shutil.rmtree(directory)

    def write_clocks(self, path, threads):
        used = sum(thread.runs for thread in threads) * self.seconds
        if self.version == 2:
            self.write_cgroup("cpu", f"{path}/cpu.stat", f"usage_usec {round(used * 1e6)}\nuser_usec 0")
        else:
            self.write_cgroup("cpuacct", f"{path}/cpuacct.usage", round(used * 1e9))
        for thread in threads:
            clocks = (round(share * self.seconds * 1e9) for share in (thread.runs, thread.waits))
            self.write(f"/proc/{thread.tid}/schedstat", "{} {} 1".format(*clocks))

    def advance(self, seconds):
        """Sets all clocks to what they are after so many seconds."""
        self.seconds = seconds
        busy = dict.fromkeys(self.cpus, 0)
        for path, threads in self.jobs.items():
            self.write_clocks(path, threads)
            for thread in threads:
                for cpu in thread.cpus:
                    busy[cpu] += thread.runs / len(thread.cpus)
        ticks = {
            cpu: (round(100 * share * seconds), round(100 * (1 - share) * seconds))
            for cpu, share in busy.items()
        }
        lines = (f"cpu{cpu} {used} 0 0 {idle} 0 0 0 0 0 0" for cpu, (used, idle) in ticks.items())
        self.write("/proc/stat", "\n".join(lines))

    @contextlib.contextmanager
    def ticking(self):
        """Keeps the clocks running. Yields a lock that a change of jobs must hold."""
        is_over, lock, started_at = threading.Event(), threading.Lock(), time.monotonic()

        def tick():
            while not is_over.wait(0.01):
                with lock:
                    self.advance(time.monotonic() - started_at)

        ticker = threading.Thread(target=tick)
        ticker.start()
        try:
            yield lock
        finally:
            is_over.set()
            ticker.join()
