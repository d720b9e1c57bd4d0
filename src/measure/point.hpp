#pragma once

#include "counters/result.hpp"
#include "measure/sampling.hpp"
#include "memory/census.hpp"

namespace numawise {

/// One element of "results". Each kind of point derives from this, and maps itself in two halves:
///
///   static void map_json(auto& json, auto& self) {
///     Point::map_json(json, self);
///     json("team", self.team);  // Known from the plan.
///     if (!map_outcome(json, self)) return;
///     json("cycles", self.cycles);  // Measured.
///   }
struct Point {
  std::string name{};
  CpuList cpus{};
  std::string label{};  ///< Only where the other members do not tell the points apart.

  bool is_only_planned = false;    ///< Then only the first half is written.
  std::optional<bool> verified{};  ///< Null if there is nothing to verify, or nothing was measured.
  std::string reason{};            ///< Why it was not measured, or why a part is missing.
  std::optional<Summary> seconds{};
  std::size_t steps = 0;  ///< In each sample.
  std::optional<double> clock_hz{};
  std::vector<Warning> warnings{};
  std::vector<GroupResult> groups{};  ///< What -g counted. The runner adds it.

  void record(const Samples& samples, std::optional<bool> is_right);

  [[nodiscard]] bool has_failed() const { return verified == false; }
  /// Whether it cannot be measured on this machine, for `reason`.
  [[nodiscard]] bool is_missing() const { return !verified && !reason.empty(); }
  /// One of its figures; null if the point failed its check, or the file is damaged.
  [[nodiscard]] std::optional<Summary> usable(const std::optional<Summary>& figure) const;

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json.if_any("label", self.label);
    json("cpus", self.cpus);
  }

  static bool map_outcome(auto& json, auto& self) {
    if (self.is_only_planned) return false;
    json("verified", self.verified);
    json.or_null("reason", self.reason);
    json("seconds", self.seconds);
    json("steps", self.steps);
    json("clock_hz", self.clock_hz);
    map_warnings(json, self.warnings);
    json.if_any("groups", self.groups);
    return true;
  }
};

/// A point of any kind, with only what all have.
struct AnyPoint : Point {
  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    map_outcome(json, self);
  }
};

/// A point that also says where its pages were.
struct MemoryPoint : Point {
  std::optional<PagesByNode> pages{};
  std::optional<double> remote_share{};
  std::optional<double> huge_page_share{};
  std::string huge_page_reason{};
  std::size_t page_bytes = 0;

  void record_pages(const PageCensus& census, const Reading& remote, const Reading& huge);
  /// "512 on node 0, 8 on node 2", or n/a with the reason.
  [[nodiscard]] std::string pages_text() const;

  static bool map_outcome(auto& json, auto& self) {
    if (!Point::map_outcome(json, self)) return false;
    json("pages", self.pages);
    json("page_size_bytes", self.page_bytes);
    json("remote_share", self.remote_share);
    json("huge_page_share", self.huge_page_share);
    json.if_any("huge_page_reason", self.huge_page_reason);
    return true;
  }
};

/// The points of a document. A `part` chooses those of a profile with that "part", or others with that name.
template <typename P>
std::vector<P> points_in(const Value& document, const std::string& part = {}) {
  std::vector<P> points;
  for (const Value& point : document["results"].items()) {
    if (part.empty() || point[point["part"].is_null() ? "name" : "part"] == part)
      points.push_back(from_value<P>(point));
  }
  return points;
}

/// The points that have one kind of warning.
struct WarnedPoints {
  Warning first;
  IdSet positions{};
};

/// Sorts points by the kinds of their warnings. One that is measured in parts can have a kind several times.
struct WarningCounts {
  std::map<Warning::Kind, WarnedPoints> by_kind{};
  std::size_t points = 0;

  void add_point(const std::vector<Warning>& warnings);
  /// "measured on a busy machine (at 3 of 96 points)", or null if nothing else ran.
  [[nodiscard]] std::optional<std::string> disturbance() const;
};

WarningCounts count_warnings(const Value& document);

}  // namespace numawise
