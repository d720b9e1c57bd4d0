#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/id_set.hpp"
#include "schedule/openmp_module.h"

namespace numawise {

/// The OpenMP runtime, on threads that we place. The first use loads it, without the variables that would
/// bind or limit its threads; those that choose how it waits stay in force. That changes the environment for
/// a moment, so no other thread may be reading it.
class OpenMpTeam {
 public:
  using Job = std::function<void(std::size_t)>;

  /// Throws if there is no runtime. Threads that are not pinned share all the CPUs.
  explicit OpenMpTeam(CpuList cpus, bool is_pinned = true);
  OpenMpTeam(const OpenMpTeam&) = delete;
  OpenMpTeam& operator=(const OpenMpTeam&) = delete;
  ~OpenMpTeam();

  /// Why there is no runtime; empty if there is one.
  static std::string obstacle();
  /// "libgomp.so.1"
  static std::string runtime_name();

  /// A parallel region, whose first thread is the caller. Throws unless the kernel confirms every thread's
  /// mask. The job must not throw.
  void run(const Job& job);

  // For all threads inside a job; see NumawiseOpenMp.
  static void barriers(std::size_t count);
  static void loop(NumawiseOpenMpSchedule schedule, std::size_t count, Job body);
  static void tasks(std::size_t count, Job before,
                    std::function<void(std::size_t index, std::size_t thread)> task);

  double time_barriers(std::size_t count, const Job& afterwards);

 private:
  CpuList cpus_;
  bool is_pinned_;
};

}  // namespace numawise
