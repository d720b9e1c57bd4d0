#include "affinity/rank_shares.hpp"
#include <optional>
#include <utility>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace numawise {
namespace {

using Part = int Core::*;
constexpr std::array<Part, 3> machine_parts{&Core::socket, &Core::numa, &Core::cache};

std::vector<Cores> split_by(const Cores& cores, Part part) {
  std::vector<Cores> parts;
  for (const Core& core : cores) {
    if (parts.empty() || parts.back().back().*part != core.*part) parts.emplace_back();
    parts.back().push_back(core);
  }
  return parts;
}

/// Each part first gets a rank for each of its finest pieces that can all have one. The other ranks go where
/// they get the most cores.
std::vector<std::size_t> ranks_by_part(const Cores& all, const std::vector<Cores>& parts, std::size_t level,
                                       std::size_t ranks) {
  while (level + 1 < machine_parts.size() && split_by(all, machine_parts.at(level + 1)).size() <= ranks)
    ++level;
  std::vector<std::size_t> counts;
  for (const Cores& part : parts) counts.push_back(split_by(part, machine_parts.at(level)).size());
  for (std::size_t given = std::accumulate(counts.begin(), counts.end(), std::size_t{0}); given < ranks;
       ++given) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      if (parts[i].size() * (counts[best] + 1) > parts[best].size() * (counts[i] + 1)) best = i;
    }
    ++counts[best];
  }
  return counts;
}

void spread(const Cores& cores, std::size_t ranks, std::size_t level, std::vector<Cores>& shares) {
  if (level == machine_parts.size()) {
    std::ranges::copy(split_evenly(cores, ranks), std::back_inserter(shares));
    return;
  }
  const std::vector<Cores> parts = split_by(cores, machine_parts.at(level));
  if (ranks < parts.size()) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (i == 0 || i * ranks / parts.size() != (i - 1) * ranks / parts.size()) shares.emplace_back();
      std::ranges::copy(parts[i], std::back_inserter(shares.back()));
    }
    return;
  }
  const std::vector<std::size_t> counts = ranks_by_part(cores, parts, level, ranks);
  for (std::size_t i = 0; i < parts.size(); ++i) spread(parts[i], counts[i], level + 1, shares);
}

void keep_largest(Cores& share, Part part, std::size_t most) {
  std::vector<Cores> parts = split_by(share, part);
  std::ranges::stable_sort(parts, std::greater(), &Cores::size);
  for (std::size_t i = most; i < parts.size(); ++i)
    std::erase_if(share, [&](const Core& core) { return core.*part == parts[i].front().*part; });
}

/// An augmenting path: the rank takes a free core, or one whose owner can move to another.
bool find_core(const std::vector<Cores>& allowed, std::size_t rank, std::map<int, std::size_t>& owners,
               std::set<int>& tried) {
  for (const bool may_displace : {false, true}) {
    for (const Core& core : allowed[rank]) {
      if (owners.contains(core.id) && !(may_displace && tried.insert(core.id).second &&
                                        find_core(allowed, owners[core.id], owners, tried)))
        continue;
      owners[core.id] = rank;
      return true;
    }
  }
  return false;
}

/// The cheapest way found for a place to gain a claim: which claim comes, and what the whole chain of moves
/// costs that ends so. A rank has a claim for each place that it is to get.
struct ClaimArrival {
  std::int64_t cost = 0;
  std::size_t claim = 0;
};

/// For the first claim that has no place yet. It takes a place itself, or displaces a claim that moves on,
/// and so on. No circle of moves gains anything, since the assignment so far is the best, so this ends.
std::vector<std::optional<ClaimArrival>> cheapest_arrivals(const std::vector<PlaceCosts>& ranks,
                                                           const std::vector<std::size_t>& chosen,
                                                           std::size_t places, std::size_t each) {
  std::vector<std::optional<ClaimArrival>> arrivals(places);
  const auto offer = [&](std::size_t claim, std::int64_t cost_so_far) {
    const std::size_t first = claim / each * each;
    const auto held = std::span(chosen).subspan(first, std::min(each, chosen.size() - first));
    bool has_improved = false;
    for (const auto& [place, cost] : ranks[claim / each]) {
      if ((arrivals[place] && arrivals[place]->cost <= cost_so_far + cost) ||
          std::ranges::count(held, place) > 0)
        continue;
      arrivals[place] = ClaimArrival{cost_so_far + cost, claim};
      has_improved = true;
    }
    return has_improved;
  };
  for (bool has_improved = offer(chosen.size(), 0); std::exchange(has_improved, false);) {
    for (std::size_t claim = 0; claim < chosen.size(); ++claim) {
      if (const std::optional<ClaimArrival>& arrival = arrivals[chosen[claim]])
        has_improved |= offer(claim, arrival->cost - ranks[claim / each].at(chosen[claim]));
    }
  }
  return arrivals;
}

}  // namespace

Cores cores_in(const Topology& topology, const CpuSet& cpus) {
  std::map<int, int> cache_of_cpu;
  int caches = 0;
  for (const Cache* cache : topology.last_level_caches()) {
    ++caches;
    for (const int cpu : cache->cpus) cache_of_cpu[cpu] = caches;
  }
  // Parts are numbered as they come, and within the part around them.
  std::map<std::array<int, 3>, int> numbers;
  const auto number = [&](int socket, int numa, int cache) {
    return numbers.try_emplace({socket, numa, cache}, static_cast<int>(numbers.size())).first->second;
  };
  Cores cores;
  for (const int id : topology.in_compact_order(cpus)) {
    const Cpu& cpu = topology.cpu(id);
    if (cores.empty() || cores.back().id != cpu.core)
      cores.push_back({cpu.core,
                       {},
                       cpu.socket,
                       number(cpu.socket, cpu.numa, -1),
                       number(cpu.socket, cpu.numa, cache_of_cpu[id])});
    cores.back().cpus.push_back(id);
  }
  std::ranges::stable_sort(cores, {}, [](const Core& core) {
    return std::array{core.socket, core.numa, core.cache};
  });
  return cores;
}

