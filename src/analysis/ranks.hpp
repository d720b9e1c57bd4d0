#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"
#include "recording/finding.hpp"

// The load balance of an MPI job. Ranks that wait in MPI usually spin, so only the time outside it tells.
namespace numawise {

struct RankTime {
  std::size_t rank = 0;
  std::string host{};
  double outside_seconds = 0;           ///< All of its wall time, if it never called MPI.
  std::optional<double> mpi_seconds{};  ///< Null if it never called MPI.
  std::optional<double> preempted_share{};

  static void map_json(auto& json, auto& self) {
    json("rank", self.rank);
    json.or_null("host", self.host);
    json("outside_seconds", self.outside_seconds);
    json("mpi_seconds", self.mpi_seconds);
    json("preempted_share", self.preempted_share);
  }
};

/// The ranks of one host.
struct HostTime {
  std::string host{};
  std::size_t ranks = 0;
  double mean_seconds = 0;  ///< Outside MPI, like the next.
  double most_seconds = 0;
  std::size_t slowest_rank = 0;
};

struct JobRanks {
  std::optional<std::size_t> size{};
  std::vector<std::size_t> missing{};  ///< Up to the job's size, or else to the highest rank.
  std::vector<std::size_t> failed{};   ///< Those that were killed, or whose exit status was not 0.
  std::vector<RankTime> ranks{};       ///< In their order.

  /// Those whose times can be compared: the ones that called MPI, if any did.
  [[nodiscard]] std::vector<RankTime> comparable_ranks() const;
  /// The one with the most time outside MPI.
  [[nodiscard]] std::optional<RankTime> slowest() const;
  /// The mean time outside MPI over the largest.
  [[nodiscard]] std::optional<double> load_balance() const;
  /// The one with the highest mean first.
  [[nodiscard]] std::vector<HostTime> hosts() const;

  static void map_json(auto& json, auto& self) {
    json("size", self.size);
    json("missing_ranks", self.missing);
    json("failed_ranks", self.failed);
    json.derived("load_balance", [&] { return self.load_balance(); });
    json.derived("slowest", [&] { return self.slowest(); });
    json("ranks", self.ranks);
  }
};

/// "0-3,8", cut short if it is long.
std::string rank_list(const std::vector<std::size_t>& ranks);

std::optional<Finding> find_rank_imbalance(const JobRanks& job, double wall_seconds);

struct Analysis;

/// For a run that had several ranks below one perfctr: fills in its job, and adds the finding if there is
/// one.
void judge_own_ranks(Analysis& analysis);

}  // namespace numawise
