# Rules for Prometheus, on the series of perfctr --jobs. List this file under rule_files.
# An alert fires when a job has wasted the node for 15 minutes, and ends soon after the waste or with the job.
groups:
  - name: numawise-jobs
    rules:
      - alert: JobLeavesCoresIdle
        expr: avg_over_time(numawise_job_finding{kind="unused_cores"}[10m]) > 0.9 and numawise_job_finding
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} on {{ $labels.instance }} leaves most of its cores idle"
      - alert: JobThreadsShareCores
        expr: avg_over_time(numawise_job_finding{kind="shared_core"}[10m]) > 0.9 and numawise_job_finding
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} on {{ $labels.instance }} has its threads bound to too few of its cores"
      - alert: JobHasTooManyThreads
        expr: avg_over_time(numawise_job_finding{kind="oversubscribed"}[10m]) > 0.9 and numawise_job_finding
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} on {{ $labels.instance }} has more busy threads than CPUs"
      - alert: JobMemoryIsRemote
        expr: avg_over_time(numawise_job_finding{kind="remote_pages"}[10m]) > 0.9 and numawise_job_finding
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} on {{ $labels.instance }} has its memory away from its CPUs"
      - alert: JobMemoryIsOnOneNode
        expr: avg_over_time(numawise_job_finding{kind="uneven_pages"}[10m]) > 0.9 and numawise_job_finding
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} on {{ $labels.instance }} has nearly all its memory on one of its NUMA nodes"
      - alert: NumawiseMonitorHasStopped
        expr: time() - numawise_last_sample_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "The series of {{ $labels.instance }} are more than 5 minutes old"
