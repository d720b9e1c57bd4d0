#include <atomic>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/kernel_calls.hpp"
#include "base/thread_affinity.hpp"
#include "schedule/module.hpp"
#include "schedule/tbb_module.hpp"
#include "solvers/dispatcher.hpp"

namespace numawise {
namespace {

const Module<TbbCalls>& tbb_module() {
  static const auto loaded = Module<TbbCalls>::load("tbb.so", "numawise_tbb", "oneTBB");
  return loaded;
}

/// A oneTBB arena with a slot on each of the CPUs. TBB decides which thread takes a slot, and when. As in the
/// paper, pages are placed by the same kind of loop that later works on them.
class TbbDispatcher : public Dispatcher {
 public:
  explicit TbbDispatcher(const Context& context) : Dispatcher(context) {
    if (!tbb_obstacle().empty()) throw Error(tbb_obstacle(), "use --runtime native");
    arena_ = tbb_->open_arena(cpus_.size(), bind_to_slot, this);
    if (arena_ == nullptr) throw Error("TBB could not be started", "use --runtime native");
  }
  ~TbbDispatcher() override { tbb_->close_arena(arena_); }

 private:
  static void bind_to_slot(void* dispatcher, std::size_t slot) {
    auto& self = *static_cast<TbbDispatcher*>(dispatcher);
    try {
      bind_thread(0, self.policy_.is_pinned ? CpuSet{self.cpus_.at(slot)} : CpuSet(self.cpus_));
    } catch (const std::exception&) {
      self.has_unbound_thread_ = true;
    }
  }

  [[nodiscard]] TbbPartitioner partitioner() const {
    if (policy_.schedule == Schedule::fixed) return TbbPartitioner::even;
    if (policy_.schedule == Schedule::dynamic) return TbbPartitioner::single_blocks;
    return policy_.partitioner == Partitioner::affinity ? TbbPartitioner::affinity
                                                        : TbbPartitioner::automatic;
  }

  double run(const Script& script, bool is_placing, const Afterwards& afterwards) override {
    const Stages stages = stages_of(script);
    const bool has_queues = !is_placing && policy_.schedule == Schedule::queues;
    double seconds = 0;
    auto job = [&] {
      const double start = monotonic_seconds();
      stages.for_each([&](const WorkLog::Stage& stage) {
        const std::size_t loop = stage.phase->loop;
        // The paper has each range enqueue its own blocks. Today's TBB runs such short ranges that a thread
        // would then find little else in the queues.
        if (has_queues) enqueue_all(loop);
        auto body = [&](TbbRange part, std::size_t slot) { run_part(stage, part, has_queues, slot); };
        tbb_->loop(arena_, loop, partitioner(), {{}, solver_.loops()[loop].counts}, call_back<decltype(body)>,
                   &body);
        if (stage.phase->afterwards) stage.phase->afterwards();
      });
      seconds = monotonic_seconds() - start;
      // TBB cannot run something on each of its threads, so this one does it for all.
      for (std::size_t slot = 0; slot < cpus_.size() && afterwards; ++slot) afterwards(slot);
    };
    const CpuSet before = own_affinity();
    tbb_->enter(arena_, call_back<decltype(job)>, &job);
    bind_thread(0, before);
    if (has_unbound_thread_) throw Error("cannot bind TBB's threads to CPUs " + CpuSet(cpus_).to_list());
    return seconds;
  }

  void run_part(const WorkLog::Stage& stage, const TbbRange& part, bool has_queues, std::size_t slot) {
    static thread_local const pid_t own_id = own_thread_id();
    const double start = monotonic_seconds();
    const std::array<std::size_t, 3>& counts = solver_.loops()[stage.phase->loop].counts;
    for (std::size_t i = part.begin[0]; i < part.end[0]; ++i) {
      for (std::size_t j = part.begin[1]; j < part.end[1]; ++j) {
        for (std::size_t k = part.begin[2]; k < part.end[2]; ++k) {
          log_.run(stage, has_queues ? queues_.dequeue_for_task() : (i * counts[1] + j) * counts[2] + k,
                   slot);
        }
      }
    }
    log_.threads[slot].busy_seconds += monotonic_seconds() - start;
    log_.threads[slot].id = own_id;
  }

  const TbbCalls* tbb_ = tbb_module().calls;
  std::atomic<bool> has_unbound_thread_ = false;
  void* arena_ = nullptr;
};

}  // namespace

std::string tbb_obstacle() { return tbb_module().obstacle; }

std::unique_ptr<Dispatcher> make_tbb_dispatcher(const Dispatcher::Context& context) {
  return std::make_unique<TbbDispatcher>(context);
}

}  // namespace numawise
