"""Hybrid jobs under Open MPI and a real Slurm on ring4, with the monitor and the examples in packaging/."""

import re

import pytest

import probes
from fake_pmus import CPUS
from gpu_nodes import NVIDIA, GpuNode
from guest.boot import boot
from jobs import OPEN_MPI, hybrid, open_mpi_is_before_5, places, series
from probes import in_order, masks
from support import ARCHITECTURE, BIN, ROOT, program, unpacked

# The first CPU of each core: two cores on each of four nodes.
RANKS_ON_NODES = {
    (rank, thread): ([4 * rank + 2 * thread], [rank]) for rank in range(4) for thread in range(2)
}
WAIT = 'until_sample() { until grep -qs "$1" /tmp/textfiles/node.prom; do sleep 0.1; done; }'
# A second copy would come from a wrapper, 0.2 s after the first.
COUNT_SIGNALS = """trap 'seen=$((seen + 1))' USR1; echo $SLURM_JOB_ID >job-id
    until [ -n "$seen" ]; do sleep 0.1; done; for turn in 1 2 3 4; do sleep 0.5; done; echo $seen"""
# Prints where it is, and a figure by which the plain launch of one rank with two threads is far the best.
TUNED_RANK = """PROBE >places.$SLURM_NTASKS$OMP_NUM_THREADS.$SLURM_PROCID.$$
    read -r _ policy _ </proc/self/numa_maps
    case $OMP_WAIT_POLICY.$policy in passive.default) ;; *) echo rate 1; exit ;; esac
    grep -q 'THP_enabled:.0' /proc/self/status && echo rate 1 || echo rate $((100 * OMP_NUM_THREADS))"""

