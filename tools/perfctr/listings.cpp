#include "perfctr/listings.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "counters/group_catalog.hpp"
#include "counters/task_counters.hpp"

namespace numawise {
namespace {

std::vector<std::string> event_names(const Group& group) {
  std::vector<std::string> names;
  names.reserve(group.counters.size());
  for (const Group::Counter& counter : group.counters) names.push_back(counter.spelling);
  return names;
}

Value groups_value(const std::vector<Group>& groups) {
  Value::Array data;
  for (const Group& group : groups) {
    Value::Array metrics;
    for (const Group::Derived& metric : group.metrics) {
      metrics.emplace_back(
          Value::Object{{"name", metric.name}, {"unit", metric.unit}, {"formula", metric.source}});
    }
    data.emplace_back(Value::Object{{"name", group.name},
                                    {"summary", group.summary},
                                    {"events", event_names(group)},
                                    {"metrics", metrics},
                                    {"explanation", group.explanation}});
  }
  return data;
}

}  // namespace

Report groups_listing() {
  std::vector<Group> groups;
  Table table{{"Groups"}, {"Group name", "Description"}};
  for (const std::string& name : shipped_group_names()) {
    groups.push_back(load_group(name));
    table.rows.push_back({name, groups.back().summary});
  }
  return {"groups", {{"groups", groups_value(groups)}}, {table}};
}

Report events_listing() {
  PerfCalls kernel;
  const int cpu = *own_affinity().begin();
  Value::Array data;
  Table table{{"Events"}, {"Event", "Here"}};
  for (const Event& event : generic_events()) {
    const std::string reason = probe_event(kernel, event, cpu);
    data.emplace_back(
        Value::Object{{"name", event.name}, {"available", reason.empty()}, {"reason", text_or_null(reason)}});
    table.rows.push_back({event.name, reason.empty() ? "available" : "n/a: " + reason});
  }
  return {"events", {{"events", data}}, {table}};
}

Report groups_explanation(const std::vector<Group>& groups) {
  Report report{"groups", {{"groups", groups_value(groups)}}};
  for (const Group& group : groups) {
    Table events{{group.name, "Events"}, {"Name", "Event"}};
    for (const Group::Counter& counter : group.counters)
      events.rows.push_back({counter.name, counter.spelling});
    for (const Group::Derived& quantity : group.quantities)
      events.rows.push_back({quantity.name, "= " + quantity.source});
    Table metrics{{group.name, "Metrics"}, {"Metric", "Formula"}};
    for (const Group::Derived& metric : group.metrics) metrics.rows.push_back({metric.name, metric.source});
    report.blocks.insert(report.blocks.end(),
                         {Heading{text("Group {}: {}", group.name, group.summary)}, events, metrics});
    if (!group.explanation.empty()) report.blocks.emplace_back(Lines{{"", group.explanation}});
  }
  return report;
}

Report plan_listing(const std::vector<Group>& groups, const CpuList& cpus) {
  Fields fields{"Plan", {{"CPUs", join(cpus, ",")}}};
  for (const Group& group : groups)
    fields.rows.emplace_back("Group " + group.name, join(event_names(group), ", "));
  return {"plan", {{"cpus", cpus}, {"groups", groups_value(groups)}}, {fields}};
}

}  // namespace numawise
