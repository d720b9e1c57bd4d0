#include "measure/stream_point.hpp"

namespace numawise {

void StreamPoint::record_plan(const StreamPlan& plan) {
  name = plan.kernel().name;
  cpus = plan.cpus();
  size_bytes = plan.size_bytes();
  placement = plan.placement_name();
  mode = name_of(plan.mode);
  huge_pages = name_of(plan.huge_pages);
  if (plan.workgroups.size() == 1) return;
  for (const Workgroup& group : plan.workgroups)
    workgroups.push_back({group.cpus, group.size_bytes(plan.kernel()), group.placement_name(plan.kernel())});
}

void StreamPoint::record_result(const StreamPlan& plan, const StreamResult& result) {
  record(result.samples, result.verified);
  record_pages(result.pages.census, result.pages.remote_share, result.huge_page_share);
  variant = result.variant.name;
  bytes_per_update = static_cast<double>(plan.kernel().bytes());
  write_allocate_bytes_per_update = result.variant.variant.write_allocate_bytes(plan.kernel());
  const Work work = plan.work_per_sweep();
  bytes_per_s = result.samples.rate(work.bytes);
  flops_per_s = result.samples.rate(work.flops);
  updates_per_s = result.samples.rate(work.updates);
}

std::string StreamPoint::curve_name() const {
  if (!series.empty()) return series;
  return variant.empty() ? name : variant;
}

PlannedPoint plan_stream_point(std::string label, const StreamPlan& stream, const Topology& topology,
                               StreamPoint point) {
  return plan_stream_point(std::move(label), stream, topology, std::move(point),
                           [](StreamPoint&, const StreamResult&, const Sampling&) {});
}

}  // namespace numawise
