#include "arrays/data_verdict.hpp"

#include <algorithm>

#include "arrays/remote_cost.hpp"
#include "arrays/strips.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

/// 0 if the machine does not say.
std::uint64_t last_level_bytes(const Topology& machine) {
  std::uint64_t bytes = 0;
  for (const Cache* cache : machine.last_level_caches())
    bytes = std::max(bytes, cache->size_bytes.value_or(0));
  return bytes;
}

/// The sampled time of the busiest thread or CPU, which the run must have lasted.
double busiest_seconds(const AccessRecord& record) {
  std::map<int, double> cpus;
  double least = 0;
  for (const auto& thread : record.threads) {
    double seconds = 0;
    for (const auto& [cpu, on_cpu] : thread.second.seconds_on_cpu) {
      seconds += on_cpu;
      least = std::max({least, seconds, cpus[cpu] += on_cpu});
    }
  }
  return least;
}

/// The wall time without the waits for a CPU, so that a busy machine does not make a fault look small.
double undisturbed_seconds(const AccessRecord& record, const DataContext& context) {
  return std::min(context.seconds,
                  std::max(busiest_seconds(record), context.seconds - context.queued_seconds));
}

/// What a fault is compared with. Samples are missed in the kernel, and while the host of a virtual machine
/// runs something else, so the wall time is scaled to the sampled time. Where no thread ran, it counts less.
double yardstick_seconds(const AccessRecord& record, const DataContext& context) {
  const double sampled_share =
      context.running_seconds > record.sampled_seconds ? record.sampled_seconds / context.running_seconds : 1;
  return std::max(busiest_seconds(record), 0.4 * sampled_share * undisturbed_seconds(record, context));
}

Topology two_node_machine() {
  Topology machine;
  machine.nodes = {{.id = 0, .cpus = {0}}, {.id = 1, .cpus = {1}}};
  return machine;
}

std::string assumed_placement(const Replay& replay, std::size_t ranks) {
  const std::size_t processes = replay.teams().most_processes() * ranks;
  const std::size_t threads = replay.teams().largest();
  const std::size_t nodes = std::max<std::size_t>(replay.nodes().size() / processes, 1);
  if (processes > 1 && nodes == 1) return text("with each of {} processes pinned within one node", processes);
  if (processes > 1)
    return text("with each of {} processes on {} nodes, and its threads pinned to those in order", processes,
                nodes);
  if (threads == 1) return "with its one busy thread pinned";
  if (nodes == 1) return text("with the {} threads on its one node", threads);
  if (threads < nodes) return text("with the {} threads pinned to a node each, of its {}", threads, nodes);
  return text("with the {} threads pinned in order, in {} equal groups", threads, nodes);
}

/// Stacks and libraries' tables often have most of the accesses, and no known first touch.
bool is_needed_for_prediction(const Allocation& allocation) {
  return allocation.kind != Allocation::Kind::stack && allocation.kind != Allocation::Kind::file;
}

/// Why the accesses that weigh most cannot be replayed.
std::string why_unpredictable(const Replay& replay) {
  const AccessRecord& record = replay.record();
  for (std::size_t row = 0; row < record.allocations.size(); ++row) {
    const Allocation& allocation = record.allocations[row];
    if (!replay.accesses_to(row).empty() || allocation.samples == 0 || !is_needed_for_prediction(allocation))
      continue;
    if (!follows_first_touch(allocation)) return "a memory policy names this machine's nodes";
    if (!allocation.first_touch.threads && !allocation.first_touch.reason.empty())
      return text("the first touch of the most used data is unknown: {}", allocation.first_touch.reason);
    return "the first touch of the most used pages was not seen";
  }
  return record.summary.reason.empty() ? "no sample was at an array" : record.summary.reason;
}

