#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/summary_cells.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

/// One core, and all of them.
std::map<std::size_t, Page::Results> by_cores(const Page::Results& results) {
  std::map<std::size_t, Page::Results> teams;
  for (const Value* result : results) teams[(*result)["cpus"].items().size()].push_back(result);
  return teams;
}

}  // namespace

void add_clocks(Page& page) {
  for (const Value* result : page.take("clock")) {
    const std::optional<Summary> clocks = figure_in(*result, "cycles_per_s");
    if (!clocks) continue;
    page.blocks.emplace_back(Heading{"Clocks and arithmetic"});
    page.blocks.emplace_back(Paragraph{
        text("With light work on all {}, their clocks were {} to {}.", count_of(clocks->samples, "CPU"),
             Cell::fixed(clocks->min / 1e9, 2).shown, Cell::clock(clocks->max).shown)});
  }
}

void add_peaks(Page& page) {
  const std::map<std::size_t, Page::Results> teams = by_cores(page.take("peak"));
  if (teams.empty()) return;
  Table table{{"Peak arithmetic"},
              {"Width", "Precision", "Cores", "GFlop/s", "Clock [GHz]", "Flops per cycle and core"}};
  BarChart chart{text("Peak arithmetic of {}", count_of(teams.rbegin()->first, "core")), "GFlop/s", {}, 1};
  for (const auto& [cores, results] : teams) {
    for (const Value* each : results) {
      const Value& result = *each;
      const std::optional<Summary> rate = figure_in(result, "flops_per_s");
      const std::optional<double> clock = result["clock_hz"].number();
      if (!rate || !(clock > 0) || cores == 0) continue;
      table.rows.push_back({result["width"].shown(), result["precision"].shown(), cores,
                            Cell::fixed(rate->median / 1e9, 1), Cell::fixed(*clock / 1e9, 2),
                            Cell::fixed(rate->median / *clock / static_cast<double>(cores), 1)});
      if (cores == teams.rbegin()->first)
        add_bar(chart, result["width"].shown(), result["precision"].shown(), rate, 1e9);
    }
  }
  add_chart(page.blocks, chart,
            "Independent multiply-adds on data in L1 show what each width of instruction can do.");
  page.add(
      table,
      "The clock is measured under each load, since wide instructions and busy neighbours can lower it.");
}

void add_levels(Page& page) {
  const std::map<std::size_t, Page::Results> teams = by_cores(page.take("level"));
  const Page::Results latencies = page.take("latency");
  if (teams.empty()) return;
  page.blocks.emplace_back(Heading{"Caches and memory"});
  Table table{{"Bandwidth by level"}, {"Level", "Cores", "Variant", "Size"}, {}, Table::Style::csv_only};
  add_summary_titles(table, "GB/s");
  for (const auto& [cores, results] : teams) {
    BarChart chart{text("Bandwidth of {} by level", count_of(cores, "core")), "GB/s", {}, 1};
    for (const Value* each : results) {
      const Value& result = *each;
      add_bar(chart, result["level"].shown(), result["name"].shown(), figure_in(result, "bytes_per_s"), 1e9);
      table.rows.push_back({result["level"].shown(), cores, result["variant"].shown(),
                            size_text(result["size_bytes"].count().value_or(0))});
      add_summary_cells(table.rows.back(), figure_in(result, "bytes_per_s"), 1e9, 1);
    }
    add_chart(page.blocks, chart,
              "Each kernel runs in its fastest variant, and write-allocate traffic is not counted.");
  }
  page.blocks.emplace_back(table);
  Table waits{{"Latency by level"}, {"Level", "Cycles"}};
  add_summary_titles(waits, "Latency [ns]");
  for (const Value* result : latencies) {
    const std::optional<Summary> latency = figure_in(*result, "latency_s");
    const std::optional<double> clock = (*result)["clock_hz"].number();
    waits.rows.push_back(
        {(*result)["level"].shown(),
         Cell::fixed(latency && clock ? std::optional(latency->median * *clock) : std::nullopt, 1)});
    add_summary_cells(waits.rows.back(), latency, 1e-9, 1);
  }
  if (!waits.rows.empty())
    page.add(waits, "This is how long a load waits when nothing can be fetched ahead.");
}

void add_other_figures(Page& page) {
  std::map<std::string, BarChart> charts;
  Table table{{"Results"}, {"Run", "Unit"}};
  add_summary_titles(table, "Median");
  table.columns.insert(table.columns.end(), {"Remote", "Variant"});
  for (const auto& [part, results] : page.parts) {
    for (const Value* result : results) {
      for (const SavedFigure& figure : figures_of_result(*result)) {
        const Measure& measure = *figure.measure;
        BarChart& chart =
            charts.try_emplace(measure.key, BarChart{measure.title, measure.unit, {}, 1}).first->second;
        // What all runs have in common is in the table.
        const std::string name = (*result)["label"].string().value_or(figure.label);
        const bool is_taken = std::ranges::count(chart.groups, name, &BarChart::Group::name) > 0;
        add_bar(chart, is_taken ? text("{} ({})", name, chart.groups.size() + 1) : name, "", figure.summary,
                measure.divisor);
        std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{figure.label, measure.unit});
        add_summary_cells(row, figure.summary, measure.divisor, 2);
        row.insert(row.end(), {Cell::percent((*result)["remote_share"].number()), figure.variant});
      }
    }
  }
  if (charts.empty()) return;
  page.blocks.emplace_back(Heading{"Results"});
  for (const auto& entry : charts) add_chart(page.blocks, entry.second, "");
  page.add(table,
           "Remote is the share of bytes that lay on another NUMA node than the thread that used them.");
}

}  // namespace numawise
