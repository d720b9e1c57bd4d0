#include "counters/view.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using LayoutStyle = TableLayout::Style;

/// Says each thing once, with the names that it concerns.
class RemarkCollector {
 public:
  void add(const char* label, const std::string& name, const std::string& remark,
           Remark::Kind kind = Remark::Kind::other) {
    if (remark.empty()) return;
    auto entry = std::ranges::find(entries_, remark, [](const Entry& each) { return each.remark.text; });
    if (entry == entries_.end()) entry = entries_.insert(entry, Entry{{kind, label, remark}, {}});
    if (!name.empty()) entry->names.push_back(name);
  }

  void append_to(std::vector<Remark>& remarks) const {
    constexpr std::size_t most_names = 4;
    for (auto [remark, names] : entries_) {
      if (const std::size_t all = names.size(); all > most_names + 1) {
        names.resize(most_names);
        names.back() += text(" and {} more", all - most_names);
      }
      if (!names.empty()) remark.label += " " + join(names, ", ");
      remarks.push_back(remark);
    }
  }

 private:
  struct Entry {
    Remark remark;
    std::vector<std::string> names;
  };
  std::vector<Entry> entries_;
};

std::string socket_legend(const Series& series, const Columns& columns, LayoutStyle style) {
  std::string meaning = "counted for all that runs on a socket";
  if (style == LayoutStyle::compact) return meaning + " (S0, S1 and so on), and shown with its first CPU";
  // A saved result does not say which socket a CPU is on.
  if (columns.socket_of_cpu.empty()) return meaning;
  std::vector<std::string> places;
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    if (series.at(column).value)
      places.push_back(text("socket {} under HWThread {}", columns.socket(column), columns.cpus[column]));
  }
  return places.empty() ? "" : text("{}; {}", meaning, join(places, ", "));
}

void remark_on_event(RemarkCollector& remarks, const EventSeries& event, const Columns& columns,
                     LayoutStyle style) {
  const std::string& name = event.name;
  remarks.add("n/a for", name, event.reason(), Remark::Kind::missing_value);
  if (!event.total.value) return;
  if (event.is_socket_wide) remarks.add("Per socket", name, socket_legend(event, columns, style));
  if (event.source == CountSource::rusage)
    remarks.add("Sum of", name, "from the kernel's accounting of the process (rusage)");
  if (event.source == CountSource::proc_stat)
    remarks.add("Source of", name, "the CPU's busy time in /proc/stat, in steps of 10 ms");
  if (event.coverage.value_or(1) < 1) {
    remarks.add("Estimate for", name,
                text("scaled up from as little as {} of the time", Cell::percent(event.coverage).shown));
  }
  if (style != LayoutStyle::compact) remarks.add("Unit of", name, event.unit);
  // A name from another tool may mean another event here.
  if (name.find('/') == std::string::npos && !event.is_software &&
      !is_same_event_name(event.resolved, split(name, ':').front()))
    remarks.add("Meaning of", name, event.resolved);
}

RemarkCollector remarks_on(const GroupResult& group, const Columns& columns, LayoutStyle style) {
  RemarkCollector remarks;
  for (const EventSeries& event : group.events) remark_on_event(remarks, event, columns, style);
  for (const Series& metric : group.metrics) {
    if (std::ranges::count(group.events, metric.reason(), &Series::reason) == 0)
      remarks.add("n/a for", metric.name, metric.reason(), Remark::Kind::missing_value);
  }
  // A note on events that could not be counted would only distract.
  const auto was_counted = [](const EventSeries& event) { return event.total.value.has_value(); };
  const auto used_hardware = [&](const EventSeries& event) {
    return was_counted(event) && !event.is_software;
  };
  if (std::ranges::all_of(group.events, was_counted) || std::ranges::any_of(group.events, used_hardware)) {
    for (const std::string& note : group.notes) remarks.add("Note", "", note, Remark::Kind::group_note);
  }
  return remarks;
}

/// A column has no time if the region never ran on its CPU.
Series runtime_of(const GroupResult& group, std::string name, std::size_t columns) {
  Series runtime{.name = std::move(name), .total = Reading::of(group.seconds)};
  for (const std::optional<double>& seconds : group.seconds_by_cpu) runtime.values.push_back({seconds, ""});
  if (runtime.values.empty()) runtime.values.assign(columns, runtime.total);
  return runtime;
}

Series calls_of(const GroupResult& group, std::string name) {
  Series series{.name = std::move(name), .total = Reading::of(0)};
  for (const std::uint64_t calls : group.calls_by_cpu) {
    series.values.push_back(calls > 0 ? Reading::of(static_cast<double>(calls)) : Reading());
    *series.total.value += static_cast<double>(calls);
  }
  return series;
}

/// One group's tables in LIKWID's layout.
struct FullTables {
  /// A series, and the counter that an event's row names after it.
  using Row = std::pair<const Series*, std::string>;

