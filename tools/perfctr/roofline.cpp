#include "perfctr/roofline.hpp"

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/output_name.hpp"
#include "common/profiles.hpp"
#include "measure/troubles.hpp"
#include "model/roofline.hpp"
#include "model/roofline_plot.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

struct RegionRate {
  double per_second = 0;  ///< Zero if it is not known.
  const char* source = "n/a";
};

struct RegionPoint {
  RegionRate flops{};
  RegionRate bytes{};
  bool is_single = false;
  std::size_t cores = 0;

  [[nodiscard]] double intensity() const { return flops.per_second / bytes.per_second; }
};

/// From the first group that defines the quantity and could count it.
double counted_rate(const Job& job, const MarkedRegion& region, std::string_view quantity) {
  for (std::size_t i = 0; i < job.groups.size(); ++i) {
    const auto& quantities = job.groups[i].quantities;
    const auto found = std::ranges::find_if(
        quantities, [&](const auto& each) { return equal_ignoring_case(each.name, quantity); });
    if (found == quantities.end()) continue;
    const GroupResult result =
        evaluate_group(job.groups[i], region.groups[i].counts, job.columns, job.constants);
    const std::optional<double> total =
        result.quantity_totals.at(static_cast<std::size_t>(found - quantities.begin())).value;
    if (total > 0 && result.total_seconds > 0) return *total / result.total_seconds;
  }
  return 0;
}

RegionPoint point_of(const Job& job, const MarkedRegion& region) {
  const auto best_of = [&](double counted, double declared) {
    if (counted > 0) return RegionRate{counted, "counted"};
    return declared > 0 && region.elapsed_seconds > 0
               ? RegionRate{declared / region.elapsed_seconds, "declared"}
               : RegionRate();
  };
  const double doubles = counted_rate(job, region, "DP_FLOPS");
  const double singles = counted_rate(job, region, "SP_FLOPS");
  std::set<int> cores;
  for (const RegionGroup& group : region.groups) {
    for (std::size_t column = 0; column < group.calls.size(); ++column) {
      if (group.calls[column] > 0) cores.insert(job.topology.cpu(job.columns.cpus[column]).core);
    }
  }
  return {best_of(doubles + singles, region.work.flops),
          best_of(counted_rate(job, region, "MEM_BYTES") + counted_rate(job, region, "HBM_BYTES"),
                  region.work.bytes),
          singles > doubles, cores.size()};
}

struct Binding {
  std::string ceiling;
  double flops_per_s = 0;
};

/// Counted bytes are memory's. Declared ones may have come from a cache, so a point well above a level's roof
/// belongs to a level further in.
std::optional<Binding> binding_of(const RegionPoint& point, const Ceilings& ceilings) {
  std::optional<Binding> binding;
  for (auto level = ceilings.bandwidths.rbegin(); level != ceilings.bandwidths.rend(); ++level) {
    const Roofline roofline =
        Roofline::of(ceilings.peak(point.is_single), level->height, 1 / point.intensity());
    binding = {roofline.is_bound_by_data() ? level->name + " bandwidth" : "peak arithmetic",
               *roofline.limit()};
    if (point.bytes.source == std::string_view("counted") ||
        point.flops.per_second <= 1.15 * binding->flops_per_s)
      break;
  }
  return binding;
}

Value point_value(const MarkedRegion& region, const RegionPoint& point, const std::optional<Binding>& binding,
                  const std::string& reason) {
  const auto known = [](const RegionRate& rate) { return rate.per_second > 0; };
  return Value::Object{
      {"region", region.name},
      {"cores", point.cores},
      {"flops_per_s", known(point.flops) ? point.flops.per_second : Value()},
      {"flops_source", known(point.flops) ? point.flops.source : Value()},
      {"bytes_per_s", known(point.bytes) ? point.bytes.per_second : Value()},
      {"bytes_source", known(point.bytes) ? point.bytes.source : Value()},
      {"flops_per_byte", binding ? point.intensity() : Value()},
      {"ceiling", binding ? binding->ceiling : Value()},
      {"ceiling_flops_per_s", binding ? binding->flops_per_s : Value()},
      {"share_of_ceiling", binding ? point.flops.per_second / binding->flops_per_s : Value()},
      {"reason", text_or_null(reason)}};
}

