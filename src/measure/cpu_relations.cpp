#include "measure/cpu_relations.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/format.hpp"

namespace numawise {
namespace {

struct RelationWords {
  const char* name;
  const char* pair;
};

const RelationWords& words_for(Relation relation) {
  static constexpr auto words =
      std::to_array<RelationWords>({{"same-cpu", "CPU twice"},
                                    {"smt-siblings", "SMT siblings"},
                                    {"shared-cache", "two cores that share a cache"},
                                    {"same-socket", "socket with cores that share no cache"},
                                    {"other-socket", "second socket"}});
  return words.at(static_cast<std::size_t>(relation));
}

}  // namespace

std::string name_of(Relation relation) { return words_for(relation).name; }

std::vector<CpuPlace> places_of(const Topology& topology, const CpuList& cpus) {
  std::map<int, int> caches;
  for (const Cache* cache : topology.last_level_caches()) {
    for (const int id : cache->cpus) caches[id] = *cache->cpus.begin();
  }
  std::vector<CpuPlace> places;
  for (const int id : cpus) {
    const Cpu& cpu = topology.cpu(id);
    places.push_back({id, cpu.core, caches.contains(id) ? caches[id] : -1 - cpu.core, cpu.numa, cpu.socket});
  }
  return places;
}

Relation relation_of(const CpuPlace& a, const CpuPlace& b) {
  if (a.cpu == b.cpu) return Relation::same_cpu;
  if (a.core == b.core) return Relation::smt_siblings;
  if (a.socket != b.socket) return Relation::other_socket;
  return a.cache == b.cache ? Relation::shared_cache : Relation::same_socket;
}

CpuList first_pair(const Topology& topology, const CpuList& cpus, Relation relation) {
  const std::vector<CpuPlace> places = places_of(topology, cpus);
  for (std::size_t a = 0; a < places.size(); ++a) {
    for (std::size_t b = a + 1; b < places.size(); ++b) {
      if (relation_of(places[a], places[b]) == relation) return {cpus[a], cpus[b]};
    }
  }
  return {};
}

std::string why_no_pair(const Topology& topology, Relation relation) {
  const bool exists = !first_pair(topology, topology.online_cpus().ids(), relation).empty();
  return text("{} no {}", exists ? "the chosen CPUs include" : "this machine has", words_for(relation).pair);
}

CpuList one_per_core(const Topology& topology, const CpuList& cpus) {
  CpuList firsts;
  IdSet cores;
  for (const int id : cpus) {
    if (!cores.contains(topology.cpu(id).core)) firsts.push_back(id);
    cores.insert(topology.cpu(id).core);
  }
  return firsts;
}

CpuList largest_group(const Topology& topology, const CpuList& cpus, int CpuPlace::*part) {
  const std::vector<CpuPlace> places = places_of(topology, cpus);
  std::map<int, CpuList> groups;
  for (const CpuPlace& place : places) groups[place.*part].push_back(place.cpu);
  const auto best =
      std::ranges::max_element(places, {}, [&](const CpuPlace& s) { return groups[s.*part].size(); });
  return best == places.end() ? CpuList() : groups[(*best).*part];
}

}  // namespace numawise