  const GroupResult& group;
  std::size_t number;
  const RegionResult* region;
  const Columns& columns;
  const std::vector<std::size_t>& shown;
  const TableLayout& layout;

  void add_to(std::vector<Block>& blocks) const {
    std::vector<Row> events;
    const Series runtime = runtime_of(group, "Runtime (RDTSC) [s]", columns.cpus.size());
    if (group.metrics.empty()) events.emplace_back(&runtime, "TSC");
    for (const EventSeries& event : group.events)
      events.emplace_back(&event, event.counter.empty() ? "-" : event.counter);
    std::vector<Row> metrics;
    for (const Series& metric : group.metrics) metrics.emplace_back(&metric, "");
    const bool with_stats = layout.always_with_stats || shown.size() > 1 ||
                            std::ranges::count(group.events, CountSource::rusage, &EventSeries::source) > 0;

    Table raw = by_cpu("Raw", {"Event", "Counter"}, events);
    if (region != nullptr) raw.preface = region_info(runtime);
    if (region != nullptr || !events.empty()) blocks.emplace_back(std::move(raw));
    if (with_stats && !events.empty()) blocks.emplace_back(stats("Raw STAT", {"Event", "Counter"}, events));
    if (metrics.empty()) return;
    blocks.emplace_back(by_cpu("Metric", {"Metric"}, metrics));
    if (with_stats) blocks.emplace_back(stats("Metric STAT", {"Metric"}, metrics));
  }

  [[nodiscard]] Table labelled(const char* kind, std::vector<std::string> labels,
                               const std::vector<Row>& rows, const char* suffix) const {
    Table table{{text("Group {} {}", number, kind), group.name}, std::move(labels), {}, Table::Style::boxed};
    if (region != nullptr) table.names.insert(table.names.begin(), "Region " + region->name);
    for (const auto& [series, counter] : rows) {
      table.rows.push_back({series->name + suffix});
      if (!counter.empty()) table.rows.back().emplace_back(counter);
    }
    return table;
  }

  [[nodiscard]] Table by_cpu(const char* kind, std::vector<std::string> labels,
                             const std::vector<Row>& rows) const {
    Table table = labelled(kind, std::move(labels), rows, "");
    for (const std::size_t column : shown) {
      table.columns.push_back(text("HWThread {}", columns.cpus[column]));
      for (std::size_t i = 0; i < rows.size(); ++i)
        table.rows[i].push_back(reading_cell(rows[i].first->at(column)));
    }
    return table;
  }

  [[nodiscard]] Table stats(const char* kind, std::vector<std::string> labels,
                            const std::vector<Row>& rows) const {
    // LIKWID's scripts take the mean from the last field.
    const bool with_imbalance = layout.style != LayoutStyle::likwid;
    labels.insert(labels.end(), {"Sum", "Min", "Max", "Avg"});
    if (with_imbalance) labels.emplace_back("Imbalance");
    Table table = labelled(kind, std::move(labels), rows, " STAT");
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const FigureSpread spread = rows[i].first->spread();
      for (const auto& figure : {rows[i].first->total.value, spread.min, spread.max, spread.mean()})
        table.rows[i].push_back(Cell::number(figure));
      if (with_imbalance) table.rows[i].push_back(Cell::percent(spread.imbalance()));
    }
    return table;
  }

  [[nodiscard]] std::vector<std::vector<Cell>> region_info(const Series& runtime) const {
    std::vector<std::vector<Cell>> rows{{"Region Info"}, {"RDTSC Runtime [s]"}, {"call count"}};
    for (const std::size_t column : shown) {
      rows[0].emplace_back(text("HWThread {}", columns.cpus[column]));
      rows[1].push_back(reading_cell(runtime.at(column)));
      rows[2].emplace_back(column < group.calls_by_cpu.size() ? group.calls_by_cpu[column] : 0);
    }
    return rows;
  }
};

}  // namespace

Fields cpu_fields(const Topology& topology, std::optional<double> nominal_hz) {
  return {"Info",
          {{"CPU name", topology.cpu_name},
           {"CPU type", topology.cpu_type},
           {"CPU clock", Cell::clock(nominal_hz)}}};
}

Fields labelled_cpu_fields(const Topology& topology, std::optional<double> nominal_hz, bool is_csv) {
  Fields fields = cpu_fields(topology, nominal_hz);
  if (nominal_hz && is_csv) fields.rows.emplace_back("Clock kind", "nominal");
  if (nominal_hz && !is_csv) fields.rows.back().second.shown += " (nominal)";
  return fields;
}

Cell reading_cell(const Reading& reading) {
  Cell cell = Cell::number(reading.value);
  if (!reading.value && reading.reason.empty()) cell.shown = "-";
  return cell;
}

void CounterTables::add_groups(const std::vector<GroupResult>& groups, std::optional<double> run_seconds) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const double share = run_seconds ? groups[i].seconds / *run_seconds : 1;
    std::vector<Remark> remarks;
    if (share > 0 && share < 1 - 1e-9) {
      remarks.push_back({.label = "Turns",
                         .text = text("counted for {} of the run; counts and rates are of that time",
                                      Cell::percent(share).shown)});
    }
    add_group(groups[i], i + 1, nullptr, remarks);
  }
}

