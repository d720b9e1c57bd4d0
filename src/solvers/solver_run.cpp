#include "solvers/solver_run.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "include/numawise/next_touch.h"
#include "schedule/partition.hpp"
#include "solvers/dispatcher.hpp"

namespace numawise {
namespace {

std::vector<int> nodes_of_threads(const Topology& topology, const CpuList& cpus) {
  std::vector<int> nodes;
  for (const int cpu : cpus) nodes.push_back(topology.cpu(cpu).numa);
  return nodes;
}

class SolverRun {
 public:
  SolverRun(const Problem& problem, const RunPolicy& policy, const Topology& topology, const CpuList& cpus)
      : problem_(problem),
        policy_(policy),
        cpus_(cpus),
        // A huge page would span many of the blocks that cyclic placement deals out.
        memory_(policy.placement,
                policy.has_cyclic_init && policy.huge_pages == HugePages::automatic ? HugePages::off
                                                                                    : policy.huge_pages,
                policy.allows_balancing, cpus.size()),
        solver_(problem.make(memory_)),
        log_(topology, cpus),
        dispatcher_(Dispatcher::make({policy, cpus, *solver_, memory_, log_})),
        borders_(nodes_of_threads(topology, cpus)) {}

  void place_pages() {
    const bool is_serial = policy_.uses_next_touch || policy_.placement.policy == PagePolicy::serial;
    is_serial ? dispatcher_->run_on_one_thread(solver_->set_up()) : dispatcher_->place(solver_->set_up());
    as_made_.emplace(memory_.arrays());
    if (policy_.uses_next_touch) move_to_next_toucher();
    dispatcher_->forget_pages();
  }

  /// Pages follow each new partition, since it is their distance that is being weighed.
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

  SolverResult measure(const Sampling& sampling) {
    SolverResult result;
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
      if (is_sampling && policy_.allows_balancing) log_.settle(PageMap(memory_.arrays()));
      return seconds;
    };
    result.samples = take_samples({run, cpus_.size(), {}, problem_.steps_at_once}, own);
    if (const std::optional<FetchCounts> now = dispatcher_->counts()) {
      result.blocks = {now->local - counts_before->local, now->global - counts_before->global,
                       now->stolen - counts_before->stolen};
    }
    add_pages(result);
    add_threads(result);
    result.verified = solver_->verify([&](std::size_t steps, bool on_one_thread) {
      dispatcher_->place(solver_->set_up());
      on_one_thread ? dispatcher_->run_on_one_thread(solver_->advance(steps)) : void(work(steps));
    });
    result.findings = solver_->findings();
    return result;
  }

 private:
  void move_to_next_toucher() {
    for (const std::span<std::byte> array : memory_.arrays()) {
      if (const int status = numawise_next_touch(array.data(), array.size(), 0); status != 0)
        throw Error("cannot arm the arrays for next touch: " + errno_text(-status));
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

  void add_pages(SolverResult& result) {
    const PageMap pages(memory_.arrays());
    log_.settle(pages);
    result.pages = pages.census();
    result.remote_share = log_.remote_share();
    result.huge_page_share = huge_page_share(memory_.arrays());
    if (result.pages.reason.empty()) result.migrated_pages = pages.moved_since(*as_made_);
  }

  void add_threads(SolverResult& result) const {
    const std::vector<double>& samples = result.samples.seconds;
    const double seconds = std::accumulate(samples.begin(), samples.end(), 0.0);
    double blocks = 0;
    for (const WorkLog::Thread& thread : log_.threads) blocks += static_cast<double>(thread.blocks);
    for (std::size_t i = 0; i < cpus_.size(); ++i) {
      const double idle = seconds - log_.threads[i].busy_seconds;
      result.threads.push_back({cpus_[i], borders_.is_at_border()[i],
                                static_cast<double>(log_.threads[i].blocks) / blocks,
                                idle / static_cast<double>(samples.size()), idle / seconds});
    }
    if (policy_.schedule == Schedule::weighted) result.border_weight = borders_.border_weight();
  }

  const Problem& problem_;
  const RunPolicy& policy_;
  const CpuList& cpus_;
  SolverMemory memory_;
  std::unique_ptr<Solver> solver_;
  WorkLog log_;
  std::unique_ptr<Dispatcher> dispatcher_;
  BorderWeights borders_;
  std::optional<PageMap> as_made_;
};

}  // namespace

SolverResult run_solver(const Problem& problem, const RunPolicy& policy, const Topology& topology,
                        const CpuList& cpus, const Sampling& sampling) {
  SolverRun run(problem, policy, topology, cpus);
  run.place_pages();
  if (policy.schedule == Schedule::weighted) run.calibrate();
  return run.measure(sampling);
}

double try_solver(const Problem& problem, const Topology& topology, const CpuList& cpus) {
  const RunPolicy policy;
  SolverRun run(problem, policy, topology, cpus);
  run.place_pages();
  double shortest = run.work(problem.steps_at_once);
  // Noise only ever slows a run.
  for (double spent = 0; spent < 0.1 && spent < 200 * shortest;) {
    const double seconds = run.work(problem.steps_at_once);
    shortest = std::min(shortest, seconds);
    spent += seconds;
  }
  return problem.updates_per_step * static_cast<double>(problem.steps_at_once) / shortest;
}

}  // namespace numawise
