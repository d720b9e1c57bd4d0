#include "results/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

struct FigurePair {
  const SavedFigure& a;
  const SavedFigure& b;

  [[nodiscard]] double change() const { return b.summary.median / a.summary.median - 1; }

  /// Null where there are too few samples to say. Within one run samples agree more closely than runs do, so
  /// a change of a few percent is not believed however narrow the intervals are.
  [[nodiscard]] std::optional<bool> is_significant() const {
    constexpr double least_change = 0.03;
    const auto& first = a.summary.ci95;
    const auto& second = b.summary.ci95;
    if (!first || !second) return std::nullopt;
    return (first->second < second->first || second->second < first->first) &&
           std::abs(change()) >= least_change;
  }

  /// About B.
  [[nodiscard]] std::optional<std::string> verdict() const {
    if (!is_significant().has_value()) return std::nullopt;
    return !*is_significant() ? "alike" : (change() > 0) == a.measure->is_higher_better ? "faster" : "slower";
  }

  static void map_json(auto& json, auto& self) {
    json("label", self.a.label);
    json("measure", self.a.measure->key);
    json("a", self.a);
    json("b", self.b);
    json.derived("change", [&] { return self.change(); });
    json.derived("significant", [&] { return self.is_significant(); });
    json.derived("verdict", [&] { return self.verdict(); });
    json.derived("variants_differ", [&] { return self.a.variant != self.b.variant; });
  }
};

/// By label. Runs that have none in common but the same shape, as under two placements, go by position.
std::vector<FigurePair> pair_figures(const std::vector<SavedFigure>& first,
                                     const std::vector<SavedFigure>& second) {
  std::unordered_map<std::string_view, const SavedFigure*> by_label;
  for (const SavedFigure& figure : second) by_label[figure.label] = &figure;
  std::vector<FigurePair> pairs;
  for (const SavedFigure& figure : first) {
    const auto same = by_label.find(figure.label);
    if (same != by_label.end() && same->second->measure == figure.measure)
      pairs.push_back({figure, *same->second});
  }
  if (!pairs.empty()) return pairs;
  if (!std::ranges::equal(first, second, {}, &SavedFigure::measure, &SavedFigure::measure))
    throw Error("the two runs have no measurement in common", "compare runs of the same command");
  for (std::size_t i = 0; i < first.size(); ++i) pairs.push_back({first[i], second[i]});
  return pairs;
}

Fields run_fields(const SavedRun& first, const SavedRun& second) {
  const Value machine_a = to_value(first.machine);
  const Value machine_b = to_value(second.machine);
  Fields fields{"Runs",
                {{"A", text("{} ({})", first.file, machine_a["host"].shown())},
                 {"B", text("{} ({})", second.file, machine_b["host"].shown())}}};
  const auto add_if_changed = [&](const char* name, const Value& a, const Value& b) {
    if (a != b) fields.rows.emplace_back("Differs", text("{}: {} in A, {} in B", name, a.shown(), b.shown()));
  };
  add_if_changed("fingerprint", first.fingerprint, second.fingerprint);
  for (const char* key : {"cpu", "kernel", "governor", "thp", "numa_balancing"})
    add_if_changed(key, machine_a[key], machine_b[key]);
  return fields;
}

}  // namespace

Report side_by_side(const SavedRun& first, const SavedRun& second) {
  const std::vector<FigurePair> pairs = pair_figures(first.figures, second.figures);
  Table table{{"Comparison"}, {"Figure", "Unit", "A", "B", "Change", "B is", "Remark"}};
  for (const FigurePair& pair : pairs) {
    const auto& [a, b] = pair;
    std::vector<std::string> remarks;
    if (!pair.verdict()) remarks.emplace_back("too few samples");
    if (a.label != b.label) remarks.push_back("B: " + b.label);
    if (a.variant != b.variant) remarks.push_back(text("variants differ: {}, {}", a.variant, b.variant));
    table.rows.push_back({a.label, a.measure->unit, Cell::fixed(a.summary.median / a.measure->divisor, 2),
                          Cell::fixed(b.summary.median / a.measure->divisor, 2), Cell::percent(pair.change()),
                          pair.verdict(), join(remarks, "; ")});
  }
  const std::size_t unpaired = first.figures.size() + second.figures.size() - 2 * pairs.size();
  const auto count = [&](const std::string& verdict) {
    return std::ranges::count(pairs, verdict, &FigurePair::verdict);
  };
  const std::string summary = text("Of {}, B is faster in {} and slower in {}.",
                                   count_of(pairs.size(), "figure"), count("faster"), count("slower"));
  const std::string sentences = text(
      "{} A change counts if the 95% intervals of the two medians lie apart, and it is 3% or more.{}",
      summary,
      unpaired > 0 ? text(" Left out, for being in one run only: {}.", count_of(unpaired, "figure")) : "");
  Fields runs = run_fields(first, second);
  if (pairs.front().a.label != pairs.front().b.label)
    runs.rows.emplace_back("Differs", "the runs measure different things, and are paired in order");
  return {.kind = "comparison",
          .data = {{"files", std::vector{first.file, second.file}},
                   {"figures", to_value(pairs)},
                   {"unpaired", unpaired}},
          .blocks = {runs, table, Paragraph{sentences}},
          .title = "Two runs side by side",
          .summary = summary};
}

void add_doubtful_runs(Report& report, const std::vector<DoubtfulRun>& runs) {
  constexpr std::size_t most_shown = 10;
  Value::Array disturbed;
  Fields fields{"Disturbed"};
  std::size_t failed = 0;
  for (const DoubtfulRun& run : runs) {
    failed += run.has_failed_check ? 1 : 0;
    if (!run.disturbance) continue;
    disturbed.emplace_back(Value::Object{{"file", run.file}, {"reason", run.disturbance}});
    if (disturbed.size() <= most_shown)
      fields.rows.emplace_back("Disturbed", text("{} was {}", run.file, *run.disturbance));
  }
  if (disturbed.size() > most_shown)
    fields.rows.emplace_back("Disturbed",
                             text("and {} more; --json lists them all", disturbed.size() - most_shown));
  for (const auto& row : fields.rows) report.doubts.push_back(row.second.shown + ".");
  if (failed > 0)
    report.doubts.push_back(
        text("In {}, a point failed its check, and is left out.", count_of(failed, "run")));
  if (!fields.rows.empty()) report.blocks.emplace_back(fields);
  report.data.emplace_back("disturbed", disturbed);
}

}  // namespace numawise
