#pragma once

#include "model/other_work.hpp"
#include "model/profile.hpp"

// Is this node still what its profile says?
namespace numawise {

/// The numbers are the exit statuses of monitoring plugins.
enum class Health { ok, warning, critical, unknown };

constexpr auto names_of(Health /*health*/) { return std::array{"OK", "WARNING", "CRITICAL", "UNKNOWN"}; }

struct HealthFinding {
  enum class Kind {
    missing_cpus,
    missing_memory,
    changed_hardware,
    changed_setting,
    wrong_result,
    slow_node,
    slow_cpu,
    taken_cpu
  };

  Health severity = Health::warning;
  Kind kind = Kind::changed_hardware;
  std::string text;

  static void map_json(auto& json, auto& self) {
    json("severity", self.severity);
    json("kind", self.kind);
    json("text", self.text);
  }
};

/// The mixed spellings are released, so they stay.
constexpr auto names_of(HealthFinding::Kind /*kind*/) {
  return std::array{"missing-cpus", "missing-memory", "changed-hardware", "changed-setting",
                    "wrong_result", "slow_node",      "slow_cpu",         "taken_cpu"};
}

/// A clock or a bandwidth of the baseline, measured again.
struct HealthProbe {
  std::string label;
  bool is_clock = false;
  double expected = 0;
  double best = 0;
  std::size_t attempts = 0;

  static void map_json(auto& json, auto& self) {
    json("label", self.label);
    json(self.is_clock ? "baseline_cycles_per_s" : "baseline_bytes_per_s", self.expected);
    json(self.is_clock ? "cycles_per_s" : "bytes_per_s", self.best);
    json("attempts", self.attempts);
  }
};

struct HealthResult {
  MachineSettings machine{};
  Health verdict = Health::ok;
  std::string text{};  ///< All findings in one line, or else what was checked.
  std::optional<std::string> baseline_disturbance{};
  double seconds = 0;
  std::vector<HealthFinding> findings{};  ///< The gravest first.
  std::vector<HealthProbe> probes{};
  bool is_busy = false;
  std::vector<OtherProcess> processes{};  ///< Those that make it so.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("verdict", self.verdict);
    json("text", self.text);
    json("baseline_disturbance", self.baseline_disturbance);
    json("seconds", self.seconds);
    json("findings", self.findings);
    json("measurements", self.probes);
    json("busy", self.is_busy);
    json("processes", self.processes);
  }
};

struct HealthRules {
  double tolerance = 0.25;  ///< The share by which a figure may fall short.
  bool is_strict = false;   ///< Whether a busy node is critical.
};

/// Missing or added CPUs and memory, and changed settings. `now` needs no points.
std::vector<HealthFinding> compare_equipment(const Profile& baseline, const Profile& now);

/// That, and the measurements. Whatever falls short is measured again while the time lasts, and its best
/// counts. Other work, and slowness beside it, are warnings. Throws if the baseline cannot be checked here.
HealthResult check_health(const Profile& baseline, const Topology& topology, const HealthRules& rules);

/// Its text is one line, which begins with the verdict.
Report health_report(const HealthResult& health);

}  // namespace numawise
