"""Each option that a command's help lists is accepted, in some use of that command."""

import json
import os
import re
import shlex
import subprocess

import pytest

from gpu_nodes import NVIDIA, GpuNode
from support import ROOT, TWO_SOCKETS, output, run

PLAN = f"--topology {TWO_SOCKETS}"
PROFILE = ROOT / "tests/data/profile-1.json"
EXPERIMENTS = "sweep scale numa latency sync smt jacobi stencil cg amr node".split()

# What an option is tried with. Most commands only plan, which is quick.
USUAL = {f"bench {name}": PLAN for name in EXPERIMENTS} | {
    "topo": "",
    "pin": f"-p {PLAN}",
    "pin --tune": f"-p {PLAN}",
    "perfctr": "true",
    "bench": f"-t copy {PLAN}",
    "bench cg": f"--rows 1000 {PLAN}",
    "bench model": "-t triad --bandwidth 1GB/s",
    "bench report": PROFILE,
    "bench compare": f"--fleet {PROFILE}",
    "bench check": "--baseline baseline.json",
}
BY_PLACEHOLDER = {
    "EXPR": "N:0",
    "SIZE": "1MB",
    "N": "1",
    "TIME": "10ms",
    "KERNEL": "copy",
    "GROUP": "page-faults",
    "MACHINE": TWO_SOCKETS,
    "LIST": "{cpu}",
    "POLICY": "interleave",
    "WHEN": "off",
    "PERCENT": "99",
    "BYTES": "32",
    "LIB": "libm.so",
    "MASK": "0x1",
    "TEXT": "fault",
    "REGEX": "rate",
    "COMMAND": "true",
    "PID": "{pid}",
}
BY_OPTION = {
    "--output": "out.json",
    "--vary": "A=1,2",
    "--launcher": "'srun -n {{ranks}}'",
    "--goal": "energy",
    "--input": "one.mtx",
    "--stores": "regular",
    "--level": "memory",
    "--mode": "shared",
    "--scheme": "blocked",
    "--schedule": "dynamic",
    "--runtime": "native",
    "--steal": "off",
    "--order": "kji",
    "--init": "cyclic",
    "--partitioner": "affinity",
    "--kind": "butterfly",
    "--shape": "even",
    "--migrate": "pull",
    "--overlap": "full",
    "--main": "now",
    "--export": "omp",
    "--ranks": "auto",
    "--msr-access": "1",
    "--bandwidth": "2GB/s",
    "--peak": "9GF/s",
    "--clock": "2GHz",
    "--block": "100x10x10",
    "--profile": PROFILE,
    "--blocks-per-side": "8",
    "--cells-per-side": "8",
}
ONE_RANK = "--ranks auto --local-size 1"
ONLY_RANK = {"PMI_RANK": "0", "MPI_LOCALRANKID": "0"}
MEASURED = "--measure --jacobi 20x20x20 -c N:0 --cache 1MB"
ROOFLINE = f"-m --roofline out.svg --profile {PROFILE} true"
ALONE = {
    "perfctr": [
        "--groups",
        "--events",
        "--search",
        "--info",
        "--doctor",
        "--dump-pmus",
        "--topology",
        "--allowed",
        "--stethoscope",
    ],
    "bench": ["--all", "--list", "--printdomains"],
}
# Whole command lines, for options that need others or exclude the usual ones.
DEVICE_OPTIONS = ("--gpus", "--gpus-per-rank", "--nics")
SPECIAL = {
    "pin": {
        "--verify": "--verify true",
        "--strict": "--verify --strict true",
        "--watch-only": "--watch-only true",
        "--status": "--status {pid}",
        "--pid": "--pid {pid} -c N:0",
        **dict.fromkeys(("--ranks", "--local-size"), f"-p {ONE_RANK}"),
        "--rank-timeout": f"-p {ONE_RANK} --rank-timeout 1s",
        **{name: f"-p {ONE_RANK} --gpus --gpus-per-rank 1 --nics" for name in DEVICE_OPTIONS},
    },
    "pin --tune": {"--resume": "--resume tuning.json -c N:0 --maximize 1 echo 1"},
    "perfctr": {
        **dict.fromkeys(("--roofline", "--profile"), ROOFLINE),
        **{name: f"{name} {{pid}} -S 1ms" for name in ("--pid", "--perfpid")},
        "--prometheus": "--prometheus out.prom -S 1ms",
        "--influx": "--influx -S 1ms",
        "--report": "--report rank.json",
        "--diff": f"--report {ROOT}/tests/data/analysis-1/job {ROOT}/tests/data/analysis-1/job --diff",
        "--predict": f"--analyze --predict {ROOT}/tests/data/two-sockets.xml true",
        "--explain": "--explain -g TIME",
        "--validate": "--validate -c N:0 -g page-faults",
        "--lint": f"--lint {ROOT}/groups/TIME.txt",
        **dict.fromkeys(("--ranks", "--local-size"), f"{ONE_RANK} true"),
        "--rank-timeout": f"{ONE_RANK} --rank-timeout 1s true",
        **{name: f"{ONE_RANK} --gpus --gpus-per-rank 1 --nics true" for name in DEVICE_OPTIONS},
        **dict.fromkeys(
            ("--jobs", "--job-cgroups", "--summaries"), "--jobs --job-cgroups a --summaries . --influx -S 1ms"
        ),
        "--top": "--top -h",  # It needs a terminal; see test_top.py.
        "--oversubscribe": f"{ONE_RANK} --oversubscribe true",
        "--counters-for": "-C N:0 --counters-for own-cpus true",
        "--main": "-C N:0 --main now true",
        "--skip": "-C N:0 --skip 0x1 true",
        **{name: f"-C N:0 {name} libm.so true" for name in ("--worker", "--helper")},
    },
    "bench": {name: f"-t copy {PLAN} {name} S0:1MB" for name in ("--workgroup", "--Workgroup")},
    "bench latency": {"--part": f"{PLAN} --part size"},
    "bench sync": {"--part": f"{PLAN} --part barrier"},
    "bench smt": {"--cpus": f"{PLAN} --cpus N"},
    "bench jacobi": {"--size": f"{PLAN} --size 50x50x50"},
    "bench stencil": {"--size": f"{PLAN} --size 64x64"},
    "bench cg": {"--matrix": f"{PLAN} --matrix one.mtx"},
    "bench model": {
        **dict.fromkeys(
            ("--measure", "--cpus", "--jacobi", "--samples", "--duration"), f"{MEASURED} --samples 1 -s 1ms"
        ),
        **dict.fromkeys(
            ("--scheme", "--block", "--cache"),
            "--jacobi 400x400x400 --scheme blocked --block 400x10x10 --cache 1MB",
        ),
        "--flops-per-cycle": "-t triad --clock 2GHz --flops-per-cycle 8",
    },
}
COMPANIONS = {
    "--steal": "--schedule queues",
    "--order": "--schedule dynamic",
    "--partitioner": "--runtime tbb",
    "--migrate": "--placement next-touch",
}