std::string plot_file(const Tool& tool) {
  std::string path = *tool.arguments().value("roofline");
  refuse_option_or_address("--roofline", path);
  if (!lower(path).ends_with(".svg"))
    throw Error(text("--roofline writes SVG, so {} has the wrong suffix", quote(path)), "end it in .svg");
  return path;
}

}  // namespace

RegionRoofline::RegionRoofline(const Job& job)
    : job_(job),
      output_(plot_file(job.tool), Output::Format::svg),
      profile_(requested_profile(job.tool, {load_topology({}), job.columns.cpus})) {
  const Ceilings ceilings = ceilings_of(profile_);
  if (!ceilings.peak(false) || !ceilings.bandwidth(memory_level))
    throw Error("the profile has no peak or no memory bandwidth", "make a new one with bench node");
}

void RegionRoofline::add(const std::vector<MarkedRegion>& regions, Report& report) {
  Table table{
      {"Roofline"},
      {"Region", "Cores", "Flop/Byte", "GFlop/s", "Bound by", "Ceiling", "Reached", "Flops", "Bytes"}};
  Fields notes{"Roofline Notes"};
  Value::Array data;
  std::map<std::pair<std::size_t, bool>, std::vector<RooflinePoint>> plotted;
  std::map<std::size_t, Ceilings> ceilings;
  for (const MarkedRegion& region : regions) {
    const RegionPoint point = point_of(job_, region);
    if (!ceilings.contains(point.cores)) ceilings[point.cores] = ceilings_of(profile_, point.cores);
    const bool is_known = point.flops.per_second > 0 && point.bytes.per_second > 0;
    const std::optional<Binding> binding = is_known ? binding_of(point, ceilings[point.cores]) : std::nullopt;
    const std::string reason = binding ? ""
                                       : text("no {} were counted or declared with numawise_marker_work()",
                                              point.flops.per_second > 0 ? "bytes" : "flops");
    data.push_back(point_value(region, point, binding, reason));
    if (!binding) {
      notes.rows.emplace_back("n/a for " + region.name, reason);
      continue;
    }
    const Cell reached = Cell::percent(point.flops.per_second / binding->flops_per_s);
    table.rows.push_back({region.name, point.cores, Cell::fixed(point.intensity(), 3),
                          Cell::fixed(point.flops.per_second / 1e9, 2), binding->ceiling,
                          Cell::fixed(binding->flops_per_s / 1e9, 2), reached, point.flops.source,
                          point.bytes.source});
    plotted[{ceilings[point.cores].cores, point.is_single}].push_back(
        {text("{}: {} of {} (flops {}, bytes {})", region.name.substr(0, 40), reached.shown, binding->ceiling,
              point.flops.source, point.bytes.source),
         point.intensity(), point.flops.per_second});
  }
  if (plotted.empty()) {
    job_.tool.warn("no region has both flops and bytes, so the roofline shows only the ceilings");
    plotted[{ceilings_of(profile_).cores, false}];
  }
  for (const auto& [kind, points] : plotted) {
    const std::string title =
        text("Roofline of {} on {}, {} precision", base_name(job_.tool.arguments().command.front()),
             count_of(kind.first, "core"), kind.second ? "single" : "double");
    // More could not be told apart in one plot.
    constexpr std::size_t most_points = 10;
    for (std::size_t first = 0; first < std::max<std::size_t>(points.size(), 1); first += most_points) {
      const auto at = [&all = points](std::size_t i) {
        return all.begin() + static_cast<std::ptrdiff_t>(std::min(i, all.size()));
      };
      plots_.blocks.emplace_back(roofline_plot(title, ceilings_of(profile_, kind.first), kind.second,
                                               {at(first), at(first + most_points)}));
    }
  }
  const std::optional<std::string> disturbance = disturbance_of(profile_);
  if (disturbance) {
    notes.rows.emplace_back("Warning", "the profile was " + *disturbance);
    mark_plots_as_disturbed(plots_);
  }
  report.data.emplace_back("profile_disturbance", disturbance);
  report.blocks.emplace_back(Lines{{"", "Roofline"}});
  if (!table.rows.empty()) report.blocks.emplace_back(table);
  if (!notes.rows.empty()) report.blocks.emplace_back(notes);
  report.data.emplace_back("roofline", data);
}

void RegionRoofline::write_plot() const { output_.write(plots_); }

}  // namespace numawise
