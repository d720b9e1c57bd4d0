#pragma once

#include "counters/view.hpp"

// The text of likwid-perfctr and likwid-powermeter, which scripts cut up. Their JSON is perfctr's.
namespace numawise {

/// Those lines between rules.
std::string likwid_banner(const Fields& cpu);
/// Blocks that CounterTables has made in LIKWID's style.
std::string likwid_tables(const std::vector<Block>& blocks);
/// A paragraph for each socket, from the result of the group ENERGY.
std::string likwid_energy(const CounterTotals& totals, const Columns& columns);

// For -i, -a, -H, and -e or -E.
std::string likwid_info(const CounterHost& host, const Topology& topology);
std::string likwid_group_list(const std::vector<Group>& groups);
std::string likwid_group_help(const std::vector<Group>& groups);
std::string likwid_event_list(const CounterHost& host, const std::optional<std::string>& part);

}  // namespace numawise
