#pragma once

#include <array>

#include "report/report.hpp"
#include "topology/settings.hpp"

// topo --check: the settings of this machine that can spoil measurements.
namespace numawise {

struct SettingCheck {
  enum class Kind { governor, turbo, thp, numa_balancing, page_cache, counter_permissions };
  enum class Verdict { ok, finding, unknown };

  Kind kind = Kind::governor;
  Verdict verdict = Verdict::unknown;
  std::string text;  ///< The state, the harm, or why it is unknown.
  std::string remedy{};

  friend auto names_of(Kind /*kind*/) {
    return std::array{"governor", "turbo", "thp", "numa_balancing", "page_cache", "counter_permissions"};
  }
  friend auto names_of(Verdict /*verdict*/) { return std::array{"ok", "finding", "n/a"}; }

  static void map_json(auto& json, auto& self) {
    json("kind", self.kind);
    json("verdict", self.verdict);
    json("text", self.text);
    json.or_null("remedy", self.remedy);
  }
};

struct SettingChecks {
  MachineSettings machine;
  std::vector<SettingCheck> checks;

  [[nodiscard]] std::vector<SettingCheck> findings() const;

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("checks", self.checks);
    json.derived("findings", [&] { return self.findings(); });
  }
};

/// `topology` must be this machine's.
SettingChecks check_settings(const Topology& topology);

Report settings_report(const SettingChecks& result);

}  // namespace numawise
