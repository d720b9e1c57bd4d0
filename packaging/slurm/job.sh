#!/bin/sh
# A hybrid job that is pinned, checked, measured and summed up. usage: sbatch job.sh PROGRAM [ARGUMENT...]
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
set -eu

results=run-$SLURM_JOB_ID
mkdir "$results"

# Without Slurm's binding, the ranks divide the whole node among them, and each gets a thread on each of its cores.
# If the job has GPUs, as after sbatch --gpus-per-node=4, each rank gets the nearest.
srun --cpu-bind=none perfctr --ranks auto ${SLURM_GPUS_ON_NODE:+--gpus} --verify -g "${GROUP:-SOFTWARE}" \
  -o "$results/%h.%r.json" "$@"
perfctr --report "$results"
