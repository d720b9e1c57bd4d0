"""Made-up profiles of machines that are not here: the real plan and topology, with figures from a formula."""

import copy
import random

EIGHT_NODES = "package:2 l3:4(size=32MB) [numa(memory=64GB)] l2:16(size=1MB) l1d:1(size=32kB) core:1 pu:2"
CORE_BYTES_PER_S = {"L1": 200e9, "L2": 80e9, "L3": 40e9, "memory": 12e9}
LATENCY_S = {"L1": 1.5e-9, "L2": 5e-9, "L3": 15e-9, "memory": 100e-9}
NODE_BYTES_PER_S = 45e9
CLOCK_HZ = 3e9
# Numbers that an update asks for. clstore is credited with a whole line.
STREAMS = {"load": 1, "sum": 1, "store": 1, "daxpy": 3, "triad": 4, "triad_div": 4, "clstore": 8}


def summary(median, spread=0.02):
    shares = {"median": 0, "min": -2, "max": 2, "p05": -1.8, "p25": -0.5, "p75": 0.5, "p95": 1.8}
    figures = {key: median * (1 + share * spread) for key, share in shares.items()}
    return figures | {"ci95": [median * (1 - spread), median * (1 + spread)], "samples": 9}


def figures_for(run, nodes):
    part, threads = run["part"], len(run["cpus"])
    if part == "clock":
        return {"cycles_per_s": summary(CLOCK_HZ) | {"samples": threads}, "clocks_hz": [CLOCK_HZ] * threads}
    if part == "peak":
        lanes = max(1, run["vector_bytes"] // (4 if run["precision"] == "single" else 8))
        return {"variant": "peakflops", "flops_per_s": summary(4 * lanes * CLOCK_HZ * threads)}
    if part == "barrier":
        cycles = (300 if run["runtime"] == "native" else 900) * threads**0.5
        return {"library": run["runtime"], "cycles": summary(cycles), "latency_s": summary(cycles / CLOCK_HZ)}
    if part == "loaded":
        return {"latency_s": summary(1.5 * LATENCY_S["memory"]), "bytes_per_s": summary(NODE_BYTES_PER_S)}
    if run["name"] == "chase":
        return {"latency_s": summary(LATENCY_S[run["level"]])}
    level = run.get("level", "memory")
    rate = CORE_BYTES_PER_S[level] * threads
    if level == "memory":
        rate = min(rate, NODE_BYTES_PER_S * (nodes if part in ("level", "mix") else 1))
    streams = STREAMS.get(run["name"], 2)
    figures = {"variant": run["name"], "bytes_per_update": 8 * streams, "write_allocate_bytes_per_update": 0}
    if part == "numa":
        sides = {node * 2 // nodes for node in (run["cpu_node"], run["memory_node"])}
        slowness = 1 if run["is_local"] else 1.2 if len(sides) == 1 else 2.1
        figures["latency_s"], rate = summary(LATENCY_S["memory"] * slowness), rate / slowness
    return figures | {"bytes_per_s": summary(rate)}


def made_up_profile(document, machine=EIGHT_NODES):
    """`document` runs a tool and returns its JSON."""
    topology = document("topo", "--topology", machine)
    runs = document("bench", "node", "--topology", machine)["runs"]
    outcome = {"verified": True, "clock_hz": CLOCK_HZ, "warnings": []}
    cpus = [cpu["id"] for cpu in topology["cpus"]]
    return {
        "schema": "numawise.profile/1",
        "machine": {"host": "made-up", "cpu": "Made-up CPU", "kernel": "6.1.0", "allowed_cpus": cpus},
        "fingerprint": topology["fingerprint"],
        "cpus": cpus,
        "topology": topology,
        "experiment": "node",
        "complete": True,
        "results": [run | outcome | figures_for(run, len(topology["numa_nodes"])) for run in runs],
    }


def changed(profile, factor, key="bytes_per_s", where=lambda result: True):
    """A copy in which some figures are multiplied. `factor` may be a function that gives one each time."""
    profile = profile | {"results": copy.deepcopy(profile["results"])}
    for result in profile["results"]:
        if key in result and where(result):
            scale, figure = factor() if callable(factor) else factor, result[key]
            for name in ("median", "min", "max", "p05", "p25", "p75", "p95"):
                figure[name] *= scale
            figure["ci95"] = figure["ci95"] and [end * scale for end in figure["ci95"]]
    return profile


def sibling(profile, host, seed):
    """Another node of the same build, a percent or so apart."""
    generator = random.Random(seed)
    other = changed(profile, lambda: generator.gauss(1, 0.01))
    return other | {"machine": profile["machine"] | {"host": host}}
