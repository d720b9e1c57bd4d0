#pragma once

#include "model/profile.hpp"
#include "topology/cache_levels.hpp"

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
  /// What one thread can count on in each cache, innermost first.
  std::vector<CacheLevel> caches{};

  std::string source{};                      ///< Where the figures come from, in words.
  std::optional<std::string> disturbance{};  ///< Of its profile.
};

/// A link's cost is what a plain loop takes longer with its data outside that link than inside.
MachineModel machine_model_of(const Profile& profile);

/// Figures from a data sheet. Widths are bytes in a cycle.
struct GivenFigures {
  std::optional<std::size_t> cores;
  std::optional<double> clock_hz;
  std::optional<double> peak_flops_per_s;
  std::optional<double> flops_per_cycle;  ///< Of one core.
  std::optional<double> bytes_per_s;
  std::optional<double> load_width;
  std::optional<double> store_width;
  std::optional<double> divide_cycles;
  std::vector<double> link_widths;         ///< From L2 on.
  std::vector<std::uint64_t> cache_bytes;  ///< From L1 on.

  bool operator==(const GivenFigures&) const = default;
  [[nodiscard]] bool empty() const { return *this == GivenFigures(); }
};

/// The machine, with those figures in place of its own.
MachineModel with_given_figures(MachineModel machine, const GivenFigures& given);

}  // namespace numawise
