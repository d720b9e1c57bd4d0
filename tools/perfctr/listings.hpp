#pragma once

#include "common/tool.hpp"
#include "counters/count.hpp"
#include "counters/group.hpp"
#include "report/report.hpp"

// What perfctr can say without running anything. "Here" is found out by opening each event once.
namespace numawise {

struct KnownEvent {
  std::string name;
  std::string source;
  EventSpec spec;
};

/// Each name that holds `part`, in any letter case, once.
std::vector<KnownEvent> known_events(const CounterHost& host, const std::string& part);
/// All groups by name. One whose file has a mistake is left out with a warning.
std::vector<Group> loadable_groups(const Tool& tool, const CounterHost& host);

/// `columns` are the CPUs on which to try.
Report groups_listing(const Tool& tool, const CounterHost& host, const Columns& columns);
/// Those whose name holds `part`, in any letter case.
Report events_listing(const CounterHost& host, const Columns& columns, const std::string& part);
Report groups_explanation(const std::vector<Group>& groups, bool is_for_other_machine = false);
Report plan_listing(const std::vector<Group>& groups, const CpuList& cpus, bool is_for_other_machine = false);

/// Sets `is_clean` to whether no file has a mistake.
Report lint_report(const Tool& tool, const std::vector<std::string>& paths, const CounterHost& host,
                   bool& is_clean);

}  // namespace numawise
