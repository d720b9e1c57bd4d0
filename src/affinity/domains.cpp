#include "affinity/domains.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "report/json_mapping.hpp"

namespace numawise {
namespace {

class DomainBuilder {
 public:
  explicit DomainBuilder(const Topology& topology) : topology_(topology) {}

  void add(char letter, const CpuSet& members) {
    std::vector<const Cpu*> cpus;
    for (const int id : topology_.in_compact_order(members)) {
      if (topology_.cpu(id).allowed) cpus.push_back(&topology_.cpu(id));
    }

    // A thread's rank counts allowed siblings only: a core whose first thread is taken is still a core.
    std::vector<CpuList> by_rank;
    Domain domain{letter, letter == 'N' ? "N" : text("{}{}", letter, counts_[letter]++), {}, {}};
    for (std::size_t i = 0, rank = 0; i < cpus.size(); ++i) {
      rank = i > 0 && cpus[i]->core == cpus[i - 1]->core ? rank + 1 : 0;
      if (rank == by_rank.size()) by_rank.emplace_back();
      by_rank[rank].push_back(cpus[i]->id);
      domain.compact.push_back(cpus[i]->id);
    }
    for (const CpuList& ids : by_rank)
      domain.cores_first.insert(domain.cores_first.end(), ids.begin(), ids.end());
    domains_.push_back(std::move(domain));
  }

  void add_each(char letter, const std::map<int, CpuList>& groups) {
    for (const auto& group : groups) add(letter, CpuSet(group.second));
  }

  std::vector<Domain> finish() && { return std::move(domains_); }

 private:
  const Topology& topology_;
  std::map<char, int> counts_;
  std::vector<Domain> domains_;
};

}  // namespace

std::vector<Domain> list_domains(const Topology& topology) {
  DomainBuilder builder(topology);
  builder.add('N', topology.online_cpus());
  builder.add_each('S', topology.cpus_by(&Cpu::socket));
  builder.add_each('D', topology.cpus_by(&Cpu::die));
  for (const Cache* cache : topology.last_level_caches()) builder.add('C', cache->cpus);
  for (const NumaNode& node : topology.nodes) {
    if (!node.cpus.empty()) builder.add('M', node.cpus);
  }
  builder.add_each('K', topology.cpus_by(&Cpu::kind));
  for (const Device& device : topology.devices) {
    if (device.kind == Device::Kind::gpu) builder.add('G', device.near_cpus);
  }
  return std::move(builder).finish();
}

std::vector<Domain> domains_to_print(TopologySource source) {
  source.with_devices = true;
  std::vector<Domain> domains = list_domains(load_topology(source));
  if (std::ranges::count(domains, 'K', &Domain::letter) == 1)
    domains.erase(std::ranges::find(domains, 'K', &Domain::letter));
  return domains;
}

Report domains_report(const std::vector<Domain>& domains, const std::string& delimiter) {
  Lines lines;
  Table table{.names = {"Domains"}, .columns = {"Domain", "CPUs"}, .style = Table::Style::csv_only};
  for (const Domain& domain : domains) {
    lines.lines.push_back(text("Domain {}:\n\t{}\n", domain.name, join(domain.compact, delimiter)));
    table.rows.push_back({domain.name, join(domain.compact, " ")});
  }
  return {"domains", {{"domains", to_value(domains)}}, {lines, table}};
}

}  // namespace numawise