std::vector<Cores> split_evenly(const Cores& cores, std::size_t ranks) {
  std::vector<Cores> shares(ranks);
  for (std::size_t i = 0; i < cores.size(); ++i) shares[i * ranks / cores.size()].push_back(cores[i]);
  return shares;
}

std::vector<Cores> spread_over_machine(const Cores& cores, std::size_t ranks) {
  std::vector<Cores> shares;
  spread(cores, ranks, 0, shares);
  for (const Part part : machine_parts) {
    const std::size_t most = std::max<std::size_t>(1, split_by(cores, part).size() / ranks);
    for (Cores& share : shares) keep_largest(share, part, most);
  }
  return shares;
}

std::vector<CpuList> deal_cpus(const Cores& cores, std::size_t ranks) {
  // The cores that take one rank more are spread over the machine, and neighbouring ranks stay neighbours.
  std::vector<std::size_t> loads(cores.size());
  std::size_t cpus = 0;
  for (const Core& core : cores) cpus += core.cpus.size();
  for (std::size_t left = ranks; left > 0;) {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < cores.size(); ++i) {
      if (loads[i] < cores[i].cpus.size() || ranks - left >= cpus) open.push_back(i);
    }
    const std::size_t dealt = std::min(left, open.size());
    for (std::size_t i = 0; i < dealt; ++i) ++loads[open[i * open.size() / dealt]];
    left -= dealt;
  }
  std::vector<CpuList> lists;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    for (std::size_t k = 0; k < loads[i]; ++k) lists.push_back({cores[i].cpus[k % cores[i].cpus.size()]});
  }
  return lists;
}

std::vector<Cores> match_cores(const std::vector<Cores>& allowed) {
  std::map<int, std::size_t> owners;
  std::vector<std::size_t> growing(allowed.size());
  std::iota(growing.begin(), growing.end(), 0);
  for (bool is_first_round = true; !growing.empty(); is_first_round = false) {
    std::erase_if(growing, [&](std::size_t rank) {
      std::set<int> tried;
      return !find_core(allowed, rank, owners, tried);
    });
    if (is_first_round && growing.size() < allowed.size()) return {};
  }
  std::vector<Cores> shares(allowed.size());
  for (std::size_t rank = 0; rank < allowed.size(); ++rank)
    std::ranges::copy_if(allowed[rank], std::back_inserter(shares[rank]),
                         [&](const Core& core) { return owners.at(core.id) == rank; });
  return shares;
}

CpuList thread_list(const Cores& cores, std::size_t threads) {
  CpuList list;
  for (std::size_t sibling = 0, before = 1; before != list.size(); ++sibling) {
    before = list.size();
    for (const Core& core : cores) {
      if (sibling < core.cpus.size() && (sibling == 0 || list.size() < threads))
        list.push_back(core.cpus[sibling]);
    }
  }
  return list;
}

std::int64_t cost_of_reaching(const Topology& topology, const CpuSet& cpus, const CpuSet& near_cpus) {
  // What the kernel assumes where the firmware declares nothing.
  constexpr int usual_local_distance = 10;
  constexpr int usual_remote_distance = 20;
  const CpuSet near = near_cpus & topology.online_cpus();
  std::optional<int> distance;
  const NodeSet near_nodes = topology.nodes_of(near);
  for (const int from : topology.nodes_of(cpus)) {
    for (const int to : near_nodes) {
      const int each =
          topology.distance(from, to).value_or(from == to ? usual_local_distance : usual_remote_distance);
      distance = std::min(each, distance.value_or(each));
    }
  }
  IdSet sockets;
  for (const int cpu : near) sockets.insert(topology.cpu(cpu).socket);
  const bool shares_socket =
      std::ranges::any_of(cpus, [&](int cpu) { return sockets.contains(topology.cpu(cpu).socket); });
  const int tie_break = !(near & cpus).empty() ? 0 : shares_socket ? 1 : 2;
  constexpr std::int64_t above_all_tie_breaks = std::int64_t{2} * max_cpus + 1;
  return distance.value_or(usual_remote_distance) * above_all_tie_breaks + tie_break;
}

// A flow of least cost by successive shortest paths, where a place's load outweighs every other cost.
std::vector<std::size_t> assign_evenly(const std::vector<PlaceCosts>& ranks, std::size_t places,
                                       std::size_t each) {
  std::vector<std::size_t> chosen;
  std::vector<std::size_t> loads(places);
  while (chosen.size() < ranks.size() * each) {
    const std::vector<std::optional<ClaimArrival>> arrivals = cheapest_arrivals(ranks, chosen, places, each);
    const auto weight = [&](std::size_t place) { return std::pair(loads[place], arrivals[place]->cost); };
    std::size_t best = places;
    for (std::size_t place = 0; place < places; ++place) {
      if (arrivals[place] && (best == places || weight(place) < weight(best))) best = place;
    }
    ++loads[best];
    while (arrivals[best]->claim < chosen.size()) std::swap(best, chosen[arrivals[best]->claim]);
    chosen.push_back(best);
  }
  return chosen;
}

}  // namespace numawise
