#include "model/region_roofline.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

/// From the first group that defines the quantity and could count it; 0 if none does.
double counted_rate(const RegionResult& region, const std::string& quantity) {
  for (const GroupResult& group : region.groups) {
    const auto total = group.quantity_totals.find(quantity);
    if (total != group.quantity_totals.end() && total->second.value > 0 && group.seconds > 0)
      return *total->second.value / group.seconds;
  }
  return 0;
}

std::pair<std::optional<double>, std::optional<RegionPoint::Source>> best_rate(
    double counted, std::optional<double> declared) {
  if (counted > 0) return {counted, RegionPoint::Source::counted};
  if (declared > 0) return {declared, RegionPoint::Source::declared};
  return {};
}

/// Counted bytes are memory's. Declared ones may have come from a cache, so a point well above a level's roof
/// belongs to a level further in.
void find_ceiling(RegionPoint& point, const Ceilings& ceilings) {
  if (!point.flops_per_s || !point.bytes_per_s) return;
  for (auto level = ceilings.bandwidths.rbegin(); level != ceilings.bandwidths.rend(); ++level) {
    point.flops_per_byte = *point.flops_per_s / *point.bytes_per_s;
    const Roofline roofline =
        Roofline::of(ceilings.peak(point.is_single), level->height, 1 / *point.flops_per_byte);
    point.ceiling = roofline.is_bound_by_data() ? level->name + " bandwidth" : "peak arithmetic";
    point.ceiling_flops_per_s = roofline.limit();
    point.share_of_ceiling = *point.flops_per_s / *point.ceiling_flops_per_s;
    if (point.bytes_source == RegionPoint::Source::counted || point.share_of_ceiling <= 1.15) return;
  }
}

}  // namespace

RegionRoofline::RegionRoofline(Profile profile)
    : profile_(std::move(profile)), disturbance_(profile_.disturbance()) {
  const Ceilings ceilings = ceilings_of(profile_);
  if (!ceilings.peak(false) || !ceilings.bandwidth(memory_level))
    throw Error("the profile has no peak or no memory bandwidth", "make a new one with bench node");
}

void RegionRoofline::add(const RegionResult& region, const Topology& topology, const Columns& columns) {
  std::set<int> cores;
  for (const GroupResult& group : region.groups) {
    for (std::size_t column = 0; column < group.calls_by_cpu.size(); ++column) {
      if (group.calls_by_cpu[column] > 0) cores.insert(topology.cpu(columns.cpus[column]).core);
    }
  }
  const double doubles = counted_rate(region, "DP_FLOPS");
  const double singles = counted_rate(region, "SP_FLOPS");
  const double bytes = counted_rate(region, "MEM_BYTES") + counted_rate(region, "HBM_BYTES");
  const DeclaredWork declared = region.declared.value_or(DeclaredWork());
  RegionPoint& point = points_.emplace_back(RegionPoint{region.name, cores.size(), singles > doubles});
  std::tie(point.flops_per_s, point.flops_source) = best_rate(doubles + singles, declared.flops_per_s);
  std::tie(point.bytes_per_s, point.bytes_source) = best_rate(bytes, declared.bytes_per_s);
  if (!ceilings_by_cores_.contains(point.cores))
    ceilings_by_cores_[point.cores] = ceilings_of(profile_, point.cores);
  find_ceiling(point, ceilings_by_cores_[point.cores]);
  if (point.ceiling.empty()) {
    point.reason = text("no {} were counted or declared with numawise_marker_work()",
                        point.flops_per_s ? "bytes" : "flops");
  }
}

void RegionRoofline::add_table(std::vector<Block>& blocks, CounterTables& tables) const {
  Table table{
      {"Roofline"},
      {"Region", "Cores", "Flop/Byte", "GFlop/s", "Bound by", "Ceiling", "Reached", "Flops", "Bytes"}};
  std::vector<Remark> remarks;
  for (const RegionPoint& point : points_) {
    if (point.ceiling.empty()) {
      remarks.push_back({Remark::Kind::missing_value, "n/a for " + point.region, point.reason});
      continue;
    }
    table.rows.push_back({point.region, point.cores, Cell::fixed(point.flops_per_byte, 3),
                          Cell::fixed(*point.flops_per_s / 1e9, 2), point.ceiling,
                          Cell::fixed(*point.ceiling_flops_per_s / 1e9, 2),
                          Cell::percent(point.share_of_ceiling), to_value(point.flops_source).shown(),
                          to_value(point.bytes_source).shown()});
  }
  if (disturbance_) remarks.push_back({.label = "Warning", .text = "the profile was " + *disturbance_});
  blocks.emplace_back(Lines{{"", "Roofline"}});
  if (!table.rows.empty()) blocks.emplace_back(table);
  tables.add_remarks("Roofline", remarks);
}

Report RegionRoofline::plots(const std::string& program, const Messages& messages) const {
  // More could not be told apart in one plot.
  constexpr std::size_t most_points = 10;
  // By cores and precision, the points of each plot.
  std::map<std::pair<std::size_t, bool>, std::vector<std::vector<RooflinePoint>>> sheets;
  for (const RegionPoint& point : points_) {
    if (point.ceiling.empty()) continue;
    auto& of_kind = sheets[{ceilings_by_cores_.at(point.cores).cores, point.is_single}];
    if (of_kind.empty() || of_kind.back().size() == most_points) of_kind.emplace_back();
    of_kind.back().push_back(
        {text("{}: {} of {} (flops {}, bytes {})", point.region.substr(0, 40),
              Cell::percent(point.share_of_ceiling).shown, point.ceiling,
              to_value(point.flops_source).shown(), to_value(point.bytes_source).shown()),
         *point.flops_per_byte, *point.flops_per_s});
  }
  if (sheets.empty()) {
    messages.warn("no region has both flops and bytes, so the roofline shows only the ceilings");
    sheets[{ceilings_of(profile_).cores, false}].emplace_back();
  }
  Report report{"roofline"};
  for (const auto& [kind, of_kind] : sheets) {
    const auto [cores, is_single] = kind;
    const std::string title = text("Roofline of {} on {}, {} precision", base_name(program),
                                   count_of(cores, "core"), is_single ? "single" : "double");
    for (const std::vector<RooflinePoint>& points : of_kind)
      report.blocks.emplace_back(roofline_plot(title, ceilings_of(profile_, cores), is_single, points));
  }
  return report;
}

}  // namespace numawise
