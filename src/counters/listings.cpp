#include "counters/listings.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/counter_set.hpp"
#include "counters/event_names.hpp"
#include "counters/group_catalog.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

/// The same few reasons apply to many rows, so they stand once below the table.
class Footnotes {
 public:
  std::string mark(const std::string& reason) {
    const auto position = std::ranges::find(reasons_, reason) - reasons_.begin();
    if (std::cmp_equal(position, reasons_.size())) reasons_.push_back(reason);
    return text("({})", position + 1);
  }

  void add_to(Report& report) const {
    Table table{{"Reasons"}, {"Mark", "Reason"}};
    for (const std::string& reason : reasons_)
      table.rows.push_back({text("({})", table.rows.size() + 1), reason});
    if (!table.rows.empty()) report.blocks.emplace_back(table);
  }

 private:
  std::vector<std::string> reasons_;
};

std::vector<std::string> event_names(const Group& group) {
  std::vector<std::string> names;
  for (const Group::Counter& counter : group.counters) names.push_back(counter.spelling);
  return names;
}

Value counter_value(const Group::Counter& counter) {
  Value::Array encodings;
  for (const Encoding& each : counter.event.encodings) {
    if (each.is_zero) continue;
    // Codes have 64 bits, more than a number in JSON holds.
    const auto code = [&](std::size_t i) {
      return each.planned_terms ? Value() : Value(text("{:#x}", each.config.at(i)));
    };
    encodings.emplace_back(Value::Object{{"pmu", text_or_null(each.pmu)},
                                         {"type", each.planned_terms ? Value() : Value(each.type)},
                                         {"config", code(0)},
                                         {"config1", code(1)},
                                         {"config2", code(2)},
                                         {"scale", each.scale},
                                         {"cpus", each.cpus},
                                         {"terms", each.planned_terms}});
  }
  return Value::Object{{"name", text_or_null(counter.name)},
                       {"event", counter.spelling},
                       {"resolved", text_or_null(counter.event.name)},
                       {"scope", counter.event.is_socket_wide ? "socket" : "cpu"},
                       {"reason", text_or_null(counter.event.obstacle)},
                       {"encodings", encodings}};
}

/// For each metric, why it would be missing if the counters were missing for these reasons.
std::vector<std::string> metric_obstacles(const Group& group, const std::vector<std::string>& of_counters,
                                          const MachineConstants& constants) {
  std::vector<Reading> counts;
  for (const std::string& reason : of_counters)
    counts.push_back(reason.empty() ? Reading::of(static_cast<double>(counts.size()) + 2)
                                    : Reading::missing(reason));
  std::vector<std::string> reasons;
  for (const Reading& metric : derive(group, counts, 1, constants).metrics)
    reasons.push_back(metric.reason == undefined_reason ? "" : metric.reason);
  return reasons;
}

std::vector<std::string> known_obstacles(const Group& group) {
  std::vector<std::string> reasons;
  for (const Group::Counter& counter : group.counters) reasons.push_back(counter.event.obstacle);
  return reasons;
}

Value::Object described(const Group& group, const std::vector<std::string>& of_metrics) {
  Value::Array counters;
  for (const Group::Counter& counter : group.counters) counters.push_back(counter_value(counter));
  Value::Array metrics;
  for (const Group::Derived& metric : group.metrics) {
    metrics.emplace_back(Value::Object{{"name", metric.name},
                                       {"unit", metric.unit},
                                       {"formula", text_or_null(metric.source)},
                                       {"reason", text_or_null(of_metrics[metrics.size()])}});
  }
  Value::Array quantities;
  for (const Group::Derived& quantity : group.quantities) {
    if (quantity.obstacle.empty())
      quantities.emplace_back(Value::Object{{"name", quantity.name}, {"formula", quantity.source}});
  }
  return {{"name", group.name},   {"summary", group.summary},        {"events", event_names(group)},
          {"counters", counters}, {"quantities", quantities},        {"metrics", metrics},
          {"notes", group.notes}, {"explanation", group.explanation}};
}

Value groups_value(const std::vector<Group>& groups, bool is_for_other_machine) {
  // Only reasons are wanted here, and whether another machine declares its clock is not known.
  const MachineConstants constants{is_for_other_machine ? Reading::of(1) : nominal_clock_hz()};
  Value::Array data;
  for (const Group& group : groups)
    data.emplace_back(described(group, metric_obstacles(group, known_obstacles(group), constants)));
  return data;
}

struct Availability {
  std::size_t wanted = 0;
  std::size_t working = 0;
  std::vector<std::string> reasons{};
};

