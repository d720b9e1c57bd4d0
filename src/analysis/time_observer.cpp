#include "analysis/time_observer.hpp"

#include <utility>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr double least_window_seconds = 0.008;

double in_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

bool is_launcher_name(std::string_view name) {
  constexpr std::array<std::string_view, 12> launchers{
      "mpirun", "mpiexec", "orterun", "orted", "prterun",         "prted",
      "prte",   "srun",    "aprun",   "jsrun", "hydra_pmi_proxy", "hydra_bstrap_pr"};
  return std::ranges::find(launchers, name.substr(0, name.find('.'))) != launchers.end();
}

std::optional<int> mpi_rank_of(pid_t process) {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    const std::optional<std::uint64_t> rank = to_unsigned(variable_of(process, name).value_or(""));
    if (rank && *rank < INT32_MAX) return static_cast<int>(*rank);
  }
  return std::nullopt;
}

/// A worker whose waits the recorder sees, and preferably one that sits out some phases.
std::optional<std::size_t> peer_in(const ProcessWindow& window) {
  const auto merit = [](const ThreadSpan& span) {
    const bool fits = !span.is_main && !span.has_ended && span.timed_idle + span.at_barrier > 0;
    return fits ? std::pair(span.skipped, span.own[TimeKind::work]) : std::pair(0.0, 0.0);
  };
  const auto best = std::ranges::max_element(window.spans, {}, merit);
  return best != window.spans.end() && merit(*best) > std::pair(0.0, 0.001) ? std::optional(best->thread)
                                                                            : std::nullopt;
}

}  // namespace

TimeObserver::TimeObserver(const RecordingContext& context)
    : context_(context),
      section_(context.channel),
      stacks_(context.symbols),
      window_start_(monotonic_seconds()),
      ledger_(window_start_) {}

void TimeObserver::process_started(const RecordedProcess& process) {
  processes_[process.number] = {
      .window = {process.number, process.name, process.pid, is_launcher_name(process.name)},
      .rank = mpi_rank_of(process.pid),
      .first_seen = monotonic_seconds()};
}

void TimeObserver::thread_started(const RecordedThread& thread) {
  threads_.emplace(thread.number, Thread{.recorded = &thread});
}

bool TimeObserver::is_peer_busy(const Process& process, double time) const {
  const auto peer = process.peer ? threads_.find(*process.peer) : threads_.end();
  if (peer == threads_.end() || !section_.has(peer->second.recorded->slot)) return false;
  return section_.activity_at(*peer->second.recorded->slot, time).value_or(ACTIVITY_IDLE) < ACTIVITY_TEAM;
}

void TimeObserver::sampled(const Sample& sample) {
  Thread& thread = threads_.at(sample.thread.number);
  const std::optional<std::size_t> slot = sample.thread.slot;
  const std::optional<NumawiseActivity> activity =
      section_.has(slot) ? section_.activity_at(*slot, sample.time) : ACTIVITY_OUTSIDE;
  SampledTime& samples = thread.samples;
  samples.all += sample.seconds;
  if (!activity) return;
  samples.placed += sample.seconds;
  if (*activity >= ACTIVITY_TEAM) return;

  const bool is_in_team = *activity == ACTIVITY_BODY || (section_.has(slot) && section_.is_in_team(*slot));
  const StackReading stack = stacks_.of_running(sample.thread, sample.frames, is_in_team);
  samples.untimed[stack.occupation] += sample.seconds;
  if (stack.is_inside_runtime) samples.inside_runtime += sample.seconds;
  if (stack.is_yielding) samples.yields_for = stack.occupation;
  if (stack.is_inside_openmp && !is_in_team && slot) untimed_openmp_seconds_ += sample.seconds;
  if (stack.occupation != Occupation::work) return;

  Process& process = processes_.at(sample.thread.process->number);
  WorkSample& work = process.work.emplace_back();
  work.thread = sample.thread.number;
  work.seconds = sample.seconds;
  work.is_parallel =
      *activity == ACTIVITY_BODY || stack.is_inside_runtime || is_peer_busy(process, sample.time);
  work.depth = std::min(sample.frames.size(), work.stack.size());
  std::ranges::copy(sample.frames.first(work.depth), work.stack.begin());
}

