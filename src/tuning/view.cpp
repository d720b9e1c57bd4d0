#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "tuning/result.hpp"

namespace numawise {
namespace {

std::string goal_title(const TrialRules& rules) {
  return rules.goal == TuningGoal::time     ? "Time [s]"
         : rules.goal == TuningGoal::energy ? "Energy [J]"
                                            : "Figure";
}

Spread spread_of_launch(const Candidate& launch) { return Estimate{.ci95 = launch.ci95}.interval(); }

void add_interval_cells(std::vector<Cell>& row, const Spread& interval, int decimals) {
  row.push_back(Cell::fixed(interval ? std::optional(interval->first) : std::nullopt, decimals));
  row.push_back(Cell::fixed(interval ? std::optional(interval->second) : std::nullopt, decimals));
}

/// "1.84 (95% confidence interval 1.79 to 1.90, from 6 fresh pairs of runs)"
std::string gain_text(const Estimate& gain, const char* what) {
  const Spread interval = gain.interval();
  const auto shown = [](std::optional<double> factor) { return Cell::fixed(factor, 2).shown; };
  return text("{} {} (95% confidence interval {} to {}, from {} fresh pairs of runs)", shown(gain.median),
              what, interval ? shown(interval->first) : "n/a", interval ? shown(interval->second) : "n/a",
              gain.samples);
}

/// Nothing is escaped or wrapped, so that it can be pasted.
Lines line_to_paste(const Candidate& launch) {
  Lines lines;
  for (const std::string_view part : split(launch.command_line, '\n')) lines.lines.push_back(printable(part));
  lines.lines.front().insert(0, "  ");
  lines.lines.emplace_back();
  return lines;
}

void add_candidate_list(Report& report, const TuningResult& result) {
  Table table{.names = {"Candidates"},
              .columns = {"Launch", "Cores", "CPUs", "Command line"},
              .style = Table::Style::csv_only};
  Lines lines;
  for (const Candidate& each : result.candidates) {
    table.rows.push_back({each.label, each.cores, join(each.cpus, " "), each.command_line});
    const std::vector<std::string> parts = line_to_paste(each).lines;
    lines.lines.insert(lines.lines.end(), parts.begin(), parts.end() - 1);
  }
  report.summary =
      text("There are {}. Nothing has been run.", count_of(result.candidates.size(), "candidate"));
  report.blocks = {Paragraph{"Your own launch:"}, line_to_paste(result.baseline),
                   Paragraph{text("{} to compare it with{}:", count_of(result.candidates.size(), "candidate"),
                                  result.scaling ? "" : ", of which the search runs the promising ones")},
                   lines, table};
}

void add_scaling_curve(Report& report, const ScalingCurve& curve, const std::string& title,
                       const char* unit) {
  Table table{{title}, {"Cores", "NUMA domains", "Speed-up", "95% from", "95% to", "Efficiency"}};
  const Axis cores{"Cores", "", Axis::Kind::counts};
  LinePlot speedup{title, cores, {text("Speed-up over {}", unit)}, {{"measured"}, {"ideal", {}, true}}};
  LinePlot efficiency{text("{}: efficiency", title), cores, {"Efficiency", "%"}, {{"measured"}}};
  if (curve.serial_fraction) speedup.series.push_back({"Amdahl's law", {}, true});
  if (curve.saturation_cores)
    speedup.marks.push_back({static_cast<double>(*curve.saturation_cores), "saturated"});
  for (const ScalingPoint& point : curve.points) {
    const auto x = static_cast<double>(point.cores);
    const double growth = curve.growth(point);
    const std::optional<double> median = point.speedup ? std::optional(point.speedup->median) : std::nullopt;
    const Spread interval = point.speedup ? point.speedup->interval() : std::nullopt;
    std::vector<Cell>& row =
        table.rows.emplace_back(std::vector<Cell>{point.cores, point.numa_domains, Cell::fixed(median, 2)});
    add_interval_cells(row, interval, 2);
    row.push_back(Cell::percent(point.efficiency));
    speedup.series[0].points.push_back({x, median, interval});
    speedup.series[1].points.push_back({x, growth});
    if (curve.serial_fraction)
      speedup.series[2].points.push_back({x, amdahl_speedup(*curve.serial_fraction, growth)});
    LinePlot::Point& share = efficiency.series[0].points.emplace_back(LinePlot::Point{x});
    if (median) share.y = 100 * *median / growth;
    if (interval) share.spread = std::pair(100 * interval->first / growth, 100 * interval->second / growth);
  }
  std::string fit = "Fewer than two points were measured, so nothing is fitted.";
  if (curve.saturation_cores)
    fit = text("It saturates at {}: more gain less than 5%.", count_of(*curve.saturation_cores, "core"));
  if (curve.serial_fraction)
    fit = text("Amdahl's law fits with a serial fraction of {}.", Cell::percent(curve.serial_fraction).shown);
  if (curve.serial_fraction && curve.points.size() == 2)
    fit += " Two points cannot tell serial work from a shared bottleneck.";
  report.summary += text("{}: {} ", title, fit);
  report.blocks.insert(report.blocks.end(),
                       {Heading{title}, table, Paragraph{text("The speed-up is over {}. {}", unit, fit)}});
  report.figures.insert(report.figures.end(), {speedup, efficiency});
}

class TuningView {
 public:
  TuningView(const TuningResult& result, Report& report) : result_(result), report_(report) {
    for (const Candidate& each : result.candidates) {
      if (each.value) measured_.push_back(&each);
    }
    if (result.baseline.value) measured_.push_back(&result.baseline);
    const double sign = result.rules.goal == TuningGoal::maximize ? -1 : 1;
    std::ranges::stable_sort(measured_, {}, [&](const Candidate* each) { return sign * *each->value; });
    // Four significant digits.
    if (!measured_.empty() && *measured_.front()->value > 0)
      decimals_ =
          static_cast<int>(std::clamp(3 - std::floor(std::log10(*measured_.front()->value)), 0.0, 12.0));
  }

