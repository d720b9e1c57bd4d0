// Pinned threads for programs without a runtime of their own. Link with -lnumawise; see numawise(3).
#ifndef NUMAWISE_TEAM_HPP
#define NUMAWISE_TEAM_HPP

#include "memory.hpp"

#pragma GCC visibility push(default)
namespace numawise {

/// One thread on each entry of a list of CPUs. They sleep between jobs, and the caller sleeps during one.
class ThreadTeam {
 public:
  /// Throws unless the kernel confirms every thread's mask. Without a list: the CPUs that the caller may use.
  explicit ThreadTeam(const std::vector<int>& cpus = {});
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  [[nodiscard]] const std::vector<int>& cpus() const;
  [[nodiscard]] std::size_t size() const { return cpus().size(); }

  /// Runs the job on all members and waits for them. The first exception that one throws is rethrown.
  void run(const std::function<void(std::size_t member)>& job);
  /// Inside a job: spins until all members have called it. A member that throws first leaves the rest
  /// waiting.
  void barrier();

  /// Equal parts in the order of the members. The team must outlive it.
  ParallelLoop static_loop();
  /// Member m gets borders[m] to borders[m + 1]. They rise from 0 to the count of the loop.
  ParallelLoop loop_between(std::vector<std::size_t> borders);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif
