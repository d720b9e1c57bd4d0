#pragma once

#include "common/tool.hpp"
#include "counters/run.hpp"
#include "jobs/job_monitor.hpp"

namespace numawise {

struct PerfctrOptions {
  enum class Action {
    count,
    analyze,
    list_groups,
    list_events,
    explain,
    info,
    doctor,
    validate,
    lint,
    dump_pmus,
    report,
    top
  };

  Action action = Action::count;
  CounterRequest request;
  bool strict = false;
  bool counts_regions = false;
  bool always_with_stats = false;
  bool compares_runs = false;
  std::optional<std::string> search;
  std::optional<std::string> roofline;
  std::optional<std::string> profile;
  std::optional<std::string> predicted_machine;
  std::optional<std::string> prometheus;
  bool influx = false;
  bool lists_jobs = false;
  JobRequest jobs;
  // Only under LIKWID's names.
  bool has_timeline_on_stdout = false;
  bool shows_only_energy = false;

  [[nodiscard]] bool monitors() const { return prometheus || influx; }
};

/// That of perfctr, likwid-perfctr or likwid-powermeter, by the name under which the tool was called.
CommandLine perfctr_command_line(Tool& tool, PerfctrOptions& options);

/// Adds to the request what only the tool knows: the command, the machine, and the defaults that go with
/// them.
void complete_request(const Tool& tool, PerfctrOptions& options);

}  // namespace numawise
