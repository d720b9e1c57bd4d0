#pragma once

#include <memory>
#include <set>

#include "counters/result.hpp"
#include "report/report.hpp"
#include "results/merged_placements.hpp"
#include "results/saved_file.hpp"

namespace numawise {

/// perfctr's results of a job's ranks, added up.
struct MergedRanks {
  static constexpr const char* imbalance_note =
      "Imbalance is by how much the largest value exceeds the mean. Times and counts include waiting, so "
      "ranks "
      "that wait for each other look even, however uneven their work is. To compare their work, run them "
      "under perfctr --analyze.";

  struct Spread : FigureSpread {
    static void map_json(auto& json, auto& self) {
      json("ranks", self.count);
      self.write_json(json);
      json("rank_of_max", self.place_of_max);
    }
  };

  struct Row {
    std::string name;
    std::optional<std::string> unit;
    Spread spread{};
    Reading total{};  ///< For an event, the sum; for a metric, its formula over the sums.

    static void map_json(auto& json, auto& self) {
      json("name", self.name);
      json("unit", self.unit);
      json("total", self.total.value);
      json.or_null("reason", self.total.reason);
      Spread::map_json(json, self.spread);
    }
  };

  /// Ranks whose CPUs count a group with other events have a Sums of their own.
  struct Sums {
    std::string name;
    std::vector<Row> events{};
    std::vector<Row> metrics{};
    Spread seconds{};
    std::shared_ptr<const SavedFormulas> formulas{};
    std::set<std::tuple<std::size_t, std::size_t, int>> counted_sockets{};  ///< Event, host and socket.

    static void map_json(auto& json, auto& self) {
      json("name", self.name);
      json("ranks", self.seconds.count);
      json("seconds", self.seconds.max);
      json("events", self.events);
      json("metrics", self.metrics);
    }
  };

  struct Region {
    std::string name;
    double calls = 0;
    Spread seconds{};
    std::vector<Sums> groups{};

    static void map_json(auto& json, auto& self) {
      json("name", self.name);
      json("calls", self.calls);
      json("seconds", self.seconds);
      json("groups", self.groups);
    }
  };

  struct Host {
    std::string name;
    Spread seconds{};

    static void map_json(auto& json, auto& self) {
      json("host", self.name);
      json("seconds", self.seconds);
    }
  };

  std::optional<std::size_t> size{};
  IdSet missing_ranks{};  ///< Up to the job's size, or else to the highest rank.
  std::vector<SkippedFile> skipped{};
  Spread seconds{};
  std::vector<Host> hosts{};  ///< The slowest first.
  std::vector<Sums> groups{};
  std::vector<Region> regions{};
  std::optional<MergedPlacements>
      placement{};  ///< If any rank ran with --verify. It has a report of its own.

  static void map_json(auto& json, auto& self) {
    json("ranks", self.seconds.count);
    json("size", self.size);
    json("missing_ranks", self.missing_ranks);
    json("skipped", self.skipped);
    json("slowest_rank", self.seconds.place_of_max);
    json("seconds", self.seconds);
    json.derived("imbalance_note", [] { return imbalance_note; });
    json("hosts", self.hosts);
    json("groups", self.groups);
    json("regions", self.regions);
  }
};

/// Keeps no file longer than it takes to add it. One that has no rank, repeats one, or is of a job of another
/// size is skipped.
MergedRanks merge_ranks(const std::vector<std::string>& files);

/// The tables of a job that has at least one rank.
std::vector<Block> merged_ranks_blocks(const MergedRanks& job);

}  // namespace numawise
