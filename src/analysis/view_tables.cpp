#include "analysis/view_tables.hpp"

#include <algorithm>

#include "analysis/view_words.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

/// Templates can make a name thousands of characters long. CSV and JSON have all of it.
constexpr std::size_t longest_page_name = 200;

std::string page_name(const std::string& name) { return shortened(name, longest_page_name); }

Cell allocation_size(const Allocation& allocation) {
  if (!allocation.size_bytes) return Cell::percent(std::nullopt);
  Cell size(size_text(*allocation.size_bytes));
  if (allocation.kind == Allocation::Kind::small_blocks) size.shown.insert(0, 1, '~');
  size.is_number = true;
  return size;
}

/// The line tells two arrays of one function apart. A variable or a file is better known by its name.
std::string allocation_label(const Allocation& allocation) {
  if (allocation.kind == Allocation::Kind::file) return std::string(base_name(allocation.name));
  const bool is_named = allocation.kind == Allocation::Kind::variable || !allocation.line;
  return is_named ? allocation.name : source_place(allocation.file, allocation.line);
}

std::string first_touch_text(const FirstTouch& touch) {
  if (!touch.threads) return "n/a";
  return text("{} ({})", touch.line ? source_place(touch.file, touch.line) : "n/a", *touch.threads);
}

/// "0: 75%, 1: 25%", or only the fullest node if there are many.
std::string pages_text(const Allocation& allocation) {
  constexpr std::size_t most_named_nodes = 4;
  std::vector<std::pair<double, int>> nodes;
  double total = 0;
  for (const auto& [node, pages] : allocation.pages.value_or(std::map<int, std::uint64_t>())) {
    if (pages > 0) total += nodes.emplace_back(static_cast<double>(pages), node).first;
  }
  if (nodes.empty()) return allocation.pages ? "none" : "n/a";
  const auto share_text = [&](const auto& node) {
    return text("{}: {:.0f}%", node.second, node.first / total * 100);
  };
  if (nodes.size() > most_named_nodes)
    return text("{}, and {} more", share_text(*std::ranges::max_element(nodes)), nodes.size() - 1);
  std::vector<std::string> parts;
  std::ranges::transform(nodes, std::back_inserter(parts), share_text);
  return join(parts, ", ");
}

}  // namespace

Table function_table(const std::vector<FunctionShare>& functions, Room room) {
  Table table{{"Functions"}, {"Function", "CPU time", "Place"}};
  if (room == Room::page) table.columns.emplace_back("Object");
  for (const FunctionShare& function : functions) {
    const std::string place = source_place(function.file, function.line);
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector<Cell>{page_name(function.name), Cell::percent(function.share),
                          place.empty() && room == Room::screen ? function.object : place});
    if (room == Room::page) row.emplace_back(function.object);
  }
  return table;
}

Table region_table(const Analysis& analysis, Room room) {
  Table table{{"Parallel regions"}, {"Parallel region", "Seconds", "Calls", "Imbalance", "Place"}};
  if (room == Room::page) table.columns.insert(table.columns.end(), {"Overhead", "Threads"});
  for (const ParallelRegion& region : analysis.time.regions) {
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector<Cell>{page_name(region.name), Cell::fixed(region.seconds, 2), region.calls,
                          Cell::percent(region.imbalance), source_place(region.file, region.line)});
    if (room == Room::page) row.insert(row.end(), {Cell::percent(region.overhead), region.threads});
  }
  return table;
}

Table allocation_table(const Analysis& analysis, Room room) {
  const bool has_prediction = std::ranges::any_of(
      analysis.allocations, [](const Allocation& each) { return each.predicted_remote_share.has_value(); });
  Table table{{"Allocations"}, {"Allocation", "Size", "Time", "First touch (threads)", "Remote"}};
  if (has_prediction) table.columns.emplace_back("Predicted");
  if (room == Room::page) table.columns.insert(table.columns.end(), {"Users", "Pages by node", "Huge pages"});
  for (const Allocation& allocation : analysis.allocations) {
    std::string label = allocation_label(allocation);
    if (room == Room::page && !allocation.name.ends_with(label))
      label = text("{} in {}", label, allocation.name);
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{
        page_name(label), allocation_size(allocation), Cell::percent(allocation.access_share),
        first_touch_text(allocation.first_touch), Cell::percent(allocation.remote_share)});
    if (has_prediction) row.push_back(Cell::percent(allocation.predicted_remote_share));
    if (room == Room::page)
      row.insert(row.end(), {allocation.users.threads, pages_text(allocation),
                             Cell::percent(allocation.huge_page_share)});
  }
  return table;
}

Table rank_table(std::vector<RankTime> ranks) {
  std::ranges::stable_sort(ranks, std::greater(), &RankTime::outside_seconds);
  Table table{{"Ranks, the slowest first"}, {"Rank", "Host", "Outside MPI [s]", "In MPI [s]"}};
  for (const RankTime& each : ranks)
    table.rows.push_back(
        {each.rank, each.host, Cell::fixed(each.outside_seconds, 2), Cell::fixed(each.mpi_seconds, 2)});
  return table;
}

Table host_table(const JobRanks& job) {
  Table table{{"Hosts, the slowest first"},
              {"Host", "Ranks", "Mean outside MPI [s]", "Most [s]", "Slowest rank"}};
  for (const HostTime& host : job.hosts())
    table.rows.push_back({host.host, host.ranks, Cell::fixed(host.mean_seconds, 2),
                          Cell::fixed(host.most_seconds, 2), host.slowest_rank});
  return table;
}

}  // namespace numawise
