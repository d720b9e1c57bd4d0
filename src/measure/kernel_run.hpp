#pragma once

#include "measure/stream_options.hpp"
#include "measure/stream_point.hpp"

// bench -t: one kernel, under each of some modes and placements.
namespace numawise {

struct KernelRunOptions : StreamOptions {
  std::vector<std::string> serial_workgroups;       ///< -w
  std::vector<std::string> first_touch_workgroups;  ///< -W
  std::optional<std::size_t> sweeps;
};

/// -t, and the options that need it, apart from those that all measurements share.
void declare_kernel_run(CommandLine& line, KernelRunOptions& options);

struct KernelPoint : StreamPoint {
  // Older files lack all of these.
  std::string loop{};
  std::optional<double> updates_per_line{};
  std::string code{};
  std::size_t variants_tried = 0;  ///< 0 if there was no choice.
  double total_seconds = 0;

  static void map_json(auto& json, auto& self) {
    map_plan(json, self);
    json("loop", self.loop);
    json("updates_per_line", self.updates_per_line);
    if (!map_outcome(json, self)) return;
    json("code", self.code);
    json("variants_tried", self.variants_tried);
    json("total_seconds", self.total_seconds);
  }
};

std::vector<StreamPlan> kernel_streams(const KernelRunOptions& options, const BenchSetup& setup);
/// A KernelPoint for each. The setup must outlive the result.
BenchPlan plan_kernel_run(const std::vector<StreamPlan>& streams, const BenchSetup& setup);

/// -a
Report kernels_listing();
/// -l. `name` may be that of a variant too.
Report kernel_description(const std::string& name);

/// In place of plan_report().
Report kernel_plan_report(const BenchPlan& plan);
/// Each point in full, and a table that compares them if there are several.
void view_kernel_run(const Value& document, Report& report);

}  // namespace numawise
