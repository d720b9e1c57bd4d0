#include "jobs/job_monitor.hpp"

#include <algorithm>
#include <cmath>

#include "base/deferred_signals.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

std::string duration_text(double seconds) {
  if (seconds >= 7200) return text("{:.1f} hours", seconds / 3600);
  return seconds >= 120 ? text("{:.0f} minutes", seconds / 60) : text("{:.0f} seconds", seconds);
}

void add_metrics(Snapshot& snapshot, const Job& job, const Labels& labels) {
  for (const JobGroup& group : job.groups) {
    for (const JobMetric& metric : group.metrics) {
      if (!metric.total.value) continue;
      const SeriesName name = name_for_metric(metric.name, metric.is_event ? "" : metric.unit);
      snapshot.add(text("job_{}", name.name),
                   text("'{}' over the job's CPUs in the last interval, unless other jobs have a part in it.",
                        metric.name),
                   labels, *metric.total.value * name.factor);
    }
  }
}

void add_job(Snapshot& snapshot, const Job& job, const JobTotals& totals) {
  Labels labels{{"job_id", job.id}, {"user", job.user.empty() ? "n/a" : job.user}};
  const auto add = [&](const char* name, const char* help, std::optional<double> value,
                       std::optional<Labels::value_type> more = {}) {
    if (!value) return;
    if (more) labels.push_back(std::move(*more));
    snapshot.add(name, help, labels, *value);
    if (more) labels.pop_back();
  };
  add("job_cpus", "The CPUs that the job holds, or its quota if that is less.", job.held_cpus());
  add("job_cores", "The cores of those CPUs.", job.held_cores());
  add("job_used_cpus", "The CPUs that the job kept busy in the last interval.", job.used_cpus.value);
  if (totals.seconds > 0)
    add("job_cpu_seconds_total", "The job's CPU time while it was watched.", totals.cpu_seconds);
  add("job_waiting_seconds_total", "The time for which its threads waited for a CPU.",
      totals.waiting_seconds);
  if (job.load)
    add("job_busy_threads", "Its threads that ran, or waited for a CPU, for a quarter of the last interval.",
        static_cast<double>(job.load->busy_threads));
  for (const auto& [node, bytes] : job.memory_bytes.value_or(std::map<int, std::uint64_t>()))
    add("job_memory_bytes", "The job's own data on a NUMA node, without the page cache.",
        static_cast<double>(bytes), std::pair("node", node));
  add("job_remote_memory_ratio", "The share of that data that is away from the job's CPUs.",
      job.remote_share.value);
  for (const int socket : job.shared_sockets)
    add("job_shared_socket_info", "The job shares this socket, so the socket's figures are not the job's.", 1,
        std::pair("socket", socket));
  const auto kinds = names_of(JobFinding::Kind());
  for (std::size_t i = 0; i < kinds.size() && job.used_cpus.value; ++i) {
    const bool holds =
        std::ranges::count(job.findings, static_cast<JobFinding::Kind>(i), &JobFinding::kind) > 0;
    add("job_finding", "1 if the job had this kind of waste in the last interval.", holds ? 1 : 0,
        std::pair("kind", kinds.at(i)));
  }
  add_metrics(snapshot, job, labels);
}

}  // namespace

bool JobTotals::has_changed(const Job& job) const {
  if (core_seconds == 0) return true;
  const double mean_cpus = cpu_seconds / seconds;
  const std::uint64_t peak = peak_memory_bytes.value_or(0);
  return std::abs(job.used_cpus.value.value_or(mean_cpus) - mean_cpus) > job.held_cores() / 10 ||
         job.total_memory_bytes() > peak + peak / 100 ||
         !std::ranges::all_of(job.findings,
                              [&](const JobFinding& each) { return findings.contains(each.kind); });
}

void JobTotals::add(const Job& job, double interval_seconds) {
  if (job.memory_bytes && peak_memory_bytes <= job.total_memory_bytes()) {
    peak_memory_bytes = job.total_memory_bytes();
    remote_share_at_peak = job.remote_share.value;
  }
  if (!job.used_cpus.value) return;
  seconds += interval_seconds;
  cpu_seconds += *job.used_cpus.value * interval_seconds;
  core_seconds += job.held_cores() * interval_seconds;
  if (job.load) waiting_seconds = waiting_seconds.value_or(0) + job.load->waiting * interval_seconds;
  for (const JobFinding& finding : job.findings)
    findings[finding.kind] = {findings[finding.kind].first + interval_seconds, finding};
}

