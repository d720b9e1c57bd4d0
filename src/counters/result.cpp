#include "counters/result.hpp"

#include <algorithm>

namespace numawise {

void FigureSpread::add(std::size_t place, double value) {
  if (!min || value < min) std::tie(min, place_of_min) = std::pair(value, place);
  if (!max || value > max) std::tie(max, place_of_max) = std::pair(value, place);
  sum += value;
  ++count;
}

std::optional<double> FigureSpread::mean() const {
  return min == max ? min : sum / static_cast<double>(count);
}

std::optional<double> FigureSpread::imbalance() const {
  if (count > 0 && min == max) return 0;
  return min >= 0 ? std::optional(*max / *mean() - 1) : std::nullopt;
}

CounterWarning::Kind CounterWarning::kind_of_text(std::string_view warning) {
  if (warning.starts_with("only ")) return Kind::uncounted_time;
  if (warning.starts_with("the process keeps starting threads")) return Kind::missed_threads;
  if (warning.starts_with("the command marked no region")) return Kind::no_regions;
  const bool is_about_calls = warning.starts_with("ignored ") ||
                              warning.starts_with("the program's marker library") ||
                              warning.ends_with("on CPUs that are not measured");
  return is_about_calls ? Kind::uncounted_calls : Kind::marker_misuse;
}

std::string Series::reason() const {
  const auto missing =
      std::ranges::find_if(values, [](const Reading& reading) { return !reading.reason.empty(); });
  return missing != values.end() ? missing->reason : total.reason;
}

FigureSpread Series::spread() const {
  FigureSpread found;
  for (std::size_t column = 0; column < values.size(); ++column) {
    if (values[column].value) found.add(column, *values[column].value);
  }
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
