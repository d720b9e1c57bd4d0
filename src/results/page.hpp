#pragma once

#include <map>

#include "measure/charts.hpp"
#include "results/figures.hpp"
#include "topology/topology.hpp"

// Saved results as tables, plots and sentences. All of it is made from the JSON alone, so a fresh run and a
// file look the same.
namespace numawise {

/// The kinds of document that have a page.
std::vector<std::string> kinds_with_pages();

std::string page_title(const Value& document);
std::vector<Block> page_blocks(const Value& document);

/// A document's usable results, and the blocks made of them so far.
struct Page {
  using Results = std::vector<const Value*>;

  std::map<std::string, Results> parts{};
  std::optional<Topology> topology{};
  std::vector<Block> blocks{};

  /// Removes them, so that what no section has asked for can be shown at the end.
  Results take(const std::string& part);
  void add(Block figure, std::string sentences);
};

// The sections. Each adds nothing if there are no results for it.
void add_clocks(Page& page);
void add_peaks(Page& page);
void add_levels(Page& page);
void add_other_figures(Page& page);

}  // namespace numawise
