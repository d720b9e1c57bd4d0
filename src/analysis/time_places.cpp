#include "analysis/time_places.hpp"

#include <limits>

namespace numawise {

void SiteTotals::open(CodeAddress address, NumawiseSiteKind kind) {
  constexpr std::size_t most_sites = 20000;
  if (sites_.size() >= most_sites && !sites_.contains(address)) return;
  Site& site = sites_[address];
  site.kind = kind;
  site.most_users = std::max(site.most_users, ++site.users);
}

void SiteTotals::close(CodeAddress address, const NumawiseWaitSite& recorded) {
  const auto found = sites_.find(address);
  if (found == sites_.end()) return;
  const auto seconds = [](std::int64_t nanoseconds) {
    return std::max(0.0, static_cast<double>(nanoseconds) / 1e9);
  };
  Site& site = found->second;
  --site.users;
  site.threads =
      std::max(site.threads, static_cast<int>(std::min<std::uint32_t>(recorded.threads, 1U << 20U)));
  site.calls += std::min(static_cast<double>(recorded.calls), 1e15);
  site.phases += static_cast<double>(recorded.phases);
  site.seconds += seconds(recorded.wall_ns);
  site.mean_work += seconds(recorded.mean_work_ns);
  site.most_work += seconds(recorded.most_work_ns);
  site.single += seconds(recorded.single_ns);
  site.overhead += seconds(recorded.overhead_ns);
}

bool SiteTotals::wants_stack(CodeAddress address) const {
  constexpr int most_stacks = 32;
  const auto found = sites_.find(address);
  return found != sites_.end() && found->second.stack_count < most_stacks;
}

void SiteTotals::add_stack(CodeAddress address, std::vector<CodeAddress> stack) {
  Site& site = sites_.at(address);
  ++site.stack_count;
  ++site.stacks[std::move(stack)];
}

std::vector<RegionEvidence> SiteTotals::regions(Symbols& symbols) const {
  constexpr std::size_t most_regions = 30;
  std::vector<std::pair<CodeAddress, const Site*>> longest;
  for (const auto& [address, site] : sites_) {
    if (site.kind == SITE_REGION && site.seconds > 0) longest.emplace_back(address, &site);
  }
  // Ranks run a region at the same time, so each has its part of the sums.
  std::ranges::stable_sort(longest, std::greater(),
                           [](const auto& each) { return each.second->seconds / each.second->most_users; });
  longest.resize(std::min(longest.size(), most_regions));

  std::vector<RegionEvidence> regions;
  for (const auto& [address, site] : longest) {
    const SourcePlace place = symbols.definition_of(address);
    // A program that was killed in its region's first phase has not told how the work was divided.
    const double imbalance = site->most_work > 0 ? std::clamp(1 - site->mean_work / site->most_work, 0.0, 1.0)
                                                 : std::numeric_limits<double>::quiet_NaN();
    regions.push_back(
        {.region = {.name = place.function,
                    .file = place.file,
                    .line = place.line,
                    .calls = static_cast<std::uint64_t>(std::lround(site->calls / site->most_users)),
                    .seconds = site->seconds / site->most_users,
                    .imbalance = imbalance,
                    .threads = site->threads,
                    .overhead = std::min(1.0, site->overhead / site->seconds)},
         .phase_seconds = site->seconds / std::max(1.0, site->phases),
         .phases_per_call = site->phases / std::max(1.0, site->calls),
         .imbalance_seconds = site->threads * std::max(0.0, site->most_work - site->mean_work - site->single),
         .single_seconds = site->threads * site->single,
         .overhead_seconds = site->threads * site->overhead,
         .all_seconds = site->threads * site->seconds});
  }
  return regions;
}

std::optional<WaitEvidence> SiteTotals::longest_wait(Symbols& symbols, bool is_barrier) const {
  const auto weight = [&](const auto& each) {
    const Site& site = each.second;
    return site.kind != SITE_REGION && (site.kind == SITE_BARRIER) == is_barrier ? site.seconds : 0;
  };
  const auto longest = std::ranges::max_element(sites_, {}, weight);
  if (longest == sites_.end() || weight(*longest) < 0.005) return std::nullopt;
  const Site& site = longest->second;
  const auto usual = std::ranges::max_element(site.stacks, {}, [](const auto& each) { return each.second; });
  return WaitEvidence{
      symbols.users_place(usual != site.stacks.end() ? usual->first : std::vector{longest->first}), site.kind,
      static_cast<std::uint64_t>(std::min(site.calls, 1e18)), site.seconds};
}

void HotAddresses::add(std::span<const CodeAddress> stack, double seconds) {
  constexpr std::size_t most_addresses = 4096;
  if (seconds <= 0) return;
  if (entries_.size() >= most_addresses) {
    std::vector<double> weights;
    for (const auto& [address, entry] : entries_) weights.push_back(entry.seconds);
    const auto middle = weights.begin() + most_addresses / 2;
    std::ranges::nth_element(weights, middle);
    std::erase_if(entries_, [&](const auto& each) { return each.second.seconds <= *middle; });
  }
  Entry& entry = entries_[stack.front()];
  if (entry.stack.empty()) entry.stack.assign(stack.begin(), stack.end());
  entry.seconds += seconds;
  seconds_ += seconds;
}

std::optional<HotPlace> HotAddresses::hottest(Symbols& symbols) const {
  struct Function {
    double seconds = 0;
    const Entry* hottest = nullptr;
  };
  std::map<CodeAddress, Function> functions;
  for (const auto& [address, entry] : entries_) {
    // Time in memset or sin counts for its caller.
    const auto own = std::ranges::find_if(entry.stack, [&](CodeAddress frame) {
      const Library library = symbols.library_of(frame.object);
      return library == Library::none || library == Library::python;
    });
    const CodeAddress frame = own != entry.stack.end() ? *own : address;
    const Symbol* symbol = symbols.function_at(frame);
    Function& function = functions[symbol != nullptr ? symbol->start : frame];
    function.seconds += entry.seconds;
    if (function.hottest == nullptr || entry.seconds > function.hottest->seconds) function.hottest = &entry;
  }
  const auto best =
      std::ranges::max_element(functions, {}, [](const auto& each) { return each.second.seconds; });
  if (best == functions.end()) return std::nullopt;
  return HotPlace{symbols.users_place(best->second.hottest->stack), best->second.seconds / seconds_};
}

}  // namespace numawise