/// Of the metrics that need events, or of the events if there are no such metrics.
Availability availability(const Group& group, const std::vector<std::string>& of_counters,
                          const std::vector<std::string>& of_metrics) {
  std::vector<std::string> judged;
  for (std::size_t i = 0; i < of_metrics.size(); ++i) {
    if (group.metrics[i].needs_events) judged.push_back(of_metrics[i]);
  }
  Availability found;
  for (const std::string& reason : judged.empty() ? of_counters : judged) {
    ++found.wanted;
    found.working += reason.empty() ? 1 : 0;
    if (!reason.empty() && std::ranges::count(found.reasons, reason) == 0) found.reasons.push_back(reason);
  }
  return found;
}

void note_unknown_names(const Messages& messages, const std::string& path, const Group& group) {
  std::vector<std::string> names;
  for (const Group::Counter& counter : group.counters) {
    if (counter.event.is_unresolved_name && std::ranges::count(names, counter.spelling) == 0)
      names.push_back(counter.spelling);
  }
  if (!names.empty())
    messages.note(text("{}: not known on this machine, and so not checked: {}", path, join(names, ", ")));
}

/// A topology says which CPU it is, but not what its kernel offers.
Report with_assumptions(Report report, const CounterHost& host) {
  if (!host.is_planned()) return report;
  std::vector<std::string> pmus;
  for (const Pmu& pmu : host.pmus().all()) pmus.push_back(pmu.name);
  report.data.insert(report.data.end(), {{"model", host.cpu().title}, {"assumed_pmus", pmus}});
  const CpuIdentity& cpu = host.cpu().identity;
  const std::string model =
      host.cpu().title.value_or(cpu.vendor.empty() ? "an unnamed CPU" : cpu.description());
  report.blocks.emplace_back(
      Lines{{"", printable(text("Planned for {}, assuming the PMUs {}.", model, join(pmus, ", "))),
             "perfctr -a on that machine says what can be counted there."}});
  return report;
}

}  // namespace

std::vector<KnownEvent> known_events(const CounterHost& host, const std::string& part) {
  std::vector<KnownEvent> events;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name, const char* source) {
    if (lower(name).find(lower(part)) != std::string::npos && seen.insert(lower(name)).second)
      events.push_back({name, source, name.ends_with('/') ? parse_event_spec(name) : EventSpec{name}});
  };
  for (const GenericEvent& event : generic_events()) add(event.name, "generic");
  for (const Pmu& pmu : host.pmus().all()) {
    for (const std::string& alias : pmu.alias_names())
      add(text("{}/{}/", pmu.is_core ? pmu.name : pmu.family(), alias), "sysfs");
  }
  for (const EventSpec& event : host.shipped_events()) add(event.name, "groups");
  for (const EventSpec& event : host.site_events()) add(event.name, "vendor files");
  if (host.pmus().core().size() == 1) {
    for (const std::string& name : events_in_libpfm()) add(name, "libpfm4");
  }
  return events;
}

std::vector<Group> loadable_groups(const CounterHost& host, const Messages& messages) {
  std::vector<Group> groups;
  for (const auto& entry : group_paths()) {
    try {
      groups.push_back(load_group(entry.first, host));
    } catch (const Error& error) {
      messages.warn(error.what());
    }
  }
  return groups;
}

Report groups_listing(const CounterHost& host, const Columns& columns, const Messages& messages) {
  PerfCalls kernel;
  Value::Array data;
  Footnotes footnotes;
  Table table{{"Groups"}, {"Group name", "Description", "Here"}};
  const MachineConstants constants{nominal_clock_hz()};
  std::map<std::string, std::string> paths = group_paths();
  for (const Group& group : loadable_groups(host, messages)) {
    const std::vector<std::string> of_counters = probe_events(kernel, group.events(), columns);
    const std::vector<std::string> of_metrics = metric_obstacles(group, of_counters, constants);
    const Availability here = availability(group, of_counters, of_metrics);
    std::string verdict =
        here.working == here.wanted
            ? "yes"
            : (here.working == 0 ? "n/a" : text("{} of {} metrics", here.working, here.wanted));
    for (const std::string& reason : here.reasons) verdict += " " + footnotes.mark(reason);
    table.rows.push_back({group.name, group.summary, verdict});
    Value::Object value = described(group, of_metrics);
    value.insert(value.end(), {{"path", paths[upper(group.name)]},
                               {"available", here.reasons.empty()},
                               {"reason", text_or_null(join(here.reasons, "; "))}});
    data.emplace_back(std::move(value));
  }
  Report report{"groups", {{"groups", data}}, {table}};
  footnotes.add_to(report);
  return report;
}

