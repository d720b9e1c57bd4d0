#include "counters/result.hpp"

#include <algorithm>

namespace numawise {

std::string Series::reason() const {
  const auto missing =
      std::ranges::find_if(values, [](const Reading& reading) { return !reading.reason.empty(); });
  return missing != values.end() ? missing->reason : total.reason;
}

SeriesSpread Series::spread() const {
  SeriesSpread found;
  double sum = 0;
  double count = 0;
  for (std::size_t column = 0; column < values.size(); ++column) {
    const std::optional<double> value = values[column].value;
    if (!value) continue;
    if (!found.min || value < found.min) std::tie(found.min, found.column_of_min) = std::pair(value, column);
    if (!found.max || value > found.max) std::tie(found.max, found.column_of_max) = std::pair(value, column);
    sum += *value;
    ++count;
  }
  if (count == 0) return found;
  const bool are_equal = found.min == found.max;
  found.mean = are_equal ? *found.min : sum / count;
  if (are_equal || found.min >= 0) found.imbalance = are_equal ? 0 : *found.max / *found.mean - 1;
  return found;
}

Reading Series::at(std::size_t column) const { return column < values.size() ? values[column] : Reading(); }

void Series::restore(const std::vector<std::optional<double>>& numbers, const std::string& why,
                     bool is_of_sockets) {
  is_socket_wide = is_of_sockets;
  for (const std::optional<double>& number : numbers) values.push_back({number, number ? "" : why});
  if (!total.value) total.reason = why;
}

std::vector<const Series*> GroupResult::all_series() const {
  std::vector<const Series*> all;
  for (const Series& event : events) all.push_back(&event);
  for (const Series& metric : metrics) all.push_back(&metric);
  return all;
}

std::vector<const Series*> GroupResult::main_series() const {
  std::vector<const Series*> all = all_series();
  if (!metrics.empty()) all.erase(all.begin(), all.begin() + std::ssize(events));
  return all;
}

}  // namespace numawise
