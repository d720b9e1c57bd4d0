#include "tuning/layouts.hpp"

#include <algorithm>
#include <set>

#include "affinity/rank_layout.hpp"
#include "affinity/rank_shares.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using CoreCounts = std::set<std::size_t>;

/// A list of CPU numbers that is longer than this is harder to read than an expression with domains.
constexpr std::size_t longest_plain_list = 24;

int kind_of_core(const Topology& topology, const Core& core) { return topology.cpu(core.cpus.front()).kind; }

Cores fastest_cores_first(const Topology& topology, const CpuSet& bounds) {
  Cores cores = cores_in(topology, bounds);
  std::ranges::stable_sort(cores, {}, [&](const Core& core) { return kind_of_core(topology, core); });
  return cores;
}

Cores first_cores(const Cores& cores, std::size_t count) {
  return {cores.begin(), cores.begin() + static_cast<std::ptrdiff_t>(count)};
}

std::size_t count_parts(const Cores& cores, int Core::*part) {
  std::set<int> parts;
  for (const Core& core : cores) parts.insert(core.*part);
  return parts.size();
}

std::size_t cores_of_first(const Cores& cores, int Core::*part) {
  return static_cast<std::size_t>(std::ranges::count(cores, cores.front().*part, part));
}

/// `first`, twice that, and so on, and `last`.
CoreCounts doubling(std::size_t first, std::size_t last) {
  CoreCounts counts{last};
  for (std::size_t count = first; count < last; count *= 2) counts.insert(count);
  return counts;
}

/// All of 1 to `last` if they are few, and else about ten of them.
CoreCounts study_steps(std::size_t last) {
  CoreCounts counts = doubling(1, last);
  const std::size_t step = (last + 7) / 8;
  for (std::size_t count = step; count < last; count += step) counts.insert(count);
  return counts;
}

class ThreadLayouts {
 public:
  ThreadLayouts(const Topology& topology, const CpuSet& bounds)
      : topology_(topology), cores_(fastest_cores_first(topology, bounds)) {
    for (const Core& core : cores_) kinds_[kind_of_core(topology, core)].push_back(core);
  }

  std::vector<Layout> all() && {
    const std::size_t node = cores_of_first(cores_, &Core::numa);
    const std::size_t socket = cores_of_first(cores_, &Core::socket);
    CoreCounts compact = doubling(1, node);
    compact.merge(doubling(node, cores_.size()));
    compact.insert({cores_of_first(cores_, &Core::cache), socket, (3 * cores_.size() + 3) / 4});
    for (const auto& [kind, cores] : kinds_) {
      if (kinds_.size() > 1) add_with_smt(cores, text("kind K{}", kind));
    }
    for (const std::size_t count : compact) add(first_cores(cores_, count), 1, "");
    add_scattered(kinds_.begin()->second);
    for (const std::size_t count : {std::size_t{1}, node, socket, cores_.size()})
      add_with_smt(first_cores(cores_, count), "");
    std::ranges::stable_sort(layouts_, {}, [](const Layout& each) { return each.lists.front().size(); });
    return std::move(layouts_);
  }

 private:
  /// Each domain gets as many threads as the others, since the fullest would set the pace.
  void add_scattered(const Cores& cores) {
    CoreCounts counts = doubling(count_parts(cores, &Core::numa), cores.size());
    counts.insert({count_parts(cores, &Core::socket), count_parts(cores, &Core::cache),
                   (cores.size() + 1) / 2, (3 * cores.size() + 3) / 4});
    for (const std::size_t count : counts) {
      std::map<int, int> threads_by_cache;
      for (const Cores& share : spread_over_machine(cores, count)) ++threads_by_cache[share.front().cache];
      // The first cores of each cache make a shorter list.
      Cores chosen;
      for (const Core& core : cores) {
        if (threads_by_cache[core.cache]-- > 0) chosen.push_back(core);
      }
      add(chosen, 1, "scattered");
    }
  }

  void add_with_smt(const Cores& cores, const std::string& manner) {
    std::size_t siblings = 1;
    for (const Core& core : cores) siblings = std::max(siblings, core.cpus.size());
    for (const std::size_t count : doubling(1, siblings))
      add(cores, count, count == 1 ? manner : text("{}{}SMT", manner, manner.empty() ? "" : ", "));
  }

  /// Leaves out a layout that loads each cache just as an earlier one does.
  void add(const Cores& cores, std::size_t threads_per_core, const std::string& manner) {
    CpuList cpus;
    Load load;
    for (const Core& core : cores) {
      const std::size_t threads = std::min(threads_per_core, core.cpus.size());
      cpus.insert(cpus.end(), core.cpus.begin(), core.cpus.begin() + static_cast<std::ptrdiff_t>(threads));
      load.insert({core.cache, kind_of_core(topology_, core), threads});
    }
    if (loads_.insert(load).second) layouts_.push_back({{cpus}, manner});
  }

  using Load = std::multiset<std::tuple<int, int, std::size_t>>;

  const Topology& topology_;
  Cores cores_;
  std::map<int, Cores> kinds_;
  std::set<Load> loads_;
  std::vector<Layout> layouts_;
};

/// "P:0-6:2,9"
std::string physical_list(const CpuList& cpus) {
  std::vector<std::string> parts;
  for (std::size_t first = 0; first < cpus.size();) {
    const int step = first + 1 < cpus.size() ? cpus[first + 1] - cpus[first] : 0;
    std::size_t last = first;
    while (step > 0 && last + 1 < cpus.size() && cpus[last + 1] - cpus[last] == step) ++last;
    if (step > 1 && last < first + 2) last = first;
    parts.push_back(last == first ? std::to_string(cpus[first])
                    : step == 1   ? text("{}-{}", cpus[first], cpus[last])
                                  : text("{}-{}:{}", cpus[first], cpus[last], step));
    first = last + 1;
  }
  return text("P:{}", join(parts, ","));
}

