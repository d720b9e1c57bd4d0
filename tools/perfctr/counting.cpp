#include "perfctr/counting.hpp"

#include <sys/wait.h>

#include <cmath>
#include <cstdio>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/output_name.hpp"
#include "common/progress_bar.hpp"
#include "common/status_reason.hpp"
#include "counters/likwid_layout.hpp"
#include "model/region_roofline.hpp"
#include "report/likwid_text.hpp"
#include "results/profile_cache.hpp"

namespace numawise {
namespace {

using Format = Output::Format;

/// More are written in parts, since the tables of 100,000 would take most of a gigabyte.
constexpr std::size_t regions_in_part = 2000;

/// The file of --prometheus, or else standard output.
Output monitor_output(const Tool& tool, const std::string& name) {
  if (could_be_address(name)) {
    throw Error(text("--prometheus takes a file for node_exporter, not an address such as {}", quote(name)),
                "perfctr serves no port: write DIR/numawise.prom, and start node_exporter with "
                "--collector.textfile.directory=DIR");
  }
  refuse_option_or_address("--prometheus", name);
  Output output(name, Format::text);
  if (name != "-" && !name.starts_with("/dev/") && !name.ends_with(".prom"))
    tool.note("node_exporter reads only files whose name ends in .prom");
  return output;
}

void monitor(const Tool& tool, const PerfctrOptions& options, const CounterPlan& plan) {
  const Output output = monitor_output(tool, options.prometheus.value_or("-"));
  MonitorOutput destination{options.influx ? MonitorFormat::influx : MonitorFormat::prometheus,
                            [&](const std::string& sample) { output.write_or_throw(sample); }};
  std::optional<JobMonitor> jobs;
  if (options.lists_jobs) {
    const CounterRequest& request = plan.request;
    jobs.emplace(
        options.jobs, plan.topology,
        std::min(request.interval_seconds.value_or(HUGE_VAL), request.duration_seconds.value_or(HUGE_VAL)),
        tool);
    destination.add_series = std::bind_front(&JobMonitor::add_series, &*jobs);
  }
  const LostSamples lost = monitor_machine(plan, destination, tool);
  // A textfile holds totals, so there a later sample makes up for a lost one. In a stream it does not.
  if (lost.last.empty() && !(options.influx && lost.count > 0)) return;
  if (!lost.last.empty()) show_instead(lost.last);
  fail_and_go_on(text("{} could not be written{}", count_of(lost.count, "sample"),
                      lost.last.empty() ? "" : "; the last is shown above"));
}

Output roofline_output(const std::string& path) {
  refuse_option_or_address("--roofline", path);
  if (!lower(path).ends_with(".svg"))
    throw Error(text("--roofline writes SVG, so {} has the wrong suffix", quote(path)), "end it in .svg");
  return {path, Format::svg};
}

/// One run, from the start of counting until its results have been written.
class Writer {
 public:
  Writer(const Tool& tool, const PerfctrOptions& options, const Output& output, const CounterPlan& plan)
      : tool_(tool), options_(options), output_(output), plan_(plan) {
    if (is_json_) head_ = {"counters", json_members(plan.setup())};
    // It comes before the command's own output.
    if (is_likwids_ && is_on_stdout_) output.write(likwid_banner(cpu_fields(plan.topology, nominal_hz_)));
  }

  int write_groups() {
    const CounterRun run = count_groups(plan_, {}, tool_);
    say_warnings(run.totals);
    if (is_json_) {
      std::ranges::move(closing_members(run), std::back_inserter(head_.data));
      output_.write(head_);
    } else if (options_.shows_only_energy && !is_csv_) {
      write_energy(run.totals);
    } else {
      tables_.add_groups(run.totals.groups, run.totals.seconds);
      write_tables(run);
    }
    return final_status(run);
  }