void TimeObserver::read_sites(Thread& thread, const NumawiseWaitClocks& clocks,
                              std::optional<double> ended_at) {
  const RecordedThread& recorded = *thread.recorded;
  const std::span<const NumawiseWaitSite> sites = section_.sites(*recorded.slot);
  while (thread.sites.size() < sites.size()) {
    const NumawiseWaitSite site = sites[thread.sites.size()];
    const auto kind = static_cast<NumawiseSiteKind>(site.kind % SITE_KINDS);
    thread.sites.push_back(
        recorded.process->space->code_address(site.address - (kind == SITE_REGION ? 0 : 1)));
    sites_.open(thread.sites.back(), kind);
  }
  if (!ended_at) {
    // The call may be in a wrapper such as std::mutex::lock.
    if (clocks.wait_site - 1 >= thread.sites.size() ||
        !sites_.wants_stack(thread.sites[clocks.wait_site - 1]))
      return;
    NumawiseCaller caller = clocks.caller;
    --caller.return_address;
    std::vector<CodeAddress> stack = stack_of_waiting(recorded, caller);
    if (section_.clocks(*recorded.slot).changes == clocks.changes)
      sites_.add_stack(thread.sites[clocks.wait_site - 1], std::move(stack));
    return;
  }
  const auto unfinished_ns = [&](std::int64_t since_ns) {
    return std::clamp(*ended_at * 1e9 - static_cast<double>(since_ns), 0.0,
                      (*ended_at - recorded.started_at) * 1e9);
  };
  for (std::size_t i = 0; i < std::min(thread.sites.size(), sites.size()); ++i) {
    NumawiseWaitSite site = sites[i];
    const double wall_ns = static_cast<double>(site.wall_ns) +
                           (i + 1 == clocks.wait_site ? unfinished_ns(clocks.since_ns) : 0) +
                           (i + 1 == clocks.region_site ? unfinished_ns(clocks.phase_since_ns) : 0);
    site.wall_ns =
        static_cast<std::int64_t>(std::clamp(wall_ns, 0.0, (*ended_at - recorded.started_at) * 1e9));
    sites_.close(thread.sites[i], site);
  }
  has_unlisted_regions_ = has_unlisted_regions_ || section_.has_unlisted_regions(*recorded.slot);
}

/// A thread that has not run since it was last asked still sleeps for the same reason.
void TimeObserver::ask_why_it_sleeps(Thread& thread) {
  const double running = thread.recorded->clocks.running_seconds;
  if (running == thread.running_when_asked) return;
  if (const std::optional<Occupation> cause = stacks_.of_sleeping(*thread.recorded)) {
    thread.account->note_sleep(*cause);
    thread.running_when_asked = running;
  }
}

