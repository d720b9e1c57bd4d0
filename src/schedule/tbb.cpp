#include "schedule/tbb.hpp"

#include "base/error.hpp"
#include "base/thread_affinity.hpp"
#include "schedule/module.hpp"

namespace numawise {
namespace {

const Module<TbbCalls>& tbb_module() {
  static const auto loaded = Module<TbbCalls>::load("tbb.so", "numawise_tbb", "oneTBB");
  return loaded;
}

}  // namespace

TbbTeam::TbbTeam(CpuList cpus, bool is_pinned) : cpus_(std::move(cpus)) {
  if (!obstacle().empty()) throw Error(obstacle(), "use --runtime native");
  seat_thread_ = [this, is_pinned](std::size_t seat) {
    try {
      bind_thread(0, is_pinned ? CpuSet{cpus_.at(seat)} : CpuSet(cpus_));
    } catch (const std::exception&) {
      has_misplaced_ = true;
    }
  };
  arena_ = tbb_module().calls->open_arena(cpus_.size(), call_back<decltype(seat_thread_)>, &seat_thread_);
  if (arena_ == nullptr) throw Error("TBB could not be started", "use --runtime native");
}

TbbTeam::~TbbTeam() { tbb_module().calls->close_arena(arena_); }

std::string TbbTeam::obstacle() { return tbb_module().obstacle; }

void TbbTeam::run(std::function<void()> job) {
  const CpuSet before = own_affinity();
  tbb_module().calls->enter(arena_, call_back<decltype(job)>, &job);
  bind_thread(0, before);
  if (has_misplaced_) throw Error("cannot bind TBB's threads to CPUs " + CpuSet(cpus_).to_list());
}

void TbbTeam::loop(std::size_t number, TbbPartitioner partitioner, const TbbRange& all,
                   std::function<void(TbbRange, std::size_t)> body) {
  tbb_module().calls->loop(arena_, number, partitioner, all, call_back<decltype(body)>, &body);
}

}  // namespace numawise