  void add_all() {
    add_launches();
    add_failures();
    if (result_.scaling) {
      add_scaling_curve(report_, result_.scaling->within_domain, "Scaling within one NUMA domain",
                        "one core");
      if (const auto& curve = result_.scaling->across_domains)
        add_scaling_curve(report_, *curve, "Scaling across NUMA domains", "one whole domain");
    } else if (!measured_.empty()) {
      add_chart();
    }
    report_.blocks.emplace_back(Heading{"Result"});
    add_doubts();
    add_verdict();
    add_result_table();
  }

 private:
  void add_launches() {
    Table table{{"Launches"}, {"Launch", "Cores", "Runs", goal_title(result_.rules), "95% from", "95% to"}};
    for (const Candidate* each : measured_) {
      std::vector<Cell>& row = table.rows.emplace_back(
          std::vector<Cell>{each->label, each->cores, each->runs, Cell::fixed(each->value, decimals_)});
      add_interval_cells(row, spread_of_launch(*each), decimals_);
    }
    if (measured_.empty()) return;
    const auto tried =
        std::ranges::count_if(result_.candidates, [](const Candidate& each) { return each.runs > 0; });
    report_.blocks.insert(
        report_.blocks.end(),
        {Heading{"Launches"}, table,
         Paragraph{text(
             "The search made {} of your launch and of {} of the {}. Each figure is a median, and "
             "needs three runs for an interval. The machine may drift between figures, so the choice rests "
             "on runs that were made side by side.",
             count_of(result_.history.size(), "run"), tried,
             count_of(result_.candidates.size(), "candidate"))}});
  }

  void add_failures() {
    Table table{{"Failures"}, {"Launch", "Cause"}};
    if (!result_.baseline.failure.empty())
      table.rows.push_back({result_.baseline.label, result_.baseline.failure});
    for (const Candidate& each : result_.candidates) {
      if (!each.failure.empty()) table.rows.push_back({each.label, each.failure});
    }
    if (!table.rows.empty())
      report_.blocks.insert(report_.blocks.end(), {Heading{"Launches that failed or were stopped"}, table});
  }

  [[nodiscard]] static bool is_same(const Candidate& launch, const std::optional<Candidate>& other) {
    return other && launch.label == other->label && launch.command_line == other->command_line;
  }

  void add_chart() {
    constexpr std::size_t most_bars = 15;
    BarChart chart{text("The best launches, with 95% intervals ({} is better)",
                        result_.rules.goal == TuningGoal::maximize ? "longer" : "shorter"),
                   goal_title(result_.rules),
                   {},
                   decimals_};
    for (const Candidate* each : measured_) {
      const char* role = each == &result_.baseline          ? "your launch"
                         : is_same(*each, result_.best)     ? "best"
                         : is_same(*each, result_.cheapest) ? "cheapest"
                                                            : nullptr;
      if (role != nullptr || chart.groups.size() < most_bars)
        chart.groups.push_back(
            {each->label, {{role != nullptr ? role : "others", each->value, spread_of_launch(*each)}}});
    }
    report_.figures.emplace_back(chart);
  }