void TimeObserver::read(Thread& thread, std::optional<double> ended_at) {
  if (thread.is_closed) return;
  thread.is_closed = ended_at.has_value();
  const RecordedThread& recorded = *thread.recorded;
  Process& process = processes_.at(recorded.process->number);
  const bool has_slot = section_.has(recorded.slot);
  const double before = ended_at.value_or(monotonic_seconds());
  const NumawiseWaitClocks clocks = has_slot ? section_.clocks(*recorded.slot) : NumawiseWaitClocks{};
  if (!thread.account) process.window.has_held_thread = true;
  if (has_slot && clocks.started_ns == 0) return;
  const double time = std::max(before, std::min(in_seconds(clocks.since_ns), monotonic_seconds()));
  if (!thread.account) {
    thread.started_at = std::min(time, std::max(in_seconds(clocks.started_ns), recorded.started_at));
    const double held =
        has_slot && !recorded.is_main() ? thread.started_at - in_seconds(clocks.announced_ns) : 0;
    thread.account = ThreadAccount(thread.started_at, std::clamp(held, 0.0, 1.0));
  }
  ThreadReading reading = section_.reading(clocks, thread.started_at, time);
  reading.running = recorded.clocks.running_seconds;
  reading.queued = recorded.clocks.queued_seconds;
  reading.has_ended = thread.is_closed;
  if (has_slot) read_sites(thread, clocks, ended_at);
  if (!ended_at && !reading.is_waiting && !process.window.is_launcher &&
      thread.account->may_be_asleep(reading))
    ask_why_it_sleeps(thread);

  ThreadSpan span = thread.account->advance(reading, std::exchange(thread.samples, {}));
  span.thread = recorded.number;
  span.is_main = recorded.is_main();
  const bool calls_mpi = clocks.total_ns[ACTIVITY_MPI] > 0 || reading.activities[ACTIVITY_MPI_SETUP] > 0;
  // MPI's own threads are in MPI all the time.
  thread.is_mpi_helper = thread.is_mpi_helper || span.own[TimeKind::mpi] > 0 ||
                         context_.symbols.library_of(recorded.start_routine.object) == Library::mpi;
  span.is_mpi_helper = thread.is_mpi_helper && !span.is_main && !calls_mpi && !span.is_in_team;
  if (clocks.mpi_started_ns > 0) process.mpi_from = in_seconds(clocks.mpi_started_ns);
  if (clocks.mpi_finished_ns > 0) process.mpi_until = in_seconds(clocks.mpi_finished_ns);
  process.last_seen = std::max(process.last_seen, span.to);
  process.window.spans.push_back(span);
  process.window.tids.push_back(recorded.tid);
}

void TimeObserver::looked(double now, std::span<const RecordedThread* const> threads) {
  if (now < window_start_ + least_window_seconds) return;
  window_start_ = now;
  for (const RecordedThread* thread : threads) read(threads_.at(thread->number), thread->ended_at);
  close_window();
}

/// From here on it waits for us.
void TimeObserver::process_exiting(const RecordedProcess& process) {
  const double now = monotonic_seconds();
  for (auto& [number, thread] : threads_) {
    if (thread.recorded->process == &process) read(thread, thread.recorded->ended_at.value_or(now));
  }
}

void TimeObserver::thread_ended(const RecordedThread& thread) {
  read(threads_.at(thread.number), thread.ended_at);
  threads_.erase(thread.number);
}

void TimeObserver::process_ended(const RecordedProcess& process) {
  processes_.at(process.number).window.has_ended = true;
}

/// If several threads call MPI, the one that is in it longest speaks for the process.
void TimeObserver::count_mpi_time(Process& process, const ProcessWindow& window) {
  if (window.is_launcher) return;
  double longest = 0;
  for (const ThreadSpan& span : window.spans) {
    const bool is_between = process.mpi_from > 0 && span.to > process.mpi_from &&
                            (process.mpi_until == 0 || span.from < process.mpi_until);
    if (!span.is_mpi_helper && (is_between || process.mpi_from == 0))
      longest = std::max(longest, span.own[TimeKind::mpi] - span.mpi_setup);
  }
  (process.mpi_from > 0 ? process.mpi_seconds : process.mpi_seconds_without_init) += longest;

  constexpr std::size_t most_processes = 4096;
  if (!window.has_ended || mpi_processes_.size() >= most_processes) return;
  // MPI_Init is not seen in a static program, or one that was running before we came.
  const bool saw_init = process.mpi_from > 0;
  const double seconds = saw_init ? process.mpi_seconds : process.mpi_seconds_without_init;
  const double until =
      process.mpi_until > 0 ? std::min(process.mpi_until, process.last_seen) : process.last_seen;
  const double length = until - std::max(process.mpi_from, process.first_seen);
  if (length > 0 && (saw_init || (seconds > 0.02 && length > 0.3)))
    mpi_processes_.push_back(
        {window.pid, process.rank, std::min(seconds, length), std::max(0.0, length - seconds)});
}

