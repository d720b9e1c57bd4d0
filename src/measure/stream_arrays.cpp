#include "measure/stream_arrays.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "schedule/barrier.hpp"

namespace numawise {
namespace {

/// From one array to the next. All start at the same offset in a page: a load then never follows a store
/// whose address differs in the upper bits only, which x86 cores mistake for a dependence. An odd number of
/// pages keeps them off the same sets of the outer caches.
std::size_t spacing_bytes(std::size_t lines) {
  constexpr std::size_t aliasing_period = 4096;
  return ((lines * line_bytes + aliasing_period - 1) / aliasing_period | 1U) * aliasing_period;
}

/// A user's loop may shrink its values, and some CPUs take a hundred cycles for each denormal one.
void flush_denormals_to_zero() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#else
  std::uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr\n orr %0, %0, #(1 << 24)\n msr fpcr, %0" : "=r"(control));
#endif
}

char* start_of(const Mapping& mapping) { return reinterpret_cast<char*>(mapping.bytes().data()); }

}  // namespace

std::uint64_t StreamArrays::footprint_bytes(const StreamPlan& plan, const Workgroup& group) {
  const std::size_t arrays = plan.kernel().arrays.size();
  const std::size_t mappings = group.arrays.empty() ? 1 : arrays;
  return group.cpus.size() * mappings *
         Mapping::rounded_bytes(arrays / mappings * spacing_bytes(group.lines), plan.huge_pages);
}

StreamArrays::StreamArrays(const StreamPlan& plan)
    : plan_(plan), reference_(plan.kernel()), team_(plan.cpus()) {
  for (const Workgroup& group : plan.workgroups) add_workgroup(group);
  team_.run([&](std::size_t member) {
    flush_denormals_to_zero();
    for (const Share& share : shares_) {
      if (share.toucher == member) reference_.fill(share.operands, share.lines);
    }
  });
}

void StreamArrays::add_workgroup(const Workgroup& group) {
  const Kernel& kernel = plan_.kernel();
  const auto place_of = [&](std::size_t array) {
    return group.arrays.empty() ? Workgroup::ArrayPlace{group.placement} : group.arrays[array];
  };
  const auto map = [&](std::size_t size, const Workgroup::ArrayPlace& place) {
    return &mappings_.emplace_back(size + place.offset_bytes, place.placement, plan_.huge_pages);
  };
  const std::size_t spacing = spacing_bytes(group.lines);
  const std::size_t elements = group.lines * kernel.line_elements();
  const Mapping* gathered =
      kernel.gathered ? map(group.cpus.size() * group.lines * line_bytes, place_of(*kernel.gathered))
                      : nullptr;
  const std::size_t first = shares_.size();
  for (const int cpu : group.cpus) {
    const std::size_t toucher = group.placement.policy == Placement::Policy::serial ? first : shares_.size();
    Share share{
        cpu,
        group.lines,
        toucher,
        {{}, reference_.scalars(), group.cpus.size() * elements, (shares_.size() - first) * elements}};
    const Mapping* together =
        group.arrays.empty()
            ? map((kernel.arrays.size() - (gathered != nullptr ? 1 : 0)) * spacing, place_of(0))
            : nullptr;
    for (std::size_t array = 0, used = 0; array < kernel.arrays.size(); ++array) {
      const Mapping* home = array == kernel.gathered ? gathered : together;
      if (home == nullptr) home = map(spacing, place_of(array));
      share.operands.arrays[array] =
          start_of(*home) + (home == together ? spacing * used++ : place_of(array).offset_bytes);
      share.accesses.emplace_back(home,
                                  (kernel.reads(array) ? 1U : 0U) + (array == kernel.written ? 1U : 0U));
    }
    shares_.push_back(std::move(share));
  }
}

double StreamArrays::time(NumawiseLoop* loop, std::size_t sweeps, double share, const Team::Job& afterwards) {
  const auto lines_of = [&](const Share& own) {
    return std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<double>(own.lines) * share));
  };
  SpinBarrier barrier(team_.size());
  const Team::Job job = [&](std::size_t member) {
    Share& own = shares_[member];
    const std::size_t lines = lines_of(own);
    const std::size_t at_once = plan_.mode == StreamMode::shared ? 1 : sweeps;
    LoopOutcome outcome;
    for (std::size_t done = 0; done < sweeps; done += at_once) {
      outcome += reference_.run(loop, own.operands, lines, at_once);
      if (plan_.mode == StreamMode::shared) barrier.arrive_and_wait();
    }
    own.outcome = outcome;
  };
  const double seconds = team_.time(job, afterwards);
  for (const Share& own : shares_)
    outcomes_are_right_ &= reference_.outcome_is_right(own.outcome, lines_of(own), sweeps);
  sweeps_since_reset_ += sweeps;
  return seconds;
}

void StreamArrays::reset_results() {
  outcomes_are_right_ = true;
  if (std::exchange(sweeps_since_reset_, 0) == 0) return;
  team_.run(
      [&](std::size_t member) { reference_.reset_output(shares_[member].operands, shares_[member].lines); });
}

bool StreamArrays::results_are_right(NumawiseLoop* loop) {
  if (plan_.kernel().is_in_place() && sweeps_since_reset_ >= Reference::most_followed_sweeps) reset_results();
  // An even number of sweeps could leave a loop that undoes itself where it would be if it did nothing.
  if (plan_.kernel().is_in_place() && sweeps_since_reset_ % 2 == 0)
    time(loop, sweeps_since_reset_ == 0 ? 3 : 1, 1);
  std::atomic<bool> all_right = outcomes_are_right_;
  team_.run([&](std::size_t member) {
    if (!reference_.output_is_right(shares_[member].operands, shares_[member].lines, sweeps_since_reset_))
      all_right = false;
  });
  return all_right;
}

Reading StreamArrays::share_in_huge_pages() const {
  std::vector<std::span<std::byte>> ranges;
  for (const Mapping& mapping : mappings_) ranges.push_back(mapping.bytes());
  return huge_page_share(ranges);
}

PageLocations StreamArrays::locate_pages(const Topology& topology) const {
  PageLocations locations;
  std::map<const Mapping*, PagesByNode> pages_of;
  for (const Mapping& mapping : mappings_) {
    const PageCensus census = count_pages(mapping.bytes());
    if (!census.reason.empty()) return {census, Reading::missing(census.reason)};
    if (census.pages.empty())
      return {{.reason = "no page is resident"}, Reading::missing("no page is resident")};
    for (const auto& [node, pages] : pages_of[&mapping] = census.pages) locations.census.pages[node] += pages;
  }
  double all = 0;
  double remote = 0;
  for (const Share& share : shares_) {
    for (const auto& [mapping, times] : share.accesses) {
      const PagesByNode& pages = pages_of.at(mapping);
      const auto local = pages.find(topology.cpu(share.cpu).numa);
      const auto weight = static_cast<double>(times * share.lines);
      all += weight;
      remote += weight * (1 - (local == pages.end() ? 0
                                                    : static_cast<double>(local->second) /
                                                          static_cast<double>(total_pages(pages))));
    }
  }
  locations.remote_share = Reading::of(remote / all);
  return locations;
}

}  // namespace numawise
