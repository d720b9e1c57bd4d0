#include "measure/troubles.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {

std::set<std::string> troubles_in(const std::vector<std::string>& warnings) {
  std::set<std::string> troubles;
  for (const std::string& warning : warnings) troubles.insert(warning.substr(0, warning.find(':')));
  return troubles;
}

std::map<std::string, std::size_t> count_troubles(const Value& document) {
  std::map<std::string, std::size_t> points;
  for (const Value& result : document["results"].items()) {
    std::vector<std::string> warnings;
    for (const Value& warning : result["warnings"].items()) warnings.push_back(warning.shown());
    for (const std::string& trouble : troubles_in(warnings)) ++points[trouble];
  }
  return points;
}

std::optional<std::string> disturbance_of(const Value& document) {
  const std::size_t points = count_troubles(document)[std::string(busy_trouble)];
  if (points == 0) return std::nullopt;
  return text("measured on a busy machine (at {} of {})", points,
              count_of(document["results"].items().size(), "point"));
}

}  // namespace numawise
