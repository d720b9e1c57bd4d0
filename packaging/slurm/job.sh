#!/bin/sh
# A hybrid job that is pinned, measured and summed up. usage: sbatch job.sh PROGRAM [ARGUMENT...]
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
set -eu

results=run-$SLURM_JOB_ID
mkdir "$results"

# Without Slurm's binding, the ranks divide the whole node among them, and each gets a thread on each of its cores.
srun --cpu-bind=none perfctr --ranks auto -g "${GROUP:-SOFTWARE}" -o "$results/%h.%r.json" "$@"
perfctr --report "$results"
