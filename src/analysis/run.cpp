#include "analysis/run.hpp"

#include <sys/wait.h>

#include "analysis/parts.hpp"
#include "analysis/preload.hpp"

namespace numawise {
namespace {

/// mpirun sends SIGKILL one second after SIGTERM.
constexpr double seconds_to_obey_sigterm = 0.5;

void record_end_of_command(Analysis& analysis, int wait_status) {
  if (WIFSIGNALED(wait_status)) analysis.signal = WTERMSIG(wait_status);
  if (WIFEXITED(wait_status)) analysis.exit_status = WEXITSTATUS(wait_status);
}

}  // namespace

int analyze_command(const AnalysisRequest& request, const AnalysisWriter& write, const Messages& messages) {
  const CounterPlan& plan = request.plan;
  Symbols symbols;
  WatchedLaunch launch = plan.watched_launch();
  launch.is_sparing = true;
  PlacementWatch placement(launch, messages);
  std::set<NumawiseSection> sections{SECTION_RECORDING, SECTION_WAITS, SECTION_ALLOCATIONS};
  if (launch.pinning) sections.insert(SECTION_THREADS);
  Channel channel(sections);
  std::optional<PinPlan> pinning = plan.prepare_command(&channel, messages);
  const bool has_recorder = preload_recorder(plan.request.command.front(), channel, pinning);

  Child child(plan.request.command, pinning);
  ProcessTree tree(child.pid());
  placement.attach(child, tree, &channel);
  const SamplingChoice sampling = choose_sampling(child.pid(), has_recorder);
  Recording recording(child.events(), symbols, plan.topology, &channel, sampling.method,
                      [&] { return tree.refresh(); });
  AnalysisParts parts(request, recording, sampling, child.pid());
  bool is_written = false;
  child.events().on_signal(SIGTERM, [&, is_first = true](const signalfd_siginfo&) mutable {
    if (!std::exchange(is_first, false)) return;
    child.events().after(seconds_to_obey_sigterm, [&] {
      parts.stop();
      Analysis analysis = parts.analysis(placement.result_so_far());
      analysis.notes.emplace_back(
          "The analysis ends at a SIGTERM, after which the program was still running.");
      write(analysis);
      is_written = true;
    });
  });
  child.start();
  child.await_end();
  if (is_written) return child.wait().wait_status;
  parts.stop();
  const PlacementResult placed = placement.finish();
  const int wait_status = child.wait().wait_status;
  Analysis analysis = parts.analysis(placed);
  record_end_of_command(analysis, wait_status);
  write(analysis);
  return wait_status;
}

int analyze_process(const AnalysisRequest& request, const AnalysisWriter& write) {
  const CounterPlan& plan = request.plan;
  const pid_t process = *plan.process;
  Symbols symbols;
  EventLoop loop;
  loop.stop_on_interrupt();
  loop.stop_when_ended(process);
  ProcessTree tree = ProcessTree::of_running(process);
  const SamplingChoice sampling = choose_sampling(process, false);
  const std::optional<PinRequest> pinning = read_pin_request(process);
  const ThreadRecords records = read_thread_records_of(process);
  ProcessWatcher watcher(false);
  watcher.look(tree.refresh(), false);
  Recording recording(loop, symbols, plan.topology, nullptr, sampling.method, [&] { return tree.refresh(); });
  AnalysisParts parts(request, recording, sampling, process);
  const double seconds = *plan.request.duration_seconds;
  loop.every(std::min(seconds / 4, 1.0), [&] { watcher.look(tree.refresh(), false); });
  loop.after(seconds, [&] { loop.stop(); });
  const int signal = loop.run();
  parts.stop();

  ObservedPlacement observed = watcher.observed();
  observed.is_running = true;
  observed.is_watch_only = !pinning;
  add_planned_placement(observed, pinning, records);
  std::vector<PlacementFinding> findings = placement_findings(observed, plan.topology);
  write(parts.analysis({plan.topology, std::move(observed), std::move(findings)}));
  return signal;
}

}  // namespace numawise
