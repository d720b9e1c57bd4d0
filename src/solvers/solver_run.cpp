#include "solvers/solver_run.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "include/numawise/next_touch.h"
#include "measure/variant_trial.hpp"
#include "memory/policy.hpp"
#include "schedule/partition.hpp"
#include "solvers/dispatcher.hpp"

namespace numawise {
namespace {

std::vector<int> nodes_of_threads(const Topology& topology, const CpuList& cpus) {
  std::vector<int> nodes;
  for (const int cpu : cpus) nodes.push_back(topology.cpu(cpu).numa);
  return nodes;
}

SolverMemory memory_under(const RunPolicy& policy, std::size_t threads) {
  // Under cyclic first touch, one huge page would hold the blocks of many threads.
  const bool avoids_huge_pages = policy.init == Init::cyclic && policy.huge_pages == HugePages::automatic;
  return {policy.placement, avoids_huge_pages ? HugePages::off : policy.huge_pages,
          policy.balancing == Balancing::system, threads};
}

class SolverRun {
 public:
  SolverRun(const Problem& problem, const RunPolicy& policy, const Topology& topology, const CpuList& cpus,
            SolverMemory& memory)
      : problem_(problem),
        policy_(policy),
        cpus_(cpus),
        memory_(memory),
        solver_(problem.make(memory_)),
        log_(topology, cpus),
        dispatcher_((policy.runtime == Runtime::tbb ? make_tbb_dispatcher : make_team_dispatcher)(
            {policy, cpus, *solver_, memory_, log_})),
        borders_(nodes_of_threads(topology, cpus)) {}

  void place_pages() {
    const bool is_serial = policy_.uses_next_touch() || policy_.placement.policy == PagePolicy::serial;
    is_serial ? dispatcher_->run_on_one_thread(solver_->set_up()) : dispatcher_->place(solver_->set_up());
    as_made_.emplace(memory_.arrays());
    if (policy_.uses_next_touch()) move_to_next_toucher();
    dispatcher_->forget_pages();
  }

  /// Finds the weights of the weighted schedule. They make up for remote pages, so the pages are placed anew
  /// for each new set of weights.
  void calibrate() {
    for (int round = 0; round < 3 && borders_.can_differ(); ++round) {
      double seconds = work(problem_.steps_at_once);
      log_.clear();
      work(problem_.steps_at_once *
           std::clamp(static_cast<std::size_t>(0.2 / seconds), std::size_t{2}, std::size_t{1000}));
      std::vector<double> busy;
      for (const WorkLog::Thread& thread : log_.threads) busy.push_back(thread.busy_seconds);
      borders_.calibrate(busy);
      dispatcher_->weights = borders_.weights();
      memory_.discard_pages();
      place_pages();
    }
  }

  double work(std::size_t steps, const Dispatcher::Afterwards& afterwards = {}) {
    return dispatcher_->work(solver_->advance(steps), afterwards);
  }

  void measure(const Sampling& sampling, SolverPoint& point) {
    std::optional<FetchCounts> counts_before;
    bool is_sampling = false;
    Sampling own = sampling;
    own.before_samples = [&](const std::vector<pid_t>&) {
      log_.clear();
      counts_before = dispatcher_->counts();
      is_sampling = true;
      if (sampling.before_samples) sampling.before_samples(thread_ids());
    };
    const auto run = [&](std::size_t steps, const Dispatcher::Afterwards& afterwards) {
      const double seconds = work(steps, afterwards);
      if (is_sampling && policy_.balancing == Balancing::system) log_.count_bytes(PageMap(memory_.arrays()));
      return seconds;
    };
    const Samples samples = take_samples({run, cpus_.size(), {}, problem_.steps_at_once}, own);
    if (const std::optional<FetchCounts> now = dispatcher_->counts()) {
      point.blocks =
          SolverPoint::Fetches{{now->local - counts_before->local, now->global - counts_before->global,
                                now->stolen - counts_before->stolen}};
    }
    add_pages(point);
    add_threads(samples.seconds, point);
    const bool is_right = solver_->verify([&](std::size_t steps, bool on_one_thread) {
      dispatcher_->place(solver_->set_up());
      on_one_thread ? dispatcher_->run_on_one_thread(solver_->advance(steps)) : void(work(steps));
    });
    point.record(samples, is_right);
    point.residual = solver_->residual();
    point.updates_per_s = samples.rate(problem_.updates_per_step);
    if (problem_.flops_per_step > 0) point.flops_per_s = samples.rate(problem_.flops_per_step);
  }

