// Team, and the ThreadTeam of numawise/team.hpp on top of it.

#include "schedule/team.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/kernel_calls.hpp"
#include "base/thread_affinity.hpp"
#include "include/numawise/team.hpp"
#include "schedule/barrier.hpp"

namespace numawise {

// This delegates to Team(), so that the destructor runs and ends the threads if the body throws.
Team::Team(const CpuList& cpus) : Team() {
  try {
    for (std::size_t member = 0; member < cpus.size(); ++member)
      threads_.emplace_back(&Team::serve, this, member);
  } catch (const std::system_error& error) {
    throw Error(text("cannot start {} threads: {}", cpus.size(), error.what()),
                "use fewer, or raise ulimit -u");
  }
  thread_ids_.resize(cpus.size());
  run([&](std::size_t member) {
    bind_thread(0, {cpus[member]});
    thread_ids_[member] = own_thread_id();
  });
}

Team::~Team() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  job_posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Team::serve(std::size_t member) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t served = 0;; ++served) {
    job_posted_.wait(lock, [&] { return is_closing_ || jobs_posted_ > served; });
    if (is_closing_) return;
    std::exception_ptr failure;
    lock.unlock();
    try {
      (*job_)(member);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--working_ == 0) job_done_.notify_one();
  }
}

void Team::run(const Job& job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  working_ = threads_.size();
  ++jobs_posted_;
  job_posted_.notify_all();
  job_done_.wait(lock, [&] { return working_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

double Team::time(const Job& job, const Job& afterwards) {
  SpinBarrier start_barrier(size());
  std::vector<double> starts(size());
  std::vector<double> ends(size());
  run([&](std::size_t member) {
    start_barrier.arrive_and_wait();
    const double start = monotonic_seconds();
    job(member);
    ends[member] = monotonic_seconds();
    starts[member] = start;
    if (afterwards) afterwards(member);
  });
  return std::ranges::max(ends) - std::ranges::min(starts);
}

struct ThreadTeam::State {
  explicit State(CpuList its_cpus) : barrier(its_cpus.size()), cpus(std::move(its_cpus)), team(cpus) {}

  SpinBarrier barrier;
  CpuList cpus;
  Team team;
};

ThreadTeam::ThreadTeam(const std::vector<int>& cpus) {
  for (const int cpu : cpus) {
    if (cpu < 0 || cpu >= max_cpus) throw Error(text("there is no CPU {}", cpu));
  }
  state_ = std::make_unique<State>(cpus.empty() ? own_affinity().ids() : cpus);
}

ThreadTeam::~ThreadTeam() = default;

const std::vector<int>& ThreadTeam::cpus() const { return state_->cpus; }
void ThreadTeam::run(const std::function<void(std::size_t)>& job) { state_->team.run(job); }
void ThreadTeam::barrier() { state_->barrier.arrive_and_wait(); }

ParallelLoop ThreadTeam::static_loop() {
  return [this](std::size_t count, const auto& part) {
    run([&](std::size_t member) {
      part(static_border(count, member, size()), static_border(count, member + 1, size()));
    });
  };
}

ParallelLoop ThreadTeam::loop_between(std::vector<std::size_t> borders) {
  if (borders.size() != size() + 1 || borders.front() != 0 || !std::ranges::is_sorted(borders))
    throw Error(text("a team of {} needs {} borders that rise from 0", size(), size() + 1));
  return [this, borders = std::move(borders)](std::size_t count, const auto& part) {
    if (count != borders.back()) throw Error(text("the borders end at {}, not at {}", borders.back(), count));
    run([&](std::size_t member) { part(borders[member], borders[member + 1]); });
  };
}

}  // namespace numawise
