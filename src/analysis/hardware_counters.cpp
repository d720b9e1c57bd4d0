#include "analysis/hardware_counters.hpp"

#include <algorithm>
#include <cmath>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

/// Real programs, with their phases and mixed access patterns, saturate well below a streaming kernel.
constexpr double memory_bound_share = 0.7;

Reading quantity_in(const GroupResult& counted, const std::string& name) {
  const auto event = std::ranges::find(counted.events, name, &EventSeries::counter);
  if (event != counted.events.end()) return event->total;
  const auto found = counted.quantity_totals.find(name);
  return found != counted.quantity_totals.end() ? found->second
                                                : Reading::missing("this CPU does not count it");
}

CountedFigure counted_ratio(const Reading& above, const Reading& below) {
  if (!above.value || !below.value) return {{}, above.value ? below.reason : above.reason};
  if (*below.value <= 0) return {{}, "nothing was counted"};
  return {*above.value / *below.value};
}

}  // namespace

HardwareUse hardware_use(const GroupResult& counted, const std::optional<Ceilings>& ceilings) {
  const Reading seconds = Reading::of(counted.seconds);
  Reading bytes = quantity_in(counted, "MEM_BYTES");
  if (bytes.value) *bytes.value += quantity_in(counted, "HBM_BYTES").value.value_or(0);
  HardwareUse use{counted_ratio(quantity_in(counted, "INSTRUCTIONS"), quantity_in(counted, "CYCLES")),
                  counted_ratio(quantity_in(counted, "DP_FLOPS"), seconds), counted_ratio(bytes, seconds)};
  if (ceilings) {
    use.peak_flops_per_s = ceilings->peak(false);
    use.peak_bytes_per_s = ceilings->bandwidth(memory_level);
  }
  if (!use.bytes_per_s.value) {
    use.reason = use.bytes_per_s.reason;
  } else if (!use.peak_bytes_per_s) {
    use.reason = "there is no profile of this node to compare with; run bench node once, or give --profile";
  } else {
    use.is_memory_bound = *use.bytes_per_s.value >= memory_bound_share * *use.peak_bytes_per_s;
  }
  return use;
}

HardwareCounters::HardwareCounters(const CounterPlan& plan, pid_t process)
    : plan_(plan), columns_(plan.columns) {
  Target target{{process}, !plan.process, plan.are_events_alike_on_all_cpus()};
  if (plan.process) {
    target.tasks.clear();
    ProcessTree tree = ProcessTree::of_running(process);
    for (const pid_t member : tree.refresh()) {
      for (const ThreadState& thread : read_threads(member)) target.tasks.push_back(thread.tid);
    }
    if (target.tasks.empty()) target.tasks = {process};
  }
  if (target.is_on_any_cpu) {
    columns_.cpus.clear();
    for (std::size_t column = 0; column < plan.columns.cpus.size(); ++column) {
      if (column == 0 || plan.columns.opens_socket(column))
        columns_.cpus.push_back(plan.columns.cpus[column]);
    }
  }
  counters_.emplace(kernel_, target, plan.groups, columns_, false);
  counters_->start(monotonic_seconds());
}

HardwareUse HardwareCounters::finish(const std::optional<Profile>& profile) {
  counters_->finish(monotonic_seconds());
  const GroupResult counted =
      evaluate_group(plan_.groups.front(), counters_->total(0), columns_, plan_.constants);
  if (!profile) return hardware_use(counted, std::nullopt);
  // The traffic is that of whole sockets, so a rank's is set against all the profile's cores.
  const double busy_cpus = counters_->counted_seconds().value_or(0) / counted.seconds;
  const auto cores = static_cast<std::size_t>(std::max(1.0, std::ceil(busy_cpus - 0.1)));
  Ceilings ceilings = ceilings_of(*profile, cores);
  if (plan_.rank) ceilings.bandwidths = ceilings_of(*profile).bandwidths;
  return hardware_use(counted, ceilings);
}

}  // namespace numawise
