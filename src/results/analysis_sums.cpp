#include "results/analysis_sums.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "results/saved_analysis.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_merged_rows = 60;
constexpr std::size_t most_merged_lines = 8;

/// The largest first, and at most `count`.
template <typename Sum>
std::vector<const Sum*> largest_sums(const std::unordered_map<std::string, Sum>& sums, std::size_t count) {
  std::vector<const std::pair<const std::string, Sum>*> entries;
  for (const auto& entry : sums) entries.push_back(&entry);
  std::ranges::sort(entries, [](const auto* a, const auto* b) {
    return std::tie(b->second.seconds, a->first) < std::tie(a->second.seconds, b->first);
  });
  std::vector<const Sum*> largest;
  for (std::size_t i = 0; i < std::min(count, entries.size()); ++i) largest.push_back(&entries[i]->second);
  return largest;
}

/// Code without names, or that is compiled while it runs, has other rows in each rank.
template <typename Sum>
void drop_small_sums(std::unordered_map<std::string, Sum>& sums) {
  constexpr std::size_t most_sums = 20'000;
  if (sums.size() <= most_sums) return;
  const double least = largest_sums(sums, most_sums / 4).back()->seconds;
  std::size_t spare = most_sums / 2;
  std::erase_if(sums, [&](const auto& entry) {
    if (entry.second.seconds > least || spare == 0) return false;
    --spare;
    return true;
  });
}

std::string key_of_place(const std::string& name, const std::optional<std::string>& file,
                         std::optional<int> line) {
  return text("{}\n{}\n{}", name, file.value_or(""), line.value_or(0));
}

double share_in(double part, double whole) { return whole > 0 ? part / whole : 0; }

void add_hot_lines(std::vector<HotLine>& sums, const std::vector<HotLine>& lines, double sampled_seconds) {
  constexpr std::size_t most_lines = 200;
  for (const HotLine& line : lines) {
    const double seconds = summable(line.share) * sampled_seconds;
    const auto same = std::ranges::find_if(
        sums, [&](const HotLine& sum) { return sum.line == line.line && sum.file == line.file; });
    if (same != sums.end()) {
      same->share += seconds;
    } else if (sums.size() < most_lines) {
      sums.emplace_back(line).share = seconds;
    }
  }
}

void add_counts(Allocation& sum, const Allocation& more) {
  if (more.size_bytes) sum.size_bytes = sum.size_bytes.value_or(0) + *more.size_bytes;
  sum.blocks += more.blocks;
  sum.samples += more.samples;
  if (!more.pages) return;
  if (!sum.pages) sum.pages = std::map<int, std::uint64_t>();
  for (const auto& [node, pages] : *more.pages) (*sum.pages)[node] += pages;
}

}  // namespace

void WeightedMean::add(std::optional<double> value, double weight) {
  if (!value || !std::isfinite(*value)) return;
  // A row that was never sampled still has its figures.
  constexpr double least_weight = 1e-12;
  sum_ += summable(*value) * std::max(weight, least_weight);
  weight_ += std::max(weight, least_weight);
}

std::optional<double> WeightedMean::value() const {
  return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
}

