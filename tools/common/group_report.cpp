#include "common/group_report.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/group_catalog.hpp"

namespace numawise {
namespace {

/// A series with the cells that name it: an event and its counter, or a metric.
struct SeriesRow {
  std::vector<std::string> labels;
  const Series* series;
};

Value::Object with_values(Value::Object members, const Series& series, const Columns& columns) {
  Value::Array values;
  std::map<int, std::optional<double>> by_socket;
  for (std::size_t column = 0; column < series.values.size(); ++column) {
    const Reading& reading = series.values[column];
    values.emplace_back(reading.value);
    if (reading.value || !reading.reason.empty()) by_socket[columns.socket(column)] = reading.value;
  }
  const SeriesSpread spread = spread_of(series);
  members.insert(members.end(), {{"values", values},
                                 {"total", series.total.value},
                                 {"reason", text_or_null(series.reason())},
                                 {"min", spread.min},
                                 {"max", spread.max},
                                 {"mean", spread.mean},
                                 {"imbalance", spread.imbalance},
                                 {"scope", series.is_socket_wide ? "socket" : "cpu"}});
  if (series.is_socket_wide) members.emplace_back("sockets", by_socket);
  return members;
}

const char* name_of(CountSource source) {
  if (source == CountSource::rusage) return "rusage";
  return source == CountSource::proc_stat ? "proc_stat" : "perf_event";
}

/// Says once, with the names that it concerns, each thing that the tables cannot show.
class Remarks {
 public:
  void add(const std::string& label, const std::string& name, const std::string& remark) {
    if (remark.empty()) return;
    auto entry = std::ranges::find(entries_, remark, &Entry::remark);
    if (entry == entries_.end()) entry = entries_.insert(entry, {label, remark, {}});
    if (!name.empty()) entry->names.push_back(name);
  }

  [[nodiscard]] bool has(const std::string& remark) const {
    return std::ranges::count(entries_, remark, &Entry::remark) > 0;
  }

  void add_to(std::vector<Block>& blocks, const std::string& title) const {
    Fields fields{title};
    for (const Entry& entry : entries_) {
      std::vector<std::string> names = entry.names;
      if (names.size() > most_names + 1) {
        names.resize(most_names);
        names.back() += text(" and {} more", entry.names.size() - most_names);
      }
      fields.rows.emplace_back(trim(text("{} {}", entry.label, join(names, ", "))), entry.remark);
    }
    if (!fields.rows.empty()) blocks.insert(blocks.end(), {Lines{{""}}, fields});
  }

