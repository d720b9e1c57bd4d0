#include "affinity/cpu_choice.hpp"

#include "affinity/launcher.hpp"
#include "affinity/selection.hpp"

namespace numawise {
namespace {

CpuSelection select_or_advise(const CpuRequest& request, const CpuExpression& expression,
                              const Topology& topology) {
  try {
    return select_cpus(expression, topology, request.oversubscribe);
  } catch (const Error& error) {
    const std::optional<LauncherBinding> binding =
        request.source.is_hypothetical() ? std::nullopt : launcher_binding(topology, false);
    if (!binding) throw;
    Topology unbound = topology;
    for (Cpu& cpu : unbound.cpus) cpu.allowed = binding->unbound_cpus.contains(cpu.id);
    throw binding->advise(error, [&] { select_cpus(expression, unbound, request.oversubscribe); });
  }
}

}  // namespace

ChosenCpus choose_cpus(const CpuRequest& request, const Messages& messages) {
  CpuExpression expression = parse_cpu_expression(request.expression.value_or(default_expression));
  TopologySource source = request.source;
  source.with_devices |= expression.uses('G');
  source.is_for_placing_only &= !expression.uses('C') && !expression.uses('K');
  Topology topology = load_topology(source);
  if (request.reads_as_likwid) expression = with_own_cpus_by_number(expression, topology.allowed_cpus());
  CpuSelection selection = select_or_advise(request, expression, topology);
  for (const std::string& note : selection.notes) messages.note(note);
  return {std::move(topology), std::move(selection.cpus)};
}

CpuList choose_cpus_quickly(CpuRequest request, const Messages& messages) {
  const CpuExpression expression = parse_cpu_expression(request.expression.value_or(default_expression));
  if (expression.names_cpu_numbers_only(true)) {
    const std::optional<Topology> numbers = load_cpu_numbers();
    if (numbers && expression.names_cpu_numbers_only(numbers->allowed_cpus().size() == numbers->cpus.size()))
      return select_or_advise(request, expression, *numbers).cpus;
  }
  request.source.is_for_placing_only = true;
  return choose_cpus(request, messages).cpus;
}

}  // namespace numawise
