// The PatternScheduler of numawise/pattern.hpp.

#include <algorithm>
#include <list>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "memory/page_nodes.hpp"
#include "schedule/guided_cursor.hpp"
#include "schedule/partition.hpp"

namespace numawise {

constexpr std::size_t plans_kept = 64;

struct LoopPlan {
  Pattern pattern;
  std::vector<IterationBlock> blocks{};
  /// For each domain, the blocks in the order in which it turns to them: its own, global ones, its victims'.
  std::vector<std::vector<std::size_t>> routes{};
  /// Some pages did not exist yet. The loop will make them, so the plan is made again for its next run.
  bool is_provisional = false;
};

struct alignas(line_pair_bytes) FetchTally {
  std::atomic<std::uint64_t> local{0};
  std::atomic<std::uint64_t> global{0};
  std::atomic<std::uint64_t> stolen{0};
};

/// If the kernel does not tell, all pages count as untouched, and the loop gets plain guided scheduling.
static void ask_kernel(std::span<const void* const> addresses, std::span<int> nodes) {
  if (find_nodes(addresses, nodes) != 0) std::ranges::fill(nodes, absent_page);
}

struct PatternScheduler::State {
  Domains domains;
  Steal steal;
  std::vector<GuidedCursor> cursors;
  std::vector<FetchTally> tallies;
  std::list<LoopPlan> plans{};  ///< Latest first.
  std::uint64_t plans_made = 0;
  std::uint64_t divisor = 1;
  std::uint64_t smallest_chunk = 1;

  void make(LoopPlan& plan) {
    ++plans_made;
    plan.blocks = partition_by_pages(plan.pattern, domains, ask_kernel);
    plan.routes.assign(domains.size(), {});
    for (std::size_t domain = 0; domain < domains.size(); ++domain) {
      std::vector<std::optional<std::size_t>> queues{domain, std::nullopt};
      for (const std::size_t victim : domains.victims(domain, steal)) queues.emplace_back(victim);
      for (const std::optional<std::size_t>& queue : queues) {
        for (std::size_t block = 0; block < plan.blocks.size(); ++block) {
          if (plan.blocks[block].domain == queue) plan.routes[domain].push_back(block);
        }
      }
    }
  }

  void bring_to_front(const Pattern& pattern) {
    const auto known = std::ranges::find(plans, pattern, &LoopPlan::pattern);
    if (known != plans.end()) {
      plans.splice(plans.begin(), plans, known);
      if (std::exchange(known->is_provisional, false)) make(*known);
      return;
    }
    LoopPlan plan{pattern};
    make(plan);
    plan.is_provisional = std::ranges::any_of(plan.blocks, [](const auto& block) { return !block.domain; });
    plans.push_front(std::move(plan));
    if (plans.size() > plans_kept) plans.pop_back();
  }

  std::optional<IterationBlock> take(std::size_t block, std::size_t taker) {
    const auto [begin, end] = cursors[block].take(divisor, smallest_chunk);
    if (begin == end) return std::nullopt;
    const std::optional<std::size_t> home = plans.front().blocks[block].domain;
    FetchTally& tally = tallies[taker];
    (!home           ? tally.global
     : home == taker ? tally.local
                     : tally.stolen)
        .fetch_add(1, std::memory_order_relaxed);
    return IterationBlock{begin, end, home};
  }
};

PatternScheduler::PatternScheduler(Domains domains, Steal steal) {
  const std::size_t count = domains.size();
  state_ = std::make_unique<State>(
      State{std::move(domains), steal, std::vector<GuidedCursor>(2 * count), std::vector<FetchTally>(count)});
}

PatternScheduler::~PatternScheduler() = default;

void PatternScheduler::start(const Pattern& pattern, std::size_t threads, std::uint64_t smallest_chunk) {
  state_->bring_to_front(pattern);
  for (std::size_t i = 0; i < blocks().size(); ++i)
    state_->cursors[i].reset(blocks()[i].begin, blocks()[i].end);
  // Chunks are half the usual size, or else the first could hold all the work if early iterations are heavy.
  // A block that many domains must help with is shared among all of their threads.
  const std::size_t homes = std::clamp<std::size_t>(blocks().size(), 1, domains().size());
  state_->divisor = 2 * std::max<std::size_t>(1, (threads + homes - 1) / homes);
  state_->smallest_chunk = std::max<std::uint64_t>(1, smallest_chunk);
}

std::optional<IterationBlock> PatternScheduler::next(std::size_t domain) {
  if (domain >= domains().size())
    throw Error(text("there is no domain {} among {}", domain, domains().size()));
  if (state_->plans.empty()) return std::nullopt;
  for (const std::size_t block : state_->plans.front().routes[domain]) {
    if (const auto chunk = state_->take(block, domain)) return chunk;
  }
  return std::nullopt;
}

std::optional<IterationBlock> PatternScheduler::next_left_over() {
  for (std::size_t block = 0; block < blocks().size(); ++block) {
    if (const auto chunk = state_->take(block, domains().of_caller())) return chunk;
  }
  return std::nullopt;
}

const Domains& PatternScheduler::domains() const { return state_->domains; }
Steal PatternScheduler::steal() const { return state_->steal; }
std::uint64_t PatternScheduler::plans_made() const { return state_->plans_made; }
void PatternScheduler::forget_plans() { state_->plans.clear(); }

const std::vector<IterationBlock>& PatternScheduler::blocks() const {
  static const std::vector<IterationBlock> none;
  return state_->plans.empty() ? none : state_->plans.front().blocks;
}

FetchCounts PatternScheduler::counts() const {
  FetchCounts counts;
  for (const FetchTally& tally : state_->tallies) {
    counts.local += tally.local;
    counts.global += tally.global;
    counts.stolen += tally.stolen;
  }
  return counts;
}

void PatternScheduler::check_depth(const Pattern& pattern, std::size_t indices) {
  if (indices == pattern.loops().size()) return;
  throw Error(text("the body takes {} of {}", count_of(indices, "argument"),
                   count_of(pattern.loops().size(), "loop")));
}

}  // namespace numawise
