#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "jobs/job.hpp"

namespace numawise {
namespace {

using JobFindingKind = JobFinding::Kind;

constexpr double least_waiting_threads = 0.4;
/// A job of two cores that uses one is not worth a word.
constexpr double least_idle_cores = 1.5;
constexpr double least_remote_share = 0.3;
/// The batch system's own processes have a few MB anywhere.
constexpr double least_remote_bytes = 32e6;
constexpr double least_uneven_bytes = 256e6;

std::optional<JobFinding> find_crowding(const Job& job, const Topology& topology) {
  if (!job.load || job.load->waiting < least_waiting_threads) return std::nullopt;
  const ThreadLoad& load = *job.load;
  const std::size_t cores = topology.cores_of(load.busy_cpus).size();
  if (load.busy_threads > load.busy_cpus.size() && cores > 0 &&
      static_cast<double>(cores) < job.held_cores()) {
    return JobFinding{
        JobFindingKind::shared_core,
        text("Its {} busy threads are bound to {} (CPU {}), although it may use {}.", load.busy_threads,
             count_of(cores, "core"), load.busy_cpus.to_ranges(), brief(job.held_cores())),
        "Switch off the launcher's binding, or give each task as many CPUs as it has threads. "
        "pin --status PID shows each thread."};
  }
  const double cpus = job.held_cpus();
  if (static_cast<double>(load.busy_threads) <= cpus || load.waiting < cpus / 5) return std::nullopt;
  return JobFinding{JobFindingKind::oversubscribed,
                    text("It has {} busy threads for {} CPU{}, so on average {:.1f} of them wait.",
                         load.busy_threads, brief(cpus), cpus == 1 ? "" : "s", load.waiting),
                    "Start fewer threads, as with OMP_NUM_THREADS, or ask for more CPUs."};
}

std::optional<JobFinding> find_idle_cores(const Job& job) {
  if (!job.used_cpus.value || !job.is_reserved || (job.shares_cpus && !job.quota_cpus)) return std::nullopt;
  const double used = *job.used_cpus.value;
  const double held = job.held_cores();
  if (used >= 0.45 * held || held - used < least_idle_cores) return std::nullopt;
  // The tables count CPUs.
  const std::string cpus = job.held_cpus() > held ? text(" ({} CPUs)", brief(job.held_cpus())) : "";
  return JobFinding{JobFindingKind::unused_cores,
                    text("It holds {} cores{} and uses {:.1f}.", brief(held), cpus, used),
                    "Ask for fewer cores, or start as many threads or ranks as there are. perfctr --analyze "
                    "says why a program leaves them idle."};
}

std::optional<JobFinding> find_misplaced_memory(const Job& job, const Topology& topology) {
  if (!job.remote_share.value) return std::nullopt;
  const auto bytes = static_cast<double>(job.total_memory_bytes());
  const double remote = *job.remote_share.value;
  const NodeSet nodes = topology.nodes_of(job.cpus);
  if (remote >= least_remote_share && remote * bytes >= least_remote_bytes) {
    return JobFinding{
        JobFindingKind::remote_pages,
        text("{:.0f}% of its {} are away from its CPUs, which are on NUMA node{} {}.", 100 * remote,
             short_size_text(job.total_memory_bytes()), nodes.size() > 1 ? "s" : "", nodes.to_ranges()),
        "Remove any memory policy that names other nodes. If the local memory was full, start it "
        "with pin -S, or ask for CPUs on more nodes."};
  }
  if (!job.load || bytes < least_uneven_bytes || job.used_cpus.value < job.held_cores() / 2)
    return std::nullopt;
  const auto fullest =
      std::ranges::max_element(*job.memory_bytes, {}, [](const auto& each) { return each.second; });
  const NumaNode* node = topology.node(fullest->first);
  const CpuSet& busy = job.load->busy_cpus;
  const double share = static_cast<double>(fullest->second) / bytes;
  if (node == nullptr || share < 0.9 || busy.empty() ||
      5 * (busy & (node->cpus | node->near_cpus)).size() > 3 * busy.size() ||
      memory_near(topology, busy).size() < 2)
    return std::nullopt;
  return JobFinding{JobFindingKind::uneven_pages,
                    text("Its threads work on NUMA nodes {}, but {:.0f}% of its {} are on node {}.",
                         topology.nodes_of(busy).to_ranges(), 100 * share,
                         short_size_text(job.total_memory_bytes()), node->id),
                    "Initialize the data in parallel, or start it with pin -i. perfctr --analyze names the "
                    "arrays."};
}

}  // namespace

std::uint64_t Job::total_memory_bytes() const {
  std::uint64_t total = 0;
  for (const auto& entry : memory_bytes.value_or(std::map<int, std::uint64_t>())) total += entry.second;
  return total;
}

double Job::held_cpus() const {
  return std::min(static_cast<double>(cpus.size()), quota_cpus.value_or(max_cpus));
}

double Job::held_cores() const { return std::min(static_cast<double>(cores), held_cpus()); }

std::string Job::finding_kinds() const {
  std::vector<std::string> kinds;
  for (const JobFinding& finding : findings) kinds.push_back(to_value(finding.kind).shown());
  return join(kinds, ",");
}

NodeSet local_memory_of(const Topology& topology, const CpuSet& cpus) {
  NodeSet local = topology.nodes_of(cpus);
  for (const int own : NodeSet(local)) {
    if (topology.node(own)->has_memory()) continue;
    local = local | memory_near(topology, cpus & topology.node(own)->cpus);
  }
  for (const NumaNode& node : topology.nodes) {
    if (node.cpus.empty() && !(node.near_cpus & cpus).empty()) local.insert(node.id);
  }
  return local;
}

std::vector<JobFinding> job_findings(const Job& job, const Topology& topology) {
  std::vector<JobFinding> findings;
  // Threads that crowd onto a core are why the other cores are idle.
  const std::optional<JobFinding> crowding = find_crowding(job, topology);
  for (const auto& finding :
       {crowding ? crowding : find_idle_cores(job), find_misplaced_memory(job, topology)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace numawise
