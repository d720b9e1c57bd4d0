#pragma once

#include <array>

#include "kernels/loop_model.hpp"
#include "model/profile.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {

enum class Overlap {
  none,     ///< The loads from L1 and every transfer add up.
  partial,  ///< L1 serves the core or L2, one at a time. All transfers further out go on meanwhile.
  full,     ///< The longest part decides.
};
inline constexpr std::array overlaps{Overlap::none, Overlap::partial, Overlap::full};
inline constexpr std::array overlap_names{"none", "partial", "full"};
constexpr auto names_of(Overlap /*overlap*/) { return overlap_names; }

/// What the models need to know about a machine. Cycles are those of one core for one cache line, in double
/// precision with the widest instructions.
struct MachineModel {
  /// The path into a cache from the level outside it.
  struct Link {
    std::string from;  ///< "L2", "memory"
    double read_cycles = 0;
    double write_cycles = 0;
    double allocate_cycles = read_cycles;  ///< For the read before a store.

    [[nodiscard]] double cycles(const LineTraffic& lines) const {
      return lines.loaded * read_cycles + lines.allocated * allocate_cycles + lines.written * write_cycles;
    }
  };

  /// What a plain loop with this traffic takes in memory, for one line of each array. That is no sum over its
  /// lines: a core overlaps the misses of several arrays, and memory loses time when it turns to writing.
  struct Mix {
    LineTraffic lines;
    double link_cycles = 0;  ///< The ECM model's transfer from memory.
    double seconds = 0;      ///< With all the cores at work.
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
  std::vector<Link> links{};        ///< Innermost first. The last is from memory.
  std::vector<Mix> mixes{};         ///< Measured ones, by rising number of loads.
  Overlap overlap = Overlap::none;  ///< The rule that those costs go with.
  bool is_overlap_fitted = false;
  /// What one thread can count on in each cache, innermost first.
  std::vector<CacheLevel> caches{};

  std::string source{};                      ///< Where the figures come from, in words.
  std::optional<std::string> disturbance{};  ///< Of its profile.

  /// From the measured mixes that store in the same way. Null if there are none.
  [[nodiscard]] std::optional<Mix> mix_of(const LoopModel& loop) const;
  /// The same machine, with the bandwidth that it has for this loop's mix.
  [[nodiscard]] MachineModel for_loop(const LoopModel& loop) const;
};

/// For so many of the profile's cores, or all. A null `overlap` is the one that fits the profile best.
MachineModel machine_model_of(const Profile& profile, std::optional<std::size_t> cores = std::nullopt,
                              std::optional<Overlap> overlap = std::nullopt);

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
