#pragma once

#include <string>
#include <vector>

#include "measure/point.hpp"

namespace numawise {

/// A member of results that runs are judged by.
struct Measure {
  const char* key;
  const char* title;
  const char* unit;
  double divisor;  ///< From the JSON's base unit to `unit`.
  bool is_higher_better;
};

/// One number of a saved run, under a label that finds it again in another run of the same kind.
struct SavedFigure {
  std::string label;
  const Measure* measure = nullptr;
  Summary summary{};
  std::string variant{};

  static void map_json(auto& json, auto& self) {
    json("label", self.label);
    json.or_null("variant", self.variant);
    json(self.measure->key, self.summary);
  }
};

/// What documents of all kinds may say about their run.
struct SavedHead {
  std::optional<MachineSettings> machine{};
  std::optional<std::string> cpu_name{};  ///< Of a topology, which has no `machine`.
  std::optional<std::string> fingerprint{};
  std::optional<std::string> time{};
  std::optional<std::string> experiment{};  ///< Null for bench -t.
  std::optional<CpuSet> cpus{};
  std::optional<bool> is_complete{};
  Value settings{};  ///< As in Profile.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("cpu_name", self.cpu_name);
    json("fingerprint", self.fingerprint);
    json("time", self.time);
    json("experiment", self.experiment);
    json("cpus", self.cpus);
    json("complete", self.is_complete);
    json("settings", self.settings);
  }
};

/// A point of any experiment and version, with what is needed to name it and to judge a run by it.
struct SavedPoint : Point {
  std::optional<std::string> part{};  ///< Only in a profile.
  std::string series{};
  std::string team{};
  std::string runtime{};
  std::string variant{};
  std::string mode{};
  std::string placement{};
  std::optional<bool> with_siblings{};
  std::optional<bool> is_atomic{};
  std::optional<bool> shares_line{};
  std::optional<std::uint64_t> pause{};
  std::optional<std::uint64_t> reads_per_write{};
  std::optional<std::uint64_t> size_bytes{};
  std::optional<double> remote_share{};
  std::optional<Summary> bytes_per_s{};
  std::optional<Summary> flops_per_s{};
  std::optional<Summary> updates_per_s{};
  std::optional<Summary> latency_s{};
  std::optional<Summary> cycles_per_s{};

  /// What tells it from the others of its run.
  [[nodiscard]] std::string full_label() const;
  /// Its main figures; none if it failed its check.
  [[nodiscard]] std::vector<SavedFigure> figures() const;

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("part", self.part);
    json("verified", self.verified);
    json("reason", self.reason);
    json("variant", self.variant);
    json("bytes_per_s", self.bytes_per_s);
    json("flops_per_s", self.flops_per_s);
    json("updates_per_s", self.updates_per_s);
    json("latency_s", self.latency_s);
    json("cycles_per_s", self.cycles_per_s);
    if (self.part) return;  // Its label is whole, and a fleet has millions of them.
    json("series", self.series);
    json("team", self.team);
    json("runtime", self.runtime);
    json("mode", self.mode);
    json("placement", self.placement);
    json("with_siblings", self.with_siblings);
    json("atomic", self.is_atomic);
    json("shares_line", self.shares_line);
    json("pause", self.pause);
    json("reads_per_write", self.reads_per_write);
    json("size_bytes", self.size_bytes);
    json("remote_share", self.remote_share);
  }
};

/// What is compared of a profile or of results, whatever their experiment.
struct SavedRun {
  std::string file;
  MachineSettings machine{};
  std::optional<std::string> fingerprint{};
  std::string experiment{};
  CpuSet cpus{};
  /// With distinct labels, and without a profile's curves: near the edge of a cache, or under a load, those
  /// differ from run to run.
  std::vector<SavedFigure> figures{};
  std::size_t failed_checks = 0;
  std::optional<std::string> disturbance{};
};

/// Throws if it has no figures.
SavedRun saved_run(const std::string& file, const Value& document);

}  // namespace numawise