/// The first of `spellings` for which `means_the_same` holds, or else `plain`. Domains count allowed CPUs
/// only, so inside a job they would mean something else in the next shell.
template <typename Test>
std::string shorter_spelling(const std::string& plain, const std::vector<std::string>& spellings,
                             const Topology& topology, const Test& means_the_same) {
  if (plain.size() <= longest_plain_list || topology.allowed_cpus() != topology.online_cpus()) return plain;
  for (const std::string& spelling : spellings) {
    try {
      if (means_the_same(spelling)) return spelling;
    } catch (const Error&) {
      continue;  // It does not fit this machine.
    }
  }
  return plain;
}

}  // namespace

CpuList Layout::cpus() const {
  CpuList all;
  for (const CpuList& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::vector<Layout> thread_layouts(const Topology& topology, const CpuSet& bounds) {
  return ThreadLayouts(topology, bounds).all();
}

Layout rank_layout(const Topology& topology, const CpuSet& bounds, std::size_t ranks, std::size_t threads) {
  Layout layout{plan_ranks({RankLayout::parse("auto"), std::vector(ranks, bounds), threads}, topology)};
  for (const CpuList& list : layout.lists) threads = std::min(threads, list.size());
  for (CpuList& list : layout.lists) list.resize(threads);
  if (topology.cores_of(CpuSet(layout.cpus())).size() < ranks * threads) layout.manner = "SMT";
  return layout;
}

std::vector<Layout> rank_layouts(const Topology& topology, const CpuSet& bounds) {
  const Cores cores = cores_in(topology, bounds);
  CoreCounts counts = doubling(count_parts(cores, &Core::numa), cores.size());
  counts.insert(
      {1, count_parts(cores, &Core::socket), count_parts(cores, &Core::cache), (cores.size() + 1) / 2});
  // pin lets ranks share a core only if they outnumber all the cores that the launcher gives them.
  if (bounds == topology.allowed_cpus()) counts.insert(bounds.size());
  std::vector<Layout> layouts;
  for (const std::size_t ranks : counts) {
    const std::size_t share = std::max<std::size_t>(cores.size() / ranks, 1);
    for (const std::size_t threads : CoreCounts{1, (share + 1) / 2, share, bounds.size() / ranks}) {
      Layout layout = rank_layout(topology, bounds, ranks, threads);
      if (layouts.empty() || layouts.back().lists != layout.lists) layouts.push_back(std::move(layout));
    }
  }
  std::ranges::stable_sort(layouts, {}, [](const Layout& each) { return each.cpus().size(); });
  return layouts;
}

std::vector<Layout> scaling_layouts(const Topology& topology, const CpuSet& bounds, bool has_rank_per_core) {
  Cores cores = fastest_cores_first(topology, bounds);
  std::map<int, std::size_t> order;
  for (const Core& core : cores) order.try_emplace(core.numa, order.size());
  std::ranges::stable_sort(cores, {}, [&](const Core& core) { return order[core.numa]; });
  CoreCounts counts = study_steps(cores_of_first(cores, &Core::numa));
  for (const std::size_t domains : study_steps(order.size()))
    counts.insert(static_cast<std::size_t>(
        std::ranges::count_if(cores, [&](const Core& core) { return order[core.numa] < domains; })));
  std::vector<Layout> layouts;
  for (const std::size_t count : counts) {
    Layout& layout = layouts.emplace_back();
    for (const Core& core : first_cores(cores, count)) {
      if (has_rank_per_core || layout.lists.empty()) layout.lists.emplace_back();
      layout.lists.back().push_back(core.cpus.front());
    }
  }
  return layouts;
}

std::string cpu_expression_for(const CpuList& cpus, const Topology& topology) {
  const std::size_t count = cpus.size();
  std::vector<std::string> spellings{text("E:N:{}", count), text("N:0-{}", count - 1)};
  for (const char letter : {'M', 'C'}) spellings.push_back(text("{}:cbalanced:{}", letter, count));
  return shorter_spelling(physical_list(cpus), spellings, topology, [&](const std::string& spelling) {
    return select_cpus(parse_cpu_expression(spelling), topology, false).cpus == cpus;
  });
}

std::string rank_expression_for(const Layout& layout, const Topology& topology) {
  const std::size_t ranks = layout.lists.size();
  std::vector<std::string> lists;
  for (const CpuList& list : layout.lists) lists.push_back(physical_list(list));
  if (ranks == 1) lists.emplace_back();  // Only an underscore marks it as a list for each rank.
  const Cores cores = cores_in(topology, topology.allowed_cpus());
  std::vector<std::string> spellings;
  for (const auto& [letter, domains] : {std::pair('M', count_parts(cores, &Core::numa)),
                                        {'C', count_parts(cores, &Core::cache)},
                                        {'S', count_parts(cores, &Core::socket)},
                                        {'N', 1}}) {
    if (ranks % domains == 0)
      spellings.push_back(text("{}:{}:{}", letter, ranks / domains, layout.lists.front().size()));
  }
  return shorter_spelling(join(lists, "_"), spellings, topology, [&](const std::string& spelling) {
    return plan_ranks({RankLayout::parse(spelling), std::vector(ranks, topology.allowed_cpus())}, topology) ==
           layout.lists;
  });
}

}  // namespace numawise
