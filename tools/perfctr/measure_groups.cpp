#include <algorithm>
#include <cmath>

#include "affinity/obstacle.hpp"
#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "common/group_report.hpp"
#include "counters/rotation.hpp"
#include "perfctr/job.hpp"
#include "perfctr/timeline.hpp"

namespace numawise {
namespace {

constexpr double default_turn_seconds = 2;

/// The counters of a job from start to report, with their turns and their timeline.
class Counting {
 public:
  explicit Counting(const Job& job)
      : job_(job), interval_(job.seconds_of("timeline")), turn_seconds_(job.seconds_of("turn")) {
    if (interval_) timeline_.emplace(job);
    // Made first, since the counters may use up every descriptor.
    report_ = job.report_head();
  }

  void open(const Target& target) {
    raise_descriptor_limit();  // After any fork, so that a command keeps the user's limit.
    rotation_.reset();
    rotation_.emplace(kernel_, target, job_.groups, job_.columns, turn_seconds_.has_value());
  }

  /// With a `duration`, it stops the loop after that long, or when the timeline cannot be written.
  void start(EventLoop& loop, std::optional<double> duration = {}) {
    started_at_ = monotonic_seconds();
    if (duration) loop.after(*duration, [&loop] { loop.stop(); });
    if (interval_ || rotation_->has_several_turns()) {
      loop.every(turn_seconds_.value_or(interval_.value_or(default_turn_seconds)), [this] {
        is_turn_over_ = true;
        if (!interval_) change_turn_if_over();  // A record must not span two turns.
      });
    }
    if (interval_) {
      loop.every(*interval_, [this, &loop, duration] {
        record(monotonic_seconds());
        change_turn_if_over();
        if (duration && timeline_->has_failed()) loop.stop();
      });
    }
    rotation_->start(started_at_);
  }

  void finish() {
    const double now = monotonic_seconds();
    seconds_ = now - started_at_;
    rotation_->stop();
    if (timeline_) record(now);
    rotation_->finish(now);
    for (std::size_t group = 0; group < job_.groups.size(); ++group)
      totals.push_back(rotation_->total(group));
    counted_seconds = rotation_->counted_seconds();
    rotation_.reset();
  }

  [[nodiscard]] bool covers_whole_run(const GroupCounts& counts) const {
    return counts.total_seconds >= seconds_ * (1 - 1e-9);
  }

  void write() {
    Job::add_seconds(report_, seconds_);
    Value::Array groups;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const GroupResult result = evaluate_group(job_.groups[i], totals[i], job_.columns, job_.constants);
      groups.emplace_back(group_value(result, job_.columns));
      GroupLayout layout{i + 1, job_.tool.arguments().has("stats")};
      if (!covers_whole_run(totals[i]) && result.total_seconds > 0) {
        layout.remarks.emplace_back("Turns",
                                    text("counted for {} of the run; counts and rates are of that time",
                                         Cell::percent(result.total_seconds / seconds_).shown));
      }
      add_group_blocks(report_.blocks, result, job_.columns, layout);
    }
    if (timeline_) return timeline_->finish({{"seconds", seconds_}, {"groups", groups}});
    report_.data.emplace_back("groups", groups);
    job_.write(report_);
  }

  std::vector<GroupCounts> totals;
  std::optional<double> counted_seconds;

 private:
  void change_turn_if_over() {
    if (std::exchange(is_turn_over_, false) && rotation_->has_several_turns()) rotation_->next_turn();
  }

  void record(double now) {
    std::vector<GroupResult> results;
    for (const std::size_t group : rotation_->current()) {
      results.push_back(
          evaluate_group(job_.groups[group], rotation_->take(group, now), job_.columns, job_.constants));
    }
    timeline_->add(now - started_at_, results);
  }

  const Job& job_;
  std::optional<double> interval_;
  std::optional<double> turn_seconds_;
  Report report_;
  PerfCalls kernel_;
  std::optional<Rotation> rotation_;
  std::optional<Timeline> timeline_;
  bool is_turn_over_ = false;
  double started_at_ = 0;
  double seconds_ = 0;
};

/// Counters that did not see the program read as small numbers, which must not pass for results.
void account_for_lost_time(const Job& job, Counting& counting, const ChildEnd& end) {
  const std::optional<PinningObstacle> obstacle = find_pinning_obstacle(job.tool.arguments().command.front());
  if (obstacle && obstacle->gains_privileges) {
    for (std::size_t group = 0; group < job.groups.size(); ++group) {
      for (std::size_t event = 0; event < job.groups[group].counters.size(); ++event) {
        if (job.groups[group].counters[event].event.is_socket_wide) continue;
        std::ranges::fill(counting.totals[group].counts[event],
                          Count{Reading::missing("the kernel detaches counters from a setuid program")});
      }
    }
    return;
  }
  // Starting and ending are never counted, and take a little time too.
  const double used = cpu_seconds(end.usage);
  const std::optional<double> counted = counting.counted_seconds;
  if (!counted || (*counted > 0 && (*counted > used / 2 || used < 0.02))) return;
  job.tool.warn(
      text("only {} of the command's CPU time was counted; the rest ran on other CPUs or in a setuid program",
           Cell::percent(used > 0 ? *counted / used : 0).shown));
}

int measure_command(const Job& job) {
  Counting counting(job);
  Child child(job.tool.arguments().command, job.pinning());
  // A reader that has gone away must not take the command with it.
  if (job.tool.arguments().has("timeline")) std::signal(SIGPIPE, SIG_IGN);
  counting.open({{child.pid()}, true});
  counting.start(child.events());
  child.start();
  const ChildEnd end = child.wait();
  counting.finish();
  account_for_lost_time(job, counting, end);
  const bool was_confined = job.pins() || CpuSet(job.columns.cpus) == job.topology.allowed_cpus();
  for (GroupCounts& counts : counting.totals) {
    if (was_confined && counting.covers_whole_run(counts)) counts.usage = end.usage;
  }
  counting.write();
  return mirror_exit(end.wait_status);
}

std::vector<pid_t> living_threads(pid_t process) {
  std::vector<pid_t> threads;
  for (const ThreadState& thread : read_threads(process)) {
    if (!thread.is_zombie) threads.push_back(thread.tid);
  }
  return threads;
}

/// A thread that is born meanwhile may or may not have inherited the counters, so then they are opened anew.
void attach(const Job& job, Counting& counting) {
  constexpr int attempts = 5;
  for (int attempt = 1; attempt <= attempts; ++attempt) {
    const std::vector<pid_t> threads = living_threads(*job.process);
    if (threads.empty())
      throw Error(text("process {} has ended", *job.process), "give the id of a running one");
    counting.open({threads});
    if (IdSet(threads).includes(IdSet(living_threads(*job.process)))) return;
  }
  job.tool.warn(
      "the process keeps starting threads, so some of those that began just now may not be counted");
}

int measure_from_outside(const Job& job) {
  const std::optional<double> duration = job.seconds_of("stethoscope");
  EventLoop loop;
  loop.stop_on_interrupt();
  if (job.process) loop.stop_when_ended(*job.process);
  Counting counting(job);
  if (job.process) {
    attach(job, counting);
  } else {
    counting.open({});
  }
  counting.start(loop, duration.value_or(HUGE_VAL));
  const int signal = loop.run();
  counting.finish();
  counting.write();
  // Without a duration, a signal is the usual way to end.
  return signal != 0 && duration ? mirror_exit(signal) : 0;
}

}  // namespace

int measure_groups(const Job& job) {
  return job.tool.arguments().command.empty() ? measure_from_outside(job) : measure_command(job);
}

}  // namespace numawise
