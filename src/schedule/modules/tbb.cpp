// The only code that needs oneTBB, so that bench runs where that is not installed.

#include "schedule/tbb_module.hpp"

#ifdef WITH_TBB

#include <tbb/blocked_range3d.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <map>

namespace numawise {
namespace {

std::size_t own_slot() { return static_cast<std::size_t>(tbb::this_task_arena::current_thread_index()); }

class EntryObserver : public tbb::task_scheduler_observer {
 public:
  EntryObserver(tbb::task_arena& arena, void (*on_entry)(void*, std::size_t), void* context)
      : task_scheduler_observer(arena), on_entry_(on_entry), context_(context) {
    observe(true);
  }
  ~EntryObserver() override { observe(false); }
  void on_scheduler_entry(bool /*is_worker*/) override { on_entry_(context_, own_slot()); }

 private:
  void (*on_entry_)(void*, std::size_t);
  void* context_;
};

struct Arena {
  Arena(std::size_t threads, void (*on_entry)(void*, std::size_t), void* context)
      : limit(tbb::global_control::max_allowed_parallelism, threads),
        slots(static_cast<int>(threads)),
        observer(slots, on_entry, context) {}

  tbb::global_control limit;
  tbb::task_arena slots;
  EntryObserver observer;
  std::map<std::size_t, tbb::affinity_partitioner> affinities;
};

void* open_arena(std::size_t threads, void (*on_entry)(void*, std::size_t), void* context) {
  try {
    return new Arena(threads, on_entry, context);
  } catch (const std::exception&) {
    return nullptr;
  }
}

void close_arena(void* arena) { delete static_cast<Arena*>(arena); }

void enter(void* arena, void (*body)(void*), void* context) {
  static_cast<Arena*>(arena)->slots.execute([=] { body(context); });
}

void loop(void* arena, std::size_t number, TbbPartitioner partitioner, const TbbRange& all,
          void (*body)(void*, TbbRange, std::size_t), void* context) {
  using Range = tbb::blocked_range3d<std::size_t>;
  const Range range(all.begin[0], all.end[0], all.begin[1], all.end[1], all.begin[2], all.end[2]);
  const auto work = [=](const Range& part) {
    body(context,
         {{part.pages().begin(), part.rows().begin(), part.cols().begin()},
          {part.pages().end(), part.rows().end(), part.cols().end()}},
         own_slot());
  };
  switch (partitioner) {
    case TbbPartitioner::automatic: return tbb::parallel_for(range, work);
    case TbbPartitioner::affinity:
      return tbb::parallel_for(range, work, static_cast<Arena*>(arena)->affinities[number]);
    case TbbPartitioner::even: return tbb::parallel_for(range, work, tbb::static_partitioner());
    case TbbPartitioner::single_blocks: return tbb::parallel_for(range, work, tbb::simple_partitioner());
  }
}

}  // namespace
}  // namespace numawise

extern "C" const numawise::TbbCalls numawise_tbb{numawise::open_arena, numawise::close_arena, numawise::enter,
                                                 numawise::loop};

#endif
