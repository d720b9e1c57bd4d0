#!/bin/sh
# Slurm's Epilog: leaves the user a summary of the job, and gives the counters back to the monitor when the node's
# last job has ended.
set -u
PATH=/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[ ! -r /etc/default/numawise ] || . /etc/default/numawise
jobs=/run/numawise-jobs
summary=${NUMAWISE_SUMMARIES:-/run/numawise-summaries}/$SLURM_JOB_ID.txt

# It is written with the user's rights, since the directory is the user's. Each node of a job adds its own part.
if [ -f "$summary" ] && [ ! -L "$summary" ] && [ -n "${SLURM_JOB_WORK_DIR:-}" ]; then
  timeout -s KILL 10 setpriv --reuid "$SLURM_JOB_UID" --regid "$SLURM_JOB_GID" --init-groups \
    tee -a "$SLURM_JOB_WORK_DIR/efficiency-$SLURM_JOB_ID.txt" <"$summary" >/dev/null
fi
rm -f "$summary"

mkdir -p "$jobs"
exec 9<"$jobs"
flock 9

rm -f "${jobs:?}/$SLURM_JOB_ID"
[ -n "$(ls "$jobs")" ] || pkill -USR2 -u "${NUMAWISE_USER:-numawise}" -f '^[^ ]*perfctr .*--(prometheus|influx)'
exit 0