void CounterTables::add_region(const RegionResult& region) {
  std::vector<Remark> remarks;
  if (region.moves > 0) {
    remarks.push_back(
        {.label = "Moves",
         .text = text("{} changed CPU, and each stands under the one that it began on; -C pins threads",
                      count_of(region.moves, "call"))});
  }
  for (std::size_t i = 0; i < region.groups.size(); ++i) add_group(region.groups[i], i + 1, &region, remarks);
  if (region.declared) add_declared_work(region.name, *region.declared);
}

void CounterTables::add_group(const GroupResult& group, std::size_t number, const RegionResult* region,
                              std::vector<Remark> remarks) {
  const std::string title =
      text("{}Group {}", region != nullptr ? text("Region {}, ", region->name) : "", number);
  const bool is_compact = layout_.style == LayoutStyle::compact;
  const std::string heading = printable(text("{}: {}", title, group.name));
  blocks_.emplace_back(Lines{{""}});
  blocks_.emplace_back(is_compact ? wrapped_lines(heading, layout_.terminal_width) : Lines{{heading}});
  const Series calls = calls_of(group, "Calls");
  if (region != nullptr && calls.total.value == 0)
    return add_remarks(title, {{Remark::Kind::missing_value, "n/a", never_called_reason}});

  const Series runtime = runtime_of(group, "Runtime [s]", columns_.cpus.size());
  std::vector<std::size_t> shown;
  for (std::size_t column = 0; column < columns_.cpus.size(); ++column) {
    if (runtime.at(column).value) shown.push_back(column);
  }
  if (is_compact) {
    std::vector<const Series*> rows = group.all_series();
    if (region != nullptr && group.metrics.empty()) rows.insert(rows.begin(), &runtime);
    if (region != nullptr) rows.insert(rows.begin(), &calls);
    CompactTable table = compact_table(rows, columns_, shown, layout_.terminal_width);
    has_left_out_cpus_ |= !table.shows_every_cpu;
    blocks_.emplace_back(std::move(table.lines));
  } else {
    FullTables{group, number, region, columns_, shown, layout_}.add_to(blocks_);
  }
  remarks_on(group, columns_, layout_.style).append_to(remarks);
  if (!remarks.empty()) blocks_.emplace_back(Lines{{""}});
  add_remarks(title, remarks);
}

void CounterTables::add_remarks(const std::string& title, const std::vector<Remark>& remarks) {
  Fields fields{title + " Notes"};
  for (const Remark& remark : remarks) {
    if (layout_.style == LayoutStyle::full) {
      fields.rows.emplace_back(remark.label, remark.text);
    } else if (layout_.style == LayoutStyle::compact) {
      blocks_.emplace_back(wrapped_lines(text("{}: {}", remark.label, remark.text), layout_.terminal_width));
    } else if (set_aside_.emplace(remark.label, remark.text).second) {
      remarks_set_aside.push_back(remark);
    }
  }
  if (!fields.rows.empty()) blocks_.emplace_back(std::move(fields));
}

/// Apart from LIKWID's rows, whose number its readers rely on.
void CounterTables::add_declared_work(const std::string& region, const DeclaredWork& work) {
  const auto millions = [](std::optional<double> rate) { return rate ? std::optional(*rate / 1e6) : rate; };
  const std::vector<std::pair<const char*, std::optional<double>>> figures{
      {"FLOP", work.flops},
      {"Bytes", work.bytes},
      {"MFLOP/s", millions(work.flops_per_s)},
      {"MBytes/s", millions(work.bytes_per_s)},
      {"FLOP/Byte", work.flops_per_byte()}};
  Table table{
      {"Region " + region, "Declared work"}, {"Declared work", "All threads"}, {}, Table::Style::boxed};
  std::vector<std::string> phrases;
  for (const auto& [unit, figure] : figures) {
    table.rows.push_back({text("Declared [{}]", unit), Cell::number(figure)});
    if (figure) phrases.push_back(text("{} {}", compact_cell({figure, ""}).shown, unit));
  }
  if (layout_.style == LayoutStyle::compact)
    return add_remarks("", {{.label = "Declared work", .text = join(phrases, ", ")}});
  blocks_.insert(blocks_.end(), {Lines{{"", printable(text("Region {}, declared work", region))}}, table});
}

void CounterTables::finish() {
  if (!has_left_out_cpus_) return;
  blocks_.emplace_back(Lines{{""}});
  blocks_.emplace_back(wrapped_lines(
      "For every CPU's figures, add -o run.csv, or pipe the output into less -S.", layout_.terminal_width));
}

void add_group_tables(std::vector<Block>& blocks, const std::vector<GroupResult>& groups,
                      const Columns& columns) {
  CounterTables(blocks, columns).add_groups(groups);
}

}  // namespace numawise
