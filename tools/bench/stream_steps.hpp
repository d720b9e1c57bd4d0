#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "bench/experiment.hpp"
#include "measure/curve_analysis.hpp"
#include "measure/stream.hpp"

// What the experiments on streaming kernels and on sizes share.
namespace numawise {

/// The kernels of -t, or triad.
std::vector<CompiledKernel> requested_kernels(const Tool& tool);

/// Makes steps of streaming runs, and checks and compiles all of them before the first.
class StreamSteps {
 public:
  using Keeper = std::function<void(const StreamPlan&, const StreamResult&)>;

  StreamSteps(Topology topology, Sampling sampling)
      : topology_(std::move(topology)), sampling_(std::move(sampling)) {}

  /// This object must outlive the step. `members` follow the plan's own.
  Step step(std::string label, StreamPlan plan, Value::Object members, const Keeper& keep);
  void prepare();

 private:
  Topology topology_;
  Sampling sampling_;
  std::deque<StreamPlan> plans_;
};

/// From --min-size, --size and --points, in place of the two sizes given here.
std::vector<std::uint64_t> requested_sizes(const Tool& tool, std::uint64_t smallest, std::uint64_t largest);
constexpr OldOption min_size_option{"", "min-size", "SIZE",
                                    "the smallest size (default: 2kB for each thread)"};
constexpr OldOption max_size_option{"", "size", "SIZE", "the largest size (default: well past the caches)"};
constexpr OldOption points_option{"", "points", "N", "sizes from one power of two to the next (default: 2)"};

/// For an experiment on memory that was given a --size.
void note_if_cached(const Tool& tool, const Topology& topology, const CpuList& cpus);

/// A figure against size, for one or more series.
class SizeCurves {
 public:
  /// Figures are divided by `unit` for tables and plots. `json_key` names a plateau's height.
  SizeCurves(std::vector<CacheLevel> levels, LinePlot empty_plot, double unit, std::string json_key);

  [[nodiscard]] const std::vector<CacheLevel>& levels() const { return levels_; }
  void add(const std::string& series, std::uint64_t size_bytes, const Summary& figure);
  /// The plateaus as a table and as "plateaus", and the plot with the caches marked.
  void present(Report& report) const;

 private:
  std::vector<CacheLevel> levels_;
  LinePlot plot_;
  double unit_;
  std::string json_key_;
};

}  // namespace numawise
