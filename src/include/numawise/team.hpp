// A team of pinned threads, for programs that use neither OpenMP nor TBB. Link with -lnumawise; see
// numawise(3).
#ifndef NUMAWISE_TEAM_HPP
#define NUMAWISE_TEAM_HPP

#include "memory.hpp"

#pragma GCC visibility push(default)
namespace numawise {

/// Runs one thread on each CPU of a list. The threads are called members. They sleep between jobs, and the
/// calling thread sleeps while a job runs.
class ThreadTeam {
 public:
  /// Starts and pins the members, and throws if Linux does not confirm that each is on its CPU. An empty list
  /// means all CPUs that the caller may use.
  explicit ThreadTeam(const std::vector<int>& cpus = {});
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  [[nodiscard]] const std::vector<int>& cpus() const;
  [[nodiscard]] std::size_t size() const { return cpus().size(); }

  /// Runs the job on all members, and waits until they have finished. If members throw, it rethrows the first
  /// exception.
  void run(const std::function<void(std::size_t member)>& job);
  /// Call this inside a job. It spins until all members have called it. If a member throws before it gets
  /// here, the others keep waiting.
  void barrier();

  /// Returns a loop that gives the members equal parts, in order. The team must outlive the loop.
  ParallelLoop static_loop();
  /// Returns a loop that gives member m the elements from borders[m] up to borders[m + 1]. The borders must
  /// rise from 0 to the loop's number of elements.
  ParallelLoop loop_between(std::vector<std::size_t> borders);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif
