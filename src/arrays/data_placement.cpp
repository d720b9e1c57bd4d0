#include "arrays/data_placement.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/id_set.hpp"
#include "base/strings.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

NodeSet nodes_in_strips(const std::vector<AllocationStrips>& allocations) {
  NodeSet nodes;
  for (const AllocationStrips& allocation : allocations) {
    for (const auto* strip : {&allocation.first_touch, &allocation.pages, &allocation.users}) {
      for (const auto& part : *strip) {
        for (const auto& share : part) nodes.insert(share.first);
      }
    }
  }
  return nodes;
}

StripPlot::Strip plotted_strip(std::string label, const AllocationStrips::Strip& strip,
                               const NodeSet& nodes) {
  StripPlot::Strip plotted{.label = std::move(label)};
  for (const auto& part : strip) {
    std::vector<double>& cell = plotted.cells.emplace_back();
    for (const auto& [node, share] : part) {
      const auto category = static_cast<std::size_t>(std::ranges::lower_bound(nodes, node) - nodes.begin());
      cell.resize(category + 1);
      cell[category] = share;
    }
  }
  return plotted;
}

}  // namespace

std::string prediction_sentence(const DataPlacement& placement) {
  std::vector<std::string> sentences;
  if (const auto& prediction = placement.prediction) {
    sentences.push_back(prediction->remote_share
                            ? text("Prediction for {}, {}: {} of the accesses would be remote.",
                                   prediction->machine, prediction->assumes,
                                   Cell::percent(prediction->remote_share).shown)
                            : text("Prediction for {}: n/a ({}).", prediction->machine, prediction->reason));
  }
  if (!placement.gain_assumes.empty()) {
    const TimeAtStake& stake = placement.time_at_stake;
    sentences.push_back(text("The gains for data assume that {}.", placement.gain_assumes));
    sentences.push_back(
        stake.low_seconds && stake.high_seconds
            ? text("Time at stake: {} to {} s.", brief(*stake.low_seconds), brief(*stake.high_seconds))
            : text("Time at stake: n/a ({}).", stake.reason));
  }
  return join(sentences, " ");
}

std::optional<StripPlot> strip_plot(const DataPlacement& placement) {
  if (placement.strips.empty()) return std::nullopt;
  StripPlot plot{.title = "Where the pages are, and who uses them"};
  if (placement.prediction && std::ranges::all_of(placement.strips, &AllocationStrips::is_predicted))
    plot.title = text("Where the pages would be: a prediction for {}", placement.prediction->machine);
  const NodeSet nodes = nodes_in_strips(placement.strips);
  for (const int node : nodes) plot.categories.push_back(text("node {}", node));
  for (const AllocationStrips& allocation : placement.strips) {
    StripPlot::Group& group = plot.groups.emplace_back();
    group.name = allocation.name;
    group.note = text("{} remote{}", Cell::percent(allocation.remote_share).shown,
                      allocation.is_predicted ? ", predicted" : "");
    if (!allocation.first_touch.empty())
      group.strips.push_back(plotted_strip("first touch", allocation.first_touch, nodes));
    group.strips.push_back(plotted_strip("pages on", allocation.pages, nodes));
    group.strips.push_back(plotted_strip("used from", allocation.users, nodes));
  }
  return plot;
}

std::string strip_caption() {
  return "Each allocation runs from its start on the left to its end on the right. One strip shows the nodes "
         "that hold its pages, and the one below shows the nodes whose threads use them. Where the colours "
         "differ, the accesses are remote. Grey parts were not seen.";
}

}  // namespace numawise
