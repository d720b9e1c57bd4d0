#include "analysis/ranks.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/analysis.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

/// The same program on two CPUs of a busy virtual machine differs by a few percent.
constexpr double least_rank_gain = 0.10;
constexpr double least_rank_loss_seconds = 0.1;

/// The host whose ranks are slow as a whole, if the slowest rank is no worse than its neighbours.
std::optional<HostTime> slow_host(const JobRanks& job, const RankTime& slowest, double loss_seconds) {
  const std::vector<HostTime> hosts = job.hosts();
  if (hosts.size() < 2 || hosts.front().ranks < 2 || hosts.front().host != slowest.host) return std::nullopt;
  const bool stands_out = hosts[0].mean_seconds - hosts[1].mean_seconds > loss_seconds / 2;
  return stands_out ? std::optional(hosts.front()) : std::nullopt;
}

std::string rank_remedy(const JobRanks& job, const RankTime& slowest, double loss_seconds) {
  if (slowest.preempted_share.value_or(0) * slowest.outside_seconds > loss_seconds / 2) {
    return text(
        "Rank {} waited for a CPU for {} of its time. Give each rank cores of its own, as --ranks does.",
        slowest.rank, Cell::percent(slowest.preempted_share).shown);
  }
  if (const std::optional<HostTime> host = slow_host(job, slowest, loss_seconds)) {
    return text(
        "The {} ranks on {} are slow as a whole. Unless they have more work, check that host with bench "
        "check, "
        "or leave it out.",
        host->ranks, host->host);
  }
  return text("Share out the work more evenly, so that rank {} gets less of it.", slowest.rank);
}

}  // namespace

std::vector<RankTime> JobRanks::comparable_ranks() const {
  const bool has_mpi =
      std::ranges::any_of(ranks, [](const RankTime& each) { return each.mpi_seconds.has_value(); });
  std::vector<RankTime> comparable;
  std::ranges::copy_if(ranks, std::back_inserter(comparable), [&](const RankTime& each) {
    return each.mpi_seconds.has_value() == has_mpi && std::isfinite(each.outside_seconds);
  });
  return comparable;
}

std::optional<RankTime> JobRanks::slowest() const {
  const std::vector<RankTime> comparable = comparable_ranks();
  if (comparable.empty()) return std::nullopt;
  return *std::ranges::max_element(comparable, {}, &RankTime::outside_seconds);
}

std::optional<double> JobRanks::load_balance() const {
  const std::vector<RankTime> comparable = comparable_ranks();
  double sum = 0;
  double most = 0;
  for (const RankTime& each : comparable) {
    sum += each.outside_seconds;
    most = std::max(most, each.outside_seconds);
  }
  if (comparable.size() < 2 || most <= 0) return std::nullopt;
  return sum / static_cast<double>(comparable.size()) / most;
}

std::vector<HostTime> JobRanks::hosts() const {
  std::map<std::string, HostTime> by_name;
  for (const RankTime& each : comparable_ranks()) {
    HostTime& host = by_name[each.host];
    host.host = each.host;
    host.mean_seconds += (each.outside_seconds - host.mean_seconds) / static_cast<double>(++host.ranks);
    if (host.ranks > 1 && each.outside_seconds <= host.most_seconds) continue;
    host.most_seconds = each.outside_seconds;
    host.slowest_rank = each.rank;
  }
  std::vector<HostTime> sorted;
  for (const auto& [name, host] : by_name) sorted.push_back(host);
  std::ranges::stable_sort(sorted, std::greater(), &HostTime::mean_seconds);
  return sorted;
}

std::string rank_list(const std::vector<std::size_t>& ranks) {
  constexpr std::size_t longest = 40;
  std::string list = IdSet(std::vector<int>(ranks.begin(), ranks.end())).to_list();
  if (list.size() > longest) list = text("{} and others", list.substr(0, list.rfind(',', longest)));
  return list;
}

std::optional<Finding> find_rank_imbalance(const JobRanks& job, double wall_seconds) {
  const std::optional<double> balance = job.load_balance();
  if (!balance) return std::nullopt;
  const RankTime slowest = *job.slowest();
  const double loss_seconds = slowest.outside_seconds * (1 - *balance);
  if (loss_seconds < std::max(least_rank_loss_seconds, least_rank_gain * wall_seconds)) return std::nullopt;
  return Finding{
      .kind = Finding::Kind::rank_imbalance,
      .text =
          text("Rank {} on {} spent {} s outside MPI, and the mean of all ranks is {} s. The job is only as "
               "fast as its slowest rank.",
               slowest.rank, slowest.host, brief(slowest.outside_seconds),
               brief(slowest.outside_seconds - loss_seconds)),
      .remedy = rank_remedy(job, slowest, loss_seconds),
      .gain = loss_seconds / std::max(wall_seconds, slowest.outside_seconds)};
}

void judge_own_ranks(Analysis& analysis) {
  JobRanks job;
  for (const MpiProcess& process : analysis.time.mpi_processes) {
    if (process.rank >= 0)
      job.ranks.push_back({static_cast<std::size_t>(*process.rank), analysis.machine.host,
                           process.outside_seconds, process.mpi_seconds});
  }
  std::ranges::sort(job.ranks, {}, &RankTime::rank);
  // A script may have started several jobs, whose ranks cannot be told apart.
  const bool is_one_job = std::ranges::adjacent_find(job.ranks, {}, &RankTime::rank) == job.ranks.end();
  if (job.ranks.size() < 2 || !is_one_job) return;
  if (const std::optional<Finding> finding = find_rank_imbalance(job, analysis.seconds))
    analysis.findings.push_back(*finding);
  analysis.job = std::move(job);
}

}  // namespace numawise
