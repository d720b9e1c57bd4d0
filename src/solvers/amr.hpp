#pragma once

#include "measure/point.hpp"
#include "memory/mapping.hpp"

// The adaptive solver of Norden, Lof, Rantakokko and Holmgren: a Gaussian pulse crosses a periodic square.
namespace numawise {

/// How the pages of a block follow it to a new owner.
enum class Migration {
  touch,  ///< They are marked for next touch, and the new owner touches them.
  pull,   ///< The new owner asks the kernel to move them.
};
constexpr auto names_of(Migration /*any*/) { return std::array{"touch", "pull"}; }

struct AmrPlan {
  Placement placement{};
  std::optional<Migration> migration{};
  HugePages huge_pages = HugePages::automatic;
  std::size_t blocks_per_side = 16;
  std::size_t cells_per_side = 100;  ///< Of a coarsest block. The others have two and four times as many.
  std::size_t steps = 200;
  std::size_t adapt_every = 20;

  [[nodiscard]] double step_duration() const;
  /// The steps after which the pulse is back where it started.
  [[nodiscard]] std::size_t steps_per_crossing() const;
  /// An upper bound on the memory that a run needs.
  [[nodiscard]] std::uint64_t most_bytes() const;
};

/// A sample is a whole run: steps, adaptation, partitioning and migration. `verified` is null if the grid is
/// too coarse for a useful bound on the error.
struct AmrPoint : MemoryPoint {
  /// Pages that have migrated to and from one NUMA node.
  struct NodeFlow {
    std::uint64_t to = 0;
    std::uint64_t from = 0;

    static void map_json(auto& json, auto& self) {
      json("to", self.to);
      json("from", self.from);
    }
  };

  AmrPlan plan{};

  std::optional<Summary> updates_per_s{};
  std::uint64_t size_bytes = 0;  ///< At the end of the run, as are the pages and the blocks' levels.
  std::vector<std::size_t> blocks_by_level{};
  double max_error = 0;  ///< The pulse's peak is 1.
  double rms_error = 0;
  std::string checksum{};  ///< Of the solution's bits.

  std::size_t repartitions = 0;
  double load_balance = 1;                   ///< The largest share of work over the mean share.
  std::optional<double> reassigned_share{};  ///< Of all pages, in an average repartition.
  std::optional<double> migrated_share{};    ///< Likewise.
  std::uint64_t migrated_pages = 0;
  std::map<int, NodeFlow> flows{};
  double migration_seconds = 0;

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json.derived("placement",
                 [&] { return self.plan.migration ? "next-touch" : self.plan.placement.name(); });
    json.derived("schedule", [] { return Value("static"); });
    json("migrate", self.plan.migration);
    json("blocks_per_side", self.plan.blocks_per_side);
    json("cells_per_side", self.plan.cells_per_side);
    json("steps", self.plan.steps);
    json("adapt_every", self.plan.adapt_every);
    if (!map_outcome(json, self)) return;
    json.derived("variant", [] { return Value("upwind_rk4"); });
    json("size_bytes", self.size_bytes);
    json("updates_per_s", self.updates_per_s);
    json("max_error", self.max_error);
    json("rms_error", self.rms_error);
    json("checksum", self.checksum);
    json("blocks_by_level", self.blocks_by_level);
    json("repartitions", self.repartitions);
    json("load_balance", self.load_balance);
    json("reassigned_share", self.reassigned_share);
    json("migrated_share", self.migrated_share);
    json("migrated_pages", self.migrated_pages);
    json("migrated_by_node", self.flows);
    json("migration_seconds", self.migration_seconds);
  }
};

/// Why Scotch cannot be used, which more than one thread needs; empty if it can.
std::string scotch_obstacle();

/// Runs the point's plan once for each sample, and fills in what was measured. All figures but the time and
/// the rate are those of the last run. `topology` must be this machine's.
void run_amr(const Topology& topology, const Sampling& sampling, AmrPoint& point);

}  // namespace numawise
