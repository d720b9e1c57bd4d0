#include "affinity/site_launcher.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

struct SiteLauncher {
  std::string mpi;
  std::string program;
};

/// Which MPI a launcher belongs to, by its own word: empty if that is unknown, null if there is no such
/// program. MVAPICH's launcher is that of MPICH.
std::optional<std::string> mpi_of(const char* program) {
  // The shell sees only the names in this file.
  std::FILE* pipe = popen(text("{} --version </dev/null 2>&1", program).c_str(), "re");
  if (pipe == nullptr) throw errno_error(text("cannot ask {} for its version", program));
  std::array<char, 4096> block{};
  const std::string_view said(block.data(), std::fread(block.data(), 1, block.size(), pipe));
  const int status = pclose(pipe);
  for (const auto& [mark, mpi] : {std::pair("Open MPI", "openmpi"),
                                  {"OpenRTE", "openmpi"},
                                  {"Intel(R) MPI", "intelmpi"},
                                  {"HYDRA", "mpich"}}) {
    if (said.find(mark) != std::string_view::npos) return mpi;
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 127 ? std::nullopt : std::optional<std::string>("");
}

SiteLauncher find_launcher(const std::optional<std::string>& asked) {
  const std::string mpi = lower(asked.value_or(environment_value("SLURM_JOB_ID") ? "slurm" : ""));
  const std::vector<std::string> known{"slurm", "openmpi", "intelmpi", "mvapich2", "mpich"};
  if (asked && std::ranges::count(known, mpi) == 0)
    throw Error("unknown MPI " + quote(mpi), suggest_and_list(mpi, known, "names"));
  if (mpi == "slurm") return {mpi, "srun"};
  std::optional<std::string> other;
  // Debian installs several MPIs side by side under the last two names.
  for (const char* program : {"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"}) {
    const std::optional<std::string> found = mpi_of(program);
    if (!found) continue;
    if (mpi.empty()) return {found->empty() ? "openmpi" : *found, program};
    if (found->empty() || *found == (mpi == "mvapich2" ? "mpich" : mpi)) return {mpi, program};
    if (!other) other = found;
  }
  if (other)
    throw Error(text("-mpi is {}, but the mpirun on PATH is that of {}", mpi, *other),
                "load that MPI's module, or leave out -mpi");
  return {mpi.empty() ? "openmpi" : mpi, "mpirun"};
}

std::optional<std::string> batch_hostfile() {
  for (const char* name : {"PBS_NODEFILE", "LOADL_HOSTFILE", "SLURM_HOSTFILE"}) {
    if (auto file = environment_value(name)) return file;
  }
  return std::nullopt;
}

/// A line begins with a host's name, as in "a", "a:4" or "a slots=4".
std::size_t hosts_in(const std::string& file) {
  constexpr std::size_t limit_bytes = std::size_t{64} << 20U;
  const std::optional<std::string> lines = try_read_file(file, limit_bytes);
  if (!lines) throw errno_error("cannot read the hostfile " + quote(file), "name another with -hostfile");
  std::set<std::string_view> hosts;
  for (const std::string_view line : split(*lines, '\n')) {
    const std::string_view name = trim(line).substr(0, trim(line).find_first_of(" \t:#"));
    if (!name.empty()) hosts.insert(name);
  }
  if (hosts.empty()) throw Error(quote(file) + " names no host", "put one on each line");
  return hosts.size();
}

Command unbinding_words(const std::string& mpi) {
  if (mpi == "slurm") return {"--cpu-bind=none"};
  if (mpi == "openmpi") return {"--bind-to", "none"};
  if (mpi == "intelmpi") return {"-genv", "I_MPI_PIN", "off"};
  // MVAPICH would bind in MPI_Init, and cannot be told from MPICH by its launcher.
  return {"-bind-to", "none", "-genv", "MV2_ENABLE_AFFINITY", "0", "-genv", "MVP_ENABLE_AFFINITY", "0"};
}

}  // namespace

Command launcher_command(const LaunchRequest& request) {
  const SiteLauncher launcher = find_launcher(request.mpi);
  const bool is_slurm = launcher.mpi == "slurm";
  const bool is_open_mpi = launcher.mpi == "openmpi";
  const std::optional<std::string> hostfile =
      request.hostfile || is_slurm ? request.hostfile : batch_hostfile();
  const std::size_t hosts =
      hostfile ? hosts_in(*hostfile)
               : to_unsigned(environment_value("SLURM_JOB_NUM_NODES").value_or("")).value_or(1);
  Command line{launcher.program};
  const auto add = [&](const Command& more) { line.insert(line.end(), more.begin(), more.end()); };
  add(unbinding_words(launcher.mpi));
  const std::size_t ranks = request.ranks.value_or(hosts * request.ranks_per_node.value_or(1));
  add({"-n", std::to_string(ranks)});
  if (request.ranks_per_node)
    add({is_slurm      ? "--ntasks-per-node"
         : is_open_mpi ? "-N"
                       : "-ppn",
         std::to_string(std::min(ranks, *request.ranks_per_node))});
  // Without a slash, srun would take the file's name for that of a host.
  if (hostfile && is_slurm) add({"--nodelist", (hostfile->starts_with('/') ? "" : "./") + *hostfile});
  if (hostfile && !is_slurm) add({is_open_mpi ? "--hostfile" : "-f", *hostfile});
  if (request.oversubscribe && (is_slurm || is_open_mpi))
    add({is_slurm ? "--overcommit" : "--oversubscribe"});
  add(request.options);
  return line;
}

}  // namespace numawise
