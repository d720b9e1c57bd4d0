#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/view.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

std::vector<Cell> leading_titles() { return {"Time", "Elapsed [s]", "Group", "CPU"}; }

/// A line for each socket, or for each CPU if they are few, and one for the total.
std::vector<std::pair<std::string, std::optional<double>>> plotted_lines(const Series& series,
                                                                         const CpuList& cpus) {
  // More lines than this cannot be told apart.
  constexpr std::size_t most_cpus = 8;
  std::vector<std::pair<std::string, std::optional<double>>> lines;
  for (const auto& [socket, value] : series.by_socket) lines.emplace_back(text("socket {}", socket), value);
  if (!series.is_socket_wide && cpus.size() <= most_cpus) {
    for (std::size_t column = 0; column < cpus.size(); ++column)
      lines.emplace_back(text("CPU {}", cpus[column]), series.at(column).value);
  }
  if (lines.size() != 1) lines.emplace_back("all", series.total.value);
  return lines;
}

}  // namespace

TimelineRows::TimelineRows(const std::vector<Group>& groups, CpuList cpus, bool is_csv, bool is_likwids)
    : cpus_(std::move(cpus)), is_csv_(is_csv), is_likwids_(is_likwids) {
  for (const Group& group : groups) {
    group_names_.push_back(group.name);
    std::vector<std::string>& titles = titles_.emplace_back();
    for (const Group::Derived& metric : group.metrics) titles.push_back(metric.name);
    if (!titles.empty()) continue;
    for (const Group::Counter& counter : group.counters) titles.push_back(counter.spelling);
  }
}

std::string TimelineRows::heading() const {
  if (is_likwids_) {
    std::string lines = text("# HWThreads: {}\n", join(cpus_, "|"));
    for (const std::vector<std::string>& titles : titles_)
      lines +=
          printable("# GID|MetricsCount|CpuCount|Total runtime [s]|" + valid_utf8(join(titles, "|"))) + '\n';
    return lines;
  }
  std::vector<Cell> row = leading_titles();
  for (std::size_t group = 0; group < titles_.size(); ++group) {
    for (const std::string& title : titles_[group])
      row.emplace_back(titles_.size() > 1 ? text("{}: {}", group_names_[group], title) : title);
  }
  return is_csv_ ? to_csv_row(row) : "";
}

std::string TimelineRows::rows(const IntervalResult& interval) {
  std::string lines;
  for (std::size_t i = 0; i < interval.groups.size(); ++i)
    lines += is_likwids_ ? likwid_row(interval, i) : own_rows(interval, i);
  return lines;
}

std::string TimelineRows::likwid_row(const IntervalResult& interval, std::size_t index) const {
  const std::vector<const Series*> all = interval.groups[index].main_series();
  std::vector<std::string> fields{std::to_string(interval.positions[index] + 1), std::to_string(all.size()),
                                  std::to_string(cpus_.size()),
                                  Cell::fixed(interval.elapsed_seconds, 6).shown};
  for (const Series* series : all) {
    for (const Reading& reading : series->values)
      fields.push_back(reading.value ? Cell::number(reading.value).shown : "-");
  }
  return join(fields, is_csv_ ? "," : " ") + '\n';
}

/// CSV has columns for all groups. Text has those of one, under titles that change with the group.
std::string TimelineRows::own_rows(const IntervalResult& interval, std::size_t index) {
  constexpr std::size_t number_width = 12;
  const GroupResult& group = interval.groups[index];
  const std::size_t position = interval.positions[index];
  const std::vector<const Series*> all = group.main_series();
  std::vector<Cell> titles = leading_titles();
  std::vector<std::size_t> widths{interval.time.size(), number_width,
                                  std::max<std::size_t>(group.name.size(), 5), 4};
  for (const Series* series : all) {
    titles.emplace_back(series->name);
    widths.push_back(std::max(series->name.size(), number_width));
  }
  const bool needs_titles = !is_csv_ && std::exchange(group_of_last_row_, position) != position;
  std::string lines = needs_titles ? to_text_row(titles, widths) : "";
  for (std::size_t column = 0; column < cpus_.size() + (cpus_.size() > 1 ? 1 : 0); ++column) {
    const bool is_total = column == cpus_.size();
    std::vector<Cell> row{interval.time, Cell::fixed(interval.elapsed_seconds, 4), group.name,
                          is_total ? Cell("all") : Cell(cpus_[column])};
    for (std::size_t other = 0; other < titles_.size(); ++other) {
      if (other != position && is_csv_) row.resize(row.size() + titles_[other].size());
      for (std::size_t i = 0; other == position && i < all.size(); ++i)
        row.push_back(reading_cell(is_total ? all[i]->total : all[i]->values[column]));
    }
    lines += is_csv_ ? to_csv_row(row) : to_text_row(row, widths);
  }
  return lines;
}

void TimelineRows::say_new_remarks(const IntervalResult& interval, const Messages& messages) {
  for (const GroupResult& group : interval.groups) {
    for (const Series* series : group.main_series()) {
      const std::string reason = series->reason();
      if (!reason.empty() && said_.insert(reason).second)
        messages.warn(text("n/a for {}: {}", series->name, reason));
    }
    for (const EventSeries& event : group.events) {
      if (event.coverage.value_or(1) >= 0.9 || !said_.insert(group.name).second) continue;
      messages.warn(text(
          "{} has more events than counters, so its counts are scaled up from as little as {} of an interval",
          group.name, Cell::percent(event.coverage).shown));
    }
    for (const std::string& note : group.notes) {
      if (said_.insert(note).second) messages.note(note);
    }
  }
}

void TimelinePlots::add(const IntervalResult& interval) {
  for (const GroupResult& group : interval.groups) {
    const bool has_measured_metrics = !std::ranges::all_of(group.metrics, &Series::needs_no_events);
    for (const Series* series : group.main_series()) {
      if (has_measured_metrics && series->needs_no_events) continue;
      const std::string title = text("{}: {}", group.name, series->name);
      auto plot = std::ranges::find(plots, title, &LinePlot::title);
      if (plot == plots.end()) {
        const std::string quantity = group.metrics.empty() ? "Events in each interval" : series->name;
        plot = plots.insert(plot, {title, {"Elapsed time", "s"}, {quantity}});
      }
      for (const auto& [name, value] : plotted_lines(*series, cpus_)) {
        auto line = std::ranges::find(plot->series, name, &LinePlot::Series::name);
        if (line == plot->series.end()) line = plot->series.insert(line, {name});
        line->points.push_back({interval.elapsed_seconds, value});
      }
    }
  }
}

}  // namespace numawise
