#include "affinity/pinned_command.hpp"

#include "affinity/placement_watch.hpp"
#include "affinity/program_check.hpp"

namespace numawise {
namespace {

/// Plans the pinning, and sets the memory policy that the command will inherit.
std::optional<PinPlan> prepare_command(const PinnedCommand& request, const ChosenCpus& chosen,
                                       const Messages& messages) {
  std::optional<PinPlan> plan;
  if (!request.is_watch_only) plan = plan_pinning_for(request.command.front(), request.pinning, messages);
  prepare_memory(request.memory, chosen.topology, chosen.cpus, messages);
  return plan;
}

}  // namespace

void exec_pinned(PinnedCommand request, const Messages& messages) {
  ChosenCpus chosen;
  if (const std::optional<RankPlace> place = take_rank_place(request.ranks, messages)) {
    chosen = place->chosen();
  } else if (request.memory != MemoryRequest()) {
    chosen = choose_cpus(request.cpus, messages);
  } else {
    chosen.cpus = choose_cpus_quickly(request.cpus, messages);
  }
  request.pinning.cpus = chosen.cpus;
  apply_pin_plan(*prepare_command(request, chosen, messages));
  throw exec_error(request.command, exec_command(request.command));
}

VerifiedRun run_verified(PinnedCommand request, const Messages& messages) {
  const std::optional<RankPlace> place = take_rank_place(request.ranks, messages);
  const ChosenCpus chosen = place ? place->chosen() : choose_cpus(request.cpus, messages);
  Channel channel(std::set<NumawiseSection>{SECTION_THREADS});
  request.pinning.cpus = chosen.cpus;
  request.pinning.thread_file = channel.path();
  WatchedLaunch launch{
      .topology = chosen.topology, .ranks = request.ranks, .was_swept = request.memory.sweep};
  if (!request.is_watch_only) launch.pinning = request.pinning;
  if (place) launch.rank_lists = place->node.lists;
  if (place) launch.devices = place->devices();
  PlacementWatch watch(std::move(launch), messages);
  Child child(request.command, prepare_command(request, chosen, messages));
  ProcessTree tree(child.pid());
  watch.attach(child, tree, &channel);
  child.start();
  child.await_end();
  return {watch.finish(), child.wait().wait_status};
}

}  // namespace numawise
