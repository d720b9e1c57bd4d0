#include "perfctr/counters_report.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"

namespace numawise {
namespace {

/// A series with the cells that name it: an event and its counter, or a metric.
struct Row {
  std::vector<std::string> labels;
  const Series* series;
};

Value::Object with_values(Value::Object members, const Series& series) {
  Value::Array values;
  for (const Reading& reading : series.values) values.emplace_back(reading.value);
  members.insert(
      members.end(),
      {{"values", values}, {"total", series.total.value}, {"reason", text_or_null(series.reason())}});
  return members;
}

Value group_value(const GroupResult& result) {
  Value::Array events;
  for (std::size_t i = 0; i < result.events.size(); ++i) {
    const EventSeries& series = result.events[i];
    Value::Object event = with_values({{"name", result.group.counters[i].spelling}}, series);
    const bool was_counted = series.total.value && !series.total_is_from_rusage;
    event.emplace_back("coverage", was_counted ? Value(series.least_coverage) : Value());
    event.emplace_back("source", series.total.value ? Value(was_counted ? "perf_event" : "rusage") : Value());
    events.emplace_back(std::move(event));
  }
  Value::Array metrics;
  for (std::size_t i = 0; i < result.metrics.size(); ++i) {
    const Group::Derived& metric = result.group.metrics[i];
    metrics.emplace_back(with_values({{"name", metric.name}, {"unit", metric.unit}}, result.metrics[i]));
  }
  return Value::Object{{"name", result.group.name}, {"events", events}, {"metrics", metrics}};
}

/// Minimum, maximum and mean of the CPUs that have a value.
std::vector<Cell> spread(const Series& series) {
  std::vector<double> values;
  for (const Reading& reading : series.values) {
    if (reading.value) values.push_back(*reading.value);
  }
  if (values.empty()) return std::vector(3, Cell::number(std::nullopt));
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return {Cell::number(std::ranges::min(values)), Cell::number(std::ranges::max(values)), Cell::number(mean)};
}

void add_tables(std::vector<Block>& blocks, Table per_cpu, const std::vector<Row>& rows, const CpuList& cpus,
                bool with_stats) {
  if (rows.empty()) return;
  per_cpu.style = Table::Style::boxed;
  Table stats = per_cpu;
  stats.names.front() += " STAT";
  stats.columns.insert(stats.columns.end(), {"Sum", "Min", "Max", "Avg"});
  for (const int cpu : cpus) per_cpu.columns.push_back(text("HWThread {}", cpu));
  for (const Row& row : rows) {
    std::vector<Cell>& cells = per_cpu.rows.emplace_back(row.labels.begin(), row.labels.end());
    for (const Reading& reading : row.series->values) cells.push_back(Cell::number(reading.value));
    std::vector<Cell>& summary = stats.rows.emplace_back(row.labels.begin(), row.labels.end());
    summary.front().shown += " STAT";
    summary.push_back(Cell::number(row.series->total.value));
    std::ranges::copy(spread(*row.series), std::back_inserter(summary));
  }
  blocks.emplace_back(std::move(per_cpu));
  if (with_stats) blocks.emplace_back(std::move(stats));
}

/// Says once, with the names that it concerns, each thing that the tables cannot show.
class Remarks {
 public:
  void add(const std::string& label, const std::string& name, const std::string& remark) {
    if (remark.empty()) return;
    auto entry = std::ranges::find(entries_, remark, &Entry::remark);
    if (entry == entries_.end()) entry = entries_.insert(entry, {label, remark, {}});
    entry->names.push_back(name);
  }

  [[nodiscard]] bool has(const std::string& remark) const {
    return std::ranges::count(entries_, remark, &Entry::remark) > 0;
  }

  void add_to(std::vector<Block>& blocks, const std::string& title) const {
    Fields fields{title};
    for (const Entry& entry : entries_) {
      fields.rows.emplace_back(text("{} {}", entry.label, join(entry.names, ", ")), entry.remark);
    }
    if (!fields.rows.empty()) blocks.insert(blocks.end(), {Lines{{""}}, fields});
  }

 private:
  struct Entry {
    std::string label;
    std::string remark;
    std::vector<std::string> names;
  };
  std::vector<Entry> entries_;
};

void add_group(std::vector<Block>& blocks, const GroupResult& result, std::size_t number, const CpuList& cpus,
               bool with_stats) {
  const Group& group = result.group;
  std::vector<Row> events;
  Remarks remarks;
  for (std::size_t i = 0; i < group.counters.size(); ++i) {
    const EventSeries& series = result.events[i];
    const std::string& name = group.counters[i].spelling;
    events.push_back({{name, group.counters[i].name.empty() ? "-" : group.counters[i].name}, &series});
    remarks.add("n/a for", name, series.reason());
    if (series.total_is_from_rusage) {
      remarks.add("Sum of", name, "from the kernel's accounting of the process (rusage)");
      with_stats = true;
    } else if (series.least_coverage > 0 && series.least_coverage < 1) {
      remarks.add(
          "Estimate for", name,
          text("scaled up from as little as {} of the time", Cell::percent(series.least_coverage).shown));
    }
  }
  std::vector<Row> metrics;
  const Remarks about_events = remarks;
  for (std::size_t i = 0; i < group.metrics.size(); ++i) {
    const Series& series = result.metrics[i];
    metrics.push_back({{group.metrics[i].name}, &series});
    if (!about_events.has(series.reason())) remarks.add("n/a for", group.metrics[i].name, series.reason());
  }
  blocks.emplace_back(Lines{{"", text("Group {}: {}", number, printable(group.name))}});
  add_tables(blocks, {{text("Group {} Raw", number), group.name}, {"Event", "Counter"}}, events, cpus,
             with_stats);
  add_tables(blocks, {{text("Group {} Metric", number), group.name}, {"Metric"}}, metrics, cpus, with_stats);
  remarks.add_to(blocks, text("Group {} Notes", number));
}

}  // namespace

Report counters_report(const CounterRun& run, const Topology& topology, bool always_with_stats) {
  Value::Array groups;
  std::vector<Block> blocks{
      Fields{"Info", {{"CPU name", topology.cpu_name}, {"Runtime [s]", Cell::number(run.seconds)}}}};
  for (const GroupResult& result : run.groups) {
    groups.push_back(group_value(result));
    add_group(blocks, result, groups.size(), run.cpus, always_with_stats || run.cpus.size() > 1);
  }
  return {"counters",
          {{"machine", machine_value(topology)},
           {"command", run.command},
           {"cpus", run.cpus},
           {"seconds", run.seconds},
           {"groups", groups}},
          std::move(blocks)};
}

}  // namespace numawise
