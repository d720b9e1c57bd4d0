#include "common/job_report.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "results/merged_ranks.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

using RankSpread = MergedRanks::Spread;

Value::Object spread_members(const RankSpread& spread) {
  const auto if_any = [&](auto value) { return spread.ranks > 0 ? Value(value) : Value(); };
  return {{"ranks", spread.ranks},           {"min", if_any(spread.min)},
          {"max", if_any(spread.max)},       {"mean", if_any(spread.mean())},
          {"imbalance", spread.imbalance()}, {"rank_of_max", if_any(spread.rank_of_max)}};
}

void add_spread_cells(std::vector<Cell>& row, const RankSpread& spread) {
  if (spread.ranks == 0) return row.resize(row.size() + 5, Cell::number(std::nullopt));
  row.insert(row.end(), {Cell::number(spread.min), Cell::number(spread.max), Cell::number(spread.mean()),
                         Cell::percent(spread.imbalance()), spread.rank_of_max});
}

Value add_sums(const MergedRanks::Sums& sums, const std::string& scope, std::vector<Block>& blocks) {
  const std::string title = text("{}Group {}", scope, sums.name);
  Table table{{title},
              {"Event or metric", "All ranks", "Min", "Max", "Mean", "Imbalance", "Rank of max"},
              {},
              Table::Style::boxed};
  Fields notes{title + " Notes"};
  Value::Object data{{"name", sums.name}, {"ranks", sums.seconds.ranks}, {"seconds", sums.seconds.max}};
  for (const auto& [key, rows] : {std::pair("events", &sums.events), {"metrics", &sums.metrics}}) {
    Value::Array values;
    for (const MergedRanks::Row& row : *rows) {
      add_spread_cells(table.rows.emplace_back(std::vector<Cell>{row.name, Cell::number(row.total.value)}),
                       row.spread);
      Value::Object members{{"name", row.name},
                            {"unit", row.unit},
                            {"total", row.total.value},
                            {"reason", text_or_null(row.total.reason)}};
      std::ranges::copy(spread_members(row.spread), std::back_inserter(members));
      values.emplace_back(std::move(members));
      const auto says_it = [&](const auto& note) { return note.second.shown == row.total.reason; };
      if (!row.total.value && std::ranges::none_of(notes.rows, says_it))
        notes.rows.emplace_back("n/a", row.total.reason);
    }
    data.emplace_back(key, std::move(values));
  }
  blocks.insert(
      blocks.end(),
      {Lines{{"", printable(text("{}, on {}", title, count_of(sums.seconds.ranks, "rank")))}}, table});
  if (!notes.rows.empty()) blocks.emplace_back(notes);
  return data;
}

Value add_scope_groups(const MergedRanks::Scope& scope, const std::string& prefix,
                       std::vector<Block>& blocks) {
  Value::Array groups;
  for (const MergedRanks::Sums& sums : scope.groups) groups.push_back(add_sums(sums, prefix, blocks));
  return groups;
}

/// The slowest first.
Value add_hosts(std::vector<MergedRanks::Host> hosts, std::vector<Block>& blocks) {
  constexpr std::size_t most_shown = 32;
  std::ranges::stable_sort(hosts, std::greater(),
                           [](const MergedRanks::Host& host) { return host.seconds.max; });
  Table table{{"Hosts"},
              {"Host", "Ranks", "Min [s]", "Max [s]", "Mean [s]", "Imbalance", "Slowest rank"},
              {},
              hosts.size() > most_shown ? Table::Style::csv_only : Table::Style::boxed};
  Value::Array data;
  for (const MergedRanks::Host& host : hosts) {
    add_spread_cells(table.rows.emplace_back(std::vector<Cell>{host.name, host.seconds.ranks}), host.seconds);
    data.emplace_back(Value::Object{{"host", host.name}, {"seconds", spread_members(host.seconds)}});
  }
  blocks.emplace_back(table);
  return data;
}

Value add_regions(const std::deque<MergedRanks::Scope>& regions, std::vector<Block>& blocks) {
  Table table{{"Regions"},
              {"Region", "Ranks", "Calls", "Min [s]", "Max [s]", "Mean [s]", "Imbalance", "Slowest rank"},
              {},
              Table::Style::boxed};
  for (const MergedRanks::Scope& region : regions)
    add_spread_cells(table.rows.emplace_back(
                         std::vector<Cell>{region.name, region.seconds.ranks, Cell::number(region.calls)}),
                     region.seconds);
  if (!regions.empty()) blocks.emplace_back(table);
  Value::Array data;
  for (const MergedRanks::Scope& region : regions) {
    data.emplace_back(
        Value::Object{{"name", region.name},
                      {"calls", region.calls},
                      {"seconds", spread_members(region.seconds)},
                      {"groups", add_scope_groups(region, text("Region {}, ", region.name), blocks)}});
  }
  return data;
}

}  // namespace

int report_job(const Tool& tool, const Output& output, const std::vector<std::string>& paths) {
  const std::vector<std::string> files = saved_files_in(paths);
  MergedRanks job;
  const auto skipped =
      for_each_saved_file(files, {"counters"}, "timeline",
                          [&](std::size_t /*position*/, const Value& document) { job.add(document); });
  const int status = say_skipped_files(tool, skipped, files.size());
  job.finish();
  const std::vector<std::size_t> missing = job.missing_ranks();
  const std::string missing_list = IdSet(std::vector<int>(missing.begin(), missing.end())).to_list();
  if (!missing.empty())
    tool.warn(text("the sums lack {}: {}", count_of(missing.size(), "rank"), missing_list));

  const RankSpread& seconds = job.whole.seconds;
  const auto slowest = std::ranges::find(
      job.hosts, seconds.rank_of_max, [](const MergedRanks::Host& host) { return host.seconds.rank_of_max; });
  Report report{"job",
                {},
                {Fields{"Job",
                        {{"Ranks", text("{} of {}", job.ranks.size(), Cell(job.size).shown)},
                         {"Missing ranks", missing.empty() ? "none" : missing_list},
                         {"Hosts", job.hosts.size()},
                         {"Slowest rank", text("{} on {}, with {} s", seconds.rank_of_max, slowest->name,
                                               Cell::number(seconds.max).shown)},
                         {"Imbalance", Cell::percent(seconds.imbalance())}}}}};
  report.data = {{"ranks", job.ranks.size()},
                 {"size", job.size},
                 {"missing_ranks", missing},
                 {"skipped", skipped_files_value(skipped)},
                 {"slowest_rank", seconds.rank_of_max},
                 {"seconds", spread_members(seconds)}};
  report.data.emplace_back("hosts", add_hosts(job.hosts, report.blocks));
  report.data.emplace_back("groups", add_scope_groups(job.whole, "", report.blocks));
  report.data.emplace_back("regions", add_regions(job.regions, report.blocks));
  output.write(report);
  return missing.empty() ? status : status_finding;
}

}  // namespace numawise