 private:
  void move_to_next_toucher() {
    for (const std::span<std::byte> array : memory_.arrays()) {
      if (const int status = numawise_next_touch(array.data(), array.size(), 0); status != 0)
        throw Error("cannot mark the arrays for next touch: " + errno_text(-status));
    }
    dispatcher_->place(solver_->advance(problem_.steps_at_once));
    for (const std::span<std::byte> array : memory_.arrays())
      numawise_next_touch_cancel(array.data(), array.size());
  }

  [[nodiscard]] std::vector<pid_t> thread_ids() const {
    std::vector<pid_t> ids;
    for (const WorkLog::Thread& thread : log_.threads) {
      if (thread.id != 0 && std::ranges::count(ids, thread.id) == 0) ids.push_back(thread.id);
    }
    return ids;
  }

  void add_pages(SolverPoint& point) {
    const PageMap pages(memory_.arrays());
    log_.count_bytes(pages);
    point.record_pages(pages.census(), log_.remote_share(), huge_page_share(memory_.arrays()));
    if (point.pages) point.migrated_pages = pages.moved_since(*as_made_);
  }

  void add_threads(const std::vector<double>& samples, SolverPoint& point) const {
    const double seconds = std::accumulate(samples.begin(), samples.end(), 0.0);
    double blocks = 0;
    for (const WorkLog::Thread& thread : log_.threads) blocks += static_cast<double>(thread.blocks);
    for (std::size_t i = 0; i < cpus_.size(); ++i) {
      const double idle = seconds - log_.threads[i].busy_seconds;
      point.threads.push_back({cpus_[i], borders_.is_at_border()[i],
                               static_cast<double>(log_.threads[i].blocks) / blocks,
                               idle / static_cast<double>(samples.size()), idle / seconds});
    }
    if (policy_.schedule == Schedule::weighted) point.border_weight = borders_.border_weight();
  }

  const Problem& problem_;
  const RunPolicy& policy_;
  const CpuList& cpus_;
  SolverMemory& memory_;
  std::unique_ptr<Solver> solver_;
  WorkLog log_;
  std::unique_ptr<Dispatcher> dispatcher_;
  BorderWeights borders_;
  std::optional<PageMap> as_made_;
};

}  // namespace

std::byte* SolverMemory::allocate_bytes(std::size_t size_bytes) {
  // Arrays that all start on a huge page would compete for the same cache sets.
  const std::size_t offset = handed_out_ % 8 * 2624;
  if (handed_out_++ < arrays_.size()) return arrays_[handed_out_ - 1].data() + offset;
  const Mapping& mapping = mappings_.emplace_back(offset + size_bytes, placement_,
                                                  huge_pages_for(huge_pages_, size_bytes, threads_));
  if (allows_balancing_) reset_range_policy(mapping.bytes());
  return arrays_.emplace_back(mapping.bytes()).data() + offset;
}

void SolverMemory::discard_pages() {
  for (const std::span<std::byte> array : arrays_) madvise(array.data(), array.size(), MADV_DONTNEED);
}

void run_solver(const Problem& problem, const Topology& topology, const Sampling& sampling,
                SolverPoint& point) {
  SolverMemory memory = memory_under(point.policy, point.cpus.size());
  SolverRun run(problem, point.policy, topology, point.cpus, memory);
  run.place_pages();
  if (point.policy.schedule == Schedule::weighted) run.calibrate();
  run.measure(sampling, point);
}

SolverTrial try_solvers(const std::vector<Problem>& problems, const Topology& topology, const CpuList& cpus) {
  const RunPolicy policy;
  // Making the arrays takes longer than a run, so all rounds share one set.
  SolverMemory memory = memory_under(policy, cpus.size());
  VariantTrial trial(std::vector(problems.size(), true), [&](std::size_t candidate) {
    const Problem& problem = problems[candidate];
    const bool is_first = memory.arrays().empty();
    memory.hand_out_again();
    SolverRun run(problem, policy, topology, cpus, memory);
    if (is_first) run.place_pages();
    double shortest = run.work(problem.steps_at_once);
    // A short run is easily disturbed, and the first one finds the caches as another candidate left them.
    for (double spent = shortest; spent < 0.02 && spent < 20 * shortest;) {
      const double seconds = run.work(problem.steps_at_once);
      shortest = std::min(shortest, seconds);
      spent += seconds;
    }
    return shortest / (problem.updates_per_step * static_cast<double>(problem.steps_at_once));
  });
  SolverTrial result{trial.choose()};
  for (std::size_t i = 0; i < problems.size(); ++i)
    result.updates_per_s.push_back(1 / trial.median_seconds(i));
  return result;
}

}  // namespace numawise
