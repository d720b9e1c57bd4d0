#include "common/machine.hpp"

#include <algorithm>

#include "affinity/domains.hpp"
#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/rank_options.hpp"
#include "topology/settings.hpp"

namespace numawise {

namespace {

ChosenCpus choose(const Tool& tool, const CpuExpression& expression, TopologySource source) {
  source.with_devices = expression.uses('G');
  Topology topology = load_topology(source);
  const bool is_likwids = !tool.likwid_name.empty();
  CpuSelection selection = select_cpus_advising(
      tool, is_likwids ? with_own_cpus_by_number(expression, topology.allowed_cpus()) : expression, topology);
  for (const std::string& note : selection.notes) tool.note(note);
  return {std::move(topology), std::move(selection.cpus)};
}

}  // namespace

TopologySource topology_source(const Tool& tool) { return {tool.shared.topology, tool.shared.allowed}; }

void refuse_command_when_planning(const Tool& tool) {
  if (!topology_source(tool).is_hypothetical() || tool.command().empty()) return;
  throw Error(text("--topology and --allowed only plan, so {} was not run", quote(tool.command().front())),
              "leave out the command to see the plan, or those options to run it");
}

ChosenCpus choose_cpus(const Tool& tool, const std::optional<std::string>& expression) {
  return choose(tool, parse_cpu_expression(expression.value_or(default_expression)), topology_source(tool));
}

ChosenCpus choose_cpus_for_placing(const Tool& tool, const std::optional<std::string>& expression) {
  const CpuExpression parsed = parse_cpu_expression(expression.value_or(default_expression));
  TopologySource source = topology_source(tool);
  source.is_for_placing_only = !parsed.uses('C') && !parsed.uses('K');
  return choose(tool, parsed, source);
}

CpuList choose_cpus_quickly(const Tool& tool, const std::optional<std::string>& expression) {
  const CpuExpression parsed = parse_cpu_expression(expression.value_or(default_expression));
  if (parsed.names_cpu_numbers_only(true)) {
    const std::optional<Topology> numbers = load_cpu_numbers();
    if (numbers && parsed.names_cpu_numbers_only(numbers->allowed_cpus().size() == numbers->cpus.size())) {
      return select_cpus_advising(tool, parsed, *numbers).cpus;
    }
  }
  return choose_cpus_for_placing(tool, expression).cpus;
}

Value machine_value(const Topology& topology) {
  const MachineSettings settings = read_machine_settings(topology);
  return Value::Object{{"host", settings.host},
                       {"cpu", settings.cpu_name},
                       {"kernel", settings.kernel},
                       {"governor", settings.governor},
                       {"thp", settings.transparent_huge_pages},
                       {"numa_balancing", settings.numa_balancing},
                       {"allowed_cpus", settings.allowed_cpus}};
}

Report domains_report(const Tool& tool) {
  TopologySource source = topology_source(tool);
  source.with_devices = true;
  const std::vector<Domain> domains = list_domains(load_topology(source));
  const bool is_hybrid = std::ranges::count(domains, 'K', &Domain::letter) > 1;
  const std::string delimiter = tool.arguments().value("delimiter").value_or(",");

  Value::Array data;
  Lines lines;
  Table table{.names = {"Domains"}, .columns = {"Domain", "CPUs"}, .style = Table::Style::csv_only};
  for (const Domain& domain : domains) {
    if (domain.letter == 'K' && !is_hybrid) continue;
    data.emplace_back(Value::Object{{"name", domain.name}, {"cpus", domain.compact}});
    lines.lines.push_back(text("Domain {}:\n\t{}\n", domain.name, join(domain.compact, delimiter)));
    table.rows.push_back({domain.name, join(domain.compact, " ")});
  }
  return {"domains", {{"domains", data}}, {lines, table}};
}

}  // namespace numawise
