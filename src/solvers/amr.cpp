#include "solvers/amr.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/kernel_calls.hpp"
#include "include/numawise/next_touch.h"
#include "include/numawise/team.hpp"
#include "schedule/module.hpp"
#include "schedule/scotch_module.h"
#include "solvers/amr_block.hpp"

namespace numawise {
namespace {

constexpr double pulse_width = 0.06;
constexpr int finest_level = 2;
/// A block whose largest value is above one of these is on the next level. They give about the paper's
/// working set.
constexpr std::array<double, finest_level> level_thresholds{0.001, 0.1};
/// The time step divided by the width of the finest cell. The scheme is stable up to 0.348.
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

const Module<NumawiseScotch>& scotch_module() {
  static const auto loaded = Module<NumawiseScotch>::load("scotch.so", "numawise_scotch", "Scotch");
  return loaded;
}

/// Shares out the blocks of a periodic square, given row by row, so that the parts have equal weights and
/// short borders. If there are `owners` already, few blocks change theirs.
void partition_square(int side, const std::vector<int>& weights, int parts, std::vector<int>& owners) {
  const bool has_owners = !owners.empty();
  owners.resize(weights.size());
  if (parts == 1) return;
  if (!scotch_obstacle().empty()) throw Error(scotch_obstacle());
  std::vector<int> offsets{0};
  std::vector<int> edges;
  const auto at = [&](int x, int y) { return (y + side) % side * side + (x + side) % side; };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const std::set<int> neighbours{at(x - 1, y), at(x + 1, y), at(x, y - 1), at(x, y + 1)};
      edges.insert(edges.end(), neighbours.begin(), neighbours.end());
      offsets.push_back(static_cast<int>(edges.size()));
    }
  }
  if (scotch_module().calls->partition(side * side, offsets.data(), edges.data(), weights.data(), parts,
                                       has_owners ? 1 : 0, owners.data()) != 0)
    throw Error("Scotch could not partition the blocks");
}

/// One run, which writes its figures into the point.
class AmrRun {
 public:
  AmrRun(const Topology& topology, AmrPoint& point)
      : point_(point),
        plan_(point.plan),
        topology_(topology),
        side_(plan_.blocks_per_side),
        team_(point.cpus),
        blocks_(side_ * side_),
        levels_(blocks_.size()) {}

  /// Returns the seconds taken.
  double run() {
    start();
    const std::map<int, AmrPoint::NodeFlow> flows_before = flows();
    double seconds = 0;
    for (std::size_t done = 0; done < plan_.steps; done += plan_.adapt_every) {
      const std::size_t steps = std::min(plan_.adapt_every, plan_.steps - done);
      const double began = monotonic_seconds();
      if (done > 0) adapt();
      take_steps(steps);
      seconds += monotonic_seconds() - began;
      count_traffic(steps);
    }
    point_.flows = flows();
    for (auto& [node, flow] : point_.flows) {
      flow = {flow.to - flows_before.at(node).to, flow.from - flows_before.at(node).from};
      point_.migrated_pages += flow.to;
    }
    check_and_sum_up();
    return seconds;
  }

  double updates = 0;  ///< Cells times steps.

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

  /// Runs `work` for each block on its owner's thread. Under serial placement, one thread makes all pages.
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

  /// Refines or coarsens a block by one level at most. Returns whether its level changed.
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

