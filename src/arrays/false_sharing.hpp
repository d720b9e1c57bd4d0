#pragma once

#include <set>

#include "arrays/access_record.hpp"
#include "recording/finding.hpp"

namespace numawise {

/// Finds cache lines in which threads write at the same time, each to bytes of its own. It compares each
/// sampled write with the thread's own previous one in that line, and with the latest of another thread.
/// Under false sharing the first is often at the same bytes and the second never. Under true sharing, and
/// when lines just pass from thread to thread, both are equally often.
class FalseSharing {
 public:
  explicit FalseSharing(const Topology& topology);

  void add(const ResolvedAccess& resolved);

  using PlaceFinder = std::function<SourcePlace(CodeAddress)>;
  /// One for each allocation, or for several that share their lines.
  [[nodiscard]] std::vector<Finding> findings(const AccessRecord& record, double wall_seconds,
                                              const PlaceFinder& place_of) const;

 private:
  struct Write {
    double time = -1;  ///< Negative if there is none.
    std::size_t thread = 0;
    std::uint32_t key = 0;
    int cpu = 0;
    std::uint16_t start = 0;  ///< In the line.
    std::uint16_t end = 0;

    [[nodiscard]] bool overlaps(const Write& other) const { return start < other.end && other.start < end; }
  };

  struct Line {
    std::size_t process = 0;
    std::uint64_t number = 0;
    Write first{};   ///< The latest of one thread, which keeps this place while it goes on writing.
    Write second{};  ///< The latest of all other threads.
  };

  /// The writes of one instruction to one allocation.
  struct Tally {
    double seconds = 0;
    std::uint64_t compared = 0;  ///< Those with an earlier write to compare with, of either kind.
    std::uint64_t after_own = 0;
    std::uint64_t at_own_bytes = 0;
    std::uint64_t after_other = 0;
    std::uint64_t at_others_bytes = 0;
    std::set<std::size_t> threads{};           ///< Those that met another.
    std::optional<std::uint32_t> neighbour{};  ///< The lowest other key that it met in a line.

    /// The CPU time at writes to falsely shared lines; 0 unless the evidence is clear.
    [[nodiscard]] double falsely_shared_seconds() const;
  };

  Tally& tally_of(std::uint32_t key, CodeAddress instruction);

  std::uint64_t line_bytes_ = 64;
  std::vector<Line> lines_;  ///< A line pushes out another one with the same hash.
  std::map<std::pair<std::uint32_t, CodeAddress>, Tally> tallies_;
};

}  // namespace numawise
