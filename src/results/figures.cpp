#include "results/figures.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "measure/point.hpp"
#include "report/cell.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

// Points of every experiment and version are read here, and a fleet has millions of them. So only the members
// that are needed are looked up, in place of mapping each to its struct.

constexpr Measure bandwidth_measure{"bytes_per_s", "Bandwidth", "GB/s", 1e9, true};
constexpr Measure flops_measure{"flops_per_s", "Arithmetic", "GFlop/s", 1e9, true};
constexpr Measure updates_measure{"updates_per_s", "Updates", "MLUP/s", 1e6, true};
constexpr Measure latency_measure{"latency_s", "Time", "ns", 1e-9, false};
constexpr Measure clock_measure{"cycles_per_s", "Clock", "GHz", 1e9, true};

const Measure* main_measure(const Value& result) {
  const std::string name = result["name"].shown();
  if (name == "loaded") return &latency_measure;
  if (name == "cg" || name.starts_with("peakflops")) return &flops_measure;
  for (const Measure* measure :
       {&bandwidth_measure, &updates_measure, &flops_measure, &latency_measure, &clock_measure}) {
    if (!result[measure->key].is_null()) return measure;
  }
  return nullptr;
}

bool has_figures(const Value& result) { return result["verified"].flag() != false; }

/// Null if it is missing, or not above zero.
std::optional<Summary> figure_in(const Value& result, std::string_view key) {
  const std::optional<Summary> summary = has_figures(result) ? summary_from(result[key]) : std::nullopt;
  // The bounds keep ratios and plots of a damaged file finite.
  return summary && summary->median > 1e-30 && summary->median < 1e30 ? summary : std::nullopt;
}

}  // namespace

std::string label_of(const Value& result) {
  if (!result["part"].is_null()) return result["label"].shown();
  std::string label = (result["series"].is_null() ? result["name"] : result["series"]).shown();
  const auto add = [&](const std::string& words) {
    if (label.find(words) == std::string::npos) label += ", " + words;
  };
  for (const char* key : {"label", "team"}) {
    if (const auto words = result[key].string()) add(*words);
  }
  if (result["name"] == "barrier") add(result["runtime"].shown());
  if (!result["with_siblings"].is_null()) add(result["variant"].shown());
  if (const auto is_atomic = result["atomic"].flag()) add(*is_atomic ? "atomic" : "plain");
  if (const auto shares_line = result["shares_line"].flag()) add(*shares_line ? "one line" : "apart");
  if (const auto pause = result["pause"].count()) add(text("pause {}", *pause));
  if (result["mode"] == "shared") add("shared");
  if (const auto placement = result["placement"].string(); placement && *placement != "first-touch")
    add(*placement);
  if (const auto size = result["size_bytes"].count()) add(size_text(*size));
  return text("{}, CPUs {}", label, CpuSet(result["cpus"].ids()).to_list());
}

std::vector<SavedFigure> figures_of_result(const Value& result) {
  const Measure* measure = main_measure(result);
  std::optional<Summary> summary = measure != nullptr ? figure_in(result, measure->key) : std::nullopt;
  if (!summary) return {};
  std::string label = label_of(result);
  if (measure == &clock_measure) {
    // Its samples are the CPUs.
    label = "clock of the slowest CPU";
    summary = summarize({summary->min});
    if (!(summary->median > 0)) return {};
  }
  std::vector<SavedFigure> figures{{label, measure, *summary, result["variant"].string().value_or("")}};
  if (const auto latency = figure_in(result, latency_measure.key); latency && measure != &latency_measure)
    figures.push_back({label + ": latency", &latency_measure, *latency});
  return figures;
}

SavedRun saved_run(const std::string& file, const Value& document) {
  SavedRun run{file, from_value<MachineSettings>(document["machine"]), document["fingerprint"].string(),
               document["experiment"].string().value_or("-t")};
  run.cpus = kind_of(document) == "profile" ? from_value<CpuSet>(document["cpus"]) : run.machine.allowed_cpus;
  run.disturbance = disturbance_of(document);
  std::unordered_map<std::string, int> uses;
  for (const Value& result : document["results"].items()) {
    run.failed_checks += has_figures(result) ? 0 : 1;
    if (result["part"] == "sweep" || result["part"] == "chase") continue;
    for (SavedFigure& figure : figures_of_result(result)) {
      if (const int use = ++uses[figure.label]; use > 1) figure.label += text(" ({})", use);
      run.figures.push_back(std::move(figure));
    }
  }
  if (run.figures.empty()) throw Error("it holds no verified measurement");
  return run;
}

}  // namespace numawise