  int write_regions(const CounterHost& host) {
    std::optional<Output> plot_output;
    std::optional<RegionRoofline> roofline;
    if (options_.roofline) {
      plot_output = roofline_output(*options_.roofline);
      roofline.emplace(find_profile(options_.profile,
                                    {tool_, load_topology({}), plan_.columns.cpus, {}, progress_bar(tool_)}));
    }
    const CounterRun run = count_regions(plan_, host, tool_);
    say_warnings(run.totals);
    JsonStream stream;
    std::string json = is_json_ ? JsonStream::open(head_, CounterResult::regions_key) : "";
    // All rows of a CSV file are equally wide, so its widest table must be known at the start.
    const bool can_write_parts = !is_csv_ || (!roofline && !run.placement);
    std::size_t regions = 0;
    run.for_each_region([&](const MarkedRegion& counts) {
      const RegionResult region = evaluate_region(counts, plan_.groups, plan_.columns, plan_.constants);
      if (roofline) roofline->add(region, plan_.topology, plan_.columns);
      if (is_json_) json += stream.item(to_value(region));
      if (!is_json_) tables_.add_region(region);
      if (++regions % regions_in_part != 0 || !can_write_parts) return;
      const std::string part = is_json_ ? std::exchange(json, "") : take_tables(run, true);
      if (!parts_) parts_.emplace(output_);
      parts_->write(part);
    });
    if (is_json_) {
      Value::Object rest = closing_members(run);
      if (roofline) std::ranges::move(json_members(*roofline), std::back_inserter(rest));
      write_last_part(json += JsonStream::close(rest));
    } else {
      if (roofline) roofline->add_table(report_.blocks, tables_);
      write_tables(run);
    }
    if (roofline) {
      Report plots = roofline->plots(plan_.request.command.front(), tool_);
      if (roofline->is_disturbed()) mark_plots_as_disturbed(plots);
      plot_output->write(plots);
    }
    return final_status(run);
  }

  /// A failed write must not end the measured command, so it is said, and the records go on to stderr.
  int write_timeline() {
    const bool has_likwids_rows = is_likwids_ && !tool_.shared.output;
    const bool is_plotted = output_.format() == Format::svg;
    OutputStream stream(output_);
    JsonStream json;
    TimelineRows rows(plan_.groups, plan_.columns.cpus, is_csv_, has_likwids_rows);
    TimelinePlots plots(plan_.columns.cpus);
    std::string unwritten = is_json_ ? JsonStream::open(head_, CounterResult::timeline_key) : rows.heading();
    const auto write_interval = [&](const IntervalResult& interval) {
      if (!is_json_) rows.say_new_remarks(interval, tool_);
      if (is_plotted) {
        plots.add(interval);
      } else if (has_likwids_rows && !options_.has_timeline_on_stdout) {
        write_to_stderr(rows.rows(interval));
      } else {
        unwritten += is_json_ ? json.item(to_value(interval)) : rows.rows(interval);
      }
      if (!unwritten.empty()) stream.write(std::exchange(unwritten, ""));
      return !stream.has_failed() && !has_lost_rows_;
    };
    const CounterRun run = count_groups(plan_, write_interval, tool_);
    say_warnings(run.totals);
    if (is_json_) stream.write(JsonStream::close(closing_members(run)));
    stream.finish();
    if (is_plotted) output_.write(Report{.blocks = {plots.plots.begin(), plots.plots.end()}});
    return final_status(run);
  }

 private:
  static Value::Object closing_members(const CounterRun& run) {
    Value::Object members = json_members(run.totals);
    if (run.placement) members.emplace_back("placement", to_value(*run.placement));
    return members;
  }

  /// A status as wait() gives it. A timeline's rows and LIKWID's layout have no place for the placement
  /// report, so it follows them on stderr.
  int final_status(const CounterRun& run) {
    if (!run.placement) return run.wait_status;
    if (!is_json_ && (is_likwids_ || plan_.request.interval_seconds))
      write_to_stderr(to_text(placement_report(*run.placement)));
    if (!options_.strict || run.wait_status != 0 || run.placement->findings->empty()) return run.wait_status;
    return W_EXITCODE(status_because(tool_, status_finding, finding_lines(*run.placement)), 0);
  }

  [[nodiscard]] TableLayout layout() const {
    if (is_likwids_) return {TableLayout::Style::likwid, options_.always_with_stats};
    // mpirun gives its ranks a terminal even when its own output goes to a file.
    const std::optional<std::size_t> width = output_.terminal_width();
    if (!width || options_.always_with_stats || plan_.rank)
      return {TableLayout::Style::full, options_.always_with_stats};
    return {TableLayout::Style::compact, false, *width};
  }

  void say_warnings(const CounterTotals& totals) const {
    constexpr std::size_t most = 20;
    const std::size_t count = totals.warnings.size();
    for (std::size_t i = 0; i < std::min(most, count); ++i) tool_.warn(totals.warnings[i].text);
    if (count > most) tool_.warn(text("and {} more; --json lists them all", count - most));
  }

  void write_to_stderr(const std::string& rows) {
    if (std::fputs(rows.c_str(), stderr) >= 0) return;
    if (!std::exchange(has_lost_rows_, true)) fail_and_go_on("cannot write to standard error; use -o");
    show_instead(rows);
  }

