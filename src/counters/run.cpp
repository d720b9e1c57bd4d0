#include "counters/run.hpp"

#include <algorithm>
#include <chrono>
#include <memory>

#include "affinity/processes.hpp"
#include "affinity/program_check.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "counters/own_cpu_counters.hpp"
#include "counters/rotation.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

using CounterWarningKind = CounterWarning::Kind;

/// A plan's command, which is watched as well if the request verifies. The channel then needs
/// SECTION_THREADS. If it has SECTION_COUNTERS, new threads ask for counters there.
class CountedCommand {
 public:
  CountedCommand(const CounterPlan& plan, Channel* channel, const Messages& messages)
      : watch_(plan.request.verifies ? std::make_unique<PlacementWatch>(plan.watched_launch(), messages)
                                     : nullptr),
        child_(plan.request.command, plan.prepare_command(channel, messages)) {
    if (!watch_) return;
    tree_ = std::make_unique<ProcessTree>(child_.pid());
    watch_->attach(child_, *tree_, channel);
  }

  Child& child() { return child_; }
  /// Between the child's await_end() and its wait().
  std::optional<PlacementResult> placement() {
    return watch_ ? std::optional(watch_->finish()) : std::nullopt;
  }

 private:
  std::unique_ptr<PlacementWatch> watch_;
  Child child_;
  std::unique_ptr<ProcessTree> tree_;
};

bool is_confined(const CounterPlan& plan) {
  return plan.request.pins() || CpuSet(plan.columns.cpus) == plan.topology.allowed_cpus();
}

void check_totals_can_be_counted(const CounterPlan& plan) {
  if (!is_confined(plan))
    throw Error("--totals counts the threads on whichever CPU they run", "pin them with -C, or leave out -c");
  if (!plan.are_events_alike_on_all_cpus())
    throw Error("--totals needs CPUs with one kind of core", "choose such CPUs with -C");
}

/// Under --totals the first column holds the counts of all.
void drop_columns(GroupResult& group) {
  const auto drop = [](Series& series) {
    std::ranges::fill(series.values, Reading());
    series.by_socket.clear();
  };
  for (Series& event : group.events) {
    if (!event.is_socket_wide && event.total.value) drop(event);
  }
  for (Series& metric : group.metrics) {
    if (metric.total.value) drop(metric);
  }
}

/// The counters of a plan from start to result, with their turns and their timeline.
class Counting {
 public:
  Counting(const CounterPlan& plan, const IntervalWriter& write_interval)
      : plan_(plan), request_(plan.request), write_interval_(write_interval) {}

  CounterRun run_command(const Messages& messages) {
    if (request_.counts_only_totals) check_totals_can_be_counted(plan_);
    const bool is_inherited = plan_.counters_for() == CountersFor::all_cpus;
    std::set<NumawiseSection> sections;
    if (request_.verifies) sections.insert(SECTION_THREADS);
    if (!is_inherited) sections.insert(SECTION_COUNTERS);
    const auto channel = sections.empty() ? nullptr : std::make_unique<Channel>(sections);
    CountedCommand command(plan_, channel.get(), messages);
    Child& child = command.child();
    // A reader that has gone away must not take the command with it.
    if (request_.interval_seconds) std::signal(SIGPIPE, SIG_IGN);
    open({.tasks = {child.pid()},
          .starts_at_exec = true,
          .is_on_any_cpu = request_.counts_only_totals,
          .is_inherited = is_inherited});
    std::optional<OwnCpuCounters> own_cpus;
    if (!is_inherited)
      own_cpus.emplace(kernel_, rotation_->counter_sets(), child.pid(), plan_.columns, *channel,
                       child.events());
    start(child.events());
    child.start();
    child.await_end();
    finish();
    placement_ = command.placement();
    const ChildEnd end = child.wait();
    const std::optional<double> counted_share = own_cpus ? own_cpus->share_if_incomplete() : std::nullopt;
    if (counted_share) warn_of_threads_without_counters(*counted_share);
    if (!counted_share) account_for_lost_time(cpu_seconds(end.usage));
    for (GroupCounts& counts : counts_) {
      const bool covers_whole_run = counts.total_seconds >= *totals_.seconds * (1 - 1e-9);
      if (is_confined(plan_) && covers_whole_run) counts.usage = end.usage;
    }
    if (!own_cpus || own_cpus->has_passed_counters_on())
      note_slow_thread_starts(own_cpus.has_value(), messages);
    return result(end.wait_status);
  }

