#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Where the threads' time went, as an analysis saves it. perfctr-analyze(1) defines each figure.
namespace numawise {

enum class TimeKind { work, serial, imbalance, locks, runtime, mpi, blocked, preempted };

constexpr std::array time_kinds{TimeKind::work,    TimeKind::serial,   TimeKind::imbalance,
                                TimeKind::locks,   TimeKind::runtime,  TimeKind::mpi,
                                TimeKind::blocked, TimeKind::preempted};

inline auto names_of(TimeKind /*kind*/) {
  return std::array{"work", "serial", "imbalance", "locks", "runtime", "mpi", "blocked", "preempted"};
}

/// A share, or a number of seconds, for each kind of time.
struct TimeByKind {
  std::array<double, time_kinds.size()> values{};

  double& operator[](TimeKind kind) { return values[static_cast<std::size_t>(kind)]; }
  double operator[](TimeKind kind) const { return values[static_cast<std::size_t>(kind)]; }

  [[nodiscard]] double total() const {
    double sum = 0;
    for (const double value : values) sum += value;
    return sum;
  }

  void add(const TimeByKind& other, double factor = 1) {
    for (const TimeKind kind : time_kinds) (*this)[kind] += other[kind] * factor;
  }

  static void map_json(auto& json, auto& self) {
    for (const TimeKind kind : time_kinds) json(names_of(kind)[static_cast<std::size_t>(kind)], self[kind]);
  }
};

/// All calls of one OpenMP parallel directive.
struct ParallelRegion {
  std::string name{};  ///< The function that holds it.
  std::optional<std::string> file{};
  std::optional<int> line{};
  std::uint64_t calls = 0;
  double seconds = 0;    ///< Wall time.
  double imbalance = 0;  ///< 1 - mean/max of the threads' work, from each barrier to the next.
  int threads = 0;       ///< The largest team.
  double overhead =
      0;  ///< The share of its time in which the runtime started, joined or synchronised the team.

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("file", self.file);
    json("line", self.line);
    json("calls", self.calls);
    json("seconds", self.seconds);
    json("imbalance", self.imbalance);
    json("threads", self.threads);
    json("overhead", self.overhead);
  }
};

/// One thread over time, or several that came one after the other.
struct TimelineLane {
  static constexpr std::size_t letters_per_bin = 8;
  /// The letter of each TimeKind. A '.' is time in which the lane had no thread, or that does not count.
  static constexpr std::string_view letters = "wsilrmbp";

  std::string name{};  ///< Of its first thread's process.
  int pid = 0;
  int tid = 0;
  int threads = 1;
  std::string bins{};  ///< Each letter stands for an equal part of its bin.

  [[nodiscard]] std::size_t bin_count() const { return bins.size() / letters_per_bin; }

  /// They add up to less than 1 where the lane had no thread.
  [[nodiscard]] TimeByKind shares_in(std::size_t bin) const {
    TimeByKind shares;
    for (const char letter :
         std::string_view(bins).substr(std::min(bin * letters_per_bin, bins.size()), letters_per_bin)) {
      if (const std::size_t kind = letters.find(letter); kind != std::string_view::npos)
        shares.values[kind] += 1.0 / letters_per_bin;
    }
    return shares;
  }

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("pid", self.pid);
    json("tid", self.tid);
    json("threads", self.threads);
    json("bins", self.bins);
  }
};

/// All lanes begin at the start of the run, and have the same number of bins: at most 64.
struct ThreadTimeline {
  double bin_seconds = 0;
  std::vector<TimelineLane> lanes{};  ///< At most 512. Helper threads that hardly ran have none.

  static void map_json(auto& json, auto& self) {
    json("bin_seconds", self.bin_seconds);
    json("lanes", self.lanes);
  }
};

/// A process that called MPI, in wall time from the end of MPI_Init to the start of MPI_Finalize.
struct MpiProcess {
  int pid = 0;
  std::optional<int> rank{};
  double mpi_seconds = 0;
  double outside_seconds = 0;  ///< The load balance of a job is the mean of these over their maximum.

  static void map_json(auto& json, auto& self) {
    json("pid", self.pid);
    json("rank", self.rank);
    json("mpi_seconds", self.mpi_seconds);
    json("outside_seconds", self.outside_seconds);
  }
};

struct TimeBreakdown {
  std::optional<TimeByKind> shares{};  ///< They add up to 1. Null if the run was too short to see a thread.
  int threads = 0;                     ///< The most that worked at the same time.
  double thread_seconds = 0;           ///< What the shares are of. Merged runs are weighted by it.
  /// One for a rank under its own perfctr, all of this host for perfctr in front of mpirun, none without MPI.
  std::vector<MpiProcess> mpi_processes{};
  std::vector<ParallelRegion> regions{};  ///< The longest first; at most 30.
  ThreadTimeline timeline{};

  static void map_json(auto& json, auto& self) {
    json("time", self.shares);
    json("threads", self.threads);
    json("thread_seconds", self.thread_seconds);
    json.if_any("mpi_processes", self.mpi_processes);
    json("parallel_regions", self.regions);
    json("timeline", self.timeline);
  }
};

}  // namespace numawise