  /// What stands above LIKWID's text, unless it has been written before the command ran.
  [[nodiscard]] std::string likwid_head() const {
    return (is_on_stdout_ ? "" : likwid_banner(cpu_fields(plan_.topology, nominal_hz_))) + likwid_rule();
  }

  void write_tables(const CounterRun& run) {
    tables_.finish();
    for (const Remark& remark : tables_.remarks_set_aside) {
      const std::string line =
          remark.kind == Remark::Kind::group_note ? remark.text : text("{}: {}", remark.label, remark.text);
      remark.kind == Remark::Kind::missing_value ? tool_.warn(line) : tool_.note(line);
    }
    if (run.placement && !is_likwids_) {
      report_.blocks.emplace_back(Lines{{""}});
      std::ranges::move(placement_report(*run.placement).blocks, std::back_inserter(report_.blocks));
    }
    write_last_part(take_tables(run, parts_.has_value()));
  }

  /// Those that have been added since the last call, under the heading if they are the first.
  std::string take_tables(const CounterRun& run, bool is_one_of_several) {
    Report part{.blocks = std::exchange(report_.blocks, {})};
    const bool is_first = !parts_;
    if (is_likwids_ && !is_csv_) return (is_first ? likwid_head() : "") + likwid_tables(part.blocks);
    Fields head = is_likwids_ ? cpu_fields(plan_.topology, nominal_hz_)
                              : labelled_cpu_fields(plan_.topology, nominal_hz_, is_csv_);
    if (plan_.rank && !is_likwids_) head.rows.emplace_back("Rank", plan_.rank->rank);
    if (!is_likwids_) head.rows.emplace_back("Runtime [s]", Cell::number(run.totals.seconds));
    if (is_first) part.blocks.insert(part.blocks.begin(), head);
    if (!is_csv_) return to_text(part);
    return (is_first && is_likwids_ && is_on_stdout_ ? likwid_rule() : "") +
           to_csv(part, is_likwids_, is_one_of_several ? tables_.most_fields() : 0);
  }

  /// A result of one part replaces its file in one step.
  void write_last_part(const std::string& bytes) {
    if (!parts_) return output_.write(bytes);
    parts_->write(bytes);
    parts_->finish();
  }

  /// Many CPUs lack some of the domains, but without the first there is no result.
  void write_energy(const CounterTotals& totals) const {
    output_.write(likwid_head() + likwid_energy(totals, plan_.columns));
    for (const Series& metric : totals.groups.front().metrics) {
      if (!metric.name.starts_with("Energy") || metric.reason().empty()) continue;
      if (metric.name == "Energy [J]" && !metric.total.value)
        return fail_and_go_on(text("no energy was measured: {}; see perfctr --doctor", metric.reason()));
      tool_.note(text("n/a for {}: {}", metric.name, metric.reason()));
    }
  }

  const Tool& tool_;
  const PerfctrOptions& options_;
  const Output& output_;
  const CounterPlan& plan_;
  std::optional<double> nominal_hz_ = plan_.constants.nominal_hz.value;
  bool is_json_ = output_.format() == Format::json;
  bool is_csv_ = output_.format() == Format::csv;
  bool is_likwids_ = !tool_.likwid_name.empty() && !is_json_;
  bool is_on_stdout_ = tool_.shared.output.value_or("-") == "-";
  bool has_lost_rows_ = false;
  std::optional<OutputStream> parts_;  ///< Once a part of a large result has been written.
  Report head_;                        ///< For JSON: what is known before the run.
  Report report_;                      ///< For text and CSV.
  CounterTables tables_{report_.blocks, plan_.columns, layout()};
};

}  // namespace

int count_and_write(const Tool& tool, const PerfctrOptions& options, const Output& output,
                    const CounterHost& host) {
  const CounterRequest& request = options.request;
  const CounterPlan plan = plan_counting(request, host, tool);
  if (request.command.empty() && !plan.process && !request.duration_seconds && !request.interval_seconds)
    throw Error("no command to run", "write it like 'perfctr -C 0-3 -g CLOCK ./app', or see perfctr -h");
  if (options.monitors()) {
    monitor(tool, options, plan);
    return 0;
  }
  Writer writer(tool, options, output, plan);
  if (options.counts_regions) return mirror_exit(writer.write_regions(host));
  return mirror_exit(request.interval_seconds ? writer.write_timeline() : writer.write_groups());
}

}  // namespace numawise
