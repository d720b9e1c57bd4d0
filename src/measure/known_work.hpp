#pragma once

#include <functional>
#include <string>
#include <vector>

#include "counters/measurement.hpp"

namespace numawise {

/// One of a group's events or quantities, counted on work whose amount is known.
struct KnownAnswer {
  std::string name;
  std::string work{};  ///< Empty if nothing was run.
  /// A right count lies in this range. Prefetching, speculation and the design of a core widen it.
  double least = 0;
  double most = 0;
  Reading counted{};

  [[nodiscard]] bool agrees() const;

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json.or_null("work", self.work);
    json.derived("least", [&] { return self.work.empty() ? Value() : Value(self.least); });
    json.derived("most", [&] { return self.work.empty() ? Value() : Value(self.most); });
    json("counted", self.counted.value);
    json.derived("agrees", [&] { return self.counted.value ? Value(self.agrees()) : Value(); });
    json.or_null("reason", self.counted.reason);
  }
};

/// Runs work on `cpu` for each name in the group that has a known answer; numawise-group(5) lists them.
/// Nothing is run for a name that cannot be counted. `skipped` are names to leave out.
std::vector<KnownAnswer> count_known_work(const Group& group, const Topology& topology, int cpu,
                                          const std::vector<std::string>& skipped);

}  // namespace numawise
