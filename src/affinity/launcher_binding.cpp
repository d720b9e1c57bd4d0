#include "affinity/launcher_binding.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/thread_affinity.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

/// Empty if the launcher says that its binding is off already.
std::string how_to_unbind(const std::string& launcher) {
  const auto unless = [](const char* variable, const char* off, const char* remedy) {
    return environment_value(variable) == off ? "" : remedy;
  };
  if (launcher == "Open MPI")
    return unless("OMPI_MCA_hwloc_base_binding_policy", "none", "start mpirun with --bind-to none");
  if (launcher == "Slurm") return unless("SLURM_CPU_BIND_TYPE", "none", "start srun with --cpu-bind=none");
  if (launcher == "PALS") return "start mpiexec with --cpu-bind none";
  if (launcher == "Flux") return "start flux run with -o cpu-affinity=off";
  // Intel MPI's launcher is a Hydra too, but binds by default and has a switch of its own.
  const bool is_intel = std::ranges::any_of(
      current_environment(), [](const auto& variable) { return variable.first.starts_with("I_MPI_"); });
  return is_intel ? unless("I_MPI_PIN", "off", "start mpirun with -genv I_MPI_PIN off")
                  : "start mpirun with -bind-to none";
}

}  // namespace

std::optional<LauncherBinding> launcher_binding(const RankIdentity& identity, const Topology& topology) {
  if (environment_value(NUMAWISE_PIN_CPUS)) return std::nullopt;
  const CpuSet own = topology.allowed_cpus();
  const CpuSet launchers = thread_affinity(launcher_process(identity)).value_or(own);
  LauncherBinding binding{(launchers & topology.online_cpus()) - topology.outside_cpuset,
                          how_to_unbind(identity.launcher)};
  if (binding.remedy.empty() || binding.unbound_cpus.size() <= own.size()) return std::nullopt;
  return binding;
}

std::optional<LauncherBinding> launcher_binding(const Topology& topology, bool has_rank_layout) {
  const std::optional<RankIdentity> identity = identify_rank(current_environment());
  std::optional<LauncherBinding> binding = identity ? launcher_binding(*identity, topology) : std::nullopt;
  // Unbound ranks would all choose the same CPUs.
  if (binding && identity->local_size != 1U && !has_rank_layout)
    binding->remedy += ", and divide the node with pin --ranks auto";
  return binding;
}

Error LauncherBinding::advise(const Error& error, const std::function<void()>& retry_unbound) const {
  try {
    retry_unbound();
    return Error(error.what(), "or " + remedy);
  } catch (const Error&) {
    return error;
  }
}

}  // namespace numawise
