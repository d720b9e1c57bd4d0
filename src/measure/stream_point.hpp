#pragma once

#include <memory>

#include "measure/runner.hpp"
#include "measure/stream.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {

/// One run of a streaming kernel. Its name is the kernel's, and a step is a sweep.
struct StreamPoint : MemoryPoint {
  struct ThreadGroup {
    CpuList cpus{};
    std::uint64_t size_bytes = 0;
    std::string placement{};

    static void map_json(auto& json, auto& self) {
      json("cpus", self.cpus);
      json("size_bytes", self.size_bytes);
      json("placement", self.placement);
    }
  };

  std::uint64_t size_bytes = 0;
  std::string placement{};
  std::string mode{};
  std::string huge_pages{};
  std::vector<ThreadGroup> workgroups{};  ///< Only if there are several.
  // For a point on a curve.
  std::string series{};
  std::string level{};
  std::optional<std::uint64_t> threads{};

  std::string variant{};
  double bytes_per_update = 0;
  double write_allocate_bytes_per_update = 0;
  std::optional<Summary> bytes_per_s{};
  std::optional<Summary> flops_per_s{};
  std::optional<Summary> updates_per_s{};

  void record_plan(const StreamPlan& plan);
  void record_result(const StreamPlan& plan, const StreamResult& result);
  /// A profile's curves are not named, so they go by their variant.
  [[nodiscard]] std::string curve_name() const;

  static void map_json(auto& json, auto& self) {
    map_plan(json, self);
    map_outcome(json, self);
  }

  static void map_plan(auto& json, auto& self) {
    Point::map_json(json, self);
    json("size_bytes", self.size_bytes);
    json("placement", self.placement);
    json.derived("schedule", [] { return std::string("static"); });
    json("mode", self.mode);
    json("huge_pages", self.huge_pages);
    json.if_any("workgroups", self.workgroups);
    json.if_any("series", self.series);
    json.if_any("level", self.level);
    json.if_any("threads", self.threads);
  }

  static bool map_outcome(auto& json, auto& self) {
    if (!MemoryPoint::map_outcome(json, self)) return false;
    json("variant", self.variant);
    json("sweeps", self.steps);
    json("bytes_per_update", self.bytes_per_update);
    json("write_allocate_bytes_per_update", self.write_allocate_bytes_per_update);
    json("bytes_per_s", self.bytes_per_s);
    json("flops_per_s", self.flops_per_s);
    json("updates_per_s", self.updates_per_s);
    return true;
  }
};

/// For a kind of point that has more: `add_more(point, result, sampling)` is called after the run.
template <typename P, typename AddMore>
PlannedPoint plan_stream_point(std::string label, const StreamPlan& stream, const Topology& topology, P point,
                               AddMore add_more) {
  point.record_plan(stream);
  const auto plan = std::make_shared<StreamPlan>(stream);
  const auto measure = [plan, &topology, add_more = std::move(add_more)](P& measured,
                                                                         const Sampling& sampling) {
    const StreamResult result = run_stream(*plan, topology, sampling);
    measured.record_result(*plan, result);
    add_more(measured, result, sampling);
  };
  PlannedPoint planned = plan_point(std::move(label), std::move(point), measure);
  planned.prepare = [plan] {
    check_stream_fits(*plan);
    provide_code(plan->candidates);
  };
  return planned;
}

/// The topology must outlive the result. `point` may say where on a curve it lies.
PlannedPoint plan_stream_point(std::string label, const StreamPlan& stream, const Topology& topology,
                               StreamPoint point = {});

// The plots of bench sweep and bench scale with their captions, which a profile's page has too.
void add_bandwidth_curves(Report& report, const std::vector<StreamPoint>& points,
                          const std::vector<CacheLevel>& levels);
void add_scaling_curves(Report& report, const std::vector<StreamPoint>& points,
                        const std::string& title_suffix = {});

}  // namespace numawise
