#include "affinity/plan_export.hpp"

#include <algorithm>

#include "affinity/gpus.hpp"
#include "affinity/shell_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

std::string slurm_mask(const CpuSet& cpus) {
  std::string digits;
  for (int first = cpus.ids().back() / 4 * 4; first >= 0; first -= 4) {
    unsigned digit = 0;
    for (int bit = 3; bit >= 0; --bit) digit = digit * 2 + (cpus.contains(first + bit) ? 1 : 0);
    digits += text("{:x}", digit);
  }
  return "0x" + digits;
}

std::string rankfile_line(std::size_t rank, const CpuList& cpus, const Topology& topology) {
  // Open MPI counts only the cores of the cpuset.
  const std::vector<int> known = topology.cores_of(topology.online_cpus() - topology.outside_cpuset).ids();
  IdSet slots;
  for (const int core : topology.cores_of(CpuSet(cpus)))
    slots.insert(static_cast<int>(std::ranges::lower_bound(known, core) - known.begin()));
  return text("rank {}=localhost slot={}", rank, slots.to_list());
}

std::string assignments(const Environment& variables) {
  std::string words;
  for (const auto& [name, value] : variables) words += text(" {}={}", name, shell_word(value));
  return words;
}

/// With GPUs it has a second word, so the value works unquoted after --cpu-bind= either way.
std::string slurm_binding(const NodePlan& plan) {
  std::vector<std::string> cpu_masks;
  std::vector<std::string> gpu_masks;
  for (const CpuList& cpus : plan.lists) cpu_masks.push_back(slurm_mask(CpuSet(cpus)));
  for (const RankDevices& devices : plan.devices) {
    if (devices.gpus.empty()) continue;
    const std::string list = gpu_list_in(devices.variables).value_or("");
    const std::optional<IdSet> numbers = IdSet::from_list(list);
    if (!numbers || numbers->empty())
      throw Error(text("srun takes GPUs by number, and not as {}", quote(list)), "use --export shell");
    gpu_masks.push_back(slurm_mask(*numbers));
  }
  return text("mask_cpu:{}{}{}", join(cpu_masks, ","),
              gpu_masks.empty() ? "" : " --gpu-bind=mask_gpu:", join(gpu_masks, ","));
}

std::vector<std::string> starting_script(const NodePlan& plan) {
  std::vector<std::string> lines{
      "#!/bin/sh",
      "# Gives each rank its CPUs and devices. Put it before the program, and let the launcher not bind.",
      "rank="};
  for (const std::string& name : local_rank_variables()) lines.push_back(text("rank=${{rank:-${}}}", name));
  lines.emplace_back("case ${rank:-0} in");
  for (std::size_t rank = 0; rank < plan.lists.size(); ++rank) {
    const CpuList& cpus = plan.lists[rank];
    Environment variables = plan.devices[rank].variables;
    variables.insert({{"OMP_NUM_THREADS", std::to_string(cpus.size())},
                      {"OMP_PLACES", openmp_places(cpus)},
                      {"OMP_PROC_BIND", "close"}});
    lines.push_back(text("  {}) export{}", rank, assignments(variables)));
    lines.push_back(text(R"(    exec taskset -c {} "$@" ;;)", CpuSet(cpus).to_list()));
  }
  lines.insert(lines.end(), {"esac",
                             text(R"(echo "$0 is for {} on each machine, not for rank $rank" >&2)",
                                  count_of(plan.lists.size(), "rank")),
                             "exit 125"});
  return lines;
}

}  // namespace

std::vector<std::string> export_plan(std::string_view format, const NodePlan& plan,
                                     const Messages& messages) {
  const std::string name = lower(format);
  const std::vector<std::string> formats{"omp", "slurm", "rankfile", "shell"};
  if (std::ranges::count(formats, name) == 0)
    throw Error("unknown export format " + quote(format), suggest_and_list(format, formats, "formats"));
  if (name == "shell") return starting_script(plan);
  if (name == "slurm") {
    if (plan.devices.front().nic)
      messages.warn("srun cannot choose network cards; for those, use --export shell");
    return {slurm_binding(plan)};
  }
  if (name == "rankfile" && !plan.devices.front().variables.empty())
    messages.warn("a rankfile can name the devices only in comments; to choose them, use --export shell");
  std::vector<std::string> lines;
  for (std::size_t rank = 0; rank < plan.lists.size(); ++rank) {
    const std::string variables = assignments(plan.devices[rank].variables);
    if (name == "omp") {
      lines.push_back(openmp_places(plan.lists[rank]) + variables);
      continue;
    }
    if (!variables.empty()) lines.push_back(text("#{}", variables));
    lines.push_back(rankfile_line(rank, plan.lists[rank], plan.topology));
  }
  return lines;
}

std::string device_words(const RankDevices& devices) {
  std::string words;
  for (const auto& [name, value] : devices.variables) {
    if (!name.ends_with("_ORDER") && !name.ends_with("_HIERARCHY")) words += text(" {}={}", name, value);
  }
  return words;
}

}  // namespace numawise
