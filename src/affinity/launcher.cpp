#include "affinity/launcher.hpp"

#include <unistd.h>

#include <array>

#include <algorithm>
#include "affinity/processes.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

/// The names of a launcher's variables. Those of the job are separated by blanks.
struct LauncherVariables {
  const char* launcher;
  const char* local_rank;
  const char* local_size;
  const char* rank;
  const char* size;
  const char* job;
};

constexpr auto launchers = std::to_array<LauncherVariables>({
    {"Open MPI", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE PMIX_SERVER_TMPDIR"},
    {"MVAPICH", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_RANK",
     "MV2_COMM_WORLD_SIZE", ""},
    {"MVAPICH", "MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE", "MVP_COMM_WORLD_RANK",
     "MVP_COMM_WORLD_SIZE", ""},
    {"Hydra", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", ""},
    {"PALS", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID", "PMI_SIZE", "PALS_APID"},
    {"Flux", "FLUX_TASK_LOCAL_ID", "", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID FLUX_URI"},
    {"Slurm", "SLURM_LOCALID", "", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID SLURM_STEP_ID"},
});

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

std::optional<std::size_t> tasks_on_node(std::string_view list, std::size_t node) {
  for (const std::string_view entry : split(list, ',')) {
    const std::size_t bracket = entry.find("(x");
    const std::optional<std::uint64_t> tasks = to_unsigned(entry.substr(0, bracket));
    const std::optional<std::uint64_t> nodes =
        bracket == std::string_view::npos ? 1
        : entry.ends_with(')')            ? to_unsigned(entry.substr(bracket + 2, entry.size() - bracket - 3))
                                          : std::nullopt;
    if (!tasks || !nodes) return std::nullopt;
    if (node < *nodes) return tasks;
    node -= *nodes;
  }
  return std::nullopt;
}

std::vector<std::string> local_rank_variables() {
  std::vector<std::string> names;
  for (const LauncherVariables& launcher : launchers) names.emplace_back(launcher.local_rank);
  return names;
}

std::optional<RankIdentity> identify_rank(const Environment& environment) {
  const auto value = [&](std::string_view name) { return variable_in(environment, name).value_or(""); };
  const auto number = [&](const char* name) { return std::optional<std::size_t>(to_unsigned(value(name))); };
  for (const LauncherVariables& names : launchers) {
    const std::optional<std::size_t> local_rank = number(names.local_rank);
    if (!local_rank) continue;
    RankIdentity identity{names.launcher,           names.local_rank,   *local_rank,
                          number(names.local_size), number(names.rank), number(names.size)};
    for (const std::string_view name : words(names.job))
      identity.job += value(name).empty() ? "" : value(name) + " ";
    // Slurm's cray_shasta plugin sets PALS's variables too, all but the size.
    if (identity.launcher == "PALS" && !identity.local_size && !value("SLURM_STEP_TASKS_PER_NODE").empty())
      continue;
    if (identity.launcher == "Flux" && number("FLUX_JOB_NNODES") == 1U) identity.local_size = identity.size;
    if (identity.launcher == "Slurm") {
      // A batch script has a SLURM_LOCALID too, but is in no step.
      if (value("SLURM_STEP_TASKS_PER_NODE").empty()) continue;
      identity.local_size =
          tasks_on_node(value("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID").value_or(0));
    }
    return identity;
  }
  return std::nullopt;
}

pid_t launcher_process(const RankIdentity& identity) {
  pid_t process = getppid();
  while (process > 1 && variable_of(process, identity.local_rank_variable)) {
    const std::vector<ThreadState> threads = read_threads(process);
    if (threads.empty()) break;
    process = threads.front().parent;
  }
  return process;
}

std::optional<LauncherBinding> launcher_binding(const Topology& topology, bool has_rank_layout) {
  const std::optional<RankIdentity> identity = identify_rank(current_environment());
  if (!identity || environment_value(NUMAWISE_PIN_CPUS)) return std::nullopt;
  const CpuSet own = topology.allowed_cpus();
  const CpuSet of_launcher = thread_affinity(launcher_process(*identity)).value_or(own);
  LauncherBinding binding{(of_launcher & topology.online_cpus()) - topology.outside_cpuset,
                          how_to_unbind(identity->launcher)};
  if (binding.remedy.empty() || binding.unbound_cpus.size() <= own.size()) return std::nullopt;
  // Unbound ranks would all choose the same CPUs.
  if (identity->local_size != 1U && !has_rank_layout)
    binding.remedy += ", and divide the machine with pin --ranks auto";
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