  /// Refines the initial grid. Its blocks are last made by their final owners, so that first touch starts
  /// with all pages local.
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
    ++point_.repartitions;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const std::size_t pages = blocks_[block]->bytes().size() / page_size_bytes();
      pages_at_repartitions_ += static_cast<double>(pages);
      if (owners_[block] != old_owners[block]) reassigned_pages_ += static_cast<double>(pages);
    }
    if (!plan_.migration) return;
    const double began = monotonic_seconds();
    for_own_blocks([&](std::size_t block) {
      if (owners_[block] != old_owners[block]) migrate(blocks_[block]->bytes());
    });
    point_.migration_seconds += monotonic_seconds() - began;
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

  void count_traffic(std::size_t steps) {
    std::vector<PagesByNode> pages;
    census_ = {};
    for (const auto& block : blocks_) {
      const PageCensus census = count_pages(block->bytes());
      if (!census.reason.empty()) census_.reason = census.reason;
      for (const auto& [node, count] : pages.emplace_back(census.pages)) census_.pages[node] += count;
    }
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const AmrBlock& own = *blocks_[block];
      const int node = topology_.cpu(point_.cpus[static_cast<std::size_t>(owners_[block])]).numa;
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
      updates += static_cast<double>(steps) * static_cast<double>(own.cells() * own.cells());
    }
  }

  [[nodiscard]] std::map<int, AmrPoint::NodeFlow> flows() const {
    std::map<int, AmrPoint::NodeFlow> so_far;
    for (const int node : memory_near(topology_, CpuSet(point_.cpus))) {
      std::int64_t to = 0, from = 0;
      numawise_moved_pages(node, &to, &from);
      so_far[node] = {static_cast<std::uint64_t>(to), static_cast<std::uint64_t>(from)};
    }
    return so_far;
  }

  void check_and_sum_up() {
    const double time = static_cast<double>(plan_.steps) * plan_.step_duration();
    double squares = 0;
    std::uint64_t checksum = 0;
    point_.blocks_by_level.resize(finest_level + 1);
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const AmrBlock& own = *blocks_[block];
      own.for_cells([&](double x, double y, double value) {
        const double error = std::abs(value - pulse_in(block, x, y, time));
        point_.max_error = std::max(point_.max_error, error);
        squares += error * error / static_cast<double>(own.cells() * own.cells() * blocks_.size());
        checksum = std::rotl(checksum, 7) * 31 + std::bit_cast<std::uint64_t>(value);
      });
      point_.size_bytes += own.bytes().size();
      ++point_.blocks_by_level.at(static_cast<std::size_t>(levels_[block]));
    }
    point_.rms_error = std::sqrt(squares);
    if (const double bound = error_bound(plan_); bound < 0.5 || !std::isfinite(squares))
      point_.verified = std::isfinite(squares) && point_.max_error <= bound;
    point_.checksum = text("{:016x}", checksum);
    point_.record_pages(census_,
                        census_.reason.empty() ? Reading::of(remote_bytes_ / (remote_bytes_ + local_bytes_))
                                               : Reading::missing(census_.reason),
                        Reading::missing("bench amr does not read it"));
    point_.load_balance =
        std::accumulate(balances_.begin(), balances_.end(), 0.0) / static_cast<double>(balances_.size());
    if (point_.repartitions == 0) return;
    point_.reassigned_share = reassigned_pages_ / pages_at_repartitions_;
    point_.migrated_share = static_cast<double>(point_.migrated_pages) / pages_at_repartitions_;
  }

  AmrPoint& point_;
  const AmrPlan& plan_;
  const Topology& topology_;
  std::size_t side_;
  ThreadTeam team_;
  std::vector<std::unique_ptr<AmrBlock>> blocks_;
  std::vector<int> levels_;
  std::vector<int> owners_;
  std::vector<double> balances_;
  double local_bytes_ = 0, remote_bytes_ = 0, pages_at_repartitions_ = 0, reassigned_pages_ = 0;
  PageCensus census_;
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

std::string scotch_obstacle() { return scotch_module().obstacle; }

void run_amr(const Topology& topology, const Sampling& sampling, AmrPoint& point) {
  const AmrPoint planned = point;
  const BusyWatch busy;
  Samples times{planned.plan.steps};
  double updates = 0;
  // Each run has threads of its own, which inherit the counters.
  if (sampling.before_samples) sampling.before_samples({own_thread_id()});
  while (times.seconds.size() < sampling.samples) {
    point = planned;
    AmrRun run(topology, point);
    times.seconds.push_back(run.run());
    updates = run.updates;
  }
  if (sampling.after_samples) sampling.after_samples();
  for (const std::optional<Warning>& warning : {busy.warning(), noise_warning(summarize(times.seconds))}) {
    if (warning) times.warnings.push_back(*warning);
  }
  point.record(times, point.verified);
  point.updates_per_s = times.rate(updates / static_cast<double>(times.steps));
}

}  // namespace numawise
