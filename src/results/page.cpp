#include "results/page.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "counters/view.hpp"
#include "measure/numa.hpp"
#include "model/profile.hpp"
#include "report/summary_cells.hpp"
#include "results/experiments.hpp"
#include "results/figures.hpp"
#include "topology/topology_json.hpp"
#include "topology/topology_report.hpp"

namespace numawise {
namespace {

Report view_of(const Value& document) {
  const std::string kind = kind_of(document);
  if (kind == "counters") return counters_page(from_value<CounterResult>(document));
  if (kind == "topology") return topology_report(topology_from(document), {.drawing = true}, false);
  const std::string host = document["machine"]["host"].shown();
  if (kind == "profile") {
    Report report = profile_report(from_value<Profile>(document));
    report.title = "Node profile of " + host;
    report.doubts = doubts_about_points(document);
    return report;
  }
  const std::string experiment = document["experiment"].string().value_or("-t");
  std::optional<Report> report = experiment_report(document);
  if (!report) throw Error("it holds the unknown experiment " + quote(experiment));
  report->title = text("bench {} on {}", experiment, host);
  return *std::move(report);
}

Fields machine_fields(const Value& document) {
  const Value& machine = document["machine"];
  Fields fields{"Machine"};
  const auto add = [&](const char* label, const Value& value) {
    if (!value.is_null()) fields.rows.emplace_back(label, value.shown());
  };
  add("Host", machine["host"]);
  add("CPU", machine.is_null() ? document["cpu_name"] : machine["cpu"]);
  add("Fingerprint", document["fingerprint"]);
  add("Measured", document["time"]);
  if (kind_of(document) == "profile") add("Disturbed", disturbance_of(document));
  if (machine.is_null()) return fields;
  const Value& cpus = document["cpus"].is_null() ? machine["allowed_cpus"] : document["cpus"];
  fields.rows.insert(fields.rows.end(), {{"CPUs", CpuSet(cpus.ids()).to_list()},
                                         {"Kernel", machine["kernel"].shown()},
                                         {"Governor", machine["governor"].shown()},
                                         {"Huge pages", machine["thp"].shown()},
                                         {"NUMA balancing", machine["numa_balancing"].shown()}});
  add("Turbo", document["settings"]["turbo"]);
  return fields;
}

/// What keeps a reader from trusting the figures. Text and CSV have no banner for it.
void add_caveats(Report& page, const Value& document) {
  Fields notes{"Notes"};
  if (document["complete"] == false) notes.rows.emplace_back("Incomplete", "the run was cut short");
  for (const Value& result : document["results"].items()) {
    const auto point = from_value<AnyPoint>(result);
    if (point.has_failed())
      notes.rows.emplace_back("WRONG RESULT", label_of(result) + " failed its check, and is left out");
    if (point.is_missing()) notes.rows.emplace_back("n/a", text("{}: {}", label_of(result), point.reason));
  }
  for (const auto& [trouble, count] : count_warnings(document))
    notes.rows.emplace_back("Warning", text("{} at {} of {}", trouble, count,
                                            count_of(document["results"].items().size(), "point")));
  if (!notes.rows.empty()) page.blocks.insert(page.blocks.end(), {Heading{"Notes"}, notes});
}

/// The main figures of saved results in one table. Scripts read it from bench report, so its name and columns
/// stay, and it comes before the experiment's own tables. Curves and barriers have none.
std::vector<Block> overview_of(const Value& document) {
  if (kind_of(document) != "results") return {};
  const Value& experiment = document["experiment"];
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
  for (const Value& result : document["results"].items()) {
    for (const SavedFigure& figure : figures_of_result(result)) {
      std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{figure.label, figure.measure->unit});
      add_summary_cells(row, figure.summary, figure.measure->divisor, 2);
      row.insert(row.end(), {Cell::percent(result["remote_share"].number()), figure.variant});
    }
  }
  if (table.rows.empty()) return {};
  return {Heading{"Results"}, table,
          Paragraph{
              "Remote is the share of bytes that lay on another NUMA node than the thread that used them."}};
}

}  // namespace

Report page_of(const Value& document) {
  const Report view = view_of(document);
  Report page{.blocks = {Heading{"Machine"}, machine_fields(document)},
              .title = view.title,
              .summary = view.summary,
              .doubts = view.doubts};
  std::ranges::copy(view.blocks, std::back_inserter(page.blocks));
  std::ranges::copy(view.figures, std::back_inserter(page.blocks));
  add_caveats(page, document);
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
    const std::optional<std::string> disturbance = disturbance_of(document);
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
    if (form == ReportForm::text) {
      const std::vector<Block> overview = overview_of(document);
      page.blocks.insert(page.blocks.begin() + 2, overview.begin(), overview.end());
    }
    if (form == ReportForm::picture && disturbance && kind_of(document) == "profile")
      mark_plots_as_disturbed(page);
    std::ranges::move(page.blocks, std::back_inserter(all.blocks));
  };
  std::vector<SkippedFile> skipped =
      for_each_saved_file(files, {"profile", "results", "counters", "topology"}, "", add);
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
