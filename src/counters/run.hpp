#pragma once

#include <functional>

#include "affinity/placement_watch.hpp"
#include "counters/regions.hpp"
#include "memory/policy.hpp"

// perfctr's ways of counting: a request becomes a plan for this machine, and one of three functions runs it.
namespace numawise {

/// On which of the counted CPUs each new thread of a command gets counters.
enum class CountersFor { all_cpus, own_cpus };

struct CounterRequest {
  std::vector<std::string> groups{};  ///< As -g takes them.
  bool is_for_roofline = false;       ///< Then the default group is one that counts flops and bytes.
  CpuRequest cpus{};
  bool pins_to_cpus = false;
  RankOptions ranks{};
  PinRequest pinning{};
  MemoryRequest memory{};
  bool verifies = false;  ///< Watch the command's threads and pages, as pin --verify does.
  /// What is counted: a command, a running process, or else all that runs on the CPUs.
  Command command{};
  std::optional<std::string> process{};
  std::optional<double> duration_seconds{};
  std::optional<double> interval_seconds{};
  std::optional<double> turn_seconds{};
  /// One counter follows each thread, and not one for each CPU. So there are no figures for single CPUs.
  bool counts_only_totals = false;
  std::optional<CountersFor> counters_for{};  ///< Null leaves the choice to the plan.

  /// Whether the command is confined to the counted CPUs.
  [[nodiscard]] bool pins() const { return pins_to_cpus || ranks.layout; }
};

std::vector<Group> groups_to_count(const CounterRequest& request, const CounterHost& host,
                                   const Messages& messages);
/// Throws for a list that would count a CPU twice.
void refuse_repeated_cpus(const CpuList& cpus);

struct CounterPlan {
  CounterRequest request;
  std::vector<Group> groups;
  Topology topology{};
  Columns columns{};
  MachineConstants constants{};
  std::optional<pid_t> process{};
  std::optional<RankIdentity> rank{};
  std::vector<CpuList> rank_lists{};  ///< By local rank, under --ranks.
  RankDevices devices{};

  /// Whether one counter of each event can follow a thread to all the columns' CPUs.
  [[nodiscard]] bool are_events_alike_on_all_cpus() const;
  /// How many counters a thread has that is counted on all the CPUs.
  [[nodiscard]] std::size_t counters_on_all_cpus() const;
  /// Whether copying that many would slow the start of a thread noticeably.
  [[nodiscard]] bool has_many_counters() const;
  /// Throws if the request wants own_cpus for a command that cannot have it.
  [[nodiscard]] CountersFor counters_for() const;
  /// It reads files, so call it before the counters use up the descriptors.
  [[nodiscard]] CounterSetup setup() const;
  /// Sets the memory policy that the command will inherit, and plans its pinning if the request pins. The
  /// shim gets the channel's sections for threads and for counters, as far as it has them.
  [[nodiscard]] std::optional<PinPlan> prepare_command(const Channel* channel,
                                                       const Messages& messages) const;
  /// For a PlacementWatch.
  [[nodiscard]] WatchedLaunch watched_launch() const;
};

/// With --ranks, this meets the machine's other ranks.
CounterPlan plan_counting(const CounterRequest& request, const CounterHost& host, const Messages& messages);

struct CounterRun {
  CounterTotals totals{};
  /// Makes the regions one by one, since there may be 100,000. The plan must still exist.
  std::function<void(const RegionSink&)> for_each_region{};
  int wait_status = 0;                         ///< For mirror_exit().
  std::optional<PlacementResult> placement{};  ///< If the request verifies.
};

/// Returns false if the interval could not be written. That ends the run, unless there is a command.
using IntervalWriter = std::function<bool(const IntervalResult&)>;

/// The whole run. `write_interval` is needed only if the request has an interval.
CounterRun count_groups(const CounterPlan& plan, const IntervalWriter& write_interval,
                        const Messages& messages);

/// A command's marked regions.
CounterRun count_regions(const CounterPlan& plan, const CounterHost& host, const Messages& messages);

struct LostSamples {
  std::size_t count = 0;
  std::string last{};  ///< The last sample of the run, if it is among them.
};

enum class MonitorFormat { prometheus, influx };

class Sampler;
class Snapshot;

struct MonitorOutput {
  MonitorFormat format = MonitorFormat::prometheus;
  std::function<void(const std::string&)> write;
  /// May add series to each sample. The sampler is null while the counters are released.
  std::function<void(Snapshot&, const Topology&, const Sampler*)> add_series{};
};

/// Hands each sample to `write`, until a signal or the duration ends it. If `write` throws, the next sample
/// is tried all the same.
LostSamples monitor_machine(const CounterPlan& plan, const MonitorOutput& output, const Messages& messages);

}  // namespace numawise
