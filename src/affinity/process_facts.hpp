#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace numawise {

/// What decides, beside pin's options, which remedy helps a process.
struct ProcessFacts {
  bool has_shim = true;
  bool is_forked = false;  ///< Without an exec since.
  /// The first variable that keeps an OpenMP runtime from following pin's places; empty if none.
  std::string openmp_obstacle{};
  bool has_hidden_helpers_off = false;
  /// As numa_maps spells it, such as "bind:2"; empty under first touch.
  std::string memory_policy{};
};

/// Null if the process has ended. It leaves `is_forked` to the caller, and walks no page tables to speak of.
std::optional<ProcessFacts> read_process_facts(pid_t process);

}  // namespace numawise
