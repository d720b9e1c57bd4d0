#pragma once

#include "common/tool.hpp"
#include "counters/measurement.hpp"
#include "report/report.hpp"

// A group's results, the same in perfctr and bench. Text and CSV follow LIKWID's layout.
namespace numawise {

/// The groups of -g, or else the default one. Warns about their broken metrics.
std::vector<Group> requested_groups(const Tool& tool, const CounterHost& host);

Value::Object group_value(const GroupResult& result, const Columns& columns);

struct GroupLayout {
  std::size_t number = 1;
  /// The STAT tables of a single CPU repeat its column, so they are otherwise left out, unless a total is all
  /// that there is.
  bool always_with_stats = false;
  std::optional<std::string> region{};
  /// Rows with a label and a cell for every column, above the events.
  std::vector<std::vector<Cell>> region_info{};
  std::vector<std::pair<std::string, std::string>> remarks{};
};

void add_group_blocks(std::vector<Block>& blocks, const GroupResult& result, const Columns& columns,
                      const GroupLayout& layout);

/// A number, n/a, or "-" where the column has no value by design.
Cell reading_cell(const Reading& reading);

}  // namespace numawise