def listed_options(command):
    """{option: the placeholder of its value}"""
    text = output(*command.split(), "-h").split("\nOptions:\n")[1].split("\n\n")[0]
    return dict(re.findall(r"^ {2,6}(?:-\w, )*(--[\w-]+) ?(\S*)", text, re.MULTILINE))


def use_of(command, option, placeholder):
    if option in SPECIAL.get(command, {}):
        return SPECIAL[command][option]
    usual = "" if option in ALONE.get(command, []) else str(USUAL[command])
    if option in usual.split() or (option == "--test" and "-t" in usual.split()):
        return usual
    value = (BY_OPTION.get(option) or BY_PLACEHOLDER[placeholder]) if placeholder else ""
    return f"{option} {value} {COMPANIONS.get(option, '')} {usual}"


def baseline_of_absent_cpus():
    """A check against it has nothing to measure."""
    baseline = json.loads(PROFILE.read_text())
    clock = baseline["results"][0] | {"cpus": [8000], "clocks_hz": [1e9]}
    return json.dumps(baseline | {"results": [clock]})


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sleep", "1000"]) as process:
        yield process.pid
        process.kill()


def test_these_are_all_the_commands():
    listed = re.findall(r"^  ([a-z]+)  +\w", output("bench", "-h").split("Examples:")[0], re.MULTILINE)
    assert {f"bench {name}" for name in listed} == {command for command in USUAL if "bench " in command}


@pytest.mark.parametrize("command", USUAL)
def test_every_listed_option_works(command, sleeper, tmp_path):
    (tmp_path / "one.mtx").write_text("%%MatrixMarket matrix array real general\n1 1\n1\n")
    (tmp_path / "baseline.json").write_text(baseline_of_absent_cpus())
    output("perfctr", "-o", tmp_path / "rank.json", "true", env=ONLY_RANK)
    if command == "pin --tune":
        output(*"pin --tune -o tuning.json -c N:0 --maximize 1 echo 1".split(), cwd=tmp_path)
    node = GpuNode(tmp_path / "root", NVIDIA)
    node.add_card("eth0", 0)
    environments = {"--ranks": ONLY_RANK, "--gpus": node.env}
    options = listed_options(command)
    assert {"--json", "--output", "--help"} <= set(options)
    # Any verdict of the check is a success here, and so is a finding.
    accepted = (0, 1, 2) if command == "bench check" else (0, 1)
    refused = {}
    for use in sorted({use_of(command, *option) for option in options.items()}):
        words = shlex.split(use.format(pid=sleeper, cpu=0 if PLAN in use else min(os.sched_getaffinity(0))))
        environment = {name: value for word in words for name, value in environments.get(word, {}).items()}
        result = run(*command.split(), *words, cwd=tmp_path, env=environment)
        if result.returncode not in accepted:
            refused[use] = result.stderr or result.stdout
    assert not refused, "".join(f"{use}: {said}" for use, said in refused.items())


@pytest.mark.parametrize("command", ["bench check", "bench report", "bench compare"])
def test_a_command_that_cannot_plan_does_not_offer_it(command):
    assert not {"--topology", "--allowed"} & set(listed_options(command))