# Busy emulated CPUs take turns of 0.1 s, in which a thread may never meet its rival. One CPU alone runs on.
FIRST_CLOCK_ONLY = """import json, sys
profile = json.load(sys.stdin)
clock = next(each for each in profile["results"] if each["part"] == "clock")
del clock["cpus"][1:], clock["clocks_hz"][1:]
json.dump(profile, sys.stdout)"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    packages = unpacked(ARCHITECTURE, "slurmd", "slurmctld", "slurm-client", "munge")
    examples, openmp = ROOT / "packaging/slurm", program("hybrid.c", "hybrid", "-fopenmp")
    hooks = f"Prolog={examples}/prologue.sh Epilog={examples}/epilogue.sh"
    mpirun = " ".join(OPEN_MPI) + " --mca if_base_retain_loopback 1 --mca oob_tcp_if_include lo -np 4"
    directory = tmp_path_factory.mktemp("slurm")
    (directory / "likwid-mpirun").symlink_to(BIN / "pin")
    # Real devices stand in for the GPUs, so that the kernel's device cgroup can withhold the first two.
    gpus = GpuNode(directory / "gpus", NVIDIA, usable=())
    (gpus.root / "dev").mkdir()
    for minor, device in enumerate(("zero", "zero", "full", "full")):
        (gpus.root / f"dev/nvidia{minor}").symlink_to(f"/dev/{device}")
    gpu_plan = f"NUMAWISE_SYSROOT={gpus.root} pin -p --json --ranks P:{CPUS[0]}_ --gpus --local-size 1"
    count_signals = directory / "count-signals.sh"
    count_signals.write_text(COUNT_SIGNALS)
    (directory / "tuned.sh").write_text(TUNED_RANK.replace("PROBE", str(openmp)))
    commands = {
        "start": f"{ROOT}/tests/rig/slurm-in-guest {packages} {hooks}",
        "exported": f"srun -n1 -c16 --cpu-bind=$(pin -c M2:0-1@13 --export slurm) {probes.threads()} alone",
        "inside": f"srun -n1 -c16 --cpu-bind=mask_cpu:0xf0 pin -c 1,0 {probes.threads()} pool 1",
        "srun": f"srun -n4 -c4 --mpi=pmi2 pin --ranks auto {hybrid('mpich')}",
        "mpirun": f"{mpirun} --map-by socket --bind-to socket pin --ranks auto {hybrid()}",
        "bound": "srun -n1 -c16 --cpu-bind=map_cpu:2 pin --ranks N:1:8 true",
        "unbound": "srun -n1 -c16 $(grep -o -e '--cpu-bind=[a-z]*' bound.err) pin --ranks N:1:8 true",
        "alias": f"salloc -Q -n4 -c4 ./likwid-mpirun -nperdomain M:1:2 -g page-faults {openmp}",
        "tuned": """salloc -Q -n1 -c16 pin --tune --json -c P:2,8 --maximize rate \
            --launcher 'srun -n {ranks} -c 1 --overcommit --cpu-bind=none' sh tuned.sh""",
        "tuned_places": "cat places.21.*; echo threads; cat places.12.*",
        "signal": f"""srun -n1 perfctr -o counts.json pin --verify -o places.json sh {count_signals} &
            until [ -s job-id ]; do sleep 0.2; done; scancel --signal=USR1 $(cat job-id).0; wait $!""",
        "all_gpus": gpu_plan,
        "some_gpus": f"""set -e; mkdir /tmp/devices; mount -t cgroup -o devices none /tmp/devices
            mkdir /tmp/devices/job; echo 'c 1:7 rwm' >/tmp/devices/job/devices.deny
            sh -c 'echo $$ >/tmp/devices/job/tasks; {gpu_plan}' """,
        "job": f"""{WAIT}
            mkdir -p /tmp/textfiles /etc/numawise
            printf 'PATH={BIN}:$PATH NUMAWISE_USER=root NUMAWISE_TOLERANCE=99\\n' >/etc/default/numawise
            perfctr -t 1s --prometheus /tmp/textfiles/node.prom & monitor=$!
            until_sample 'released 0'
            printf '%s\\n' '{WAIT}' "until_sample 'released 1'; exec {openmp}" >rank.sh
            sbatch -Q -o job.txt {examples}/job.sh sh rank.sh
            while squeue -h | grep -q .; do sleep 1; done
            until_sample 'released 0'; kill $monitor; cat job.txt || tail /tmp/slurm*.log""",
        "profile": "bench node --json -c M:scatter:4 --size 1MB -s 1ms --samples 1 "
        "| tee /etc/numawise/node.json",
        "healthy": "bench check --baseline /etc/numawise/node.json --tolerance 99",
        # slurmd confines itself to specialised cores by its mask, or by a cgroup.
        "specialised": f"""cp /etc/default/numawise defaults
            echo 'logger() {{ echo "$3"; }}' >>/etc/default/numawise
            prologue() {{ SLURM_JOB_ID=98 "$@" {examples}/prologue.sh; echo $?; rm /run/numawise-jobs/98; }}
            prologue taskset -c 15
            cgroups=/sys/fs/cgroup; echo +cpuset >$cgroups/cgroup.subtree_control; mkdir $cgroups/slurmd
            /usr/bin/python3 -BIS -c '{FIRST_CLOCK_ONLY}' </etc/numawise/node.json >/tmp/cpu0.json
            taskset -c 0 sh -c 'while :; do :; done' & stray=$!
            echo 15 >$cgroups/slurmd/cpuset.cpus; echo 0 >$cgroups/slurmd/cgroup.procs
            prologue env NUMAWISE_BASELINE=/tmp/cpu0.json
            kill $stray; cp defaults /etc/default/numawise; echo $stray""",
        "drained": f"""echo 0 >/sys/devices/system/cpu/cpu15/online
            bench check --baseline /etc/numawise/node.json --tolerance 99
            SLURM_JOB_ID=99 {examples}/prologue.sh""",
    }
    outcomes = boot(directory, "ring4", commands, environment={"UCX_TLS": "posix,self"})
    outcomes["start"].text()
    return outcomes


def test_srun_accepts_the_exported_mask(slurm):
    assert masks(slurm["exported"].text()) == {"t0": [8, 10, 13]}


def test_a_signal_from_scancel_arrives_once_through_two_wrappers(slurm):
    assert slurm["signal"].text() == "1\n"


def test_a_plain_list_counts_within_sruns_binding(slurm):
    assert masks(slurm["inside"].text()) == in_order([6, 4])


def test_ranks_stay_within_sruns_binding(slurm):
    found = places(slurm["srun"].text())
    assert sorted(found) == sorted(RANKS_ON_NODES) and sorted(found.values()) == sorted(
        RANKS_ON_NODES.values()
    )
    assert all(found[rank, 0][1] == found[rank, 1][1] for rank in range(4))


def test_ranks_that_mpirun_binds_to_one_socket_end_up_apart(slurm):
    nodes = [0, 2, 1, 3] if open_mpi_is_before_5() else [0, 1, 2, 3]  # It numbers the ranks differently.
    assert places(slurm["mpirun"].text()) == {
        (rank, thread): RANKS_ON_NODES[nodes[rank], thread] for rank, thread in RANKS_ON_NODES
    }


def test_the_advice_names_sruns_option_and_it_helps(slurm):
    assert slurm["bound"].status == 125 and "start srun with --cpu-bind=none" in slurm["bound"].stderr
    assert slurm["unbound"].text() == "" and "pin:" not in slurm["unbound"].stderr


def test_likwid_mpirun_goes_through_srun(slurm):
    text = slurm["alias"].text()
    assert places(text) == RANKS_ON_NODES and "4 of 4" in text and "page-faults" in text


def test_tuning_searches_ranks_and_threads_through_srun(slurm):
    result = slurm["tuned"].json()
    assert not any(trial["failure"] for trial in result["history"])
    assert (result["baseline"]["ranks"], result["best"]["ranks"], result["best"]["cpus"]) == (2, 1, [2, 8])
    assert result["gain"]["median"] == pytest.approx(2)
    ranks, threads = map(places, slurm["tuned_places"].text().split("threads"))
    assert ranks == {(0, 0): ([2], [0]), (1, 0): ([8], [2])}
    assert {thread: cpus for thread, (cpus, _) in threads.items()} == {(0, 0): [2], (0, 1): [8]}


def test_gpus_that_a_device_cgroup_withholds_are_not_counted(slurm):
    chosen = [
        slurm[name].json()["ranks"][0]["environment"]["CUDA_VISIBLE_DEVICES"]
        for name in ("all_gpus", "some_gpus")
    ]
    assert chosen == ["2", "0"]


def test_the_example_job_runs_while_the_monitor_stands_back(slurm):
    text = slurm["job"].text()
    assert places(text) == RANKS_ON_NODES and "4 of 4" in text and "page-faults" in text
    assert "The job has 4 ranks on 1 host" in text and re.search(r"\| +r3!? ", text)


def test_a_profile_maps_every_node_and_the_prologue_refuses_a_missing_cpu(slurm):
    cells = [result for result in slurm["profile"].json()["results"] if result["part"] == "numa"]
    assert len(cells) == 16 and all(cell["verified"] and cell["share_on_memory_node"] == 1 for cell in cells)
    assert slurm["healthy"].text() == "OK: 4 CPUs and 4 NUMA nodes are as in the baseline\n"
    assert slurm["drained"].text(1) == "CRITICAL: CPU 15 is missing\n"


def test_the_prologue_checks_from_specialised_cores_and_does_not_drain_a_busy_node(slurm):
    lines = slurm["specialised"].text().splitlines()
    masked, (verdict, confined, stray) = lines[0], lines[-3:]
    assert (masked, confined) == ("0", "0") and not any("UNKNOWN" in line for line in lines)
    assert f"WARNING: other work keeps CPU 0 busy: process {stray} (sh, user root" in verdict


def test_the_monitor_follows_cpus_and_survives_a_full_disk(tmp_path):
    switch, wait = (
        "/sys/devices/system/cpu/cpu3/online",
        WAIT + "\nfresh() { rm /tmp/textfiles/node.prom; until_sample timestamp; }",
    )
    script = f"""{wait}
        keep() {{ fresh; fresh; cp /tmp/textfiles/node.prom $1; }}
        work() {{ keep $1-before; taskset -c 3 {probes.threads()} alone >/dev/null; keep $1-after; }}
        mkdir /tmp/textfiles; mount -t tmpfs -o size=256k none /tmp/textfiles
        perfctr -t 200ms --prometheus /tmp/textfiles/node.prom 2>said & monitor=$!
        until_sample timestamp
        echo 0 >{switch}; fresh; keep offline
        echo 1 >{switch}; fresh; work back
        kill -STOP $monitor; echo 0 >{switch}; sleep 0.3; echo 1 >{switch}; kill -CONT $monitor
        fresh; work unseen
        kill -STOP $monitor; cat /dev/zero >/tmp/textfiles/filler; kill -CONT $monitor
        until grep -q 'No space' said; do sleep 0.1; done; cp /tmp/textfiles/node.prom full
        rm /tmp/textfiles/filler; fresh; kill $monitor; wait $monitor"""
    boot(tmp_path, "pair", {"monitor": script})["monitor"].text()
    samples = {path.name: series(path.read_text()) for path in tmp_path.iterdir() if path.is_file()}
    faults = 'page_faults_total{cpu="3"}'
    assert faults not in samples["offline"] and 'page_faults_total{cpu="2"}' in samples["offline"]
    for name in ("back", "unseen"):
        assert samples[f"{name}-after"][faults] > samples[f"{name}-before"][faults] + 20
    assert samples["full"]['cpu_info{cpu="3",socket="1",node="1"}'] == 1
    assert all(
        0
        < samples["full"][f'memory_free_bytes{{node="{node}"}}']
        < samples["full"][f'memory_size_bytes{{node="{node}"}}']
        for node in (0, 1)
    )
