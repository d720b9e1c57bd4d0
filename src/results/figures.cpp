#include "results/figures.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "report/cell.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

constexpr Measure bandwidth_measure{"bytes_per_s", "Bandwidth", "GB/s", 1e9, true};
constexpr Measure flops_measure{"flops_per_s", "Arithmetic", "GFlop/s", 1e9, true};
constexpr Measure updates_measure{"updates_per_s", "Updates", "MLUP/s", 1e6, true};
constexpr Measure latency_measure{"latency_s", "Time", "ns", 1e-9, false};
constexpr Measure clock_measure{"cycles_per_s", "Clock", "GHz", 1e9, true};

std::pair<const Measure*, std::optional<Summary>> main_figure(const SavedPoint& point) {
  if (point.name == "loaded") return {&latency_measure, point.latency_s};
  if (point.name == "cg" || point.name.starts_with("peakflops")) return {&flops_measure, point.flops_per_s};
  if (point.bytes_per_s) return {&bandwidth_measure, point.bytes_per_s};
  if (point.updates_per_s) return {&updates_measure, point.updates_per_s};
  if (point.flops_per_s) return {&flops_measure, point.flops_per_s};
  if (point.latency_s) return {&latency_measure, point.latency_s};
  return {&clock_measure, point.cycles_per_s};
}

}  // namespace

std::string SavedPoint::full_label() const {
  if (part) return label;
  std::string whole = series.empty() ? name : series;
  const auto add = [&](const std::string& words) {
    if (whole.find(words) == std::string::npos) whole += ", " + words;
  };
  add(label);
  add(team);
  if (name == "barrier") add(runtime);
  if (with_siblings) add(variant);
  if (is_atomic) add(*is_atomic ? "atomic" : "plain");
  if (shares_line) add(*shares_line ? "one line" : "apart");
  if (reads_per_write) add(text("{}:1", *reads_per_write));
  if (pause) add(text("pause {}", *pause));
  if (mode == "shared") add(mode);
  if (placement != "first-touch") add(placement);
  if (size_bytes) add(size_text(*size_bytes));
  return cpus.empty() ? whole : text("{}, CPUs {}", whole, CpuSet(cpus).to_list());
}

std::vector<SavedFigure> SavedPoint::figures() const {
  const auto [measure, summary] = main_figure(*this);
  if (!usable(summary)) return {};
  if (measure == &clock_measure) {
    // Its samples are the CPUs.
    if (!(summary->min > 0)) return {};
    return {{"clock of the slowest CPU", measure, summarize({summary->min}), variant}};
  }
  std::vector<SavedFigure> found{{full_label(), measure, *summary, variant}};
  if (measure != &latency_measure && usable(latency_s))
    found.push_back({full_label() + ": latency", &latency_measure, *latency_s});
  return found;
}

SavedRun saved_run(const std::string& file, const Value& document) {
  const auto head = from_value<SavedHead>(document);
  SavedRun run{file, head.machine.value_or(MachineSettings()), head.fingerprint,
               head.experiment.value_or("-t")};
  run.cpus = kind_of(document) == "profile" ? head.cpus.value_or(CpuSet()) : run.machine.allowed_cpus;
  run.disturbance = count_warnings(document).disturbance();
  std::unordered_map<std::string, int> uses;
  for (const SavedPoint& point : points_in<SavedPoint>(document)) {
    run.failed_checks += point.has_failed() ? 1 : 0;
    if (point.part == "sweep" || point.part == "chase" || point.part == "loaded") continue;
    for (SavedFigure& figure : point.figures()) {
      if (const int use = ++uses[figure.label]; use > 1) figure.label += text(" ({})", use);
      run.figures.push_back(std::move(figure));
    }
  }
  if (run.figures.empty()) throw Error("it holds no verified measurement");
  return run;
}

}  // namespace numawise
