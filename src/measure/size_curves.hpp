#pragma once

#include "measure/curve_analysis.hpp"
#include "measure/stream_options.hpp"

// What bench sweep and bench latency share: the sizes to measure, and the curves through them.
namespace numawise {

/// Here --size is the largest size.
struct SizeRangeOptions : StreamOptions {
  std::optional<std::uint64_t> min_size_bytes;
  std::size_t points_per_doubling = 2;

  /// The arguments are the defaults of --min-size and --size.
  [[nodiscard]] std::vector<std::uint64_t> sizes(std::uint64_t smallest, std::uint64_t largest) const;
};

/// --min-size, --size and --points.
void declare_size_range(CommandLine& line, SizeRangeOptions& options);

/// For BenchPlan::head, and to read it again. Older files have none.
Value::Object cache_levels_head(const std::vector<CacheLevel>& levels);
std::vector<CacheLevel> cache_levels_in(const Value& document);

/// A figure against size, for one or more series.
class SizeCurves {
 public:
  /// Figures are divided by `unit`. Without `levels`, each level ends at the largest size that lay in it.
  SizeCurves(LinePlot empty_plot, double unit, std::vector<CacheLevel> levels);

  void add(const std::string& series, std::uint64_t size_bytes, const std::string& level,
           const std::optional<Summary>& figure);
  /// As a table and as "plateaus", where `json_key` names their height.
  void add_plateaus(Report& report, const std::string& json_key) const;
  /// With the caches marked, and `meaning` in its caption.
  void add_plot(Report& report, const std::string& meaning) const;

 private:
  [[nodiscard]] std::vector<Plateau> plateaus_of(const LinePlot::Series& series) const;

  LinePlot plot_;
  double unit_;
  std::vector<CacheLevel> levels_;
  std::map<std::string, std::uint64_t> largest_in_level_;
};

}  // namespace numawise
