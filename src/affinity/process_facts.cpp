#include "affinity/process_facts.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "affinity/processes.hpp"
#include "base/descriptor.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

std::string find_openmp_obstacle(pid_t process) {
  if (lower(variable_of(process, "OMP_PROC_BIND").value_or("")) == "false") return "OMP_PROC_BIND";
  if (!variable_of(process, "OMP_PLACES").value_or("").starts_with('{')) return "OMP_PLACES";
  return variable_of(process, "KMP_AFFINITY").value_or("verbose") == "verbose" ? "" : "KMP_AFFINITY";
}

/// The first mapping is the program's code, which shows the process's policy. The kernel walks only as many
/// mappings as a read has room for.
std::string read_memory_policy(pid_t process) {
  const Descriptor file(open(system_path(text("/proc/{}/numa_maps", process)).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 96> start{};
  if (!file || read(file.get(), start.data(), start.size() - 1) <= 0) return "";
  std::string_view policy = split(start.data(), '\n').front();
  policy = policy.substr(0, policy.find(" file="));
  policy.remove_prefix(policy.find(' ') + 1);
  return policy.find(':') == std::string_view::npos ? "" : std::string(policy);
}

}  // namespace

std::optional<ProcessFacts> read_process_facts(pid_t process) {
  const std::optional<std::string> maps = read_system_text(text("/proc/{}/maps", process));
  // A setuid program hides its mappings, and its loader has left the shim out.
  if (!maps && errno == EACCES) return ProcessFacts{.has_shim = false};
  if (!maps || maps->empty()) return std::nullopt;
  ProcessFacts facts{.has_shim = maps->find("/libnumawise-pin") != std::string::npos,
                     .openmp_obstacle = find_openmp_obstacle(process),
                     .has_hidden_helpers_off = variable_of(process, "LIBOMP_USE_HIDDEN_HELPER_TASK") == "0",
                     .memory_policy = read_memory_policy(process)};
  // A process that ended meanwhile has shown an empty environment, and perhaps half of its mappings.
  const bool has_memory = !read_system_text(text("/proc/{}/statm", process)).value_or("0 ").starts_with("0 ");
  return has_memory ? std::optional(std::move(facts)) : std::nullopt;
}

}  // namespace numawise
