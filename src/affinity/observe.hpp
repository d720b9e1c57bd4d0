#pragma once

#include "affinity/observed_placement.hpp"
#include "base/clock.hpp"

namespace numawise {

/// Builds an ObservedPlacement from repeated looks at processes. It knows only what the kernel shows.
class ProcessWatcher {
 public:
  /// With `from_birth`, the processes are new, and all of their CPU time counts as watched.
  explicit ProcessWatcher(bool from_birth) : is_from_birth_(from_birth) {}

  /// Counting pages walks the page tables and holds up the program's faults, so it is done only when a
  /// process has grown, now and then, or if `is_last_chance` is set, and then within a budget.
  void look(const IdSet& processes, bool is_last_chance);

  /// Pages are each process's latest count near its peak, since programs free their data before they end.
  [[nodiscard]] ObservedPlacement observed() const;

 private:
  struct Memory {
    PageCensus census{.reason = "the program ended before its pages could be counted"};
    std::uint64_t peak_pages = 0;
    std::uint64_t resident_when_counted = 0;
    std::uint64_t resident_before = 0;
    std::uint64_t most_resident = 0;
    std::uint64_t walked_pages = 0;  ///< Over all counts.
    double counted_at = 0;
  };

  struct KnownProcess {
    ProcessFacts facts{};
    std::string name{};
    double cpu_seconds = 0;
  };

  struct Migrations {
    std::uint64_t inherited = 0;
    std::uint64_t latest = 0;
  };

  void look_at_threads(pid_t process, double now);
  void look_at_process(const std::vector<ThreadState>& threads);
  void look_at_migrations(std::size_t position);
  void look_at_pages(pid_t process, double now, bool is_last_chance);

  bool is_from_birth_;
  bool counts_past_time_ = is_from_birth_;
  double started_at_ = monotonic_seconds();
  double previous_look_ = started_at_;
  std::vector<ObservedThread> threads_;
  /// In threads_, by id and start time, since ids are reused.
  std::map<std::pair<pid_t, std::uint64_t>, std::size_t> positions_;
  std::map<pid_t, Memory> memory_;
  std::map<pid_t, KnownProcess> known_;  ///< As when their facts were last read.
  std::string why_no_migrations_ = why_migrations_are_unknown();
  std::map<std::size_t, Migrations> migrations_;  ///< By position in threads_.
};

/// Any running process, watched for a quarter of a second to see which threads are busy.
ObservedPlacement observe_running(pid_t process);

}  // namespace numawise
