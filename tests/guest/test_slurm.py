"""pin beside a real Slurm on ring4."""

import os

import pytest

import probes
from guest.boot import boot
from probes import in_order, masks
from support import ROOT, unpacked


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    architecture = "arm64" if os.uname().machine == "aarch64" else "amd64"
    packages = unpacked(architecture, "slurmd", "slurmctld", "slurm-client", "munge")
    commands = {
        "start": f"{ROOT}/tests/rig/slurm-in-guest {packages}",
        "exported": f"srun -n1 -c16 --cpu-bind=$(pin -c M2:0-1@13 --export slurm) {probes.threads()} alone",
        "inside": f"srun -n1 -c16 --cpu-bind=mask_cpu:0xf0 pin -c 1,0 {probes.threads()} pool 1",
    }
    outcomes = boot(tmp_path_factory.mktemp("slurm"), "ring4", commands)
    outcomes["start"].text()
    return outcomes


def test_srun_accepts_the_exported_mask(slurm):
    assert masks(slurm["exported"].text()) == {"t0": [8, 10, 13]}


def test_a_plain_list_counts_within_sruns_binding(slurm):
    assert masks(slurm["inside"].text()) == in_order([6, 4])
