#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// One thread on each entry of a CPU list. They sleep between jobs, and the caller sleeps during one.
class Team {
 public:
  using Job = std::function<void(std::size_t member)>;

  /// Throws unless the kernel confirms every thread's mask.
  explicit Team(const CpuList& cpus);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] std::size_t size() const { return threads_.size(); }
  /// The kernel's numbers for the members.
  [[nodiscard]] const std::vector<pid_t>& thread_ids() const { return thread_ids_; }

  /// Runs the job on all members and waits for them. The first exception that one throws is rethrown.
  void run(const Job& job);

  /// Starts the job on all members at one moment. Returns the seconds from the first start to the last end.
  /// Each member goes on to `afterwards` as soon as its own clock has stopped.
  double time(const Job& job, const Job& afterwards = {});

 private:
  Team() = default;
  void serve(std::size_t member);

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable job_done_;
  const Job* job_ = nullptr;
  std::uint64_t jobs_posted_ = 0;
  std::size_t working_ = 0;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
  std::vector<pid_t> thread_ids_;
};

}  // namespace numawise
