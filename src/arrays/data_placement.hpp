#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/plot.hpp"

namespace numawise {

/// What the run would do on another machine.
struct PlacementPrediction {
  std::string machine{};  ///< As the user named it, or "2 NUMA nodes".
  int nodes = 0;          ///< Those with CPUs.
  int threads = 0;        ///< The most that worked at one time in one process.
  std::string assumes{};  ///< Where those threads are taken to run.
  std::optional<double> remote_share{};
  std::string reason{};  ///< Why that is null.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("nodes", self.nodes);
    json("threads", self.threads);
    json("assumes", self.assumes);
    json("remote_share", self.remote_share);
    json.or_null("reason", self.reason);
  }
};

/// The wall time that the findings about data cost, by a node profile's figures.
struct TimeAtStake {
  std::optional<double> low_seconds{};
  std::optional<double> high_seconds{};
  std::string reason{};  ///< Why they are null.

  static void map_json(auto& json, auto& self) {
    json("low_seconds", self.low_seconds);
    json("high_seconds", self.high_seconds);
    json.or_null("reason", self.reason);
  }
};

/// An allocation from its start to its end, in equal parts.
struct AllocationStrips {
  /// For each part, the share of each node. A part of which nothing is known is empty.
  using Strip = std::vector<std::map<int, double>>;

  std::string name{};
  bool is_predicted = false;
  std::optional<double> remote_share{};
  Strip first_touch{};  ///< Empty unless many pages are elsewhere now.
  Strip pages{};
  Strip users{};

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("predicted", self.is_predicted);
    json("remote_share", self.remote_share);
    json.if_any("first_touch", self.first_touch);
    json("pages", self.pages);
    json("users", self.users);
  }
};

/// What an analysis says about data and NUMA nodes, beside its table of allocations and its findings.
struct DataPlacement {
  std::optional<PlacementPrediction> prediction{};
  TimeAtStake time_at_stake{};  ///< On the predicted machine, if there is one.
  std::string gain_assumes{};   ///< Empty if there is no finding about data.
  std::vector<AllocationStrips> strips{};

  static void map_json(auto& json, auto& self) {
    json("prediction", self.prediction);
    json("time_at_stake", self.time_at_stake);
    json.or_null("gain_assumes", self.gain_assumes);
    json("strips", self.strips);
  }
};

/// A short paragraph on the prediction and the time at stake; empty if there is nothing to say.
std::string prediction_sentence(const DataPlacement& placement);

/// Null if there are no strips.
std::optional<StripPlot> strip_plot(const DataPlacement& placement);
std::string strip_caption();

}  // namespace numawise
