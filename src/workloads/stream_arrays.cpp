#include "workloads/stream_arrays.hpp"

#include <atomic>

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

}  // namespace

std::uint64_t StreamArrays::footprint_bytes(const Kernel& kernel, std::size_t threads, std::size_t lines) {
  return threads * kernel.arrays.size() * spacing_bytes(lines);
}

StreamArrays::StreamArrays(const StreamPlan& plan)
    : reference_(plan.candidates.kernel),
      elements_(plan.lines * line_elements),
      mode_(plan.mode),
      team_(plan.cpus) {
  const Kernel& kernel = plan.candidates.kernel;
  const Placement& placement = plan.placement;
  const std::size_t lines = plan.lines;
  for (std::size_t thread = 0; thread < plan.cpus.size(); ++thread) {
    Share& share =
        shares_.emplace_back(Share{Mapping(footprint_bytes(kernel, 1, lines), placement, plan.huge_pages)});
    for (std::size_t array = 0; array < kernel.arrays.size(); ++array) {
      share.arrays.push_back(reinterpret_cast<double*>(&share.memory.bytes()[array * spacing_bytes(lines)]));
    }
  }
  team_.run([&](std::size_t member) {
    if (placement.policy != Placement::Policy::serial)
      return reference_.fill(shares_[member].arrays, elements_);
    if (member != 0) return;
    for (const Share& share : shares_) reference_.fill(share.arrays, elements_);
  });
}

double StreamArrays::time(NumawiseLoop* loop, std::size_t lines, std::size_t sweeps,
                          const Team::Job& afterwards) {
  SpinBarrier barrier(team_.size());
  const Team::Job job = [&](std::size_t member) {
    Share& share = shares_[member];
    const std::size_t at_once = mode_ == StreamMode::shared ? 1 : sweeps;
    std::uint64_t returned = 0;
    for (std::size_t done = 0; done < sweeps; done += at_once) {
      returned += loop(share.arrays.data(), reference_.scalars(), lines, at_once);
      if (mode_ == StreamMode::shared) barrier.arrive_and_wait();
    }
    share.returned = returned;
  };
  const double seconds = team_.time(job, afterwards);
  const std::uint64_t expected = reference_.return_value(lines * line_elements, sweeps);
  for (const Share& share : shares_) returns_are_right_ &= share.returned == expected;
  return seconds;
}

Reading StreamArrays::share_in_huge_pages() const {
  std::vector<std::span<std::byte>> ranges;
  for (const Share& share : shares_) ranges.push_back(share.memory.bytes());
  return huge_page_share(ranges);
}

void StreamArrays::reset_results() {
  returns_are_right_ = true;
  team_.run([&](std::size_t member) { reference_.spoil_output(shares_[member].arrays, elements_); });
}

bool StreamArrays::results_are_right() {
  std::atomic<bool> all_right = returns_are_right_;
  team_.run([&](std::size_t member) {
    if (!reference_.output_is_right(shares_[member].arrays, elements_)) all_right = false;
  });
  return all_right;
}

std::vector<PageCensus> StreamArrays::locate_pages() const {
  std::vector<PageCensus> censuses;
  censuses.reserve(shares_.size());
  for (const Share& share : shares_) censuses.push_back(count_pages(share.memory.bytes()));
  return censuses;
}

}  // namespace numawise
