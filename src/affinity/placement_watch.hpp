#pragma once

#include "affinity/child.hpp"
#include "affinity/observe.hpp"
#include "affinity/other_ranks.hpp"
#include "affinity/placement_report.hpp"
#include "affinity/thread_records.hpp"

namespace numawise {

/// How a command is started, as far as that bears on the findings and their remedies.
struct WatchedLaunch {
  Topology topology;
  /// With its CPUs. Null if the command is only watched, and the launch line is the user's own.
  std::optional<PinRequest> pinning{};
  RankOptions ranks{};
  std::vector<CpuList> rank_lists{};  ///< By local rank, under --ranks.
  RankDevices devices{};
  bool was_swept = false;
  bool is_under_perfctr = false;
  bool is_sparing = false;  ///< Look less often, since the watching is only one part of an analysis.
};

/// What --verify does, for a caller that owns the child and may add its own work to the child's event loop:
///
///   PlacementWatch watch(launch, messages);
///   Child child(command, pin_plan);
///   ProcessTree tree(child.pid());
///   watch.attach(child, tree, &channel);
///   child.start();
///   child.await_end();
///   const PlacementResult result = watch.finish();
///   const ChildEnd end = child.wait();
class PlacementWatch {
 public:
  /// Under mpirun or srun it waits for this machine's other ranks, so make it before a Child blocks signals.
  PlacementWatch(WatchedLaunch launch, const Messages& messages);

  /// From now on the child's event loop refreshes the tree, reaps its orphans and looks at its processes.
  /// If the launch pins, the channel needs SECTION_THREADS and must be the pin plan's thread_file, and this
  /// process moves off the command's CPUs if it can. Otherwise the channel is not used, and may be null.
  void attach(Child& child, ProcessTree& tree, Channel* channel);

  /// Takes a last look, and judges. A rank waits up to 2 s for the others.
  PlacementResult finish();
  /// For a command that still runs.
  PlacementResult result_so_far();

 private:
  void look();

  WatchedLaunch launch_;
  OtherRanks others_;
  const Child* child_ = nullptr;
  ProcessTree* tree_ = nullptr;
  const Channel* channel_ = nullptr;
  std::optional<ExitRequests> exit_requests_;
  ProcessWatcher watcher_{true};
};

}  // namespace numawise
