#include "results/merged_ranks.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using Sums = MergedRanks::Sums;

/// Adds the files as they come.
class RankMerger {
 public:
  /// Throws, and changes nothing, for a file that does not belong to the job.
  void add(const CounterResult& file) {
    admit(file.rank.value_or(RankIdentity()), file.seconds);
    formulas_.assign(file.formulas.size(), nullptr);
    file_ = &file;

    const std::string host = file.machine.host.empty() ? "n/a" : file.machine.host;
    host_ = host_positions_.try_emplace(host, job.hosts.size()).first->second;
    if (host_ == job.hosts.size()) job.hosts.push_back({host});
    job.hosts[host_].seconds.add(rank_, *file.seconds);
    job.seconds.add(rank_, *file.seconds);
    if (!file.regions) return add_groups(job.groups, file.groups);
    for (const RegionResult& region : *file.regions) add_region(region);
  }

  void finish() {
    std::ranges::for_each(job.groups, [this](Sums& sums) { derive_totals(sums); });
    for (MergedRanks::Region& region : job.regions)
      std::ranges::for_each(region.groups, [this](Sums& sums) { derive_totals(sums); });
    std::ranges::stable_sort(job.hosts, std::greater(), [](const auto& host) { return host.seconds.max; });
    for (std::size_t rank = 0; rank < job.size.value_or(ranks_.empty() ? 0 : *ranks_.rbegin()); ++rank) {
      if (!ranks_.contains(rank)) job.missing_ranks.insert(static_cast<int>(rank));
    }
  }

  MergedRanks job;

 private:
  void admit(const RankIdentity& identity, std::optional<double> seconds) {
    constexpr std::size_t most_ranks = 10'000'000;
    if (!identity.rank)
      throw Error("it names no rank, so it was not measured under a launcher",
                  "bench report shows a single run");
    rank_ = *identity.rank;
    if (rank_ >= identity.size.value_or(most_ranks) || identity.size > most_ranks || !seconds)
      throw Error("its rank or its time is damaged");
    if (!ranks_.empty() && identity.size != job.size)
      throw Error("it is of a job with another number of ranks");
    if (!ranks_.insert(rank_).second) throw Error(text("it is a second result of rank {}", rank_));
    job.size = identity.size;
  }

  void add_region(const RegionResult& region) {
    const std::size_t position = region_positions_.try_emplace(region.name, job.regions.size()).first->second;
    if (position == job.regions.size()) job.regions.push_back({region.name});
    MergedRanks::Region& merged = job.regions[position];
    merged.seconds.add(rank_, std::isnan(region.seconds) ? 0 : region.seconds);
    merged.calls += static_cast<double>(region.calls);
    add_groups(merged.groups, region.groups);
  }

  void add_groups(std::vector<Sums>& all, const std::vector<GroupResult>& groups) {
    for (std::size_t position = 0; position < groups.size(); ++position) {
      const GroupResult& group = groups[position];
      Sums& sums = sums_for(all, group, position);
      sums.seconds.add(rank_, std::isnan(group.seconds) ? 0 : group.seconds);
      for (std::size_t i = 0; i < group.events.size(); ++i) add_event(sums, i, group.events[i]);
      for (std::size_t i = 0; i < group.metrics.size(); ++i) {
        if (const auto total = group.metrics[i].total.value) sums.metrics[i].spread.add(rank_, *total);
      }
    }
  }

  Sums& sums_for(std::vector<Sums>& all, const GroupResult& group, std::size_t position) {
    for (Sums& sums : all) {
      const auto have_same_names = [](const auto& rows, const auto& series) {
        return std::ranges::equal(rows, series, {}, &MergedRanks::Row::name, &Series::name);
      };
      if (sums.name == group.name && have_same_names(sums.events, group.events) &&
          have_same_names(sums.metrics, group.metrics))
        return sums;
    }
    Sums& sums = all.emplace_back(Sums{group.name});
    for (const Series& event : group.events)
      sums.events.push_back({event.name, event.unit.empty() ? std::nullopt : std::optional(event.unit)});
    for (const Series& metric : group.metrics) sums.metrics.push_back({metric.name, metric.unit});
    if (position >= formulas_.size()) return sums;
    if (!formulas_[position])
      formulas_[position] = std::make_shared<SavedFormulas>(file_->formulas[position]);
    sums.formulas = formulas_[position];
    return sums;
  }

  void add_event(Sums& sums, std::size_t position, const Series& event) const {
    Reading& total = sums.events[position].total;
    if (event.total.value) sums.events[position].spread.add(rank_, *event.total.value);
    if (!total.reason.empty()) return;
    // A sum that lacks a rank's part would pass for the whole, so it is missing.
    if (!event.total.reason.empty()) total = Reading::missing(text("rank {}: {}", rank_, event.total.reason));
    if (!event.total.value) return;
    if (!event.is_socket_wide) total.value = total.value.value_or(0) + *event.total.value;
    // Without --ranks, each rank on a socket has counted all of it.
    for (const auto& [socket, value] : event.by_socket) {
      if (value && sums.counted_sockets.emplace(position, host_, socket).second)
        total.value = total.value.value_or(0) + *value;
    }
  }

