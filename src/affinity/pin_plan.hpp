#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

using Environment = std::map<std::string, std::string>;

Environment current_environment();
std::optional<std::string> variable_in(const Environment& environment, std::string_view name);

/// How a program's threads are to be placed.
struct PinRequest {
  CpuList cpus{};
  /// Pin the main thread at start. Otherwise it keeps the whole list until the first worker appears, so that
  /// runtimes which size themselves by their mask see every CPU.
  bool main_now = false;
  /// Bit i set: the i-th thread created keeps the whole list and uses no entry.
  std::uint64_t skip_mask = 0;
  /// Starts of library file names whose threads get an entry each, or the whole list.
  std::vector<std::string> worker_libraries{};
  std::vector<std::string> helper_libraries{};
  /// The path of a launcher's Channel, in which the shim is to record the threads.
  std::optional<std::string> thread_file{};
  bool can_preload = true;
  /// The path of a Channel through which new threads are to ask for counters.
  std::optional<std::string> counter_file{};
};

/// Everything that pinning changes before exec.
struct PinPlan {
  CpuSet cpus;
  /// Null removes the variable.
  std::map<std::string, std::optional<std::string>> variables{};
};

/// OpenMP runtimes are told their places; the shim at `shim_path` places all other threads.
PinPlan plan_pinning(const PinRequest& request, const Environment& environment, const std::string& shim_path);

/// Hexadecimal, with or without 0x.
std::uint64_t parse_skip_mask(std::string_view mask);

/// OMP_NUM_THREADS; empty if it is unset, or if an outer pin has set it.
std::string users_thread_counts(const Environment& environment);

/// The names of the variables that tell an OpenMP runtime where to put its threads, as far as they are set,
/// and not by an outer pin.
std::vector<std::string> users_binding_variables(const Environment& environment);

/// The threads that a value of OMP_NUM_THREADS asks for over all levels of nesting; 0 if it names none.
std::size_t openmp_threads(std::string_view thread_counts);

/// The value of OMP_PLACES: "{1},{0}".
std::string openmp_places(const CpuList& cpus);

}  // namespace numawise
