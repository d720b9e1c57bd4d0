#!/bin/sh
# Slurm's Prolog: checks an idle node against its baseline, and has the monitor leave the counters to the job.
set -u
PATH=/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[ ! -r /etc/default/numawise ] || . /etc/default/numawise
baseline=${NUMAWISE_BASELINE:-/etc/numawise/node.json}
jobs=/run/numawise-jobs

# With CoreSpecCount, CpuSpecList or MemSpecLimit, slurmd confines itself and so this script: by a cgroup under
# task/cgroup, and else by its CPU mask. The check needs the whole node, so its subshell leaves both.
check_whole_node() (
  for root in /sys/fs/cgroup /sys/fs/cgroup/cpuset /sys/fs/cgroup/memory; do
    [ ! -w "$root/cgroup.procs" ] || echo 0 >"$root/cgroup.procs"
  done
  exec taskset -c "$(cat /sys/devices/system/cpu/online)" bench check --baseline "$baseline" \
    --tolerance "${NUMAWISE_TOLERANCE:-25}" ${NUMAWISE_DRAIN_BUSY:+--strict}
)

mkdir -p "$jobs"
# Prologues and epilogues of jobs that share the node may run at once.
exec 9<"$jobs"
flock 9

# Beside another job, the check would measure that job.
if [ -z "$(ls "$jobs")" ] && [ -r "$baseline" ]; then
  verdict=$(check_whole_node 2>&1)
  status=$?
  [ "$status" -eq 0 ] || logger -t numawise "$verdict"
  # A failing prologue drains the node, and Slurm queues the job again. That is for a broken node, and for a
  # busy one only if NUMAWISE_DRAIN_BUSY is set.
  [ "$status" -ne 2 ] || exit 1
fi

: >"$jobs/$SLURM_JOB_ID"
[ -n "${NUMAWISE_KEEP_COUNTERS:-}" ] || pkill -USR1 -u "${NUMAWISE_USER:-numawise}" -f '^[^ ]*perfctr .*--(prometheus|influx)'
exit 0
