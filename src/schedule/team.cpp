#include "schedule/team.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/kernel_calls.hpp"
#include "base/thread_affinity.hpp"
#include "schedule/barrier.hpp"

namespace numawise {

// Delegating makes the destructor end the threads if the rest throws.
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
  SpinBarrier start_line(size());
  std::vector<double> starts(size());
  std::vector<double> ends(size());
  run([&](std::size_t member) {
    start_line.arrive_and_wait();
    const double start = monotonic_seconds();
    job(member);
    ends[member] = monotonic_seconds();
    starts[member] = start;
    if (afterwards) afterwards(member);
  });
  return std::ranges::max(ends) - std::ranges::min(starts);
}

}  // namespace numawise