 private:
  static constexpr std::size_t most_names = 4;
  struct Entry {
    std::string label;
    std::string remark;
    std::vector<std::string> names;
  };
  std::vector<Entry> entries_;
};

std::string socket_legend(const Series& series, const Columns& columns) {
  std::vector<std::string> places;
  for (std::size_t column = 0; column < series.values.size(); ++column) {
    if (series.values[column].value)
      places.push_back(text("socket {} under HWThread {}", columns.socket(column), columns.cpus[column]));
  }
  return places.empty() ? "" : "counted for all that runs on a socket; " + join(places, ", ");
}

void remark_on_event(Remarks& remarks, const Group::Counter& counter, const EventSeries& series,
                     const Columns& columns) {
  const std::string& name = counter.spelling;
  remarks.add("n/a for", name, series.reason());
  if (!series.total.value) return;
  if (series.is_socket_wide) remarks.add("Per socket", name, socket_legend(series, columns));
  if (series.source == CountSource::rusage)
    remarks.add("Sum of", name, "from the kernel's accounting of the process (rusage)");
  if (series.source == CountSource::proc_stat)
    remarks.add("Source of", name, "the CPU's busy time in /proc/stat, in steps of 10 ms");
  if (series.least_coverage < 1) {
    remarks.add(
        "Estimate for", name,
        text("scaled up from as little as {} of the time", Cell::percent(series.least_coverage).shown));
  }
  if (!counter.event.unit.empty()) remarks.add("Unit of", name, counter.event.unit);
  // A name from another tool may mean another event here.
  if (name.find('/') == std::string::npos && !counter.event.software_config() &&
      !counter.event.name.empty() && !is_same_event_name(counter.event.name, split(name, ':').front())) {
    remarks.add("Meaning of", name, counter.event.name);
  }
}

Remarks remarks_on(const GroupResult& result, const Columns& columns, const GroupLayout& layout) {
  const Group& group = *result.group;
  Remarks remarks;
  for (const auto& [label, remark] : layout.remarks) remarks.add(label, "", remark);
  for (std::size_t i = 0; i < group.counters.size(); ++i)
    remark_on_event(remarks, group.counters[i], result.events[i], columns);
  const Remarks about_events = remarks;
  for (std::size_t i = 0; i < group.metrics.size(); ++i) {
    const std::string reason = result.metrics[i].reason();
    if (!about_events.has(reason)) remarks.add("n/a for", group.metrics[i].name, reason);
  }
  // A note on events that could not be counted would only distract.
  bool has_counted =
      std::ranges::all_of(result.events, [](const Series& each) { return each.total.value.has_value(); });
  for (std::size_t i = 0; i < group.counters.size(); ++i) {
    has_counted |= result.events[i].total.value && !group.counters[i].event.software_config();
  }
  for (const std::string& note : has_counted ? group.notes : std::vector<std::string>())
    remarks.add("Note", "", note);
  return remarks;
}

class GroupTables {
 public:
  GroupTables(const GroupResult& result, const Columns& columns, const GroupLayout& layout)
      : result_(result), layout_(layout) {
    for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
      if (!result.seconds[column]) continue;
      shown_.push_back(column);
      titles_.push_back(text("HWThread {}", columns.cpus[column]));
    }
    with_stats_ = layout.always_with_stats || shown_.size() > 1 ||
                  std::ranges::count(result.events, CountSource::rusage, &EventSeries::source) > 0;
  }

  void add(std::vector<Block>& blocks, std::string_view kind, const std::vector<std::string>& labels,
           const std::vector<SeriesRow>& rows) const {
    const bool has_info = kind == "Raw" && layout_.region;
    if (rows.empty() && !has_info) return;
    Table per_cpu = empty_table(kind, labels, titles_);
    if (has_info) per_cpu.preface = region_info();
    Table stats = empty_table(text("{} STAT", kind), labels, {"Sum", "Min", "Max", "Avg", "Imbalance"});
    for (const SeriesRow& row : rows) {
      std::vector<Cell>& cells = per_cpu.rows.emplace_back(row.labels.begin(), row.labels.end());
      for (const std::size_t column : shown_) cells.push_back(reading_cell(row.series->values[column]));
      std::vector<Cell>& summary = stats.rows.emplace_back(row.labels.begin(), row.labels.end());
      summary.front().shown += " STAT";
      const SeriesSpread spread = spread_of(*row.series);
      summary.insert(summary.end(),
                     {Cell::number(row.series->total.value), Cell::number(spread.min),
                      Cell::number(spread.max), Cell::number(spread.mean), Cell::percent(spread.imbalance)});
    }
    blocks.emplace_back(std::move(per_cpu));
    if (with_stats_ && !rows.empty()) blocks.emplace_back(std::move(stats));
  }

 private:
  [[nodiscard]] Table empty_table(std::string_view kind, std::vector<std::string> labels,
                                  const std::vector<std::string>& titles) const {
    labels.insert(labels.end(), titles.begin(), titles.end());
    Table table{.names = {text("Group {} {}", layout_.number, kind), result_.group->name},
                .columns = labels,
                .style = Table::Style::boxed};
    if (layout_.region) table.names.insert(table.names.begin(), "Region " + *layout_.region);
    return table;
  }

