#pragma once

#include "affinity/launcher.hpp"
#include "affinity/observed_placement.hpp"
#include "affinity/rank_devices.hpp"
#include "memory/mapping.hpp"
#include "report/report.hpp"
#include "topology/core_groups.hpp"
#include "topology/settings.hpp"

namespace numawise {

/// The result of pin --verify, --status and --pid.
struct PlacementResult {
  Topology topology;  ///< This machine's.
  ObservedPlacement observed;
  std::optional<std::vector<PlacementFinding>> findings{};  ///< Null if none were looked for.
  std::optional<RankIdentity> rank{};
  RankDevices devices{};
  MachineSettings machine = read_machine_settings(topology);

  static void map_json(auto& json, auto& self) {
    auto& census = self.observed.pages;
    json("machine", self.machine);
    json("threads", self.observed.threads);
    json("unrecorded_threads", self.observed.unrecorded_threads);
    json.derived("pages", [&] { return census.reason.empty() ? Value(census.pages) : Value(); });
    json.derived("page_size_bytes", page_size_bytes);
    json.or_null("reason", census.reason);
    json("migrated_pages", self.observed.migrated_pages.value);
    json.or_null("migrated_pages_reason", self.observed.migrated_pages.reason);
    json("findings", self.findings);
    json.if_any("rank", self.rank);
    RankDevices::map_json(json, self.devices);
    json.derived("cores", [&] { return core_groups(self.topology); });
  }
};

Report placement_report(const PlacementResult& result);

/// "kind: text" for each finding.
std::vector<std::string> finding_lines(const PlacementResult& result);

}  // namespace numawise
