#pragma once

#include "analysis/analysis.hpp"
#include "report/report.hpp"

namespace numawise {

/// The screen has room for only some columns.
enum class Room { screen, page };

Table function_table(const std::vector<FunctionShare>& functions, Room room);
Table region_table(const Analysis& analysis, Room room);
Table allocation_table(const Analysis& analysis, Room room);
Table rank_table(std::vector<RankTime> ranks);
Table host_table(const JobRanks& job);

/// Everything that fits in tables, with plain numbers and whole names.
std::vector<Block> analysis_csv_blocks(const Analysis& analysis);

}  // namespace numawise
