#include "solvers/amr.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "include/numawise/next_touch.h"
#include "include/numawise/team.hpp"
#include "schedule/scotch.hpp"
#include "solvers/amr_block.hpp"

namespace numawise {
namespace {

constexpr double pulse_width = 0.06;
constexpr int finest_level = 2;
/// A block whose largest value is above one of these is on the next level. They give about the paper's
/// working set.
constexpr std::array<double, finest_level> level_thresholds{0.001, 0.1};
/// The step over the finest cell. The scheme is stable up to 0.348.
constexpr double courant_number = 0.3;

double exact_pulse(double x, double y, double time) {
  const double dx = std::remainder(x + time - 0.5, 1);
  const double dy = std::remainder(y + time - 0.5, 1);
  return std::exp(-(dx * dx + dy * dy) / (2 * pulse_width * pulse_width));
}

/// Three times what the leading terms of the truncation and interpolation errors give.
double error_bound(const AmrPlan& plan) {
  const double cell = plan.step_duration() / courant_number / pulse_width;
  const auto widths_in = [&](std::size_t steps) {
    return static_cast<double>(steps) * plan.step_duration() / pulse_width;
  };
  const bool outruns_refinement = widths_in(std::min(plan.steps, plan.adapt_every)) > 0.5;
  return 3 * (widths_in(plan.steps) * cell * cell * (outruns_refinement ? 16 : 1) + 16 * std::pow(cell, 4));
}

class AmrRun {
 public:
  AmrRun(const AmrPlan& plan, const Topology& topology)
      : plan_(plan),
        topology_(topology),
        side_(plan.blocks_per_side),
        team_(plan.cpus),
        blocks_(side_ * side_),
        levels_(blocks_.size()) {}

  AmrResult run() && {
    start();
    const std::map<int, AmrResult::NodeFlow> flows_before = flows();
    for (std::size_t done = 0; done < plan_.steps; done += plan_.adapt_every) {
      const std::size_t steps = std::min(plan_.adapt_every, plan_.steps - done);
      const double began = monotonic_seconds();
      if (done > 0) adapt();
      take_steps(steps);
      result_.seconds += monotonic_seconds() - began;
      account_for(steps);
    }
    result_.flows = flows();
    for (auto& [node, flow] : result_.flows)
      flow = {flow.to - flows_before.at(node).to, flow.from - flows_before.at(node).from};
    conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::size_t right_of(std::size_t block) const {
    return block - block % side_ + (block + 1) % side_;
  }
  [[nodiscard]] std::size_t above(std::size_t block) const { return (block + side_) % blocks_.size(); }
  [[nodiscard]] double pulse_in(std::size_t block, double x, double y, double time) const {
    const std::size_t row = block / side_;
    const auto side = static_cast<double>(side_);
    return exact_pulse((static_cast<double>(block % side_) + x) / side, (static_cast<double>(row) + y) / side,
                       time);
  }

  /// Each block on its owner's thread.
  void for_own_blocks(const std::function<void(std::size_t block)>& work, bool makes_pages = false) {
    const bool is_serial = makes_pages && plan_.placement.policy == PagePolicy::serial;
    team_.run([&](std::size_t thread) {
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        if (is_serial ? thread == 0 : static_cast<std::size_t>(owners_[block]) == thread) work(block);
      }
    });
  }

  void remake(std::size_t block, const std::function<double(double, double)>& value) {
    auto made =
        std::make_unique<AmrBlock>(plan_.cells_per_side << levels_[block], plan_.placement, plan_.huge_pages);
    made->fill(value);
    blocks_[block] = std::move(made);
  }

  /// By one level at most. Returns whether it changed.
  bool choose_level(std::size_t block) {
    const double largest = blocks_[block]->largest();
    const auto wanted = static_cast<int>(
        std::ranges::count_if(level_thresholds, [&](double limit) { return largest > limit; }));
    return std::exchange(levels_[block], std::clamp(wanted, levels_[block] - 1, levels_[block] + 1)) !=
           levels_[block];
  }

