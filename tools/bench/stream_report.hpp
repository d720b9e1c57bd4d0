#pragma once

#include "bench/sample_counters.hpp"
#include "measure/stream.hpp"
#include "report/report.hpp"

namespace numawise {

struct StreamRun {
  StreamPlan plan;
  StreamResult result{};
  CountedGroups counted{};
};

/// "pages", "page_size_bytes", "remote_share" and "reason".
Value::Object locality_members(const PageCensus& pages, const Reading& remote_share);

/// What is known about a run before it starts, for the JSON's "runs" and "results".
Value::Object plan_members(const StreamPlan& plan);
/// The rest of an element of "results".
Value::Object result_members(const StreamPlan& plan, const StreamResult& result);

/// Each run in full, and a table that compares them if there are several.
Report stream_report(const std::vector<StreamRun>& runs, const Topology& topology);

Report stream_plan_report(const std::vector<StreamPlan>& plans);

}  // namespace numawise
