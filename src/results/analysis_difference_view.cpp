#include <algorithm>
#include <cmath>

#include "analysis/view_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/json_members.hpp"
#include "report/text_layout.hpp"
#include "results/analysis_difference.hpp"

namespace numawise {
namespace {

using Changes = std::vector<AnalysisDifference::Change>;

std::string difference_verdict(const AnalysisDifference& difference) {
  constexpr double usual_noise = 0.03;
  const double before = difference.before.seconds;
  const double after = difference.after.seconds;
  const std::string times = text("The wall time went from {:.2f} s to {:.2f} s", before, after);
  if (!difference.doubts.empty()) return text("{}, but the two runs are hardly comparable.", times);
  if (std::abs(after - before) <= usual_noise * before)
    return text("{}. Two runs of the same program often differ by that much.", times);
  std::string verdict =
      after < before ? text("{}, so the program is {:.2f} times as fast.", times, before / after)
                     : text("{}, so the program takes {:.0f}% longer.", times, (after / before - 1) * 100);
  if (difference.time.empty()) return verdict;
  const auto most = std::ranges::max_element(difference.time, {}, [&](const auto& each) {
    return after < before ? -each.seconds() : each.seconds();
  });
  return text("{} The largest part of that is {} ({:+.2f} s).", verdict,
              time_label(time_kinds.at(static_cast<std::size_t>(most - difference.time.begin()))),
              most->seconds());
}

Cell listed_seconds(std::optional<double> seconds) {
  Cell cell = Cell::fixed(seconds, 2);
  if (!seconds) cell.shown = "-";
  return cell;
}

/// Without the rows that are below `least_seconds` in both runs.
Table change_table(const char* title, const char* first_column, const Changes& changes,
                   double least_seconds) {
  constexpr std::size_t longest_name = 200;
  Table table{{title}, {first_column, "Before", "After", "Change", ""}};
  for (const AnalysisDifference::Change& each : changes) {
    if (std::max(each.before_seconds, each.after_seconds) < least_seconds) continue;
    Cell change = Cell::fixed(each.seconds(), 2);
    change.shown = std::abs(each.seconds()) < 0.005 ? "0.00" : text("{:+.2f}", each.seconds());
    table.rows.push_back({shortened(each.name, longest_name), listed_seconds(each.before_seconds),
                          listed_seconds(each.after_seconds), change, source_place(each.file, each.line)});
    if (each.file) table.columns.back() = "Place";
  }
  return table;
}

/// Only those that have rows.
std::vector<Table> change_tables(const AnalysisDifference& difference) {
  const double least_seconds =
      std::max(0.005, 0.005 * std::max(difference.before.seconds, difference.after.seconds));
  Changes time = difference.time;
  for (std::size_t i = 0; i < time.size(); ++i) time[i].name = time_label(time_kinds.at(i));
  std::vector tables{
      change_table("Time", "Wall time [s]", time, least_seconds),
      change_table("Functions", "Function [CPU s]", difference.functions, least_seconds),
      change_table("Parallel regions", "Parallel region [s]", difference.regions, least_seconds),
      change_table("Allocations", "Allocation [CPU s]", difference.allocations, least_seconds)};
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

using FindingList = std::pair<const char*, const std::vector<Finding>*>;

std::array<FindingList, 3> finding_lists(const AnalysisDifference& difference) {
  return {{{"gone", &difference.gone_findings},
           {"new", &difference.new_findings},
           {"remaining", &difference.remaining_findings}}};
}

Table finding_changes(const AnalysisDifference& difference) {
  Table table{{"Findings"}, {"Finding", "Now", "Gain", "Place"}};
  for (const auto& [state, findings] : finding_lists(difference)) {
    for (const Finding& each : *findings) {
      table.rows.push_back(
          {text("{}{}", to_value(each.kind).shown(), each.is_predicted ? " (predicted)" : ""), state,
           Cell::percent(each.gain), source_place(each.file, each.line)});
    }
  }
  return table;
}

std::string run_line(const AnalysisDifference::Run& run) {
  const std::string balance =
      run.load_balance ? text(", load balance {}", Cell::percent(run.load_balance).shown) : "";
  return text("{}: {}{}", run.file, run.description, balance);
}

std::vector<Block> difference_csv(const AnalysisDifference& difference) {
  constexpr auto style = Table::Style::csv_only;
  Table changes{{"Changes"},
                {"part", "name", "file", "line", "before_seconds", "after_seconds", "change_seconds"},
                {},
                style};
  const auto add = [&](const char* part, const Changes& rows) {
    for (const AnalysisDifference::Change& each : rows) {
      changes.rows.push_back({part, each.name, each.file, each.line, Cell::number(each.before_seconds),
                              Cell::number(each.after_seconds), Cell::number(each.seconds())});
    }
  };
  add("run", {{.name = "wall time",
               .before_seconds = difference.before.seconds,
               .after_seconds = difference.after.seconds}});
  add("time", difference.time);
  add("functions", difference.functions);
  add("parallel_regions", difference.regions);
  add("allocations", difference.allocations);
  Table findings{{"Findings"}, {"state", "kind", "gain", "predicted", "file", "line", "text"}, {}, style};
  for (const auto& [state, list] : finding_lists(difference)) {
    for (const Finding& each : *list) {
      findings.rows.push_back({state, to_value(each.kind).shown(), Cell::number(each.gain),
                               Value(each.is_predicted).shown(), each.file, each.line, each.text});
    }
  }
  Table notes{{"Notes"}, {"kind", "text"}, {}, style};
  for (const std::string& doubt : difference.doubts) notes.rows.push_back({"doubt", doubt});
  for (const std::string& note : difference.notes) notes.rows.push_back({"note", note});
  return {changes, findings, notes};
}

}  // namespace

Report difference_report(const AnalysisDifference& difference) {
  constexpr std::size_t most_rows = 5;
  Report report{"difference", json_members(difference)};
  std::vector<Block>& blocks = report.blocks;
  const auto add_sentences = [&](const std::string& sentences, const std::string& lead) {
    blocks.emplace_back(wrapped_lines(sentences, lead, std::string(lead.size(), ' ')));
  };
  add_sentences(run_line(difference.before), "Before: ");
  add_sentences(run_line(difference.after), "After:  ");
  blocks.emplace_back(Lines{{std::string(screen_columns, '-')}});
  for (const std::string& doubt : difference.doubts) add_sentences(doubt, "Warning: ");
  add_sentences(difference_verdict(difference), "");
  for (const std::string& note : difference.notes) add_sentences(note, "Note: ");
  for (const Table& table : change_tables(difference))
    blocks.insert(
        blocks.end(),
        {Lines{{""}}, narrow_table(table, table.names.front() == "Time" ? time_kinds.size() : most_rows)});
  const Table findings = finding_changes(difference);
  blocks.insert(blocks.end(),
                {Lines{{""}}, findings.rows.empty() ? Lines{{"Findings: none in either run"}}
                                                    : narrow_table(findings, findings.rows.size())});
  std::ranges::move(difference_csv(difference), std::back_inserter(blocks));
  return report;
}

Report difference_page(const AnalysisDifference& difference) {
  Report page{.title = "What changed between two runs",
              .summary = difference_verdict(difference),
              .doubts = difference.doubts};
  std::vector<Block>& blocks = page.blocks;
  Fields runs{"Runs", {{"Before", run_line(difference.before)}, {"After", run_line(difference.after)}}};
  for (const std::string& note : difference.notes) runs.rows.emplace_back("Note", note);
  blocks.insert(blocks.end(), {runs, Heading{"Findings"}});
  const Table findings = finding_changes(difference);
  blocks.push_back(findings.rows.empty() ? Block(Paragraph{"None in either run."}) : Block(findings));
  std::size_t number = 0;
  for (const auto* list : {&difference.new_findings, &difference.remaining_findings}) {
    for (const Finding& each : *list)
      blocks.emplace_back(finding_advice(each, ++number, difference.after.seconds));
  }
  blocks.emplace_back(Heading{"Time"});
  StackedBars chart{"Where an average thread's time went", "Time [s]", time_parts(), {{"before"}, {"after"}}};
  for (const AnalysisDifference::Change& each : difference.time) {
    chart.bars[0].values.push_back(*each.before_seconds);
    chart.bars[1].values.push_back(*each.after_seconds);
  }
  if (!difference.time.empty()) blocks.emplace_back(std::move(chart));
  std::ranges::move(change_tables(difference), std::back_inserter(blocks));
  blocks.emplace_back(
      Paragraph{"CPU seconds are summed over all threads. A dash means that the run does not list the row, "
                "because it had none or very little of that time."});
  return page;
}

}  // namespace numawise