  void partition() {
    std::vector<int> weights;
    for (const int level : levels_) weights.push_back(1 << (2 * level));
    partition_square(static_cast<int>(side_), weights, static_cast<int>(team_.size()), owners_);
    std::vector<double> loads(team_.size());
    for (std::size_t block = 0; block < weights.size(); ++block)
      loads[static_cast<std::size_t>(owners_[block])] += weights[block];
    balances_.push_back(std::ranges::max(loads) * static_cast<double>(loads.size()) /
                        std::accumulate(loads.begin(), loads.end(), 0.0));
  }

  /// First touch gets its best chance: the blocks are made once more by their owners in the final partition.
  void start() {
    for (int round = 0; round <= finest_level; ++round) {
      owners_.clear();
      balances_.clear();
      partition();
      for_own_blocks(
          [&](std::size_t block) {
            remake(block, [&](double x, double y) { return pulse_in(block, x, y, 0); });
          },
          true);
      if (round < finest_level) for_own_blocks([&](std::size_t block) { choose_level(block); });
    }
  }

  /// As in the paper, a block's new pages are made before the partitioner says who will own them.
  void adapt() {
    std::atomic<bool> has_changed = false;
    for_own_blocks(
        [&](std::size_t block) {
          if (!choose_level(block)) return;
          has_changed = true;
          remake(block, [&](double x, double y) { return blocks_[block]->at(x, y); });
        },
        true);
    if (!has_changed) return;
    const std::vector<int> old_owners = owners_;
    partition();
    ++result_.repartitions;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const std::size_t pages = blocks_[block]->bytes().size() / page_size_bytes();
      pages_at_repartitions_ += static_cast<double>(pages);
      if (owners_[block] != old_owners[block]) reassigned_pages_ += static_cast<double>(pages);
    }
    if (plan_.migration == Migration::none) return;
    const double began = monotonic_seconds();
    for_own_blocks([&](std::size_t block) {
      if (owners_[block] != old_owners[block]) migrate(blocks_[block]->bytes());
    });
    result_.migration_seconds += monotonic_seconds() - began;
  }

  /// The owner touches all of a block at once. Otherwise a neighbour would pull the pages that it reads.
  void migrate(std::span<std::byte> bytes) const {
    const bool pulls = plan_.migration == Migration::pull;
    const int status = pulls ? numawise_pull(bytes.data(), bytes.size())
                             : numawise_next_touch(bytes.data(), bytes.size(), bytes.size());
    if (status != 0) throw Error("cannot migrate a block: " + errno_text(-status));
    if (!pulls) first_touch_part(bytes.data(), 1, 0, bytes.size());
  }

  void take_steps(std::size_t steps) {
    const double duration = plan_.step_duration() * static_cast<double>(side_);
    team_.run([&](std::size_t thread) {
      for (std::size_t stage = 0; stage < steps * AmrBlock::stages; ++stage) {
        for (std::size_t block = 0; block < blocks_.size(); ++block) {
          if (static_cast<std::size_t>(owners_[block]) != thread) continue;
          blocks_[block]->advance(static_cast<int>(stage % AmrBlock::stages), duration,
                                  *blocks_[right_of(block)], *blocks_[above(block)]);
        }
        team_.barrier();
      }
    });
  }

  void account_for(std::size_t steps) {
    std::vector<PagesByNode> pages;
    result_.pages = {};
    for (const auto& block : blocks_) {
      const PageCensus census = count_pages(block->bytes());
      if (!census.reason.empty()) result_.pages.reason = census.reason;
      for (const auto& [node, count] : pages.emplace_back(census.pages)) result_.pages.pages[node] += count;
    }
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const AmrBlock& own = *blocks_[block];
      const int node = topology_.cpu(plan_.cpus[static_cast<std::size_t>(owners_[block])]).numa;
      const auto add = [&](std::size_t source, std::size_t bytes_per_step) {
        const auto total = static_cast<double>(total_pages(pages[source]));
        for (const auto& [there, count] : pages[source]) {
          const double bytes = static_cast<double>(steps) * static_cast<double>(bytes_per_step) *
                               static_cast<double>(count) / total;
          (there == node ? local_bytes_ : remote_bytes_) += bytes;
        }
      };
      add(block, AmrBlock::passes_per_step * own.cells() * own.cells() * sizeof(double));
      for (const std::size_t other : {right_of(block), above(block)})
        add(other, AmrBlock::stages * own.ghost_source_bytes(*blocks_[other]));
      result_.updates += static_cast<double>(steps) * static_cast<double>(own.cells() * own.cells());
    }
  }

