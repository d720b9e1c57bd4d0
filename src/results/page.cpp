#include "results/page.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "counters/view.hpp"
#include "jobs/job.hpp"
#include "measure/numa.hpp"
#include "model/profile.hpp"
#include "report/summary_cells.hpp"
#include "results/experiments.hpp"
#include "results/figures.hpp"
#include "results/page_frame.hpp"
#include "topology/topology_json.hpp"
#include "topology/topology_report.hpp"
#include "tuning/result.hpp"

namespace numawise {
namespace {

Report view_of(const Value& document, const SavedHead& head) {
  const std::string kind = kind_of(document);
  if (kind == "counters") return counters_page(from_value<CounterResult>(document));
  if (kind == "tuning") return tuning_report(from_value<TuningResult>(document));
  if (kind == "jobs") return saved_jobs_report(document);
  if (kind == "topology") return topology_report(topology_from(document), {.drawing = true}, false);
  const std::string host = head.machine && !head.machine->host.empty() ? head.machine->host : "n/a";
  if (kind == "profile") {
    Report report = profile_report(from_value<Profile>(document));
    report.title = "Node profile of " + host;
    report.doubts = doubts_about_points(document);
    return report;
  }
  const std::string experiment = head.experiment.value_or("-t");
  std::optional<Report> report = experiment_report(document);
  if (!report) throw Error("it holds the unknown experiment " + quote(experiment));
  report->title = text("bench {} on {}", experiment, host);
  return *std::move(report);
}

/// What keeps a reader from trusting the figures. Text and CSV have no banner for it.
void add_caveats(Report& page, const Value& document, const SavedHead& head) {
  Fields notes{"Notes"};
  if (head.is_complete == false) notes.rows.emplace_back("Incomplete", "the run was cut short");
  for (const SavedPoint& point : points_in<SavedPoint>(document)) {
    if (point.has_failed())
      notes.rows.emplace_back("WRONG RESULT", point.full_label() + " failed its check, and is left out");
    if (point.is_missing()) notes.rows.emplace_back("n/a", text("{}: {}", point.full_label(), point.reason));
  }
  const WarningCounts warnings = count_warnings(document);
  for (const auto& [kind, warned] : warnings.by_kind)
    notes.rows.emplace_back("Warning", text("{} at {} of {}", warned.first.headline(),
                                            warned.positions.size(), count_of(warnings.points, "point")));
  if (!notes.rows.empty()) page.blocks.insert(page.blocks.end(), {Heading{"Notes"}, notes});
}

/// The main figures of saved results in one table. Scripts read it from bench report, so its name and columns
/// stay, and it comes before the experiment's own tables. Curves and barriers have none.
std::vector<Block> overview_of(const Value& document) {
  if (kind_of(document) != "results") return {};
  const std::optional<std::string> experiment = from_value<SavedHead>(document).experiment;
  if (experiment == "sweep" || experiment == "scale" || experiment == "latency" || experiment == "sync")
    return {};
  if (experiment == "numa") {
    Table table = numa_table(points_in<NumaPoint>(document), false);
    table.style = Table::Style::csv_only;
    return {table};
  }
  Table table{{"Results"}, {"Run", "Unit"}};
  add_summary_titles(table, "Median");
  table.columns.insert(table.columns.end(), {"Remote", "Variant"});
  for (const SavedPoint& point : points_in<SavedPoint>(document)) {
    for (const SavedFigure& figure : point.figures()) {
      std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{figure.label, figure.measure->unit});
      add_summary_cells(row, figure.summary, figure.measure->divisor, 2);
      row.insert(row.end(), {Cell::percent(point.remote_share), figure.variant});
    }
  }
  if (table.rows.empty()) return {};
  return {Heading{"Results"}, table,
          Paragraph{
              "Remote is the share of bytes that lay on another NUMA node than the thread that used them."}};
}

/// It goes below the machine. A reader of CSV finds a table by its name, so no other may have the overview's.
void add_overview(Report& page, const Value& document) {
  const std::vector<Block> overview = overview_of(document);
  const auto first =
      std::ranges::find_if(overview, [](const Block& block) { return std::holds_alternative<Table>(block); });
  if (first == overview.end()) return;
  for (Block& block : page.blocks) {
    auto* table = std::get_if<Table>(&block);
    if (table != nullptr && table->names == std::get<Table>(*first).names)
      table->names.back() += " in detail";
  }
  page.blocks.insert(page.blocks.begin() + 2, overview.begin(), overview.end());
}

}  // namespace

Report page_of(const Value& document) {
  const auto head = from_value<SavedHead>(document);
  Report page = framed_page(view_of(document, head), document);
  add_caveats(page, document, head);
  return page;
}

std::pair<Report, std::vector<SkippedFile>> report_of_files(const std::vector<std::string>& files,
                                                            ReportForm form) {
  constexpr std::size_t most_summarized = 5;
  constexpr std::size_t most_doubts = 20;
  Report all{"report"};
  Value::Array shown;
  const auto add = [&](std::size_t i, const Value& document) {
    Report page = page_of(document);
    const std::optional<std::string> disturbance = count_warnings(document).disturbance();
    shown.emplace_back(
        Value::Object{{"file", files[i]}, {"title", page.title}, {"disturbance", disturbance}});
    const std::string prefix = files.size() == 1 ? "" : files[i] + ": ";
    all.title = files.size() == 1 ? page.title : "Results of " + count_of(shown.size(), "run");
    all.summary += text("{}{}{}", all.summary.empty() ? "" : " ", prefix, page.summary);
    if (shown.size() > most_summarized)
      all.summary = text("This page shows {}, one after the other.", count_of(shown.size(), "file"));
    for (const std::string& doubt : page.doubts) all.doubts.push_back(prefix + doubt);
    if (files.size() > 1) std::get<Heading>(page.blocks.front()).title = page.title;
    std::get<Fields>(page.blocks.at(1)).rows.emplace_back("File", files[i]);
    if (form == ReportForm::text) add_overview(page, document);
    if (form == ReportForm::picture && disturbance && kind_of(document) == "profile")
      mark_plots_as_disturbed(page);
    std::ranges::move(page.blocks, std::back_inserter(all.blocks));
  };
  std::vector<SkippedFile> skipped =
      for_each_saved_file(files, {"profile", "results", "counters", "tuning", "jobs", "topology"}, "",
                          [&](std::size_t i, const Value& document) { return [&, i] { add(i, document); }; });
  if (const std::size_t doubts = all.doubts.size(); doubts > most_doubts) {
    all.doubts.resize(most_doubts);
    all.doubts.push_back(text("The notes below have {} more.", doubts - most_doubts));
  }
  all.data = {{"files", shown}};
  add_skipped_files(all, skipped, true);
  return {std::move(all), std::move(skipped)};
}

void add_skipped_files(Report& report, const std::vector<SkippedFile>& files, bool is_shown) {
  report.data.emplace_back("skipped", to_value(files));
  if (!is_shown) return;
  for (const SkippedFile& file : files)
    report.blocks.emplace_back(Fields{"Skipped", {{"Skipped", file.sentence()}}});
}

}  // namespace numawise
