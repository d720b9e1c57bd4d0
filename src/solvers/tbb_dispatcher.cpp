#include "base/clock.hpp"
#include "base/kernel_calls.hpp"
#include "schedule/tbb.hpp"
#include "solvers/dispatcher.hpp"

namespace numawise {
namespace {

/// As in the paper, pages are placed by the same kind of loop that later works on them.
class TbbDispatcher : public Dispatcher {
 public:
  explicit TbbDispatcher(const Context& context) : Dispatcher(context), team_(cpus_, policy_.is_pinned) {}

 private:
  [[nodiscard]] TbbPartitioner partitioner() const {
    if (policy_.schedule == Schedule::fixed) return TbbPartitioner::even;
    if (policy_.schedule == Schedule::dynamic) return TbbPartitioner::single_blocks;
    return policy_.has_affinity_partitioner ? TbbPartitioner::affinity : TbbPartitioner::automatic;
  }

  double run(const Script& script, bool is_placing, const Afterwards& afterwards) override {
    const Stages stages = stages_of(script);
    const bool has_queues = !is_placing && policy_.schedule == Schedule::queues;
    double seconds = 0;
    team_.run([&] {
      const double start = monotonic_seconds();
      stages.for_each([&](const WorkLog::Stage& stage) {
        const std::size_t loop = stage.phase->loop;
        // The paper has each range enqueue its own blocks. Today's TBB runs such short ranges that a thread
        // would then find little else in the queues.
        if (has_queues) enqueue_all(loop);
        team_.loop(loop, partitioner(), {{}, solver_.loops()[loop].counts},
                   [&](TbbRange part, std::size_t seat) { run_part(stage, part, has_queues, seat); });
        if (stage.phase->afterwards) stage.phase->afterwards();
      });
      seconds = monotonic_seconds() - start;
      // The workers cannot be called by name, so the caller stands in for them.
      for (std::size_t seat = 0; seat < cpus_.size() && afterwards; ++seat) afterwards(seat);
    });
    return seconds;
  }

  void run_part(const WorkLog::Stage& stage, const TbbRange& part, bool has_queues, std::size_t seat) {
    static thread_local const pid_t own_id = own_thread_id();
    const double start = monotonic_seconds();
    const std::array<std::size_t, 3>& counts = solver_.loops()[stage.phase->loop].counts;
    for (std::size_t i = part.begin[0]; i < part.end[0]; ++i) {
      for (std::size_t j = part.begin[1]; j < part.end[1]; ++j) {
        for (std::size_t k = part.begin[2]; k < part.end[2]; ++k) {
          log_.run(stage, has_queues ? queues_.dequeue_for_task() : (i * counts[1] + j) * counts[2] + k,
                   seat);
        }
      }
    }
    log_.threads[seat].busy_seconds += monotonic_seconds() - start;
    log_.threads[seat].id = own_id;
  }

  TbbTeam team_;
};

}  // namespace

std::unique_ptr<Dispatcher> make_tbb_dispatcher(const Dispatcher::Context& context) {
  return std::make_unique<TbbDispatcher>(context);
}

}  // namespace numawise