  [[nodiscard]] std::map<int, AmrResult::NodeFlow> flows() const {
    std::map<int, AmrResult::NodeFlow> so_far;
    for (const int node : memory_near(topology_, CpuSet(plan_.cpus)))
      numawise_moved_pages(node, &so_far[node].to, &so_far[node].from);
    return so_far;
  }

  void conclude() {
    const double time = static_cast<double>(plan_.steps) * plan_.step_duration();
    double squares = 0;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const AmrBlock& own = *blocks_[block];
      own.for_cells([&](double x, double y, double value) {
        const double error = std::abs(value - pulse_in(block, x, y, time));
        result_.max_error = std::max(result_.max_error, error);
        squares += error * error / static_cast<double>(own.cells() * own.cells() * blocks_.size());
        result_.checksum = std::rotl(result_.checksum, 7) * 31 + std::bit_cast<std::uint64_t>(value);
      });
      result_.size_bytes += own.bytes().size();
      ++result_.blocks_by_level.at(static_cast<std::size_t>(levels_[block]));
    }
    result_.rms_error = std::sqrt(squares);
    if (const double bound = error_bound(plan_); bound < 0.5 || !std::isfinite(squares))
      result_.verified = std::isfinite(squares) && result_.max_error <= bound;
    result_.remote_share = result_.pages.reason.empty()
                               ? Reading::of(remote_bytes_ / (remote_bytes_ + local_bytes_))
                               : Reading::missing(result_.pages.reason);
    result_.mean_balance =
        std::accumulate(balances_.begin(), balances_.end(), 0.0) / static_cast<double>(balances_.size());
    if (result_.repartitions == 0) return;
    result_.reassigned_share = reassigned_pages_ / pages_at_repartitions_;
    result_.migrated_share = static_cast<double>(result_.migrated_pages()) / pages_at_repartitions_;
  }

  const AmrPlan& plan_;
  const Topology& topology_;
  std::size_t side_;
  ThreadTeam team_;
  std::vector<std::unique_ptr<AmrBlock>> blocks_;
  std::vector<int> levels_;
  std::vector<int> owners_;
  std::vector<double> balances_;
  double local_bytes_ = 0, remote_bytes_ = 0, pages_at_repartitions_ = 0, reassigned_pages_ = 0;
  AmrResult result_;
};

}  // namespace

double AmrPlan::step_duration() const {
  return courant_number / static_cast<double>(blocks_per_side * cells_per_side << finest_level);
}

std::size_t AmrPlan::steps_per_crossing() const {
  return static_cast<std::size_t>(std::ceil(1 / step_duration()));
}

std::uint64_t AmrPlan::most_bytes() const {
  const auto side = static_cast<double>(blocks_per_side);
  double bytes = 0;
  for (int level = 0; level <= finest_level; ++level) {
    const double radius =
        level == 0 ? 1
                   : pulse_width *
                         std::sqrt(-2 * std::log(level_thresholds.at(static_cast<std::size_t>(level - 1))));
    const double blocks = std::min(side * side, std::numbers::pi * std::pow(radius * side + 1, 2));
    bytes += blocks * static_cast<double>(
                          Mapping::rounded_bytes(AmrBlock::size_bytes(cells_per_side << level), huge_pages));
  }
  return static_cast<std::uint64_t>(bytes);
}

std::int64_t AmrResult::migrated_pages() const {
  std::int64_t total = 0;
  for (const auto& entry : flows) total += entry.second.to;
  return total;
}

AmrResult run_amr(const AmrPlan& plan, const Topology& topology) { return AmrRun(plan, topology).run(); }

}  // namespace numawise
