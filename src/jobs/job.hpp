#pragma once

#include <sys/types.h>

#include <array>

#include "base/reading.hpp"
#include "report/report.hpp"
#include "topology/settings.hpp"

// What the jobs on a node did during one interval.
namespace numawise {

/// A kind of waste. perfctr-jobs(1) has the rule for each.
struct JobFinding {
  enum class Kind { unused_cores, shared_core, oversubscribed, remote_pages, uneven_pages };

  Kind kind = Kind::unused_cores;
  std::string text{};
  std::string remedy{};

  friend constexpr auto names_of(Kind /*kind*/) {
    return std::array{"unused_cores", "shared_core", "oversubscribed", "remote_pages", "uneven_pages"};
  }

  static void map_json(auto& json, auto& self) {
    json("kind", self.kind);
    json("text", self.text);
    json("remedy", self.remedy);
  }
};

/// A figure of a counter group over a job's CPUs.
struct JobMetric {
  std::string name{};
  std::string unit{};
  Reading total{};                       ///< Missing if other jobs have a part in it.
  std::optional<double> shared_total{};  ///< In that case, the figure of them all.
  bool is_socket_wide = false;
  bool is_event = false;

  template <typename Self>
  static void map_json(auto& json, Self& self) {
    std::string scope = self.is_socket_wide ? "socket" : "cpu";
    json("name", self.name);
    json("unit", self.unit);
    json("total", self.total.value);
    json.or_null("reason", self.total.reason);
    json("scope", scope);
    json("shared_total", self.shared_total);
    if constexpr (!std::is_const_v<Self>) self.is_socket_wide = scope == "socket";
  }
};

struct JobGroup {
  std::string name{};
  std::vector<JobMetric> metrics{};

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("metrics", self.metrics);
  }
};

/// What some threads asked of the CPUs.
struct ThreadLoad {
  double running = 0;  ///< In CPUs.
  double waiting = 0;  ///< How many of them waited for a CPU, on average.
  std::size_t busy_threads = 0;
  CpuSet busy_cpus{};  ///< Where the busy ones may run.

  /// For a thread that ran and waited for these shares of the time.
  static bool is_busy(double running_share, double waiting_share) {
    return running_share + waiting_share >= 0.25;
  }

  /// Adds such a thread, which may run on `cpus`.
  void add(double running_share, double waiting_share, const CpuSet& cpus) {
    running += running_share;
    waiting += waiting_share;
    if (!is_busy(running_share, waiting_share)) return;
    ++busy_threads;
    busy_cpus = busy_cpus | cpus;
  }
};

struct Job {
  std::string id{};
  std::string user{};    ///< Empty while the job has no process that we can see.
  std::string cgroup{};  ///< Below the root of the hierarchy.
  CpuSet cpus{};
  std::size_t cores = 0;
  std::optional<double> quota_cpus{};
  /// Whether it was given these CPUs, or a quota. If not, it may run anywhere, and wastes nothing by idling.
  bool is_reserved = false;
  bool shares_cpus = false;  ///< With another job.
  IdSet shared_sockets{};
  Reading used_cpus{};
  std::optional<ThreadLoad> load{};
  std::string why_no_load{};
  /// Its own data by NUMA node, without the page cache.
  std::optional<std::map<int, std::uint64_t>> memory_bytes{};
  Reading remote_share{};
  std::vector<JobGroup> groups{};
  std::vector<JobFinding> findings{};
  std::vector<pid_t> threads{};  ///< A file does not keep them.

  [[nodiscard]] std::uint64_t total_memory_bytes() const;
  /// Each is the quota instead, if that is less.
  [[nodiscard]] double held_cpus() const;
  [[nodiscard]] double held_cores() const;
  /// Their names, joined by commas.
  [[nodiscard]] std::string finding_kinds() const;

  template <typename Self>
  static void map_json(auto& json, Self& self) {
    std::optional<std::size_t> busy_threads;
    std::optional<double> waiting_threads;
    if (self.load)
      std::tie(busy_threads, waiting_threads) = std::pair(self.load->busy_threads, self.load->waiting);
    json("job_id", self.id);
    json.or_null("user", self.user);
    json("cgroup", self.cgroup);
    json("cpus", self.cpus);
    json("cores", self.cores);
    json("quota_cpus", self.quota_cpus);
    json("shares_cpus", self.shares_cpus);
    json("shared_sockets", self.shared_sockets);
    json("used_cpus", self.used_cpus.value);
    json.or_null("used_cpus_reason", self.used_cpus.reason);
    json("busy_threads", busy_threads);
    json("waiting_threads", waiting_threads);
    json.or_null("threads_reason", self.why_no_load);
    json("memory_bytes", self.memory_bytes);
    json("remote_share", self.remote_share.value);
    json.or_null("memory_reason", self.remote_share.reason);
    json("groups", self.groups);
    json("findings", self.findings);
    if constexpr (!std::is_const_v<Self>) {
      if (waiting_threads) self.load = ThreadLoad{0, *waiting_threads, busy_threads.value_or(0)};
    }
  }
};

struct JobInterval {
  std::string time{};  ///< Of day, at its end.
  double seconds = 0;
  std::vector<Job> jobs{};

  static void map_json(auto& json, auto& self) {
    json("time", self.time);
    json("seconds", self.seconds);
    json("jobs", self.jobs);
  }
};

/// By the job's CPUs, load and memory.
std::vector<JobFinding> job_findings(const Job& job, const Topology& topology);

/// The nodes whose memory is local to these CPUs, with any that have no CPUs but are attached to them.
NodeSet local_memory_of(const Topology& topology, const CpuSet& cpus);

/// A row for each job, and then the findings. CSV gets plain numbers in place of the table for people.
std::vector<Block> job_blocks(const JobInterval& interval);

/// For a saved result: each interval of its timeline, or its only one.
Report saved_jobs_report(const Value& document);

}  // namespace numawise
