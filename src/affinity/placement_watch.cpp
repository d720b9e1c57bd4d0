#include "affinity/placement_watch.hpp"

#include <algorithm>

#include "affinity/gpus.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {

PlacementWatch::PlacementWatch(WatchedLaunch launch, const Messages& messages)
    : launch_(std::move(launch)),
      others_(launch_.ranks, launch_.rank_lists,
              launch_.pinning ? CpuSet(launch_.pinning->cpus) : launch_.topology.allowed_cpus(), messages) {}

void PlacementWatch::attach(Child& child, ProcessTree& tree, Channel* channel) {
  child_ = &child;
  tree_ = &tree;
  if (launch_.pinning) {
    channel_ = channel;
    exit_requests_.emplace(*channel);
    const CpuSet spare = own_affinity() - CpuSet(launch_.pinning->cpus);
    if (!spare.empty()) bind_thread(0, spare);
  }
  EventLoop::Timer& next_look = child.events().after(0, {});
  next_look.action = [this, &next_look, start = monotonic_seconds()] {
    const double before = monotonic_seconds();
    look();
    // Often enough for short runs, and never for more than a small share of the time.
    const double after = monotonic_seconds();
    const double pause = std::max(std::clamp((after - start) / 20, 0.005, 1.0),
                                  std::min(10 * (after - before), (after - start) / 4));
    next_look.restart(launch_.is_sparing ? 4 * pause : pause);
  };
  // A process of the command is about to exit, or has exited. A SIGURG with a value is about something else.
  child.events().on_signals(signal_set({SIGURG, SIGCHLD}), [&next_look](const signalfd_siginfo& signal) {
    if (signal.ssi_signo == SIGCHLD || signal.ssi_int == 0) next_look.restart(0);
  });
}

void PlacementWatch::look() {
  const auto look_at_tree = [this](bool is_any_waiting) { watcher_.look(tree_->refresh(), is_any_waiting); };
  exit_requests_ ? exit_requests_->answer(look_at_tree) : look_at_tree(false);
  tree_->reap_orphans();
}

PlacementResult PlacementWatch::finish() {
  look();
  if (exit_requests_) exit_requests_->stop();
  return result_so_far();
}

PlacementResult PlacementWatch::result_so_far() {
  ObservedPlacement observed = watcher_.observed();
  add_planned_placement(observed, launch_.pinning,
                        channel_ != nullptr ? read_thread_records(*channel_) : ThreadRecords());
  observed.is_watch_only = !launch_.pinning;
  if (observed.is_watch_only) observed.binding_variables = users_binding_variables(current_environment());
  observed.is_under_perfctr = launch_.is_under_perfctr;
  observed.was_swept = launch_.was_swept;
  observed.is_rank =
      !launch_.rank_lists.empty() || (others_.identity() && others_.identity()->local_size > 1U);
  observed.launcher_remedy = unbinding_advice(launch_.ranks, launch_.topology);
  const auto shared = others_.shared_cores(observed, launch_.topology, child_->has_succeeded());
  std::vector<PlacementFinding> findings = placement_findings(observed, launch_.topology);
  if (shared) findings.push_back(*shared);
  RankDevices devices = launch_.devices;
  if (const auto list = gpu_list_in(current_environment()); list && devices.gpus.empty()) {
    for (const std::string_view gpu : split(*list, ',')) devices.gpus.emplace_back(gpu);
  }
  return {launch_.topology, std::move(observed), std::move(findings), others_.identity(), std::move(devices)};
}

}  // namespace numawise
