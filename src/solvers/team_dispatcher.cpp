// The schedules of runtimes whose threads all run the same code: our own team, and OpenMP.

#include <algorithm>

#include "base/clock.hpp"
#include "base/kernel_calls.hpp"
#include "base/thread_affinity.hpp"
#include "schedule/guided_cursor.hpp"
#include "schedule/openmp.hpp"
#include "schedule/partition.hpp"
#include "schedule/team.hpp"
#include "solvers/block_progress.hpp"
#include "solvers/dispatcher.hpp"

namespace numawise {
namespace {

class TeamDispatcher : public Dispatcher {
 public:
  explicit TeamDispatcher(const Context& context)
      : Dispatcher(context), barrier_(cpus_.size()), patterns_(queues_.domains(), policy_.steal) {
    if (policy_.runtime == Runtime::openmp) {
      openmp_.emplace(cpus_, policy_.is_pinned);
      return;
    }
    native_.emplace(cpus_);
    if (!policy_.is_pinned) native_->run([&](std::size_t) { bind_thread(0, CpuSet(cpus_)); });
  }

  void forget_pages() override {
    Dispatcher::forget_pages();
    patterns_.forget_plans();
  }

  [[nodiscard]] std::optional<FetchCounts> counts() const override {
    return policy_.schedule == Schedule::pattern ? patterns_.counts() : Dispatcher::counts();
  }

 private:
  using Stage = WorkLog::Stage;

  double run(const Script& script, bool is_placing, const Afterwards& afterwards) override {
    const Stages stages = stages_of(script);
    borders_.clear();
    for (const BlockLoop& loop : solver_.loops()) borders_.push_back(weighted_borders(loop.size(), weights));
    std::optional<BlockProgress> progress;
    if (const auto loop = BlockProgress::loop_of(script);
        loop && native_ && !is_placing && has_fixed_shares())
      progress.emplace(solver_.loops()[*loop], borders_[*loop]);
    std::vector<double> starts(cpus_.size());
    std::vector<double> ends(cpus_.size());
    const Team::Job job = [&](std::size_t thread) {
      log_.threads[thread].id = own_thread_id();
      barrier();
      starts[thread] = monotonic_seconds();
      if (progress) {
        run_without_barriers(stages, *progress, thread);
      } else {
        stages.for_each([&](const Stage& stage) { run_stage(stage, is_placing, thread); });
      }
      ends[thread] = monotonic_seconds();
      if (afterwards) afterwards(thread);
    };
    openmp_ ? openmp_->run(job) : native_->run(job);
    return std::ranges::max(ends) - std::ranges::min(starts);
  }

  void barrier() { openmp_ ? OpenMpTeam::barriers(1) : barrier_.arrive_and_wait(); }

  [[nodiscard]] bool has_fixed_shares() const {
    return policy_.schedule == Schedule::fixed || policy_.schedule == Schedule::weighted;
  }

  void run_without_barriers(const Stages& stages, BlockProgress& progress, std::size_t thread) {
    std::uint64_t step = 0;
    const Phase* before = nullptr;
    stages.for_each([&](const Stage& stage) {
      const std::vector<std::size_t>& borders = borders_[stage.phase->loop];
      for (std::size_t block = borders[thread]; block < borders[thread + 1]; ++block) {
        if (before != nullptr) progress.wait(step, *before, *stage.phase, block);
        timed(thread, [&] { log_.run(stage, block, thread); });
        progress.finish(step, block, thread);
      }
      before = stage.phase;
      ++step;
    });
  }

  void run_stage(const Stage& stage, bool is_placing, std::size_t thread) {
    const Schedule schedule = policy_.schedule;
    if (is_placing || has_fixed_shares()) {
      timed(thread, [&] { run_own_share(stage, is_placing && policy_.init == Init::cyclic, thread); });
    } else if (openmp_ && (schedule == Schedule::tasks || schedule == Schedule::queues)) {
      run_openmp_tasks(stage, thread);
    } else if (openmp_ && schedule != Schedule::pattern) {
      const std::vector<std::size_t>& order = plans_[stage.phase->loop].order;
      timed(thread, [&] {
        OpenMpTeam::loop(schedule == Schedule::dynamic ? NUMAWISE_DYNAMIC : NUMAWISE_GUIDED, stage.blocks,
                         [&](std::size_t n) { log_.run(stage, order[n], thread); });
      });
    } else {
      if (thread == 0) offer_blocks(stage);
      barrier();
      timed(thread, [&] { take_until_empty(stage, thread); });
    }
    barrier();
    if (!stage.phase->afterwards) return;
    if (thread == 0) stage.phase->afterwards();
    barrier();
  }

