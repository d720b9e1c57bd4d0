#include "results/merged_placements.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "results/saved_analysis.hpp"

namespace numawise {
namespace {

using PlacedRank = MergedPlacements::Rank;

/// The threads of MPI and of the GPU's driver may run anywhere, and mostly sleep.
void add_working_threads(const std::vector<ObservedThread>& threads, PlacedRank& rank) {
  using Role = ObservedThread::Role;
  double busiest = 0;
  for (const ObservedThread& thread : threads) busiest = std::max(busiest, summable(thread.cpu_seconds));
  for (const ObservedThread& thread : threads) {
    const bool is_planned = thread.role == Role::openmp || thread.role == Role::worker;
    const bool works =
        is_busy(busiest, 0) ? is_busy(thread.cpu_seconds, busiest) : thread.role != Role::helper;
    if (!is_planned && !works) continue;
    ++rank.threads;
    rank.cpus = rank.cpus | thread.actual.value_or(thread.intended.value_or(CpuSet()));
  }
}

/// Equal for ranks that are placed alike. A node counts if it has half as many pages as the fullest.
std::string likeness_of(const PlacedRank& rank) {
  const std::map<int, double> memory = rank.memory_bytes.value_or(std::map<int, double>());
  double most = 0;
  for (const auto& entry : memory) most = std::max(most, entry.second);
  NodeSet nodes;
  for (const auto& [node, bytes] : memory) {
    if (bytes >= most / 2) nodes.insert(node);
  }
  return text("{} {} {} {} {} {} {}\n", rank.local_rank, rank.cpus.to_list(), rank.threads, nodes.to_list(),
              join(rank.devices.gpus, ","), rank.devices.nic.value_or(""), join(rank.findings, ","));
}

/// "node9" comes before "node10".
void sort_hosts(std::vector<std::string>& hosts) {
  std::ranges::sort(hosts, {}, [](const std::string& host) { return std::pair(host.size(), host); });
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
}

void fold_into(MergedPlacements::EqualHosts& group, const MergedPlacements::EqualHosts& host) {
  const auto count = static_cast<double>(group.hosts.size());
  group.hosts.push_back(host.hosts.front());
  std::ranges::copy(host.job_ranks, std::back_inserter(group.job_ranks));
  for (std::size_t i = 0; i < host.ranks.size(); ++i) {
    std::optional<std::map<int, double>>& means = group.ranks[i].memory_bytes;
    if (!means || !host.ranks[i].memory_bytes) continue;
    for (auto& entry : *means) entry.second *= count / (count + 1);
    for (const auto& [node, bytes] : *host.ranks[i].memory_bytes) (*means)[node] += bytes / (count + 1);
  }
}

}  // namespace

PlacementMerger::File PlacementMerger::read(const Value& placement) {
  if (!std::holds_alternative<Value::Array>(placement["threads"].content()))
    throw Error(placement.is_null() ? "it was measured without --verify"
                                    : "it has no list of threads, so it is damaged");
  const auto machine = from_value<MachineSettings>(placement["machine"]);
  File saved{machine.host.empty() ? "n/a" : machine.host, machine.cpu_name,
             from_value<std::vector<CoreGroup>>(placement["cores"]),
             from_value<std::optional<RankIdentity>>(placement["rank"])};
  add_working_threads(from_value<std::vector<ObservedThread>>(placement["threads"]), saved.rank);
  saved.rank.devices = from_value<RankDevices>(placement);
  if (const std::optional<double> page_bytes = placement["page_size_bytes"].number()) {
    saved.rank.memory_bytes = from_value<std::optional<std::map<int, double>>>(placement["pages"]);
    if (saved.rank.memory_bytes) {
      for (auto& entry : *saved.rank.memory_bytes) entry.second = summable(entry.second * *page_bytes);
    }
  }
  for (const Value& finding : placement["findings"].items())
    saved.findings.try_emplace(finding["kind"].shown(), finding["text"].shown());
  for (const auto& finding : saved.findings) saved.rank.findings.push_back(finding.first);
  return saved;
}

void PlacementMerger::add(std::size_t position, File file) {
  const int rank = admit(position, file.identity);
  MergedPlacements::EqualHosts& host = hosts_[file.host];
  if (host.hosts.empty()) host = {{file.host}, {}, file.cpu_name, std::move(file.cores)};
  file.rank.local_rank = file.identity ? file.identity->local_rank : host.ranks.size();
  file.rank.job_rank = rank;
  host.job_ranks.push_back(rank);
  host.ranks.push_back(std::move(file.rank));
  for (const auto& [kind, words] : file.findings) {
    MergedPlacements::Finding& finding = findings_[kind];
    finding.ranks.push_back(rank);
    finding.hosts.push_back(file.host);
    if (rank > finding.ranks.front()) continue;
    std::swap(finding.ranks.front(), finding.ranks.back());
    finding.kind = kind;
    finding.text = words;
  }
}

MergedPlacements PlacementMerger::finish(std::vector<SkippedFile> skipped) {
  MergedPlacements job{ranks_.size(), size_, {}, std::move(skipped)};
  for (int rank = 0; rank < static_cast<int>(size_.value_or(0)); ++rank) {
    if (!ranks_.contains(rank)) job.missing_ranks.insert(rank);
  }
  for (auto& [kind, finding] : findings_) {
    std::ranges::sort(finding.ranks);
    sort_hosts(finding.hosts);
    job.findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(job.findings, std::greater(), [](const auto& each) { return each.ranks.size(); });
  job.groups = folded_hosts();
  std::ranges::stable_sort(job.groups, std::greater(), [](const MergedPlacements::EqualHosts& group) {
    const auto has_findings = [](const PlacedRank& rank) { return !rank.findings.empty(); };
    return std::pair(std::ranges::any_of(group.ranks, has_findings), group.hosts.size());
  });
  return job;
}

int PlacementMerger::admit(std::size_t position, const std::optional<RankIdentity>& identity) {
  constexpr std::size_t most_ranks = 10'000'000;
  const std::optional<std::size_t> size = identity ? identity->size : std::nullopt;
  const std::size_t rank = identity ? identity->rank.value_or(position) : position;
  if (rank >= size.value_or(most_ranks) || size > most_ranks) throw Error("its rank is damaged");
  if (!ranks_.empty() && size != size_) throw Error("it is of a job with another number of ranks");
  if (!ranks_.insert(static_cast<int>(rank)).second)
    throw Error(text("it is a second result of rank {}", rank));
  size_ = size;
  return static_cast<int>(rank);
}

std::vector<MergedPlacements::EqualHosts> PlacementMerger::folded_hosts() {
  std::vector<MergedPlacements::EqualHosts> groups;
  std::map<std::string, std::size_t> positions;
  for (auto& [name, host] : hosts_) {
    std::ranges::stable_sort(host.ranks, {}, &PlacedRank::local_rank);
    std::string likeness = to_json(to_value(host.cores)) + host.cpu_name.value_or("");
    for (const PlacedRank& rank : host.ranks) likeness += likeness_of(rank);
    const auto [position, is_new] = positions.try_emplace(likeness, groups.size());
    is_new ? groups.push_back(std::move(host)) : fold_into(groups[position->second], host);
  }
  for (MergedPlacements::EqualHosts& group : groups) {
    sort_hosts(group.hosts);
    std::ranges::sort(group.job_ranks);
  }
  return groups;
}

MergedPlacements merge_placements(const std::vector<std::string>& files) {
  PlacementMerger merger;
  return merger.finish(
      for_each_saved_file(files, {"placement"}, {}, [&](std::size_t position, const Value& document) {
        return [&merger, position, file = PlacementMerger::read(document)] { merger.add(position, file); };
      }));
}

}  // namespace numawise
