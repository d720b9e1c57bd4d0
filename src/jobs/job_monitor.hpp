#pragma once

#include "base/messages.hpp"
#include "counters/series.hpp"
#include "jobs/job_watch.hpp"
#include "jobs/summary_directory.hpp"

namespace numawise {

struct JobRequest {
  std::vector<std::string> patterns{};
  /// Where each job's summary is kept, as ID.txt.
  std::optional<std::string> summary_directory{};
  bool has_groups =
      false;  ///< Whether the user chose any. The default one is not worth a series for each job.
};

/// A job's whole life so far, as far as it was watched.
struct JobTotals {
  double seconds = 0;
  double cpu_seconds = 0;
  double core_seconds = 0;  ///< Of those that it held.
  std::optional<double> waiting_seconds{};
  std::optional<std::uint64_t> peak_memory_bytes{};
  std::optional<double> remote_share_at_peak{};
  /// For how long each held, and its latest wording.
  std::map<JobFinding::Kind, std::pair<double, JobFinding>> findings{};

  /// Whether the job now does something else than it has so far. Ask before add().
  [[nodiscard]] bool has_changed(const Job& job) const;
  void add(const Job& job, double interval_seconds);
  /// A few lines for the job's user.
  [[nodiscard]] std::string summary(const Job& job) const;
};

/// The part of the monitor that is about jobs.
class JobMonitor {
 public:
  /// Throws if summaries could not be written.
  JobMonitor(JobRequest request, const Topology& topology, double interval_seconds, const Messages& messages);

  /// Only jobs that exist now get series.
  void add_series(Snapshot& snapshot, const Topology& topology, const Sampler* sampler);

 private:
  void add_up_latest();
  [[nodiscard]] bool is_turn_of(const Job& job) const;
  void write_summary(const Job& job, const JobTotals& totals);

  JobRequest request_;
  double interval_seconds_;
  const Messages& messages_;
  JobWatch watch_;
  JobInterval latest_;
  std::map<std::string, JobTotals> totals_;  ///< By id.
  std::optional<SummaryDirectory> summaries_;
  std::size_t looks_ = 0;
  bool has_warned_ = false;
};

}  // namespace numawise