void TimeObserver::close_window() {
  std::vector<ProcessWindow> windows;
  for (auto& [number, process] : processes_) {
    count_mpi_time(process, process.window);
    if (const std::optional<std::size_t> peer = peer_in(process.window)) process.peer = peer;
    windows.push_back(process.window);
    process.window.spans.clear();
    process.window.tids.clear();
    process.window.has_held_thread = false;
  }
  const std::vector<WindowVerdict> verdicts = ledger_.add(windows);
  auto verdict = verdicts.begin();
  for (auto& [number, process] : processes_) {
    for (const WorkSample& work : std::exchange(process.work, {})) {
      const double serial = !work.is_parallel && work.thread == verdict->principal.value_or(work.thread)
                                ? verdict->serial_share
                                : 0;
      const std::span stack = std::span(work.stack).first(work.depth);
      if (verdict->busy_threads == 0) continue;
      serial_addresses_.add(stack, work.seconds * serial);
      lagging_addresses_.add(stack, work.seconds * (1 - serial) / std::max(1.0, verdict->busy_threads));
    }
    ++verdict;
  }
  std::erase_if(processes_, [](const auto& each) { return each.second.window.has_ended; });
}

void TimeObserver::stop() {
  close_window();
  double busy = 0;
  double stolen = 0;
  for (const auto& [cpu, times] : read_cpu_times()) {
    busy += times.busy_seconds - cpu_times_at_start_[cpu].busy_seconds;
    stolen += times.stolen_seconds - cpu_times_at_start_[cpu].stolen_seconds;
  }
  stolen_share_ = busy > 0 ? stolen / busy : 0;
}

TimeEvidence TimeObserver::evidence() const {
  TimeEvidence evidence{.totals = ledger_.totals(),
                        .regions = sites_.regions(context_.symbols),
                        .lock = sites_.longest_wait(context_.symbols, false),
                        .barrier = sites_.longest_wait(context_.symbols, true)};
  // To the scheduler's clocks, the time that a hypervisor takes looks like sleep.
  TimeByKind& seconds = evidence.totals.seconds;
  const double stolen = std::min(seconds[TimeKind::blocked], stolen_share_ * seconds[TimeKind::work]);
  seconds[TimeKind::blocked] -= stolen;
  seconds[TimeKind::preempted] += stolen;
  if (evidence.totals.threads_of_process > 1) {
    evidence.serial_place = serial_addresses_.hottest(context_.symbols);
    evidence.lagging_place = lagging_addresses_.hottest(context_.symbols);
  }
  return evidence;
}

TimeBreakdown TimeObserver::breakdown(const TimeEvidence& evidence) const {
  TimeBreakdown result{.threads = evidence.totals.threads,
                       .thread_seconds = evidence.totals.seconds.total(),
                       .mpi_processes = mpi_processes_,
                       .timeline = ledger_.timeline()};
  if (result.thread_seconds > 0) {
    result.shares = TimeByKind();
    result.shares->add(evidence.totals.seconds, 1 / result.thread_seconds);
  }
  for (const RegionEvidence& each : evidence.regions) result.regions.push_back(each.region);
  std::ranges::stable_sort(result.mpi_processes, {}, &MpiProcess::rank);
  return result;
}

std::vector<std::string> TimeObserver::notes() const {
  std::vector<std::string> notes;
  const TimeByKind seconds = ledger_.totals().seconds;
  if (seconds.total() == 0)
    notes.emplace_back("No thread of the program ran on this host for long enough to divide its time.");
  if (has_unlisted_regions_) {
    notes.push_back(
        text("A thread has more than {} parallel regions and locks. The later ones count in the "
             "shares of time, but are not listed.",
             static_cast<int>(NUMAWISE_WAIT_SITES)));
  }
  if (untimed_openmp_seconds_ > std::max(0.02, seconds[TimeKind::work] / 10)) {
    notes.emplace_back(
        "The OpenMP runtime is linked statically, has another tool or is not known, so its regions "
        "are not listed and its waits are estimated from samples.");
  }
  return notes;
}

}  // namespace numawise
