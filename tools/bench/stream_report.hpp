#pragma once

#include "report/report.hpp"
#include "workloads/stream.hpp"

namespace numawise {

struct StreamRun {
  StreamPlan plan;
  StreamResult result;
};

/// One element of the JSON's "results".
Value::Object result_members(const StreamRun& run);

/// Each run in full, and a table that compares them if there are several.
Report stream_report(const std::vector<StreamRun>& runs, const Topology& topology);

Report stream_plan_report(const std::vector<StreamPlan>& plans);

}  // namespace numawise
