#pragma once

#include "measure/runner.hpp"
#include "topology/settings.hpp"

// A node's profile: what `bench node` measures, and what the models and the health check start from.
namespace numawise {

enum class ProfilePart {
  unknown,
  clock,
  peak,
  level,
  latency,
  transfer,
  sweep,
  chase,
  scale,
  numa,
  barrier,
  mix,
  loaded
};

constexpr auto names_of(ProfilePart /*part*/) {
  return std::array{"unknown", "clock", "peak", "level",   "latency", "transfer", "sweep",
                    "chase",   "scale", "numa", "barrier", "mix",     "loaded"};
}

/// A point of one of the experiments, less what is seldom wanted, since a fleet has thousands of profiles.
/// Each part fills only the members that apply to it.
struct ProfilePoint : Point {
  ProfilePart part = ProfilePart::unknown;
  std::optional<std::uint64_t> size_bytes{};
  std::string width{};
  std::string precision{};
  std::optional<double> vector_bytes{};
  std::string level{};
  std::optional<std::size_t> threads{};
  std::optional<int> cpu_node{};
  std::optional<int> memory_node{};
  std::optional<bool> is_local{};
  std::optional<std::uint64_t> distance{};
  std::string team{};
  std::string runtime{};
  std::optional<std::size_t> reads_per_write{};

  std::string variant{};
  std::string library{};
  std::optional<double> bytes_per_update{};
  std::optional<double> write_allocate_bytes_per_update{};
  std::optional<Summary> flops_per_s{};
  std::optional<Summary> bytes_per_s{};
  std::optional<Summary> latency_s{};
  std::optional<Summary> cycles{};
  std::optional<Summary> cycles_per_s{};  ///< Its samples are the CPUs.
  std::vector<double> clocks_hz{};        ///< One for each of `cpus`.
  CpuSet shared_cpus{};                   ///< Those on which other work took turns with the clock's probe.
  std::optional<double> share_on_memory_node{};

  static void map_json(auto& json, auto& self) {
    json("part", self.part);
    json("label", self.label);
    json("name", self.name);
    json("cpus", self.cpus);
    json.if_any("size_bytes", self.size_bytes);
    json.if_any("width", self.width);
    json.if_any("precision", self.precision);
    json.if_any("vector_bytes", self.vector_bytes);
    json.if_any("level", self.level);
    json.if_any("threads", self.threads);
    json.if_any("cpu_node", self.cpu_node);
    json.if_any("memory_node", self.memory_node);
    json.if_any("is_local", self.is_local);
    if (self.part == ProfilePart::numa) json("distance", self.distance);
    json.if_any("team", self.team);
    json.if_any("runtime", self.runtime);
    json.if_any("reads_per_write", self.reads_per_write);
    if (self.is_only_planned) return;
    json.if_any("variant", self.variant);
    json.if_any("library", self.library);
    json.if_any("bytes_per_update", self.bytes_per_update);
    json.if_any("write_allocate_bytes_per_update", self.write_allocate_bytes_per_update);
    json.if_any("flops_per_s", self.flops_per_s);
    json.if_any("bytes_per_s", self.bytes_per_s);
    json.if_any("latency_s", self.latency_s);
    json.if_any("cycles", self.cycles);
    json.if_any("cycles_per_s", self.cycles_per_s);
    json.if_any("clocks_hz", self.clocks_hz);
    json.if_any("shared_cpus", self.shared_cpus);
    if (self.part == ProfilePart::numa) json("share_on_memory_node", self.share_on_memory_node);
    json("verified", self.verified);
    json.if_any("reason", self.reason);
    if (self.part != ProfilePart::clock) json("clock_hz", self.clock_hz);
    map_warnings(json, self.warnings);
  }
};

struct Profile {
  MachineSettings machine{};
  std::optional<std::string> fingerprint{};
  std::optional<std::string> time{};
  CpuSet cpus{};
  Value settings{};  ///< Those of the clocks. They are only shown and compared, by name.
  Value topology{};  ///< For topology_from(), which throws if it is damaged.
  bool is_complete = false;
  std::vector<ProfilePoint> points{};

  /// Without those that failed their check.
  [[nodiscard]] std::vector<ProfilePoint> points_of(ProfilePart part) const;
  /// "measured on a busy machine (at 3 of 96 points)", or null if nothing else ran.
  [[nodiscard]] std::optional<std::string> disturbance() const;

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("fingerprint", self.fingerprint);
    json("time", self.time);
    json("cpus", self.cpus);
    json("settings", self.settings);
    json("topology", self.topology);
    json.derived("experiment", [] { return "node"; });
    json("complete", self.is_complete);
    json("results", self.points);
  }
};

inline Sampling profile_sampling() { return {.samples = 9, .total_seconds = 0.08}; }

/// `memory_size_bytes` is for all that runs from memory, in place of a size past the caches.
BenchPlan plan_profile(const BenchSetup& setup, std::optional<std::uint64_t> memory_size_bytes);

/// Probes all the CPUs at once, for about a seventh of a second.
PlannedPoint plan_cpu_clocks(const CpuList& cpus);

/// Adds this machine's description to the results, which may be none. `topology` must be this machine's.
Profile make_profile(const Topology& topology, const CpuSet& cpus, const BenchResults& results = {});

/// The profile as it is saved.
Value profile_document(const Profile& profile);

/// Its tables and plots, and a summary.
Report profile_report(const Profile& profile);

/// For plots that rest on a disturbed profile, since a picture is passed on without the warnings.
void mark_plots_as_disturbed(Report& report);

}  // namespace numawise
