#include "perfctr/timeline.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/group_report.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

using Format = Output::Format;

/// More lines than this cannot be told apart.
constexpr std::size_t most_plotted_cpus = 8;

std::vector<std::string> titles_of(const Group& group) {
  std::vector<std::string> titles;
  for (const Group::Derived& metric : group.metrics) titles.push_back(metric.name);
  if (!titles.empty()) return titles;
  for (const Group::Counter& counter : group.counters) titles.push_back(counter.spelling);
  return titles;
}

const Series& series_at(const GroupResult& result, std::size_t index) {
  return result.metrics.empty() ? result.events.at(index) : result.metrics.at(index);
}

std::vector<Cell> leading_titles() { return {"Time", "Elapsed [s]", "Group", "CPU"}; }

std::vector<std::size_t> text_widths(const std::string& group, const std::vector<std::string>& titles) {
  constexpr std::size_t number_width = 12;
  std::vector<std::size_t> widths{Cell::time_of_day(0).shown.size(), number_width,
                                  std::max<std::size_t>(group.size(), 5), 4};
  for (const std::string& title : titles) widths.push_back(std::max(title.size(), number_width));
  return widths;
}

}  // namespace

Timeline::Timeline(const Job& job)
    : job_(job),
      stream_(job.output),
      is_like_likwid_(job.tool.arguments().has_likwid_name && !job.tool.arguments().has("output") &&
                      !job.tool.arguments().has("json")) {
  std::vector<Cell> heading = leading_titles();
  for (const Group& group : job.groups) {
    for (const std::string& title : titles_.emplace_back(titles_of(group))) {
      heading.emplace_back(job.groups.size() > 1 ? text("{}: {}", group.name, title) : title);
    }
  }
  if (job.output.format() == Format::csv) unwritten_ = to_csv_row(heading);
  if (job.output.format() == Format::json) unwritten_ = JsonStream::open(job.report_head(), "timeline");
  if (!is_like_likwid_) return;
  unwritten_ = text("# HWThreads: {}\n", join(job.columns.cpus, "|"));
  for (const std::vector<std::string>& titles : titles_)
    unwritten_ +=
        printable("# GID|MetricsCount|CpuCount|Total runtime [s]|" + valid_utf8(join(titles, "|"))) + '\n';
}

void Timeline::write_as_likwid(double elapsed_seconds, const GroupResult& result) {
  const std::size_t group = position_of(result);
  std::vector<std::string> fields{std::to_string(group + 1), std::to_string(titles_[group].size()),
                                  std::to_string(job_.columns.cpus.size()),
                                  Cell::fixed(elapsed_seconds, 6).shown};
  for (std::size_t i = 0; i < titles_[group].size(); ++i) {
    for (const Reading& reading : series_at(result, i).values)
      fields.push_back(reading.value ? Cell::number(reading.value).shown : "-");
  }
  const std::string row = join(fields, job_.output.format() == Format::csv ? "," : " ") + '\n';
  if (job_.tool.arguments().has("interval")) {
    unwritten_ += row;
  } else if (std::fputs(row.c_str(), stderr) < 0) {
    if (!std::exchange(has_lost_rows_, true)) fail_and_go_on("cannot write to standard error; use -o");
    show_instead(row);
  }
}

std::size_t Timeline::position_of(const GroupResult& result) const {
  return static_cast<std::size_t>(result.group - job_.groups.data());
}

std::string Timeline::as_rows(double now, double elapsed_seconds, const GroupResult& result) {
  const std::size_t group = position_of(result);
  const bool is_csv = job_.output.format() == Format::csv;
  const std::vector<std::size_t> widths = text_widths(result.group->name, titles_[group]);
  std::string rows;
  if (!is_csv && std::exchange(group_of_last_row_, group) != group) {
    std::vector<Cell> heading = leading_titles();
    heading.insert(heading.end(), titles_[group].begin(), titles_[group].end());
    rows = to_text_row(heading, widths);
  }
  const CpuList& cpus = job_.columns.cpus;
  for (std::size_t column = 0; column < cpus.size() + (cpus.size() > 1 ? 1 : 0); ++column) {
    const bool is_total = column == cpus.size();
    std::vector<Cell> row{Cell::time_of_day(now), Cell::fixed(elapsed_seconds, 4), result.group->name,
                          is_total ? Cell("all") : Cell(cpus[column])};
    for (std::size_t other = 0; other < titles_.size(); ++other) {
      if (other != group && is_csv) row.resize(row.size() + titles_[other].size());
      for (std::size_t i = 0; other == group && i < titles_[group].size(); ++i) {
        row.push_back(
            reading_cell(is_total ? series_at(result, i).total : series_at(result, i).values[column]));
      }
    }
    rows += is_csv ? to_csv_row(row) : to_text_row(row, widths);
  }
  return rows;
}

