#include "measure/known_work.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/rotation.hpp"
#include "measure/own_work.hpp"
#include "measure/stream.hpp"
#include "report/cell.hpp"
#include "schedule/team.hpp"

namespace numawise {
namespace {

/// Where a kernel's arrays are meant to lie.
enum class Home { l1, l2, memory };

struct Recipe {
  std::string_view name;
  std::string_view work;  ///< A kernel, or what find_own_work() knows.
  Home home;
  /// For each update of a kernel, or step of other work.
  double least;
  double most;
};

constexpr auto recipes = std::to_array<Recipe>({{"FAULTS", "new pages", Home::l1, 0.98, 1.02},
                                                {"INSTRUCTIONS", "loop", Home::l1, 1.96, 2.04},
                                                {"BRANCHES", "loop", Home::l1, 0.98, 1.02},
                                                {"RETIRING", "loop", Home::l1, 0.9, 2.2},
                                                {"X87", "x87 loop", Home::l1, 0.95, 1.05},
                                                {"DATA_WALKS", "far data", Home::l1, 0.7, 2.5},
                                                {"CODE_WALKS", "far code", Home::l1, 0.7, 2.5},
                                                {"CODE_MISSES", "far code", Home::l1, 0.7, 8},
                                                {"PACKAGE", "busy seconds", Home::l1, 0.5, 2000},
                                                {"LOADS", "triad_scalar", Home::l1, 2.7, 3.3},
                                                {"STORES", "triad_scalar", Home::l1, 0.9, 1.1},
                                                {"DP_FLOPS", "triad", Home::l1, 1.9, 2.1},
                                                {"SP_FLOPS", "triad_sp", Home::l1, 1.9, 2.1},
                                                {"DIVIDES", "divide_scalar", Home::l1, 0.95, 1.05},
                                                {"BUSY", "divide_scalar", Home::l1, 2, 40},
                                                {"L1_MISSES", "load_scalar", Home::l2, 0.1, 0.15},
                                                {"L2_LOAD_BYTES", "load_scalar", Home::l2, 6.8, 9.2},
                                                {"L2_MISSES", "load_scalar", Home::memory, 0.1, 0.27},
                                                {"L3_MISSES", "load_scalar", Home::memory, 0.05, 0.2},
                                                {"L3_LOAD_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"MEM_READ_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"MEM_WRITE_BYTES", "store_scalar", Home::memory, 6.5, 10},
                                                {"MEM_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"LOCAL_BYTES", "load_scalar", Home::memory, 6.5, 10}});

/// Counts one group on the threads that it is given.
class Observer {
 public:
  Observer(const Group& group, const Topology& topology, int cpu)
      : groups_{group}, columns_({cpu}, topology), constants_(machine_constants(topology)) {}

  void start(const std::vector<pid_t>& threads) {
    rotation_.emplace(kernel_, Target{threads}, groups_, columns_, false);
    rotation_->start(monotonic_seconds());
  }
  void stop() { rotation_->finish(monotonic_seconds()); }

  [[nodiscard]] Reading total_of(std::string_view name) const {
    const Group& group = groups_.front();
    const GroupResult result = evaluate_group(group, rotation_->total(0), columns_, constants_);
    for (std::size_t i = 0; i < group.counters.size(); ++i) {
      if (equal_ignoring_case(group.counters[i].name, name)) return result.events[i].total;
    }
    return result.quantity_totals.at(upper(name));
  }

 private:
  std::vector<Group> groups_;
  Columns columns_;
  MachineConstants constants_;
  PerfCalls kernel_;
  std::optional<Rotation> rotation_;
};

double run_own_work(const OwnWork& work, Observer& observer, int cpu) {
  Team team({cpu});
  std::function<double()> run;
  team.run([&](std::size_t) { run = work.prepare(); });
  double steps = 0;
  observer.start(team.thread_ids());
  team.run([&](std::size_t) { steps = run(); });
  observer.stop();
  return steps;
}

std::optional<std::uint64_t> size_for(Home home, const Topology& topology, int cpu) {
  if (home == Home::memory) return std::nullopt;
  std::uint64_t l1_bytes = 32'768;
  for (const Cache& cache : topology.caches) {
    if (cache.level == 1 && cache.type != CacheType::instruction && cache.cpus.contains(cpu))
      l1_bytes = cache.size_bytes.value_or(l1_bytes);
  }
  return home == Home::l1 ? l1_bytes / 2 : 4 * l1_bytes;
}

double run_kernel(const Recipe& recipe, Observer& observer, const Topology& topology, int cpu,
                  std::string& description) {
  const StreamPlan plan = plan_stream(select_variants(recipe.work, Stores::regular, true), topology, {cpu},
                                      Placement(), size_for(recipe.home, topology, cpu));
  check_stream_fits(plan);
  const StreamResult result =
      run_stream(plan, topology,
                 {.samples = 3,
                  .before_samples = [&](const std::vector<pid_t>& threads) { observer.start(threads); },
                  .after_samples = [&] { observer.stop(); }});
  description = text("{} on {}", result.variant.name, size_text(plan.size_bytes()));
  return plan.work_per_sweep().updates *
         static_cast<double>(result.samples.steps * result.samples.seconds.size());
}

}  // namespace

bool KnownAnswer::agrees() const { return counted.value >= least && counted.value <= most; }

std::vector<KnownAnswer> count_known_work(const Group& group, const Topology& topology, int cpu,
                                          const std::vector<std::string>& skipped) {
  std::vector<KnownAnswer> answers;
  Observer observer(group, topology, cpu);
  for (const Recipe& recipe : recipes) {
    const auto is_it = [&](const auto& each) { return equal_ignoring_case(each.name, recipe.name); };
    if (std::ranges::count(skipped, recipe.name) > 0 ||
        (std::ranges::none_of(group.counters, is_it) && std::ranges::none_of(group.quantities, is_it)))
      continue;
    KnownAnswer& answer = answers.emplace_back(KnownAnswer{.name = std::string(recipe.name)});
    // A trial on no work tells what the kernel refuses, and saves seconds of streaming.
    const Team idle({cpu});
    observer.start(idle.thread_ids());
    observer.stop();
    answer.counted = observer.total_of(recipe.name);
    if (!answer.counted.value && answer.counted.reason != undefined_reason &&
        answer.counted.reason != never_counted_reason)
      continue;
    const OwnWork* own = find_own_work(recipe.work);
    if (own != nullptr) answer.work = own->description;
    const double steps = own != nullptr ? run_own_work(*own, observer, cpu)
                                        : run_kernel(recipe, observer, topology, cpu, answer.work);
    answer.least = recipe.least * steps;
    answer.most = recipe.most * steps;
    answer.counted = observer.total_of(recipe.name);
  }
  return answers;
}

}  // namespace numawise
