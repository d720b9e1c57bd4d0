#include "affinity/rank_layout.hpp"

#include <algorithm>

#include "affinity/domains.hpp"
#include "affinity/rank_shares.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

void allow_only(Topology& topology, const CpuSet& cpus) {
  for (Cpu& cpu : topology.cpus) cpu.allowed = cpus.contains(cpu.id);
}

class RankPlanner {
 public:
  RankPlanner(const RankRequest& request, Topology topology)
      : request_(request), topology_(std::move(topology)) {
    const CpuSet online = topology_.online_cpus();
    for (std::size_t rank = 0; rank < request.masks.size(); ++rank) {
      const CpuSet mask = request.masks[rank] & online;
      if (mask.empty())
        throw misfit(text("local rank {} has no CPU", rank), "start it on CPUs that are online");
      std::vector<std::size_t>& group = groups_[mask.ids()];
      if (group.empty()) all_ = all_ | mask;
      group.push_back(rank);
    }
  }

  std::vector<CpuList> operator()(const RankLayout::Automatic& /*form*/) {
    if (masks_overlap()) {
      std::vector<Cores> allowed;
      for (const CpuSet& mask : request_.masks) allowed.push_back(cores_in(topology_, mask));
      if (const std::vector<Cores> shares = match_cores(allowed); !shares.empty())
        return thread_lists(shares);
    }
    std::vector<CpuList> lists = by_group([&](const CpuSet& mask, std::size_t ranks) {
      const Cores cores = cores_in(topology_, mask);
      return ranks <= cores.size() ? thread_lists(spread_over_machine(cores, ranks))
                                   : crowded(cores, ranks, "the allowed set");
    });
    separate_overlapping_groups(lists);
    return lists;
  }

  std::vector<CpuList> operator()(const RankLayout::PerDomain& form) {
    std::vector<CpuList> lists = by_group([&](const CpuSet& mask, std::size_t ranks) {
      allow_only(topology_, mask);
      std::vector<CpuList> places;
      std::vector<Domain> domains = list_domains(topology_);
      std::erase_if(domains,
                    [&](const Domain& each) { return each.letter != form.letter || each.compact.empty(); });
      if (form.letter == 'G') domains = separate_gpu_domains(domains, (ranks + form.ranks - 1) / form.ranks);
      for (const Domain& domain : domains) {
        if (places.size() < ranks) std::ranges::copy(places_in(domain, form), std::back_inserter(places));
      }
      if (places.size() >= ranks) return places;
      throw misfit(text("it has room for {} on CPUs {}, but there are {}", count_of(places.size(), "rank"),
                        mask.to_list(), ranks),
                   "start fewer ranks on each machine, or use auto");
    });
    refuse_shared_cores(lists);
    return lists;
  }

  std::vector<CpuList> operator()(const std::vector<CpuExpression>& expressions) {
    if (expressions.size() < request_.masks.size()) {
      throw misfit(text("it has {} for {}", count_of(expressions.size(), "expression"),
                        count_of(request_.masks.size(), "rank")),
                   "give one for each rank on a machine");
    }
    allow_only(topology_, all_);
    std::vector<CpuList> lists;
    for (const CpuSet& mask : request_.masks) {
      const std::size_t rank = lists.size();
      lists.push_back(select_cpus(expressions[rank], topology_, request_.oversubscribe).cpus);
      if (mask.includes(CpuSet(lists.back()))) continue;
      throw misfit(text("it gives local rank {} CPUs {}, but the launcher has bound it to {}", rank,
                        CpuSet(lists.back()).to_list(), mask.to_list()),
                   "name CPUs among those");
    }
    refuse_shared_cores(lists);
    return lists;
  }

 private:
  [[nodiscard]] Error misfit(const std::string& cause, const std::string& remedy) const {
    return Error(text("the layout {} does not fit: {}", quote(request_.layout.source), cause), remedy);
  }

  [[nodiscard]] std::vector<CpuList> thread_lists(const std::vector<Cores>& shares) const {
    std::vector<CpuList> lists;
    for (const Cores& share : shares) lists.push_back(thread_list(share, request_.wanted_threads));
    return lists;
  }

  /// GPUs with the same nearest cores divide those among them, but into no more parts than are `wanted`. Then
  /// the GPUs that one rank is to get are joined.
  [[nodiscard]] std::vector<Domain> separate_gpu_domains(std::vector<Domain> gpus, std::size_t wanted) const {
    std::vector<Domain> separate;
    for (auto first = gpus.begin(); first != gpus.end();) {
      const CpuList near = first->compact;
      const auto end =
          std::stable_partition(first, gpus.end(), [&](const Domain& gpu) { return gpu.compact == near; });
      const Cores cores = cores_in(topology_, CpuSet(near));
      const std::size_t parts =
          std::min({static_cast<std::size_t>(end - first), wanted * request_.gpus_per_rank, cores.size()});
      for (const Cores& share : split_evenly(cores, parts))
        separate.push_back({'G', (first++)->name, thread_list(share, max_cpus), {}});
      first = end;
    }
    std::vector<Domain> joined;
    for (std::size_t i = 0; i < separate.size(); ++i) {
      if (i % request_.gpus_per_rank == 0) joined.push_back({'G', separate[i].name, {}, {}});
      std::ranges::copy(separate[i].compact, std::back_inserter(joined.back().compact));
    }
    return joined;
  }

  [[nodiscard]] bool masks_overlap() const {
    std::size_t cores = 0;
    for (const auto& group : groups_) cores += cores_in(topology_, CpuSet(group.first)).size();
    return cores > cores_in(topology_, all_).size();
  }

