#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace numawise {

/// What the models need to know about a machine. Cycles are those of one core for one cache line, in double
/// precision with the widest instructions.
struct MachineModel {
  /// The path into a cache from the level outside it.
  struct Link {
    std::string from;  ///< "L2", "memory"
    double read_cycles = 0;
    double write_cycles = 0;
  };

  std::size_t cores = 1;
  std::optional<double> clock_hz{};
  std::optional<double> peak_flops_per_s{};  ///< Of all cores.
  std::optional<double> bytes_per_s{};       ///< Between all cores and memory, write-allocate included.
  /// The cores that share one path to memory, and their bandwidth. Null: all.
  std::optional<std::size_t> domain_cores{};
  std::optional<double> domain_bytes_per_s{};

  std::optional<double> vector_bytes{};
  std::optional<double> load_cycles{};
  std::optional<double> store_cycles{};
  std::optional<double> divide_cycles{};
  std::vector<Link> links{};  ///< Innermost first. The last is from memory.
};

}  // namespace numawise