  CounterRun watch_from_outside() {
    EventLoop loop;
    loop.stop_on_interrupt();
    if (plan_.process) loop.stop_when_ended(*plan_.process);
    plan_.process ? attach(*plan_.process) : open({});
    start(loop);
    const int signal = loop.run();
    finish();
    // Without a duration, a signal is the usual way to end.
    return result(request_.duration_seconds ? signal : 0);
  }

 private:
  void open(const Target& target) {
    raise_descriptor_limit();  // After any fork, so that a command keeps the user's limit.
    rotation_.reset();
    rotation_ = std::make_unique<Rotation>(kernel_, target, plan_.groups, plan_.columns,
                                           request_.turn_seconds.has_value());
  }

  /// A thread that starts meanwhile may or may not have inherited the counters, so then they are opened anew.
  void attach(pid_t process) {
    constexpr int attempts = 5;
    for (int attempt = 1; attempt <= attempts; ++attempt) {
      const std::vector<pid_t> threads = living_threads(process);
      if (threads.empty()) throw Error(text("process {} has ended", process), "give the id of a running one");
      open({threads});
      if (IdSet(threads).includes(IdSet(living_threads(process)))) return;
    }
    totals_.warnings.push_back(
        {CounterWarningKind::missed_threads,
         "the process keeps starting threads, so some of those that began just now may not be counted"});
  }

  static std::vector<pid_t> living_threads(pid_t process) {
    std::vector<pid_t> threads;
    for (const ThreadState& thread : read_threads(process)) {
      if (!thread.is_zombie) threads.push_back(thread.tid);
    }
    return threads;
  }

  void start(EventLoop& loop) {
    constexpr double default_turn_seconds = 2;
    const std::optional<double> interval = request_.interval_seconds;
    started_at_ = monotonic_seconds();
    if (request_.duration_seconds) loop.after(*request_.duration_seconds, [&loop] { loop.stop(); });
    if (rotation_->has_several_turns()) {
      loop.every(request_.turn_seconds.value_or(interval.value_or(default_turn_seconds)), [this, interval] {
        is_turn_over_ = true;
        if (!interval) rotation_->next_turn();  // An interval must not span two turns.
      });
    }
    if (interval) {
      loop.every(*interval, [this, &loop] {
        if (!end_interval(monotonic_seconds()) && request_.command.empty()) loop.stop();
        if (std::exchange(is_turn_over_, false)) rotation_->next_turn();
      });
    }
    rotation_->start(started_at_);
  }

  bool end_interval(double now) {
    const std::chrono::duration<double> unix_time = std::chrono::system_clock::now().time_since_epoch();
    IntervalResult interval{Cell::time_of_day(unix_time.count()).shown, now - started_at_};
    interval.positions = rotation_->current();
    for (const std::size_t group : interval.positions)
      interval.groups.push_back(evaluate(group, rotation_->take(group, now)));
    return write_interval_(interval);
  }

  void finish() {
    const double now = monotonic_seconds();
    totals_.seconds = now - started_at_;
    rotation_->stop();
    if (request_.interval_seconds) end_interval(now);
    rotation_->finish(now);
    for (std::size_t group = 0; group < plan_.groups.size(); ++group)
      counts_.push_back(rotation_->total(group));
    counted_seconds_ = rotation_->counted_seconds();
    rotation_.reset();
  }

  void note_slow_thread_starts(bool is_only_some, const Messages& messages) const {
    if (!plan_.has_many_counters() || request_.interval_seconds) return;
    messages.note(
        text("{} had to copy {} counters, which slows its start; {} avoids that",
             is_only_some ? "once the command had started a process or many unpinned threads, each new thread"
                          : "each new thread",
             plan_.counters_on_all_cpus(), request_.pins() ? "--totals" : "-C or --totals"));
  }

  void warn_of_threads_without_counters(double counted_share) {
    totals_.warnings.push_back(
        {CounterWarningKind::uncounted_time,
         text("only {} of the command's CPU time was counted; the rest ran on other CPUs, or in threads that "
              "started or moved unseen; --counters-for all-cpus counts those",
              Cell::percent(counted_share).shown)});
  }

