#include "results/experiments.hpp"

#include "base/format.hpp"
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
  const Value::Array& points = document["results"].items();
  if (document["complete"] == false) doubts.emplace_back("The run was cut short, so points are missing.");
  for (const Value& point : points) {
    if (from_value<AnyPoint>(point).has_failed())
      doubts.push_back(label_of(point) + " failed its check, so its figures mean nothing.");
  }
  for (const auto& [headline, count] : count_warnings(document)) {
    // A healthy machine has a few noisy points too. The notes at the end of the page count them.
    if (headline == Warning{Warning::Kind::noisy}.headline() && 4 * count < points.size()) continue;
    doubts.push_back(text("At {} of {}, {}.", count, count_of(points.size(), "point"), headline));
  }
  return doubts;
}

std::optional<Report> experiment_report(const Value& document) {
  if (kind_of(document) != "results") return std::nullopt;
  const std::optional<std::string> name = document["experiment"].string();
  auto* view = name ? nullptr : view_kernel_run;
  for (const ExperimentDefinition* experiment : all_experiments()) {
    if (name == experiment->name) view = experiment->view;
  }
  if (view == nullptr) return std::nullopt;
  Report report{.doubts = doubts_about_points(document)};
  view(document, report);
  return report;
}

}  // namespace numawise
