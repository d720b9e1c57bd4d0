#pragma once

#include <string>
#include <vector>

#include "model/rivals.hpp"
#include "report/value.hpp"
#include "topology/topology.hpp"

// Is this node still what its profile says?
namespace numawise {

/// The numbers are the exit statuses of monitoring plugins.
enum class Health { ok, warning, critical, unknown };

struct HealthFinding {
  Health severity = Health::warning;
  std::string kind;
  std::string text;
};

/// A figure of the baseline, measured again.
struct HealthProbe {
  std::string label;
  std::string unit;  ///< "bytes_per_s" or "cycles_per_s"
  double expected = 0;
  double best = 0;
  std::size_t attempts = 0;
};

struct HealthReport {
  std::vector<HealthFinding> findings{};  ///< The gravest first.
  std::vector<HealthProbe> probes{};
  std::size_t cpus = 0;
  std::size_t nodes = 0;
  bool is_busy = false;
  std::vector<Rival> rivals{};  ///< Those that make it so.

  [[nodiscard]] Health verdict() const { return findings.empty() ? Health::ok : findings.front().severity; }
};

/// The "settings" of a profile: those beyond its "machine". `topology` must be this machine's.
Value::Object clock_settings(const Topology& topology, const CpuList& cpus);

/// Missing or added CPUs and memory, and changed settings. Both are profiles; `now` needs no results.
std::vector<HealthFinding> compare_equipment(const Value& baseline, const Value& now);

/// That, and the measurements. Whatever falls short by more than `tolerance` is measured again while the time
/// lasts, and its best counts. Other work, and slowness beside it, are warnings. Throws if the baseline
/// cannot be checked here.
HealthReport check_health(const Value& baseline, const Value& now, const Topology& topology,
                          double tolerance);

}  // namespace numawise
