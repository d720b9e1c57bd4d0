#include "affinity/gpu_assignment.hpp"

#include <optional>
#include <utility>

namespace numawise {
namespace {

/// The cheapest way found for a place to gain a rank: which rank comes, and what the whole chain of moves
/// costs that ends so.
struct RankArrival {
  std::int64_t cost = 0;
  std::size_t rank = 0;
};

/// For the first rank that has no place yet. It takes a place itself, or displaces a rank that moves on, and
/// so on. No circle of moves gains anything, since the assignment so far is the best, so this ends.
std::vector<std::optional<RankArrival>> cheapest_arrivals(const std::vector<PlaceCosts>& ranks,
                                                          const std::vector<std::size_t>& chosen,
                                                          std::size_t places) {
  std::vector<std::optional<RankArrival>> arrivals(places);
  for (const auto& [place, cost] : ranks[chosen.size()]) arrivals[place] = RankArrival{cost, chosen.size()};
  for (bool has_improved = true; std::exchange(has_improved, false);) {
    for (std::size_t rank = 0; rank < chosen.size(); ++rank) {
      if (!arrivals[chosen[rank]]) continue;
      const std::int64_t after_leaving = arrivals[chosen[rank]]->cost - ranks[rank].at(chosen[rank]);
      for (const auto& [place, cost] : ranks[rank]) {
        if (arrivals[place] && arrivals[place]->cost <= after_leaving + cost) continue;
        arrivals[place] = RankArrival{after_leaving + cost, rank};
        has_improved = true;
      }
    }
  }
  return arrivals;
}

}  // namespace

// A flow of least cost by successive shortest paths, where a place's load outweighs every other cost.
std::vector<std::size_t> assign_evenly(const std::vector<PlaceCosts>& ranks, std::size_t places) {
  std::vector<std::size_t> chosen;
  std::vector<std::size_t> loads(places);
  while (chosen.size() < ranks.size()) {
    const std::vector<std::optional<RankArrival>> arrivals = cheapest_arrivals(ranks, chosen, places);
    const auto weight = [&](std::size_t place) { return std::pair(loads[place], arrivals[place]->cost); };
    std::size_t best = ranks[chosen.size()].begin()->first;
    for (std::size_t place = 0; place < places; ++place) {
      if (arrivals[place] && weight(place) < weight(best)) best = place;
    }
    ++loads[best];
    while (arrivals[best]->rank < chosen.size()) std::swap(best, chosen[arrivals[best]->rank]);
    chosen.push_back(best);
  }
  return chosen;
}

}  // namespace numawise