void AnalysisSums::add(const Analysis& rank) {
  ++ranks_;
  threads_ += std::clamp(rank.time.threads, 0, 100'000);
  for (const TimeKind kind : time_kinds)
    thread_seconds_[kind] +=
        summable(rank.time.shares.value_or(TimeByKind())[kind]) * summable(rank.time.thread_seconds);
  add_functions(rank.profile);
  add_regions(rank.time.regions);
  add_allocations(rank);
  add_hardware(rank);
}

void AnalysisSums::add_functions(const FunctionProfile& profile) {
  const double sampled_seconds = summable(profile.sampled_seconds);
  sampled_seconds_ += sampled_seconds;
  stacks_.add(profile.stacks);
  for (const FunctionShare& function : profile.functions) {
    const auto [entry, is_new] =
        functions_.try_emplace(key_of_place(function.name, function.object, std::nullopt));
    FunctionSum& sum = entry->second;
    if (is_new) {
      sum.function = function;
      sum.function.lines.clear();
    }
    sum.seconds += summable(function.share) * sampled_seconds;
    sum.runtime_seconds += summable(function.runtime_share) * sampled_seconds;
    add_hot_lines(sum.function.lines, function.lines, sampled_seconds);
  }
  drop_small_sums(functions_);
}

void AnalysisSums::add_regions(const std::vector<ParallelRegion>& regions) {
  for (const ParallelRegion& region : regions) {
    const auto [entry, is_new] = regions_.try_emplace(key_of_place(region.name, region.file, region.line));
    RegionSum& sum = entry->second;
    if (is_new) sum.region = region;
    const double seconds = summable(region.seconds);
    sum.seconds += seconds;
    sum.calls += summable(static_cast<double>(region.calls));
    sum.imbalance.add(region.imbalance, seconds);
    sum.overhead.add(region.overhead, seconds);
    sum.region.threads = std::max(sum.region.threads, region.threads);
  }
  drop_small_sums(regions_);
}

void AnalysisSums::add_allocations(const Analysis& rank) {
  const AccessSummary& accesses = rank.memory_accesses;
  const double access_seconds =
      summable(accesses.share_of_samples.value_or(0)) * summable(rank.profile.sampled_seconds);
  access_seconds_ += access_seconds;
  accesses_.samples += accesses.samples;
  if (accesses.migrated_pages)
    accesses_.migrated_pages = accesses_.migrated_pages.value_or(0) + *accesses.migrated_pages;
  if (accesses_.reason.empty()) accesses_.reason = accesses.reason;
  resolved_.add(accesses.resolved_share, access_seconds);
  remote_.add(accesses.remote_share, access_seconds);
  for (const Allocation& allocation : rank.allocations) {
    const auto [entry, is_new] =
        allocations_.try_emplace(text("{} {}", static_cast<int>(allocation.kind),
                                      key_of_place(allocation.name, allocation.file, allocation.line)));
    AllocationSum& sum = entry->second;
    if (is_new) sum.allocation = allocation;
    if (!is_new) add_counts(sum.allocation, allocation);
    const double seconds = summable(allocation.access_share) * access_seconds;
    sum.seconds += seconds;
    sum.remote.add(allocation.remote_share, seconds);
    sum.predicted_remote.add(allocation.predicted_remote_share, seconds);
    sum.huge_pages.add(allocation.huge_page_share, static_cast<double>(allocation.size_bytes.value_or(0)));
    if (seconds <= sum.most_seconds) continue;
    sum.most_seconds = seconds;
    sum.allocation.first_touch = allocation.first_touch;
    sum.allocation.users = allocation.users;
  }
  drop_small_sums(allocations_);
}

void AnalysisSums::add_hardware(const Analysis& rank) {
  const HardwareUse& use = rank.hardware;
  instructions_per_cycle_.add(use.instructions_per_cycle.value, summable(rank.time.thread_seconds));
  if (ranks_ == 1) {
    hardware_ = use;
    return;
  }
  // A sum that lacks a rank's part would pass for the whole.
  if (!use.flops_per_s.value) hardware_.flops_per_s = use.flops_per_s;
  if (hardware_.flops_per_s.value) *hardware_.flops_per_s.value += summable(*use.flops_per_s.value);
  hardware_.peak_flops_per_s = std::nullopt;
  hardware_.peak_bytes_per_s = std::nullopt;
  if (use.bytes_per_s.value || hardware_.bytes_per_s.value)
    hardware_.bytes_per_s = {std::nullopt, "it is counted for whole sockets, so see the ranks' own reports"};
  if (use.is_memory_bound && hardware_.is_memory_bound && use.is_memory_bound != hardware_.is_memory_bound)
    hardware_.reason = "the ranks differ";
  if (hardware_.reason.empty()) hardware_.reason = use.reason;
  if (use.is_memory_bound != hardware_.is_memory_bound) hardware_.is_memory_bound = std::nullopt;
}

void AnalysisSums::write_functions(FunctionProfile& profile) const {
  profile = {.sampled_seconds = sampled_seconds_, .stacks = stacks_.rows()};
  for (const FunctionSum* sum : largest_sums(functions_, most_merged_rows)) {
    FunctionShare& function = profile.functions.emplace_back(sum->function);
    function.share = share_in(sum->seconds, sampled_seconds_);
    function.runtime_share = share_in(sum->runtime_seconds, sampled_seconds_);
    std::ranges::stable_sort(function.lines, std::greater(), &HotLine::share);
    function.lines.resize(std::min(function.lines.size(), most_merged_lines));
    for (HotLine& line : function.lines) line.share = share_in(line.share, sampled_seconds_);
  }
}

void AnalysisSums::write_allocations(Analysis& job) const {
  job.allocations.clear();
  for (const AllocationSum* sum : largest_sums(allocations_, most_merged_rows)) {
    Allocation& allocation = job.allocations.emplace_back(sum->allocation);
    allocation.access_share = share_in(sum->seconds, access_seconds_);
    allocation.remote_share = sum->remote.value();
    allocation.predicted_remote_share = sum->predicted_remote.value();
    allocation.huge_page_share = sum->huge_pages.value();
  }
  AccessSummary& accesses = job.memory_accesses;
  accesses = accesses_;
  accesses.resolved_share = resolved_.value();
  accesses.remote_share = remote_.value();
  if (accesses.resolved_share) accesses.share_of_samples = share_in(access_seconds_, sampled_seconds_);
  if (accesses.resolved_share && accesses.remote_share) accesses.reason.clear();
}

void AnalysisSums::write_to(Analysis& job) const {
  job.time = {.threads = threads_, .thread_seconds = thread_seconds_.total()};
  if (job.time.thread_seconds > 0) {
    job.time.shares = TimeByKind();
    job.time.shares->add(thread_seconds_, 1 / job.time.thread_seconds);
  }
  for (const RegionSum* sum : largest_sums(regions_, most_merged_rows / 2)) {
    ParallelRegion& region = job.time.regions.emplace_back(sum->region);
    region.seconds = sum->seconds / static_cast<double>(ranks_);
    region.calls = static_cast<std::uint64_t>(summable(std::ceil(sum->calls / static_cast<double>(ranks_))));
    region.imbalance = sum->imbalance.value().value_or(NAN);
    region.overhead = sum->overhead.value().value_or(NAN);
  }
  write_functions(job.profile);
  write_allocations(job);
  job.hardware = hardware_;
  if (const std::optional<double> mean = instructions_per_cycle_.value())
    job.hardware.instructions_per_cycle = {mean};
}

}  // namespace numawise