  void derive_totals(Sums& sums) {
    std::vector<Reading> counts;
    for (MergedRanks::Row& event : sums.events) {
      if (!event.total.value && event.total.reason.empty())
        event.total.reason = "none of these ranks has counted it";
      counts.push_back(event.total);
    }
    std::vector totals(sums.metrics.size(), Reading::missing("the first rank's file has no usable formulas"));
    if (sums.formulas && sums.formulas->metrics.size() == totals.size()) {
      const auto [compiled, is_new] = compiled_.try_emplace({sums.formulas.get(), counts.size()});
      if (is_new) compiled->second = sums.formulas->compile(counts.size());
      if (compiled->second)
        totals = derive(*compiled->second, counts, *sums.seconds.max, sums.formulas->constants()).metrics;
    }
    for (std::size_t i = 0; i < totals.size(); ++i) sums.metrics[i].total = totals[i];
  }

  std::set<std::size_t> ranks_;
  std::unordered_map<std::string, std::size_t> host_positions_;
  std::unordered_map<std::string, std::size_t> region_positions_;
  /// By the number of events too. All regions of a file share their formulas.
  std::map<std::pair<const SavedFormulas*, std::size_t>, std::optional<Group>> compiled_;
  // Of the file that is being added.
  const CounterResult* file_ = nullptr;
  std::size_t rank_ = 0;
  std::size_t host_ = 0;
  std::vector<std::shared_ptr<const SavedFormulas>> formulas_;  ///< Copied when first needed.
};

/// The labels, and then the spread.
std::vector<Cell> spread_row(std::vector<Cell> row, const MergedRanks::Spread& spread) {
  row.insert(row.end(), {Cell::number(spread.min), Cell::number(spread.max), Cell::number(spread.mean()),
                         Cell::percent(spread.imbalance()), spread.place_of_max});
  return row;
}

void add_sums(std::vector<Block>& blocks, const Sums& sums, const std::string& prefix) {
  const std::string title = text("{}Group {}", prefix, sums.name);
  Table table{.names = {title},
              .columns = {"Event or metric", "All ranks", "Min", "Max", "Mean", "Imbalance", "Rank of max"},
              .style = Table::Style::boxed};
  Fields notes{title + " Notes"};
  for (const auto* rows : {&sums.events, &sums.metrics}) {
    for (const MergedRanks::Row& row : *rows) {
      table.rows.push_back(spread_row({row.name, Cell::number(row.total.value)}, row.spread));
      const auto says_it = [&](const auto& note) { return note.second.shown == row.total.reason; };
      if (!row.total.value && std::ranges::none_of(notes.rows, says_it))
        notes.rows.emplace_back("n/a", row.total.reason);
    }
  }
  blocks.emplace_back(Lines{{"", printable(text("{}, on {}", title, count_of(sums.seconds.count, "rank")))}});
  blocks.emplace_back(std::move(table));
  if (!notes.rows.empty()) blocks.emplace_back(notes);
}

}  // namespace

MergedRanks merge_ranks(const std::vector<std::string>& files) {
  RankMerger merger;
  PlacementMerger placements;
  std::vector<SkippedFile> unplaced;
  merger.job.skipped = for_each_saved_file(
      files, {"counters"}, CounterResult::timeline_key, [&](std::size_t position, const Value& document) {
        return [&, position, file = from_value<CounterResult>(document)] {
          merger.add(file);
          try {
            placements.add(position, PlacementMerger::read(document["placement"]));
          } catch (const Error& error) {
            unplaced.push_back({files[position], error.what()});  // Its counts are still of use.
          }
        };
      });
  if (!placements.is_empty()) {
    std::ranges::copy(merger.job.skipped, std::back_inserter(unplaced));
    merger.job.placement = placements.finish(std::move(unplaced));
  }
  merger.finish();
  return std::move(merger.job);
}

std::vector<Block> merged_ranks_blocks(const MergedRanks& job) {
  const auto slowest =
      std::ranges::find(job.hosts, job.seconds.place_of_max,
                        [](const MergedRanks::Host& host) { return host.seconds.place_of_max; });
  const Fields head{"Job",
                    {{"Ranks", text("{} of {}", job.seconds.count, Cell(job.size).shown)},
                     {"Missing ranks", job.missing_ranks.empty() ? "none" : job.missing_ranks.to_list()},
                     {"Hosts", job.hosts.size()},
                     {"Slowest rank", text("{} on {}, with {} s", *job.seconds.place_of_max, slowest->name,
                                           Cell::number(job.seconds.max).shown)},
                     {"Imbalance", Cell::percent(job.seconds.imbalance())}}};
  const Paragraph meaning{MergedRanks::imbalance_note};
  constexpr std::size_t most_hosts_shown = 32;
  Table hosts{.names = {"Hosts"},
              .columns = {"Host", "Ranks", "Min [s]", "Max [s]", "Mean [s]", "Imbalance", "Slowest rank"},
              .style = job.hosts.size() > most_hosts_shown ? Table::Style::csv_only : Table::Style::boxed};
  for (const MergedRanks::Host& host : job.hosts)
    hosts.rows.push_back(spread_row({host.name, host.seconds.count}, host.seconds));
  std::vector<Block> blocks{head, meaning, hosts};
  for (const Sums& sums : job.groups) add_sums(blocks, sums, "");

  Table regions{
      .names = {"Regions"},
      .columns = {"Region", "Ranks", "Calls", "Min [s]", "Max [s]", "Mean [s]", "Imbalance", "Slowest rank"},
      .style = Table::Style::boxed};
  for (const MergedRanks::Region& region : job.regions)
    regions.rows.push_back(
        spread_row({region.name, region.seconds.count, Cell::number(region.calls)}, region.seconds));
  if (!job.regions.empty()) blocks.emplace_back(std::move(regions));
  for (const MergedRanks::Region& region : job.regions) {
    for (const Sums& sums : region.groups) add_sums(blocks, sums, text("Region {}, ", region.name));
  }
  return blocks;
}

}  // namespace numawise