  [[nodiscard]] std::vector<std::vector<Cell>> region_info() const {
    std::vector<std::vector<Cell>> rows{{"Region Info"}};
    rows.front().insert(rows.front().end(), titles_.begin(), titles_.end());
    for (const std::vector<Cell>& full : layout_.region_info) {
      rows.push_back({full.front()});
      for (const std::size_t column : shown_) rows.back().push_back(full.at(column + 1));
    }
    return rows;
  }

  const GroupResult& result_;
  const GroupLayout& layout_;
  std::vector<std::size_t> shown_;
  std::vector<std::string> titles_;
  bool with_stats_ = false;
};

}  // namespace

std::vector<Group> requested_groups(const Tool& tool, const CounterHost& host) {
  std::vector<Group> groups;
  for (const std::string& request : tool.arguments().values("group"))
    groups.push_back(load_group(request, host));
  if (groups.empty()) groups.push_back(load_group(default_group, host));
  for (const Group& group : groups) {
    for (const std::string& warning : group.warnings) tool.warn(warning);
    for (const Group::Counter& counter : group.counters) {
      for (const Encoding& encoding : counter.event.encodings)
        tool.detail(text("{}: {}", counter.spelling, encoding.description()));
    }
  }
  return groups;
}

Cell reading_cell(const Reading& reading) {
  Cell cell = Cell::number(reading.value);
  if (!reading.value && reading.reason.empty()) cell.shown = "-";
  return cell;
}

Value::Object group_value(const GroupResult& result, const Columns& columns) {
  const Group& group = *result.group;
  Value::Array events;
  for (std::size_t i = 0; i < result.events.size(); ++i) {
    const EventSeries& series = result.events[i];
    const Group::Counter& counter = group.counters[i];
    Value::Object event = with_values({{"name", counter.spelling}}, series, columns);
    const bool was_counted = series.total.value && series.source == CountSource::perf_event;
    event.insert(event.end(), {{"counter", text_or_null(counter.name)},
                               {"resolved", text_or_null(counter.event.name)},
                               {"unit", text_or_null(counter.event.unit)},
                               {"coverage", was_counted ? Value(series.least_coverage) : Value()},
                               {"source", series.total.value ? Value(name_of(series.source)) : Value()}});
    events.emplace_back(std::move(event));
  }
  Value::Array metrics;
  for (std::size_t i = 0; i < result.metrics.size(); ++i) {
    metrics.emplace_back(with_values({{"name", group.metrics[i].name}, {"unit", group.metrics[i].unit}},
                                     result.metrics[i], columns));
  }
  return {{"name", group.name},
          {"seconds", result.total_seconds},
          {"events", events},
          {"metrics", metrics},
          {"notes", group.notes}};
}

void add_group_blocks(std::vector<Block>& blocks, const GroupResult& result, const Columns& columns,
                      const GroupLayout& layout) {
  const Group& group = *result.group;
  const std::string title =
      text("{}Group {}", layout.region ? text("Region {}, ", *layout.region) : "", layout.number);
  blocks.emplace_back(Lines{{"", printable(text("{}: {}", title, group.name))}});

  std::vector<SeriesRow> events;
  Series runtime{.total = Reading::of(result.total_seconds)};
  for (const std::optional<double>& seconds : result.seconds) runtime.values.push_back({seconds, ""});
  if (group.metrics.empty()) events.push_back({{"Runtime (RDTSC) [s]", "TSC"}, &runtime});
  for (std::size_t i = 0; i < group.counters.size(); ++i) {
    const Group::Counter& counter = group.counters[i];
    events.push_back({{counter.spelling, counter.name.empty() ? "-" : counter.name}, &result.events[i]});
  }
  std::vector<SeriesRow> metrics;
  for (std::size_t i = 0; i < group.metrics.size(); ++i)
    metrics.push_back({{group.metrics[i].name}, &result.metrics[i]});
  const GroupTables tables(result, columns, layout);
  tables.add(blocks, "Raw", {"Event", "Counter"}, events);
  tables.add(blocks, "Metric", {"Metric"}, metrics);
  remarks_on(result, columns, layout).add_to(blocks, title + " Notes");
}

}  // namespace numawise
