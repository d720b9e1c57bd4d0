#include "counters/host.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/event_names.hpp"
#include "topology/topology.hpp"

namespace numawise {
namespace {

CpuModel listed_model(CpuIdentity identity) {
  return find_cpu_model(SourceFile::read(installed_path("share/numawise/data/cpu-models.txt")),
                        std::move(identity));
}

/// Whether the CPUs of a socket belong to several NUMA nodes.
bool has_split_sockets(const Topology& topology) {
  return std::ranges::any_of(topology.cpus_by(&Cpu::socket), [&](const auto& socket) {
    return topology.nodes_of(CpuSet(socket.second)).size() > 1;
  });
}

/// The same of this machine, in a few reads where a whole topology would take milliseconds.
bool has_split_sockets_here() {
  std::set<std::int64_t> sockets;
  for (const int node : read_system_ids("/sys/devices/system/node/has_cpu").value_or(NodeSet())) {
    const std::optional<CpuSet> cpus = read_system_ids(text("/sys/devices/system/node/node{}/cpulist", node));
    if (!cpus || cpus->empty()) continue;
    const auto socket = read_system_number(
        text("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", *cpus->begin()));
    if (socket && !sockets.insert(*socket).second) return true;
  }
  return false;
}

/// A term without a value must be an alias, and one with a value must fit the PMU's format.
bool takes_term(const Pmu& pmu, const EventSpec::Term& term) {
  Encoding scratch;
  if (!term.value) return pmu.alias(term.name).has_value();
  return pmu.set_term(scratch, term.name, *term.value) == Pmu::TermResult::set;
}

}  // namespace

CounterHost::CounterHost(const Topology& recorded, bool has_likwid_name)
    : has_likwid_name_(has_likwid_name),
      layout_(RecordedLayout{recorded.cpus_by(&Cpu::core).size() < recorded.cpus.size(),
                             has_split_sockets(recorded)}),
      pmus_(std::vector<Pmu>()),
      cpu_(listed_model(recorded_cpu_identity(recorded))) {
  pmus_ = PmuCatalog(usual_pmus());
}

std::vector<Pmu> CounterHost::usual_pmus() const {
  const SourceFile file = SourceFile::read(installed_path("share/numawise/data/usual-pmus.txt"));
  std::vector<Pmu> pmus;
  for (const SourceFile::Line& line : file.lines()) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.empty()) continue;
    const auto on = std::ranges::find(parts, "ON");
    if (on - parts.begin() < 2 || on == parts.end())
      throw file.error_at(line, parts[0], "expected a PMU, its kind, ON and selectors", "restore the file");
    if (std::none_of(on + 1, parts.end(), [&](std::string_view selector) { return matches(selector); }))
      continue;
    pmus.push_back({.name = std::string(parts[0]),
                    .is_core = parts[1] == "core",
                    .is_shared = parts[1] == "socket",
                    .assumed_aliases = std::vector<std::string>(parts.begin() + 2, on)});
  }
  if (std::ranges::none_of(pmus, &Pmu::is_core))
    pmus.insert(pmus.begin(),
                {.name = "cpu", .is_core = true, .assumed_aliases = std::vector<std::string>()});
  return pmus;
}

const CpuModel& CounterHost::cpu() const {
  if (!cpu_) cpu_ = listed_model(parse_cpu_identity(first_cpuinfo_entry()));
  return *cpu_;
}

bool CounterHost::has_smt() const {
  return layout_ ? layout_->has_smt : read_system_number("/sys/devices/system/cpu/smt/active") == 1;
}

const std::vector<EventSpec>& CounterHost::shipped_events() const {
  if (!shipped_events_) shipped_events_ = events_in_shipped_groups(*this);
  return *shipped_events_;
}

const std::vector<EventSpec>& CounterHost::site_events() const {
  if (!site_events_) site_events_ = events_in_vendor_files(cpu().identity);
  return *site_events_;
}

bool CounterHost::has_pmu(std::string_view condition) const {
  const std::vector<std::string_view> parts = split(condition.substr(condition.find(':') + 1), '/');
  const bool has_terms = parts.size() == 3 && !parts[1].empty() && parts[2].empty();
  if (parts[0].empty() || (parts.size() > 1 && !has_terms)) {
    throw Error("bad selector " + quote(condition), "write it like has:power or has:power/energy-pkg/");
  }
  std::vector<EventSpec::Term> terms;
  if (has_terms && parts[1].find('=') != std::string_view::npos) {
    terms = parse_terms(parts[1]);
  } else if (has_terms) {
    terms = {{std::string(parts[1])}};
  }
  return std::ranges::any_of(pmus_.matching(parts[0]), [&](const Pmu* pmu) {
    return std::ranges::all_of(terms, [&](const EventSpec::Term& term) { return takes_term(*pmu, term); });
  });
}

bool CounterHost::meets(std::string_view condition) const {
  const std::string name = lower(condition);
  const std::string_view argument = condition.substr(condition.find(':') + 1);
  if (name.starts_with("has:")) return has_pmu(condition);
  if (name.starts_with("model:")) return lists_number(argument, cpu().identity.model);
  if (name.starts_with("stepping:")) return lists_number(argument, cpu().identity.stepping);
  if (name.starts_with("named:") && !argument.empty()) {
    return std::ranges::any_of(words(cpu().identity.brand),
                               [&](std::string_view word) { return equal_ignoring_case(word, argument); });
  }
  if (name == "likwid") return has_likwid_name_;
  if (name == "sub-numa") return layout_ ? layout_->has_split_sockets : has_split_sockets_here();
  if (std::ranges::count(cpu().all_names, name) > 0) return cpu().names.contains(name);
  throw Error("unknown CPU " + quote(condition), suggest_and_list(name, cpu().all_names, "CPUs"));
}

bool CounterHost::matches(std::string_view selector) const {
  bool all_hold = true;
  // Every condition is looked at, so that a mistake shows on any machine.
  for (const std::string_view condition : split(selector, '+')) all_hold &= meets(condition);
  return all_hold;
}

}  // namespace numawise
