#include "perfctr/jobs.hpp"

#include "affinity/processes.hpp"
#include "base/format.hpp"
#include "common/status_reason.hpp"
#include "counters/group_catalog.hpp"
#include "counters/sampler.hpp"

namespace numawise {
namespace {

constexpr double default_job_seconds = 1;

/// The jobs, and the counters of the chosen groups on all CPUs.
class CountedJobs {
 public:
  CountedJobs(const Tool& tool, const PerfctrOptions& options) {
    if (!options.request.groups.empty()) {
      raise_descriptor_limit();
      sampler_.emplace(load_groups(options.request.groups, CounterHost(false), tool), Target(), topology,
                       topology.online_cpus().ids());
    }
    watch_.emplace(options.jobs.patterns, topology);
  }

  JobInterval look() {
    Snapshot unused;
    SeriesTotals totals;
    if (sampler_) sampler_->take(unused, totals);
    return watch_->look(topology, sampler_ ? &*sampler_ : nullptr);
  }

  const Topology topology = load_topology({});

 private:
  std::optional<Sampler> sampler_;
  std::optional<JobWatch> watch_;
};

void note_if_empty(const Tool& tool, const JobInterval& interval) {
  if (!interval.jobs.empty()) return;
  tool.note(
      "no cgroup is that of a job of Slurm or PBS; name others with --job-cgroups PATTERN, or see the "
      "processes with --top");
}

void write_timeline(const Output& output, Report head, CountedJobs& jobs, double seconds, EventLoop& loop) {
  const bool is_json = output.format() == Output::Format::json;
  OutputStream stream(output);
  JsonStream json;
  JobInterval last;
  if (is_json) stream.write(JsonStream::open(head, "timeline"));
  loop.every(seconds, [&] {
    last = jobs.look();
    head.blocks = job_blocks(last);
    stream.write(is_json                                  ? json.item(to_value(last))
                 : output.format() == Output::Format::csv ? to_csv(head)
                                                          : to_text(head) + '\n');
    if (stream.has_failed()) loop.stop();
  });
  loop.run();
  if (is_json) stream.write(JsonStream::close(json_members(last)));
  stream.finish();
}

}  // namespace

int list_jobs(const Tool& tool, const PerfctrOptions& options) {
  const Output output(tool);
  EventLoop loop;
  loop.stop_on_interrupt();
  CountedJobs jobs(tool, options);
  Report report{"jobs", {{"machine", to_value(read_machine_settings(jobs.topology))}}};
  if (const std::optional<double> seconds = options.request.interval_seconds) {
    write_timeline(output, report, jobs, *seconds, loop);
    return 0;
  }
  loop.after(options.request.duration_seconds.value_or(default_job_seconds), [&] { loop.stop(); });
  loop.run();
  const JobInterval interval = jobs.look();
  note_if_empty(tool, interval);
  std::ranges::move(json_members(interval), std::back_inserter(report.data));
  report.blocks = job_blocks(interval);
  output.write(report);
  std::vector<std::string> findings;
  for (const Job& job : interval.jobs) {
    if (!job.findings.empty()) findings.push_back(text("job {}: {}", job.id, job.finding_kinds()));
  }
  return status_because(tool, options.strict && !findings.empty() ? status_finding : 0, findings);
}

}  // namespace numawise