std::string JobTotals::summary(const Job& job) const {
  constexpr double least_named_share = 0.25;
  Fields fields{"Summary"};
  fields.rows.emplace_back("CPUs in use",
                           text("{:.1f} on average, of {} cores ({:.0f}%)", cpu_seconds / seconds,
                                brief(core_seconds / seconds), 100 * cpu_seconds / core_seconds));
  fields.rows.emplace_back(
      "Waiting for a CPU",
      waiting_seconds ? text("{:.1f} threads on average", *waiting_seconds / seconds) : "n/a");
  fields.rows.emplace_back(
      "Memory", peak_memory_bytes
                    ? text("at most {}, of which {} was on other NUMA nodes",
                           short_size_text(*peak_memory_bytes), Cell::percent(remote_share_at_peak).shown)
                    : "n/a");
  std::vector<Block> advice;
  for (const auto& [kind, entry] : findings) {
    if (entry.first < least_named_share * seconds) continue;
    advice.emplace_back(
        Advice{text("{}, for {:.0f}% of the time", to_value(kind).shown(), 100 * entry.first / seconds),
               entry.second.text, entry.second.remedy});
  }
  if (advice.empty()) fields.rows.emplace_back("Findings", "none");
  Report report{.blocks = {wrapped_lines(text("Job {} on {}, watched for {}", job.id, host_name(),
                                              duration_text(seconds))),
                           fields}};
  report.blocks.insert(report.blocks.end(), advice.begin(), advice.end());
  return to_text(report);
}

JobMonitor::JobMonitor(JobRequest request, const Topology& topology, double interval_seconds,
                       const Messages& messages)
    : request_(std::move(request)),
      interval_seconds_(interval_seconds),
      messages_(messages),
      watch_(request_.patterns, topology) {
  if (request_.summary_directory) summaries_.emplace(*request_.summary_directory);
}

/// Writing all summaries takes a quarter of a look. That of a steady job gains little but the time, so such
/// jobs take turns.
bool JobMonitor::is_turn_of(const Job& job) const {
  constexpr double longest_seconds = 30;
  const auto looks_between =
      static_cast<std::size_t>(std::clamp(longest_seconds / interval_seconds_, 1.0, 3.0));
  return (looks_ + fnv1a(job.id)) % looks_between == 0;
}

void JobMonitor::write_summary(const Job& job, const JobTotals& totals) {
  try {
    summaries_->write(job.id, totals.summary(job));
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true)) messages_.warn(error.what());
  }
}

void JobMonitor::add_up_latest() {
  const DeferredSignals signals;  // Once, in place of 200 system calls for each summary.
  ++looks_;
  std::map<std::string, JobTotals> before = std::exchange(totals_, {});
  for (const Job& job : latest_.jobs) {
    auto earlier = before.extract(job.id);
    if (summaries_ && !earlier) summaries_->note_start(job.id);
    JobTotals& totals = totals_[job.id] = earlier ? std::move(earlier.mapped()) : JobTotals();
    const bool is_due = summaries_ && (totals.has_changed(job) || is_turn_of(job));
    totals.add(job, latest_.seconds);
    if (is_due && totals.core_seconds > 0) write_summary(job, totals);
  }
  if (!summaries_) return;
  for (const auto& job : before) summaries_->note_end(job.first);
}

void JobMonitor::add_series(Snapshot& snapshot, const Topology& topology, const Sampler* sampler) {
  // A signal can ask for a sample just after the last one, and so short a time says nothing about a job.
  if (watch_.seconds_since_look() >= interval_seconds_ / 4) {
    latest_ = watch_.look(topology, request_.has_groups ? sampler : nullptr);
    add_up_latest();
  }
  for (const Job& job : latest_.jobs) add_job(snapshot, job, totals_.at(job.id));
  snapshot.add("jobs", "The number of jobs on the node.", {}, static_cast<double>(latest_.jobs.size()));
}

}  // namespace numawise