  void add_doubts() {
    if (!result_.is_complete)
      report_.doubts.emplace_back(
          "The search was interrupted. To go on from a result that -o has saved as JSON, add --resume FILE.");
    if (result_.is_complete && result_.untried_placements > 0)
      report_.doubts.push_back(text("The budget was too small to try {}, so a larger one may find more.",
                                    count_of(result_.untried_placements, "placement")));
    for (const std::string& doubt : report_.doubts) report_.blocks.emplace_back(Paragraph{doubt});
  }

  [[nodiscard]] std::string verdict() const {
    const char* measure = result_.rules.goal == TuningGoal::time     ? "times as fast as"
                          : result_.rules.goal == TuningGoal::energy ? "times as energy-efficient as"
                                                                     : "times as good as";
    const std::string as_yours = text("{} your own", measure);
    if (!result_.best)
      return result_.baseline.failure.empty() ? "No run has ended." : "No launch has run without a failure.";
    if (result_.is_tie == true && result_.challenger && result_.challenger_gain)
      return text(
          "It is a tie: no launch beats your own beyond the noise. The most promising one ({}) was {}. "
          "Keep your launch.",
          result_.challenger->label, gain_text(*result_.challenger_gain, as_yours.c_str()));
    if (result_.gain)
      return text("The best launch ({}) is {}.", result_.best->label,
                  gain_text(*result_.gain, as_yours.c_str()));
    if (!result_.baseline.failure.empty())
      return text("Your own launch failed, so there is no gain to give. The best that works has {}.",
                  result_.best->label);
    if (!result_.challenger) return "No candidate has been measured, which leaves your own launch.";
    return text("The best so far is not confirmed by fresh runs, and may have been lucky: {}.",
                result_.best->label);
  }

  void add_verdict() {
    report_.summary += verdict();
    report_.blocks.emplace_back(Paragraph{verdict()});
    if (!result_.best) return;
    report_.blocks.emplace_back(line_to_paste(*result_.best));
    if (!result_.cheapest) return;
    const Candidate& cheapest = *result_.cheapest;
    const std::string start = text("The cheapest launch within {:.0f}% of it", 100 * cheapest_tolerance);
    if (is_same(cheapest, result_.best)) {
      report_.blocks.emplace_back(
          Paragraph{text("{} is the same one, on {}.", start, count_of(cheapest.cores, "core"))});
      return;
    }
    report_.blocks.insert(report_.blocks.end(), {Paragraph{text("{} needs {} instead of {} ({}).", start,
                                                                count_of(cheapest.cores, "core"),
                                                                result_.best->cores, cheapest.label)},
                                                 line_to_paste(cheapest)});
  }

  /// CSV leaves out sentences.
  void add_result_table() {
    Table table{
        .names = {"Result"},
        .columns = {"Role", "Cores", goal_title(result_.rules), "Gain", "95% from", "95% to", "Command line"},
        .style = Table::Style::csv_only};
    const auto add = [&](const char* role, const Candidate& launch, const std::optional<Estimate>& gain) {
      std::vector<Cell>& row = table.rows.emplace_back(
          std::vector<Cell>{role, launch.cores, Cell::fixed(launch.value, decimals_),
                            Cell::fixed(gain ? std::optional(gain->median) : std::nullopt, 3)});
      add_interval_cells(row, gain ? gain->interval() : std::nullopt, 3);
      row.emplace_back(launch.command_line);
    };
    add("baseline", result_.baseline, std::nullopt);
    if (result_.best) add("best", *result_.best, result_.gain);
    if (result_.cheapest) add("cheapest", *result_.cheapest, std::nullopt);
    report_.blocks.emplace_back(table);
  }

  const TuningResult& result_;
  Report& report_;
  std::vector<const Candidate*> measured_;  ///< The best first.
  int decimals_ = 3;
};

}  // namespace

Report tuning_report(const TuningResult& result) {
  Report report{
      .kind = "tuning", .data = to_value(result).members(), .title = text("Tuning of {}", result.command)};
  if (result.machine) {
    TuningView(result, report).add_all();
  } else {
    add_candidate_list(report, result);
  }
  return report;
}

}  // namespace numawise
