#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

void add_group_table(Page& page, const Value& group, const std::string& where) {
  Table table{{where, group["name"].shown()}, {"Event or metric", "Total", "Min", "Max", "Imbalance"}};
  std::vector<std::string> reasons;
  for (const char* kind : {"events", "metrics"}) {
    for (const Value& row : group[kind].items()) {
      table.rows.push_back({row["name"].shown(), Cell::number(row["total"].number()),
                            Cell::number(row["min"].number()), Cell::number(row["max"].number()),
                            Cell::percent(row["imbalance"].number())});
      const std::optional<std::string> reason = row["reason"].string();
      if (reason && std::ranges::count(reasons, *reason) == 0) reasons.push_back(*reason);
    }
  }
  page.add(table, "The total is over all CPUs; imbalance is by how much the largest value exceeds the mean." +
                      (reasons.empty() ? "" : text(" n/a: {}.", join(reasons, "; "))));
}

/// A plot for each metric, or for each event of a group that has none.
void add_timeline_plots(Page& page, const Value& document) {
  std::vector<LinePlot> plots;
  for (const Value& interval : document["timeline"].items()) {
    for (const Value& group : interval["groups"].items()) {
      for (const Value& row : group[group["metrics"].items().empty() ? "events" : "metrics"].items()) {
        const std::string title = text("{}: {}", group["name"].shown(), row["name"].shown());
        auto plot = std::ranges::find(plots, title, &LinePlot::title);
        if (plot == plots.end())
          plot = plots.insert(plot, {title, {"Time", "s"}, {row["name"].shown()}, {{}}});
        plot->series.front().points.push_back(
            {interval["elapsed_seconds"].number().value_or(0), row["total"].number()});
      }
    }
  }
  if (!plots.empty()) page.blocks.emplace_back(Heading{"Timeline"});
  for (const LinePlot& plot : plots)
    page.add(plot, "Each point is the total over all CPUs for the interval that ends there.");
}

}  // namespace

void add_counter_tables(Page& page, const Value& document) {
  std::vector<std::string> command;
  for (const Value& word : document["command"].items()) command.push_back(word.shown());
  page.blocks.insert(page.blocks.end(),
                     {Heading{"Counters"}, Fields{"Run",
                                                  {{"Command", command.empty() ? "none" : join(command, " ")},
                                                   {"Runtime [s]", document["seconds"].shown()}}}});
  for (const Value& region : document["regions"].items()) {
    for (const Value& group : region["groups"].items())
      add_group_table(page, group, "Region " + region["name"].shown());
  }
  if (document["regions"].is_null()) {
    for (const Value& group : document["groups"].items()) add_group_table(page, group, "Whole run");
  }
  add_timeline_plots(page, document);
}

}  // namespace numawise
