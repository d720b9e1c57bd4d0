#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "results/saved_formulas.hpp"

namespace numawise {

/// perfctr's results of a job's ranks, added up as they come.
class MergedRanks {
 public:
  /// One figure over the ranks that have it.
  struct Spread {
    std::size_t ranks = 0;
    double sum = 0;
    double min = 0;
    double max = 0;
    std::size_t rank_of_max = 0;

    void add(std::size_t rank, double value);
    [[nodiscard]] double mean() const { return sum / static_cast<double>(ranks); }
    /// By what share the largest exceeds the mean.
    [[nodiscard]] std::optional<double> imbalance() const;
  };

  struct Row {
    std::string name;
    Value unit;
    Spread spread{};
    /// For an event, the sum; for a metric, after finish(), its formula over the sums.
    Reading total{};
  };

  /// Ranks whose CPUs count a group with other events have a Sums of their own.
  struct Sums {
    std::string name;
    std::string signature;
    std::vector<Row> events{};
    std::vector<Row> metrics{};
    std::optional<SavedFormulas> formulas{};
    Spread seconds{};
    /// Event, host and socket.
    std::set<std::tuple<std::size_t, std::size_t, std::string>> counted_sockets{};
  };

  /// The whole run, or a region.
  struct Scope {
    std::string name;
    Spread seconds{};
    double calls = 0;
    std::deque<Sums> groups{};
  };

  struct Host {
    std::string name;
    Spread seconds{};
  };

  /// Throws, and changes nothing, for a result that has no rank, repeats one, or is of a job of another size.
  void add(const Value& document);
  void finish();

  /// Up to the job's size, or else to the highest rank.
  [[nodiscard]] std::vector<std::size_t> missing_ranks() const;

  std::optional<std::size_t> size;
  std::set<std::size_t> ranks;
  std::vector<Host> hosts;
  Scope whole;
  std::deque<Scope> regions;

 private:
  std::unordered_map<std::string, std::size_t> host_positions_;
  std::unordered_map<std::string, std::size_t> region_positions_;
};

}  // namespace numawise
