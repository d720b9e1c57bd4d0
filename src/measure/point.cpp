#include "measure/point.hpp"

#include <set>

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

std::map<std::string, std::size_t> count_warnings(const Value& document) {
  std::map<std::string, std::size_t> counts;
  for (const Value& point : document["results"].items()) {
    // Nothing else of a point is read, since a fleet has millions of them.
    std::vector<Warning> warnings;
    map_warnings(JsonReader{point}, warnings);
    // A point that is measured in parts can have the same warning from each.
    std::set<std::string> headlines;
    for (const Warning& warning : warnings) headlines.insert(warning.headline());
    for (const std::string& headline : headlines) ++counts[headline];
  }
  return counts;
}

std::optional<std::string> disturbance_of(const Value& document) {
  const std::size_t points = count_warnings(document)[Warning{Warning::Kind::busy}.headline()];
  if (points == 0) return std::nullopt;
  return text("measured on a busy machine (at {} of {})", points,
              count_of(document["results"].items().size(), "point"));
}

}  // namespace numawise