  template <typename Work>
  void timed(std::size_t thread, const Work& work) {
    const double start = monotonic_seconds();
    work();
    log_.threads[thread].busy_seconds += monotonic_seconds() - start;
  }

  void run_own_share(const Stage& stage, bool is_cyclic, std::size_t thread) {
    if (openmp_ && policy_.schedule != Schedule::weighted) {
      return OpenMpTeam::loop(is_cyclic ? NUMAWISE_CYCLIC : NUMAWISE_STATIC, stage.blocks,
                              [&](std::size_t block) { log_.run(stage, block, thread); });
    }
    const std::vector<std::size_t>& borders = borders_[stage.phase->loop];
    const std::size_t end = is_cyclic ? stage.blocks : borders[thread + 1];
    for (std::size_t block = is_cyclic ? thread : borders[thread]; block < end;
         block += is_cyclic ? cpus_.size() : 1)
      log_.run(stage, block, thread);
  }

  /// As in the paper: with queues, a task runs a block from the queue of the thread that runs the task.
  void run_openmp_tasks(const Stage& stage, std::size_t thread) {
    const LoopOrder& plan = plans_[stage.phase->loop];
    const bool has_queues = policy_.schedule == Schedule::queues;
    const auto before = [&](std::size_t n) {
      if (has_queues) queues_.enqueue(plan.order[n], plan.homes[plan.order[n]]);
    };
    OpenMpTeam::tasks(stage.blocks, before, [&](std::size_t n, std::size_t runner) {
      std::optional<std::size_t> block = plan.order[n];
      if (has_queues) block = policy_.steal == Steal::off ? queues_.dequeue() : queues_.dequeue_for_task();
      if (block) timed(runner, [&] { log_.run(stage, *block, runner); });
    });
    // Without stealing, a task that found nothing has left a block behind in another domain.
    if (has_queues && policy_.steal == Steal::off) timed(thread, [&] { take_until_empty(stage, thread); });
  }

  void offer_blocks(const Stage& stage) {
    if (policy_.schedule == Schedule::pattern)
      return patterns_.start(solver_.loops()[stage.phase->loop].pattern, cpus_.size());
    if (policy_.schedule == Schedule::queues) return enqueue_all(stage.phase->loop);
    cursor_.reset(0, stage.blocks);
  }

  void take_until_empty(const Stage& stage, std::size_t thread) {
    if (policy_.schedule == Schedule::queues) {
      while (const auto block = queues_.dequeue()) log_.run(stage, *block, thread);
    } else if (policy_.schedule == Schedule::pattern) {
      while (const auto chunk = patterns_.next(patterns_.domains().of_caller())) {
        for (std::size_t block = chunk->begin; block < chunk->end; ++block) log_.run(stage, block, thread);
      }
    } else {
      const std::vector<std::size_t>& order = plans_[stage.phase->loop].order;
      const std::uint64_t divisor = policy_.schedule == Schedule::guided ? cpus_.size() : UINT64_MAX;
      for (auto chunk = cursor_.take(divisor, 1); chunk.first < chunk.second;
           chunk = cursor_.take(divisor, 1)) {
        for (std::size_t n = chunk.first; n < chunk.second; ++n) log_.run(stage, order[n], thread);
      }
    }
  }

  SpinBarrier barrier_;
  GuidedCursor cursor_;
  PatternScheduler patterns_;
  std::vector<std::vector<std::size_t>> borders_;
  std::optional<Team> native_;
  std::optional<OpenMpTeam> openmp_;
};

}  // namespace

std::unique_ptr<Dispatcher> make_team_dispatcher(const Dispatcher::Context& context) {
  return std::make_unique<TeamDispatcher>(context);
}

}  // namespace numawise
