#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/id_set.hpp"

namespace numawise {

/// The OpenMP runtime's barrier, on threads that we place. The first call of either function loads the
/// runtime, without the variables that would bind or limit its threads; those that choose how it waits stay
/// in force. That changes the environment for a moment, so no other thread may be reading it.
class OpenMpTeam {
 public:
  /// Throws if there is no runtime.
  explicit OpenMpTeam(CpuList cpus);
  OpenMpTeam(const OpenMpTeam&) = delete;
  OpenMpTeam& operator=(const OpenMpTeam&) = delete;
  ~OpenMpTeam();

  /// Why there is no runtime; empty if there is one.
  static std::string obstacle();
  /// "libgomp.so.1"
  static std::string runtime_name();

  /// Throws unless the kernel confirms every thread's mask. The caller is the first thread for that time.
  double time_barriers(std::size_t count, const std::function<void(std::size_t thread)>& afterwards);

 private:
  CpuList cpus_;
};

}  // namespace numawise
