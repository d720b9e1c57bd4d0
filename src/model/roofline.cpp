#include "model/roofline.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace numawise {
namespace {

/// Bytes per second, with the lines that stores read first.
std::optional<double> traffic_of(const ProfilePoint& point) {
  const std::optional<Summary> rate = point.usable(point.bytes_per_s);
  if (!rate || !(point.bytes_per_update > 0)) return std::nullopt;
  const double allocated = point.level == "L1" ? 0 : point.write_allocate_bytes_per_update.value_or(0);
  return rate->median * (1 + std::clamp(allocated / *point.bytes_per_update, 0.0, 1.0));
}

/// The best figure under each name, for one core and for all, in order of first use.
class BestFigures {
 public:
  void add(const std::string& name, std::size_t threads, std::optional<double> figure) {
    if (!figure) return;
    auto entry = std::ranges::find(entries_, name, &Entry::name);
    if (entry == entries_.end()) entry = entries_.insert(entry, {name});
    double& best = threads == 1 ? entry->one : entry->all;
    best = std::max(best, *figure);
  }

  [[nodiscard]] std::vector<Ceilings::Ceiling> for_cores(std::size_t cores, std::size_t all_cores) const {
    std::vector<Ceilings::Ceiling> ceilings;
    for (const Entry& entry : entries_) {
      const double multiplied = entry.one * static_cast<double>(cores);
      const double height = cores == 1           ? entry.one
                            : cores == all_cores ? entry.all
                                                 : std::min(multiplied, entry.all);
      if (height > 0) ceilings.push_back({entry.name, height});
    }
    return ceilings;
  }

 private:
  struct Entry {
    std::string name;
    double one = 0;
    double all = 0;
  };
  std::vector<Entry> entries_;
};

}  // namespace

std::optional<double> Ceilings::peak(bool is_single) const {
  const std::vector<Ceiling>& peaks = is_single ? single_peaks : double_peaks;
  return peaks.empty() ? std::nullopt : std::optional(std::ranges::max(peaks, {}, &Ceiling::height).height);
}

std::optional<double> Ceilings::bandwidth(std::string_view level) const {
  const auto found = std::ranges::find(bandwidths, level, &Ceiling::name);
  return found == bandwidths.end() ? std::nullopt : std::optional(found->height);
}

Ceilings ceilings_of(const Profile& profile, std::optional<std::size_t> cores) {
  BestFigures doubles;
  BestFigures singles;
  BestFigures bandwidths;
  std::size_t all_cores = 1;
  for (const ProfilePoint& point : profile.points_of(ProfilePart::peak)) {
    all_cores = std::max(all_cores, point.cpus.size());
    if (const auto rate = point.usable(point.flops_per_s))
      (point.precision == "single" ? singles : doubles).add(point.width, point.cpus.size(), rate->median);
  }
  for (const ProfilePoint& point : profile.points_of(ProfilePart::level))
    bandwidths.add(point.level, point.cpus.size(), traffic_of(point));
  const std::size_t used = std::clamp<std::size_t>(cores.value_or(all_cores), 1, all_cores);
  return {used, doubles.for_cores(used, all_cores), singles.for_cores(used, all_cores),
          bandwidths.for_cores(used, all_cores)};
}

LinePlot roofline_plot(const std::string& title, const Ceilings& ceilings, bool is_single,
                       const std::vector<RooflinePoint>& points) {
  LinePlot plot{title,
                {"Intensity", "Flop/Byte", Axis::Kind::logarithmic},
                {"Performance", "GFlop/s", Axis::Kind::logarithmic}};
  const double peak = ceilings.peak(is_single).value_or(0);
  double left = 0.02;
  double right = 10;
  for (const Ceilings::Ceiling& level : ceilings.bandwidths) right = std::max(right, 4 * peak / level.height);
  for (const RooflinePoint& point : points) {
    left = std::min(left, point.flops_per_byte / 2);
    right = std::max(right, point.flops_per_byte * 2);
    plot.series.push_back({point.name, {{point.flops_per_byte, point.flops_per_s / 1e9}}});
  }
  if (peak == 0) return plot;
  const auto add_ceiling = [&](const Ceilings::Ceiling& ceiling, const char* unit, double x0, double y0,
                               double x1, double y1) {
    plot.ceilings.push_back(
        {text("{} {}", ceiling.name,
              Cell::in_unit(ceiling.height, 1e9, unit, ceiling.height < 1e11 ? 1 : 0).shown),
         {x0, y0 / 1e9},
         {x1, y1 / 1e9}});
  };
  double widest = 0;
  for (const Ceilings::Ceiling& level : ceilings.bandwidths) {
    widest = std::max(widest, level.height);
    add_ceiling(level, "GB/s", left, left * level.height, peak / level.height, peak);
  }
  for (const Ceilings::Ceiling& width : is_single ? ceilings.single_peaks : ceilings.double_peaks)
    add_ceiling(width, "GFlop/s", std::max(left, widest > 0 ? width.height / widest : 0), width.height, right,
                width.height);
  return plot;
}

}  // namespace numawise