PlacementPrediction predict_shares(AccessRecord& record, const Replay& replay, const DataContext& context) {
  PlacementPrediction prediction{
      .machine = context.predicted_machine != nullptr ? context.predicted_name : "2 NUMA nodes",
      .nodes = static_cast<int>(replay.nodes().size()),
      .threads = static_cast<int>(replay.teams().largest()),
      .assumes = assumed_placement(replay, context.ranks)};
  double unknown = 0;
  double on_own_stacks = 0;
  double replayed = 0;
  double remote = 0;
  for (std::size_t row = 0; row < record.allocations.size(); ++row) {
    Allocation& allocation = record.allocations[row];
    PlacedAccesses accesses = replay.accesses_to(row);
    if (accesses.empty()) {
      if (is_needed_for_prediction(allocation)) unknown += allocation.access_share;
      // A thread touches the top of its stack before it can be watched.
      if (allocation.kind == Allocation::Kind::stack) on_own_stacks += allocation.access_share;
      continue;
    }
    keep_exact(accesses);
    allocation.predicted_remote_share = share_where(accesses, &PlacedAccess::is_remote);
    replayed += allocation.access_share;
    remote += allocation.access_share * *allocation.predicted_remote_share;
  }
  if (replayed > unknown)
    prediction.remote_share = remote / (replayed + on_own_stacks);
  else
    prediction.reason = why_unpredictable(replay);
  return prediction;
}

/// Where one launch line mends them all, one finding stands for all faults of the kind.
std::size_t most_findings_of(Finding::Kind kind) {
  return kind == Finding::Kind::spilled_pages || kind == Finding::Kind::wandering_threads ? 1 : 4;
}

void add_data_findings(const std::vector<DataFault>& faults, const Replay& replay, const DataContext& context,
                       const RemoteCost& cost, std::vector<Finding>& findings) {
  std::map<Finding::Kind, std::vector<DataFault>> by_kind;
  double run_seconds = undisturbed_seconds(replay.record(), context);
  for (const DataFault& fault : faults) {
    by_kind[fault.kind].push_back(fault);
    if (replay.is_predicted()) run_seconds += cost.lost_seconds(fault, true);
  }
  for (const auto& [kind, same] : by_kind) {
    const std::size_t count = std::min(same.size(), most_findings_of(kind));
    for (std::size_t i = 0; i < count; ++i) {
      const auto named = std::span(same).subspan(i, i + 1 < count ? 1 : same.size() - i);
      double lost = 0;
      for (const DataFault& fault : named) lost += cost.lost_seconds(fault, replay.is_predicted());
      findings.push_back(data_finding(named, replay, context.launch));
      findings.back().gain = std::min(1.0, lost / run_seconds);
    }
  }
}

}  // namespace

DataVerdict judge_data(AccessRecord& record, const DataContext& context) {
  DataVerdict verdict;
  const RemoteCost cost(context.profile);
  std::vector<DataFault> reported;
  const auto judge = [&](const Replay& replay) {
    const std::uint64_t cache_bytes = last_level_bytes(replay.machine());
    std::vector<DataFault> faults =
        data_faults(replay, yardstick_seconds(record, context),
                    cache_bytes != 0 ? cache_bytes : last_level_bytes(context.machine));
    verdict.placement.time_at_stake = cost.time_at_stake(faults, replay.is_predicted());
    // What has been measured need not be predicted as well.
    std::erase_if(faults, [&](const DataFault& fault) {
      return std::ranges::count(reported, fault.row, &DataFault::row) > 0;
    });
    add_data_findings(faults, replay, context, cost, verdict.findings);
    reported = std::move(faults);
    std::ranges::move(strips_of(replay), std::back_inserter(verdict.placement.strips));
  };
  const Replay measured = Replay::measured(record, context.machine);
  const bool has_one_node = measured.nodes().size() == 1;
  if (!has_one_node) judge(measured);
  if (has_one_node || context.predicted_machine != nullptr) {
    const Topology two_nodes = two_node_machine();
    const Replay predicted = Replay::predicted(
        record, context.predicted_machine != nullptr ? *context.predicted_machine : two_nodes, context.ranks);
    verdict.placement.prediction = predict_shares(record, predicted, context);
    judge(predicted);
  }
  if (!verdict.findings.empty()) verdict.placement.gain_assumes = cost.assumption();
  return verdict;
}

}  // namespace numawise
