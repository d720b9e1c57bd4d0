#include "results/merged_ranks.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

using Sums = MergedRanks::Sums;
constexpr std::size_t most_ranks = 10'000'000;

struct Origin {
  std::size_t rank = 0;
  std::size_t host = 0;
};

Sums& sums_for(MergedRanks::Scope& scope, const Value& group, const Value& formulas) {
  std::string signature = group["name"].shown();
  for (const char* kind : {"events", "metrics"}) {
    for (const Value& row : group[kind].items()) signature.append(kind).append(row["name"].shown());
  }
  const auto found = std::ranges::find(scope.groups, signature, &Sums::signature);
  if (found != scope.groups.end()) return *found;
  Sums& sums = scope.groups.emplace_back(Sums{group["name"].shown(), signature});
  for (const Value& row : group["events"].items()) sums.events.push_back({row["name"].shown(), row["unit"]});
  for (const Value& row : group["metrics"].items())
    sums.metrics.push_back({row["name"].shown(), row["unit"]});
  sums.formulas = formulas_from(formulas, sums.events.size(), sums.metrics.size());
  return sums;
}

/// A sum that lacks a rank's part would pass for the whole, so it is missing.
void add_to_total(Reading& total, const Value& row, std::optional<double> amount, std::size_t rank) {
  if (!total.reason.empty()) return;
  if (amount) total.value = total.value.value_or(0) + *amount;
  if (!amount && row["reason"].string())
    total = Reading::missing(text("rank {}: {}", rank, row["reason"].shown()));
}

void add_event(Sums& sums, std::size_t position, const Value& row, const Origin& origin) {
  MergedRanks::Row& event = sums.events[position];
  const std::optional<double> total = row["total"].number();
  if (total) event.spread.add(origin.rank, *total);
  if (!total || row["scope"] != "socket") return add_to_total(event.total, row, total, origin.rank);
  // Without --ranks, each rank on a socket has counted all of it.
  for (const auto& [socket, value] : row["sockets"].members()) {
    if (value.number() && sums.counted_sockets.emplace(position, origin.host, socket).second)
      add_to_total(event.total, row, value.number(), origin.rank);
  }
}

void add_groups(MergedRanks::Scope& scope, const Value& groups, const Value& formulas, const Origin& origin) {
  for (std::size_t g = 0; g < groups.items().size(); ++g) {
    const Value& group = groups.items()[g];
    Sums& sums = sums_for(scope, group, g < formulas.items().size() ? formulas.items()[g] : Value());
    sums.seconds.add(origin.rank, group["seconds"].number().value_or(0));
    const Value::Array& events = group["events"].items();
    const Value::Array& metrics = group["metrics"].items();
    for (std::size_t i = 0; i < std::min(events.size(), sums.events.size()); ++i)
      add_event(sums, i, events[i], origin);
    for (std::size_t i = 0; i < std::min(metrics.size(), sums.metrics.size()); ++i) {
      if (const auto value = metrics[i]["total"].number()) sums.metrics[i].spread.add(origin.rank, *value);
    }
  }
}

void derive_totals(Sums& sums) {
  std::vector<Reading> counts;
  for (MergedRanks::Row& event : sums.events) {
    if (!event.total.value && event.total.reason.empty())
      event.total.reason = "none of these ranks has counted it";
    counts.push_back(event.total);
  }
  const std::vector<Reading> totals =
      sums.formulas ? derive(sums.formulas->group, counts, sums.seconds.max, sums.formulas->constants).metrics
                    : std::vector(sums.metrics.size(),
                                  Reading::missing("the first rank's file has no usable formulas"));
  for (std::size_t i = 0; i < totals.size(); ++i) sums.metrics[i].total = totals[i];
}

}  // namespace

void MergedRanks::Spread::add(std::size_t rank, double value) {
  if (ranks == 0 || value > max) std::tie(max, rank_of_max) = std::pair(value, rank);
  min = ranks == 0 ? value : std::min(min, value);
  sum += value;
  ++ranks;
}

std::optional<double> MergedRanks::Spread::imbalance() const {
  if (ranks == 0 || min < 0) return std::nullopt;
  return min == max ? 0 : max / mean() - 1;
}

void MergedRanks::add(const Value& document) {
  const std::optional<std::size_t> rank = document["rank"]["rank"].count();
  const std::optional<std::size_t> its_size = document["rank"]["size"].count();
  const std::optional<double> seconds = document["seconds"].number();
  if (!rank)
    throw Error("it names no rank, so it was not measured under a launcher",
                "bench report shows a single run");
  if (*rank >= its_size.value_or(most_ranks) || its_size > most_ranks || !seconds)
    throw Error("its rank or its time is damaged");
  if (!ranks.empty() && its_size != size) throw Error("it is of a job with another number of ranks");
  if (!ranks.insert(*rank).second) throw Error(text("it is a second result of rank {}", *rank));
  size = its_size;

  const std::string host = document["machine"]["host"].shown();
  const Origin origin{*rank, host_positions_.try_emplace(host, hosts.size()).first->second};
  if (origin.host == hosts.size()) hosts.push_back({host});
  hosts[origin.host].seconds.add(*rank, *seconds);
  whole.seconds.add(*rank, *seconds);
  if (document["regions"].is_null()) add_groups(whole, document["groups"], document["formulas"], origin);
  for (const Value& region : document["regions"].items()) {
    const std::size_t position =
        region_positions_.try_emplace(region["name"].shown(), regions.size()).first->second;
    if (position == regions.size()) regions.push_back({region["name"].shown()});
    Scope& scope = regions[position];
    scope.seconds.add(*rank, region["seconds"].number().value_or(0));
    scope.calls += region["calls"].number().value_or(0);
    add_groups(scope, region["groups"], document["formulas"], origin);
  }
}

void MergedRanks::finish() {
  std::ranges::for_each(whole.groups, derive_totals);
  for (Scope& region : regions) std::ranges::for_each(region.groups, derive_totals);
}

std::vector<std::size_t> MergedRanks::missing_ranks() const {
  std::vector<std::size_t> missing;
  for (std::size_t rank = 0; rank < size.value_or(ranks.empty() ? 0 : *ranks.rbegin()); ++rank) {
    if (!ranks.contains(rank)) missing.push_back(rank);
  }
  return missing;
}

}  // namespace numawise