  /// Counters that did not see the program read as small numbers, which must not pass for results.
  void account_for_lost_time(double used_seconds) {
    const std::optional<WhyNotPinnable> obstacle = why_not_pinnable(request_.command.front());
    if (obstacle && obstacle->gains_privileges) {
      for (std::size_t group = 0; group < plan_.groups.size(); ++group) {
        for (std::size_t event = 0; event < plan_.groups[group].counters.size(); ++event) {
          if (plan_.groups[group].counters[event].event.is_socket_wide) continue;
          std::ranges::fill(counts_[group].counts[event],
                            Count{Reading::missing("the kernel detaches counters from a setuid program")});
        }
      }
      return;
    }
    // Starting and ending are never counted, and take a little time too.
    const std::optional<double> counted = counted_seconds_;
    if (!counted || (*counted > 0 && (*counted > used_seconds / 2 || used_seconds < 0.02))) return;
    totals_.warnings.push_back({CounterWarningKind::uncounted_time,
                                text("only {} of the command's CPU time was counted; the rest ran on other "
                                     "CPUs or in a setuid program",
                                     Cell::percent(used_seconds > 0 ? *counted / used_seconds : 0).shown)});
  }

  [[nodiscard]] GroupResult evaluate(std::size_t group, const GroupCounts& counts) const {
    GroupResult result = evaluate_group(plan_.groups[group], counts, plan_.columns, plan_.constants);
    if (request_.counts_only_totals) drop_columns(result);
    return result;
  }

  CounterRun result(int wait_status) {
    for (std::size_t i = 0; i < counts_.size(); ++i) totals_.groups.push_back(evaluate(i, counts_[i]));
    return {.totals = std::move(totals_), .wait_status = wait_status, .placement = std::move(placement_)};
  }

  const CounterPlan& plan_;
  const CounterRequest& request_;
  const IntervalWriter& write_interval_;
  PerfCalls kernel_;
  std::unique_ptr<Rotation> rotation_;
  bool is_turn_over_ = false;
  double started_at_ = 0;
  std::vector<GroupCounts> counts_;
  std::optional<double> counted_seconds_;
  CounterTotals totals_;
  std::optional<PlacementResult> placement_;
};

/// The whole run is not counted beside the regions, since the two would compete for the counters.
GroupResult uncounted_group(const Group& group, const CounterPlan& plan) {
  const Reading missing = Reading::missing("under -m only the regions are counted");
  const std::size_t width = plan.columns.cpus.size();
  const GroupCounts nothing{Counts(group.counters.size(), std::vector(width, Count{missing})),
                            std::vector<std::optional<double>>(width)};
  GroupResult result = evaluate_group(group, nothing, plan.columns, plan.constants);
  for (Series& metric : result.metrics) {
    std::ranges::fill(metric.values, missing);
    metric.total = missing;
  }
  return result;
}

}  // namespace

CounterRun count_groups(const CounterPlan& plan, const IntervalWriter& write_interval,
                        const Messages& messages) {
  Counting counting(plan, write_interval);
  return plan.request.command.empty() ? counting.watch_from_outside() : counting.run_command(messages);
}

CounterRun count_regions(const CounterPlan& plan, const CounterHost& host, const Messages& messages) {
  const std::optional<double> turn_seconds = plan.request.turn_seconds;
  PerfCalls kernel;
  const MarkerPlan markers = plan_markers(kernel, plan.groups, plan.columns, host, turn_seconds.has_value());
  Channel channel(plan.request.verifies ? std::set{SECTION_MARKERS, SECTION_THREADS}
                                        : std::set{SECTION_MARKERS});
  MarkerSection section(channel, markers, plan.columns);
  CountedCommand command(plan, &channel, messages);
  Child& child = command.child();
  child.start();
  if (turn_seconds) child.events().every(*turn_seconds, [&] { section.next_turn(); });
  child.await_end();
  std::optional<PlacementResult> placement = command.placement();
  const ChildEnd end = child.wait();
  const auto contents = std::make_shared<const MarkerContents>(section.read());
  const auto merge = [contents, markers, &plan](const RegionSink& sink) {
    return merge_regions(*contents, markers, plan.groups, plan.columns, sink);
  };
  std::vector<CounterWarning> warnings = merge({});
  if (contents->records.empty() && warnings.empty()) {
    warnings.push_back({CounterWarningKind::no_regions,
                        "the command marked no region; see numawise-marker(3), and build LIKWID's macros "
                        "with -DLIKWID_PERFMON against numawise"});
  }
  CounterRun run{{end.seconds, {}, contents->was_read_in_user_space, std::move(warnings)},
                 merge,
                 end.wait_status,
                 std::move(placement)};
  for (const Group& group : plan.groups) run.totals.groups.push_back(uncounted_group(group, plan));
  return run;
}

}  // namespace numawise