  /// Ranks with the same mask are planned together.
  template <typename Plan>
  std::vector<CpuList> by_group(const Plan& plan) {
    std::vector<CpuList> lists(request_.masks.size());
    for (const auto& [mask, ranks] : groups_) {
      const std::vector<CpuList> places = plan(CpuSet(mask), ranks.size());
      for (std::size_t i = 0; i < ranks.size(); ++i) lists[ranks[i]] = places[i];
    }
    return lists;
  }

  /// Groups whose masks overlap may have chosen the same CPU. Then their ranks get one CPU each, all
  /// together.
  void separate_overlapping_groups(std::vector<CpuList>& lists) const {
    std::map<int, std::size_t> groups_on;
    CpuList chosen;
    for (const auto& [mask, ranks] : groups_) {
      for (const int cpu : mask) ++groups_on[cpu];
      CpuSet used;
      for (const std::size_t rank : ranks) used = used | CpuSet(lists[rank]);
      chosen.insert(chosen.end(), used.begin(), used.end());
    }
    if (repeated_cpus(chosen).empty()) return;
    std::vector<std::size_t> movers;
    std::vector<PlaceCosts> costs;
    for (const auto& [mask, ranks] : groups_) {
      if (std::ranges::none_of(mask, [&](int cpu) { return groups_on[cpu] > 1; })) continue;
      PlaceCosts cores_first;
      for (const int cpu : mask) cores_first[topology_.positions.at(cpu)] = topology_.cpu(cpu).thread;
      movers.insert(movers.end(), ranks.begin(), ranks.end());
      costs.resize(movers.size(), cores_first);
    }
    const std::vector<std::size_t> places = assign_evenly(costs, topology_.cpus.size());
    for (std::size_t i = 0; i < movers.size(); ++i) lists[movers[i]] = {topology_.cpus[places[i]].id};
  }

  [[nodiscard]] std::vector<CpuList> crowded(const Cores& cores, std::size_t ranks,
                                             const std::string& where) const {
    const CpuList cpus = thread_list(cores, max_cpus);
    if (ranks <= cpus.size() || request_.oversubscribe) return deal_cpus(cores, ranks);
    throw misfit(text("{} ranks would share the {} of {} ({})", ranks, count_of(cpus.size(), "CPU"), where,
                      CpuSet(cpus).to_list()),
                 "start fewer ranks, or add --oversubscribe");
  }

  [[nodiscard]] std::vector<CpuList> places_in(const Domain& domain,
                                               const RankLayout::PerDomain& form) const {
    const Cores cores = cores_in(topology_, CpuSet(domain.compact));
    std::vector<CpuList> places;
    if (form.ranks > cores.size()) places = crowded(cores, form.ranks, domain.name);
    for (const Cores& share : places.empty() ? split_evenly(cores, form.ranks) : std::vector<Cores>())
      places.push_back(thread_list(share, form.threads.value_or(request_.wanted_threads)));
    for (CpuList& place : places) {
      const std::size_t room = place.size();
      if (form.threads > room && !request_.oversubscribe) {
        throw misfit(
            text("{} leaves a rank {} for {} threads", domain.name, count_of(room, "CPU"), *form.threads),
            "use fewer threads or ranks, or add --oversubscribe");
      }
      while (place.size() < form.threads) place.push_back(place[place.size() % room]);
      place.resize(form.threads.value_or(room));
    }
    return places;
  }

  /// Ranks may be SMT siblings only where they outnumber the cores.
  void refuse_shared_cores(const std::vector<CpuList>& lists) const {
    const bool is_crowded = lists.size() > cores_in(topology_, all_).size();
    std::map<int, std::size_t> owners;
    for (std::size_t rank = 0; rank < lists.size() && !request_.oversubscribe; ++rank) {
      for (const int cpu : lists[rank]) {
        const std::size_t owner =
            owners.try_emplace(is_crowded ? cpu : topology_.cpu(cpu).core, rank).first->second;
        if (owner == rank) continue;
        throw misfit(text("local ranks {} and {} would share {}CPU {}", owner, rank,
                          is_crowded ? "" : "the core of ", cpu),
                     "change it, or add --oversubscribe");
      }
    }
  }

  const RankRequest& request_;
  Topology topology_;
  std::map<std::vector<int>, std::vector<std::size_t>> groups_;
  CpuSet all_;
};

}  // namespace

RankLayout RankLayout::parse(std::string_view source) {
  RankLayout layout{std::string(trim(source))};
  if (equal_ignoring_case(layout.source, "auto")) return layout;
  if (source.find('_') != std::string_view::npos) {
    std::vector<CpuExpression> expressions;
    if (source.ends_with('_')) source.remove_suffix(1);
    for (const std::string_view each : split(source, '_')) expressions.push_back(parse_cpu_expression(each));
    layout.form = expressions;
    return layout;
  }
  const std::vector<std::string_view> fields = split(source, ':');
  const std::string letter = upper(trim(fields.front()));
  std::vector<std::size_t> counts;
  for (std::size_t i = 1; i < fields.size(); ++i) counts.push_back(to_unsigned(trim(fields[i])).value_or(0));
  if (letter.size() != 1 || letter.find_first_of("NSDCMG") != 0 || counts.empty() || counts.size() > 2 ||
      std::ranges::min(counts) == 0 || std::ranges::max(counts) > max_cpus) {
    throw Error(
        "bad layout " + quote(source),
        "use auto; N, S, D, C, M or G with :RANKS[:THREADS], as in S:1:4; or CPU expressions joined by _");
  }
  layout.form = PerDomain{letter.front(), counts.front(),
                          counts.size() > 1 ? std::optional(counts.back()) : std::nullopt};
  return layout;
}

std::vector<CpuList> plan_ranks(const RankRequest& request, Topology topology) {
  return std::visit(RankPlanner(request, std::move(topology)), request.layout.form);
}

}  // namespace numawise