Report events_listing(const CounterHost& host, const Columns& columns, const std::string& part) {
  PerfCalls kernel;
  Value::Array data;
  Footnotes footnotes;
  Table table{{"Events"}, {"Event", "Source", "Here"}};
  for (const auto& [name, source, spec] : known_events(host, part)) {
    const std::string reason =
        probe_events(kernel, {resolve_event(host, std::span(&spec, 1))}, columns).front();
    data.emplace_back(Value::Object{
        {"name", name}, {"source", source}, {"available", reason.empty()}, {"reason", text_or_null(reason)}});
    table.rows.push_back({name, source, reason.empty() ? "yes" : "n/a " + footnotes.mark(reason)});
  }
  Report report{"events", {{"events", data}}, {table}};
  if (data.empty())
    report.blocks.emplace_back(Paragraph{
        text("No event's name holds {}; perfctr -e lists the events, and -a the groups.", quote(part))});
  footnotes.add_to(report);
  return report;
}

Report groups_explanation(const std::vector<Group>& groups, const CounterHost& host) {
  Report report{"groups", {{"groups", groups_value(groups, host.is_planned())}}};
  for (const Group& group : groups) {
    Footnotes footnotes;
    Table events{{group.name, "Events"},
                 {"Name", "Event", host.is_planned() ? "On that machine" : "On this machine"}};
    for (const Group::Counter& counter : group.counters) {
      const Event& event = counter.event;
      std::string meaning = event.encodings.empty() ? "n/a " + footnotes.mark(event.obstacle)
                                                    : event.encodings.front().description();
      if (event.encodings.size() > 1) meaning += text(", and {} more", event.encodings.size() - 1);
      if (!event.name.empty() && lower(counter.spelling).find(lower(event.name)) == std::string::npos)
        meaning = text("{}, {}", event.name, meaning);
      events.rows.push_back({counter.name, counter.spelling, meaning});
    }
    const auto formula_of = [&](const Group::Derived& each) {
      return each.obstacle.empty() ? each.source : "n/a " + footnotes.mark(each.obstacle);
    };
    Table quantities{{group.name, "Quantities"}, {"Quantity", "Formula"}};
    for (const Group::Derived& quantity : group.quantities)
      quantities.rows.push_back({quantity.name, formula_of(quantity)});
    Table metrics{{group.name, "Metrics"}, {"Metric", "Formula"}};
    for (const Group::Derived& metric : group.metrics)
      metrics.rows.push_back({metric.name, formula_of(metric)});
    report.blocks.emplace_back(Heading{text("Group {}: {}", group.name, group.summary)});
    for (const Table* table : {&events, &quantities, &metrics}) {
      if (!table->rows.empty()) report.blocks.emplace_back(*table);
    }
    footnotes.add_to(report);
    for (const std::string& note : group.notes)
      report.blocks.emplace_back(Lines{{"", "Note: " + printable(note)}});
    if (!group.explanation.empty()) report.blocks.emplace_back(Lines{{"", group.explanation}});
  }
  return with_assumptions(std::move(report), host);
}

Report plan_listing(const std::vector<Group>& groups, const CpuList& cpus, const CounterHost& host) {
  Fields fields{"Plan", {{"CPUs", join(cpus, ",")}}};
  for (const Group& group : groups) {
    fields.rows.emplace_back("Group " + group.name, join(event_names(group), ", "));
    const std::vector<std::string> of_counters = known_obstacles(group);
    const Availability there =
        availability(group, of_counters, metric_obstacles(group, of_counters, {Reading::of(1)}));
    if (host.is_planned() && !there.reasons.empty())
      fields.rows.emplace_back("n/a in " + group.name, join(there.reasons, "; "));
  }
  return with_assumptions(
      {"counter_plan", {{"cpus", cpus}, {"groups", groups_value(groups, host.is_planned())}}, {fields}},
      host);
}

LintResult lint_files(const std::vector<std::string>& paths, const CounterHost& host,
                      const Messages& messages) {
  Value::Array files;
  Lines lines;
  Table table{.names = {"Lint"}, .columns = {"File", "Mistake"}, .style = Table::Style::csv_only};
  std::size_t faulty = 0;
  for (const std::string& path : paths) {
    std::vector<std::string> mistakes;
    try {
      const SourceFile file = SourceFile::read(path);
      mistakes = lint_group(file, host, find_used_group);
      if (mistakes.empty()) note_unknown_names(messages, path, parse_group(file, host, find_used_group));
    } catch (const Error& error) {
      mistakes = {error.what()};
    }
    faulty += mistakes.empty() ? 0 : 1;
    lines.lines.insert(lines.lines.end(), mistakes.begin(), mistakes.end());
    for (const std::string& mistake : mistakes) table.rows.push_back({path, mistake});
    files.emplace_back(Value::Object{{"file", path}, {"mistakes", mistakes}});
  }
  lines.lines.push_back(text("{} checked, {} with mistakes", count_of(paths.size(), "file"),
                             faulty == 0 ? "none" : std::to_string(faulty)));
  return {{"lint", {{"files", files}}, {lines, table}}, faulty == 0, lines.lines};
}

}  // namespace numawise
