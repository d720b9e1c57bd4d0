#include "results/experiments.hpp"

#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/kernel_run.hpp"
#include "results/figures.hpp"
#include "results/saved_file.hpp"

// Declares an experiment that is defined in its own file, and gives its address.
#define EXPERIMENT(name)                    \
  [] {                                      \
    extern const ExperimentDefinition name; \
    return &(name);                         \
  }()

namespace numawise {

std::vector<const ExperimentDefinition*> all_experiments() {
  // clang-format off
  return {
      EXPERIMENT(sweep_experiment),
      EXPERIMENT(scale_experiment),
      EXPERIMENT(numa_experiment),
      EXPERIMENT(latency_experiment),
      EXPERIMENT(sync_experiment),
      EXPERIMENT(smt_experiment),
      // The solvers:
      EXPERIMENT(jacobi_experiment),
      EXPERIMENT(stencil_experiment),
      EXPERIMENT(cg_experiment),
      EXPERIMENT(amr_experiment),
  };
  // clang-format on
}

std::vector<std::string> doubts_about_points(const Value& document) {
  std::vector<std::string> doubts;
  if (from_value<SavedHead>(document).is_complete == false)
    doubts.emplace_back("The run was cut short, so points are missing.");
  for (const SavedPoint& point : points_in<SavedPoint>(document)) {
    if (point.has_failed())
      doubts.push_back(point.full_label() + " failed its check, so its figures mean nothing.");
  }
  const WarningCounts warnings = count_warnings(document);
  for (const auto& [kind, warned] : warnings.by_kind) {
    const std::size_t count = warned.positions.size();
    // A healthy machine has a few noisy points too. The notes at the end of the page count them.
    if (kind == Warning::Kind::noisy && 4 * count < warnings.points) continue;
    doubts.push_back(
        text("At {} of {}, {}.", count, count_of(warnings.points, "point"), warned.first.headline()));
  }
  return doubts;
}

std::optional<Report> experiment_report(const Value& document) {
  if (kind_of(document) != "results") return std::nullopt;
  const std::optional<std::string> name = from_value<SavedHead>(document).experiment;
  auto* view = name ? nullptr : view_kernel_run;
  bool shows_counters = true;
  for (const ExperimentDefinition* experiment : all_experiments()) {
    if (name == experiment->name)
      std::tie(view, shows_counters) = std::tie(experiment->view, experiment->view_shows_counters);
  }
  if (view == nullptr) return std::nullopt;
  Report report{.doubts = doubts_about_points(document)};
  view(document, report);
  for (const Value& point : document["results"].items()) {
    if (shows_counters || point["groups"].items().empty()) continue;
    const std::string label = from_value<SavedPoint>(point).full_label();
    report.blocks.insert(report.blocks.end(), {Heading{"Counters"}, Fields{"Counters", {{"Point", label}}}});
    add_counter_tables(report, from_value<AnyPoint>(point));
  }
  return report;
}

}  // namespace numawise
