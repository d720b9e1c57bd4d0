#include "measure/point.hpp"

#include "base/format.hpp"
#include "memory/mapping.hpp"

namespace numawise {

void Point::record(const Samples& samples, std::optional<bool> is_right) {
  verified = is_right;
  seconds = summarize(samples.seconds);
  steps = samples.steps;
  clock_hz = samples.clock_hz.value;
  warnings = samples.warnings;
}

std::optional<Summary> Point::usable(const std::optional<Summary>& figure) const {
  // The bounds keep ratios and plots of a damaged file finite.
  return !has_failed() && figure && figure->median > 1e-30 && figure->median < 1e30 ? figure : std::nullopt;
}

void MemoryPoint::record_pages(const PageCensus& census, const Reading& remote, const Reading& huge) {
  if (census.reason.empty()) pages = census.pages;
  reason = census.reason;
  page_bytes = page_size_bytes();
  remote_share = remote.value;
  huge_page_share = huge.value;
  huge_page_reason = huge.reason;
}

std::string MemoryPoint::pages_text() const { return describe({pages.value_or(PagesByNode()), reason}); }

void WarningCounts::add_point(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings)
    by_kind.try_emplace(warning.kind, WarnedPoints{warning})
        .first->second.positions.insert(static_cast<int>(points));
  ++points;
}

std::optional<std::string> WarningCounts::disturbance() const {
  const auto busy = by_kind.find(Warning::Kind::busy);
  if (busy == by_kind.end()) return std::nullopt;
  return text("measured on a busy machine (at {} of {})", busy->second.positions.size(),
              count_of(points, "point"));
}

WarningCounts count_warnings(const Value& document) {
  WarningCounts counts;
  for (const Value& point : document["results"].items()) {
    // Nothing else of a point is read, since a fleet has millions of them.
    std::vector<Warning> warnings;
    map_warnings(JsonReader{point}, warnings);
    counts.add_point(warnings);
  }
  return counts;
}

}  // namespace numawise
