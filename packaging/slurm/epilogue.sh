#!/bin/sh
# Slurm's Epilog: gives the counters back to the monitor when the node's last job has ended.
set -u
PATH=/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[ ! -r /etc/default/numawise ] || . /etc/default/numawise
jobs=/run/numawise-jobs

mkdir -p "$jobs"
exec 9<"$jobs"
flock 9

rm -f "${jobs:?}/$SLURM_JOB_ID"
[ -n "$(ls "$jobs")" ] || pkill -USR2 -u "${NUMAWISE_USER:-numawise}" -f '^[^ ]*perfctr .*--(prometheus|influx)'
exit 0
