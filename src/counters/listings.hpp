#pragma once

#include "base/messages.hpp"
#include "counters/count.hpp"
#include "counters/group.hpp"
#include "counters/host.hpp"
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
std::vector<Group> loadable_groups(const CounterHost& host, const Messages& messages);

/// `columns` are the CPUs on which to try.
Report groups_listing(const CounterHost& host, const Columns& columns, const Messages& messages);
/// Those whose name holds `part`, in any letter case.
Report events_listing(const CounterHost& host, const Columns& columns, const std::string& part);
/// For -H. With a host that is another machine, this and the plan depend on nothing of the one they are made
/// on.
Report groups_explanation(const std::vector<Group>& groups, const CounterHost& host);
/// What would be counted.
Report plan_listing(const std::vector<Group>& groups, const CpuList& cpus, const CounterHost& host);

struct LintResult {
  Report report;
  bool is_clean = false;
  std::vector<std::string> lines{};  ///< Each mistake, and then their count.
};
LintResult lint_files(const std::vector<std::string>& paths, const CounterHost& host,
                      const Messages& messages);

/// -i: the CPU and its PMUs.
Report info_report(const CounterHost& host, const Topology& topology, bool is_csv);

/// --doctor: each thing that counting needs, tried out, with the remedy where it fails.
Report doctor_report(const CounterHost& host, const Topology& topology);

/// --dump-pmus: the files that decide what events and groups mean. Written below a directory, they make a
/// NUMAWISE_SYSROOT.
Report pmu_dump(const CounterHost& host, const Topology& topology);

}  // namespace numawise