void Timeline::add_to_plots(double elapsed_seconds, const GroupResult& result) {
  const Group& group = *result.group;
  const std::vector<std::string>& titles = titles_[position_of(result)];
  const bool has_measured_metrics =
      std::ranges::count(group.metrics, true, &Group::Derived::needs_events) > 0;
  for (std::size_t i = 0; i < titles.size(); ++i) {
    if (has_measured_metrics && !group.metrics[i].needs_events) continue;
    const Series& series = series_at(result, i);
    LinePlot& plot = plots_[{position_of(result), i}];
    plot.title = text("{}: {}", group.name, titles[i]);
    plot.x = {"Elapsed time", "s"};
    plot.y = {group.metrics.empty() ? "Events in each interval" : titles[i]};
    std::vector<std::pair<std::string, std::optional<double>>> lines;
    for (std::size_t column = 0; column < series.values.size(); ++column) {
      if (series.is_socket_wide && job_.columns.opens_socket(column)) {
        lines.emplace_back(text("socket {}", job_.columns.socket(column)), series.values[column].value);
      } else if (!series.is_socket_wide && series.values.size() <= most_plotted_cpus) {
        lines.emplace_back(text("CPU {}", job_.columns.cpus[column]), series.values[column].value);
      }
    }
    if (lines.size() != 1) lines.emplace_back("all", series.total.value);
    plot.series.resize(lines.size());
    for (std::size_t line = 0; line < lines.size(); ++line) {
      plot.series[line].name = lines[line].first;
      plot.series[line].points.push_back({elapsed_seconds, lines[line].second});
    }
  }
}

/// Rows and plots have no room for what a report says below its tables.
void Timeline::warn_once(const GroupResult& result) {
  const std::vector<std::string>& titles = titles_[position_of(result)];
  for (std::size_t i = 0; i < titles.size(); ++i) {
    const std::string reason = series_at(result, i).reason();
    if (!reason.empty() && warned_.insert(reason).second)
      job_.tool.warn(text("n/a for {}: {}", titles[i], reason));
  }
  for (const EventSeries& event : result.events) {
    if (event.least_coverage >= 0.9 || !warned_.insert(result.group->name).second) continue;
    job_.tool.warn(text(
        "{} has more events than counters, so its counts are scaled up from as little as {} of an interval",
        result.group->name, Cell::percent(event.least_coverage).shown));
  }
  for (const std::string& note : result.group->notes) {
    if (warned_.insert(note).second) job_.tool.note(note);
  }
}

void Timeline::add(double elapsed_seconds, const std::vector<GroupResult>& results) {
  const double now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  Value::Array groups;
  for (const GroupResult& result : results) {
    if (job_.output.format() == Format::json) {
      groups.emplace_back(group_value(result, job_.columns));
      continue;
    }
    warn_once(result);
    if (job_.output.format() == Format::svg) {
      add_to_plots(elapsed_seconds, result);
    } else if (is_like_likwid_) {
      write_as_likwid(elapsed_seconds, result);
    } else {
      unwritten_ += as_rows(now, elapsed_seconds, result);
    }
  }
  if (!groups.empty()) {
    unwritten_ += json_.item(Value::Object{
        {"time", Cell::time_of_day(now).shown}, {"elapsed_seconds", elapsed_seconds}, {"groups", groups}});
  }
  if (!unwritten_.empty()) stream_.write(std::exchange(unwritten_, ""));
}

void Timeline::finish(const Value::Object& totals) {
  if (job_.output.format() == Format::json) stream_.write(JsonStream::close(totals));
  stream_.finish();
  if (job_.output.format() != Format::svg) return;
  Report report;
  for (const auto& entry : plots_) report.blocks.emplace_back(entry.second);
  job_.output.write(report);
}

}  // namespace numawise
