#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "base/id_set.hpp"
#include "schedule/tbb_module.hpp"

namespace numawise {

/// A oneTBB arena with one seat on each of some CPUs. TBB decides which thread takes a seat, and when.
class TbbTeam {
 public:
  /// Throws if there is no TBB. Threads that are not pinned share all the CPUs.
  TbbTeam(CpuList cpus, bool is_pinned);
  TbbTeam(const TbbTeam&) = delete;
  TbbTeam& operator=(const TbbTeam&) = delete;
  ~TbbTeam();

  /// Why there is no TBB; empty if there is.
  static std::string obstacle();

  /// Runs the job, which must not throw, on the caller in seat 0. Throws if a thread could not be placed.
  void run(std::function<void()> job);
  /// Inside a job; see TbbCalls.
  void loop(std::size_t number, TbbPartitioner partitioner, const TbbRange& all,
            std::function<void(TbbRange part, std::size_t seat)> body);

 private:
  CpuList cpus_;
  std::function<void(std::size_t)> seat_thread_;
  std::atomic<bool> has_misplaced_ = false;
  void* arena_ = nullptr;
};

}  // namespace numawise
