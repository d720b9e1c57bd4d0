#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "measure/chain.hpp"
#include "measure/sampling.hpp"
#include "schedule/team.hpp"

namespace numawise {

struct ChasePlan {
  int cpu = 0;
  std::uint64_t size_bytes = 0;
  Placement placement{};
  /// On by default: with small pages, most of a large chain's time would go into page walks.
  HugePages huge_pages = HugePages::on;
  std::size_t line_bytes = 64;

  /// Rounded down to whole lines. Throws if that leaves fewer than two.
  static ChasePlan on(const Topology& topology, int cpu, std::uint64_t size_bytes, Placement placement,
                      HugePages huge_pages);
};

struct ChaseResult {
  Samples samples{};  ///< A step is one load.
  bool verified = false;
  PageCensus pages{};
  Reading huge_page_share{};
  /// What the other threads read meanwhile.
  std::optional<Summary> load_bytes_per_s{};
};

/// One thread follows a chain of pointers, while others may stream through memory of their own.
class Chase {
 public:
  /// `loaders` share another `plan.size_bytes` under the same placement.
  Chase(const ChasePlan& plan, const CpuList& loaders);

  /// The loaders idle for `pause` turns of a loop after each burst; null keeps them asleep.
  ChaseResult measure(Sampling sampling, std::optional<std::size_t> pause = std::nullopt);

 private:
  struct Loader {
    Mapping memory;
    std::size_t next_piece = 0;
    std::uint64_t pieces_read = 0;
    bool sums_are_right = true;
  };

  void load_until_done(Loader& loader, std::size_t pause, const std::atomic<bool>& is_done) const;

  ChasePlan plan_;
  PointerChain chain_;
  std::vector<Loader> loaders_;
  Team team_;
};

/// Two threads pass one cache line back and forth. A step is a round trip.
TimedResult measure_round_trips(int first_cpu, int second_cpu, const Sampling& sampling);

}  // namespace numawise
