#include <algorithm>
#include <array>

#include "base/strings.hpp"
#include "counters/series.hpp"

namespace numawise {
namespace {

struct BaseUnit {
  std::string_view spelling;
  std::string_view name;
  double factor;
};

constexpr auto base_units = std::to_array<BaseUnit>({{"s", "seconds", 1},
                                                     {"ms", "seconds", 1e-3},
                                                     {"us", "seconds", 1e-6},
                                                     {"ns", "seconds", 1e-9},
                                                     {"Hz", "hertz", 1},
                                                     {"J", "joules", 1},
                                                     {"Joules", "joules", 1},
                                                     {"W", "watts", 1},
                                                     {"%", "ratio", 0.01},
                                                     {"B", "bytes", 1},
                                                     {"Byte", "bytes", 1},
                                                     {"Bytes", "bytes", 1},
                                                     {"KiB", "bytes", 0x1p10},
                                                     {"MiB", "bytes", 0x1p20},
                                                     {"GiB", "bytes", 0x1p30},
                                                     {"FLOP", "flops", 1},
                                                     {"OP", "operations", 1},
                                                     {"Instr", "instructions", 1},
                                                     {"UOPS", "uops", 1},
                                                     {"C", "celsius", 1},
                                                     {"1", "", 1},
                                                     {"", "", 1}});

/// One that is not known keeps its spelling and its scale.
SeriesName base_unit_of(std::string_view spelling) {
  for (const auto& [prefix, factor] : {std::pair("", 1.0), {"k", 1e3}, {"M", 1e6}, {"G", 1e9}}) {
    if (!spelling.starts_with(prefix)) continue;
    for (const BaseUnit& unit : base_units) {
      if (equal_ignoring_case(spelling.substr(std::string_view(prefix).size()), unit.spelling))
        return {std::string(unit.name), factor * unit.factor};
    }
  }
  return {std::string(spelling)};
}

/// Words that a linter would take for a unit or a type are joined to the one before.
std::string snake_case(std::string_view source) {
  constexpr auto reserved = std::to_array<std::string_view>(
      {"s", "ms", "us", "ns",   "sec",     "b",     "kb",   "mb",      "gb",    "tb",      "pb",
       "m", "h",  "d",  "bits", "minutes", "hours", "days", "counter", "gauge", "summary", "histogram"});
  std::string letters = lower(source);
  std::ranges::replace_if(
      letters, [](char c) { return !is_letter(c) && !is_digit(c); }, ' ');
  std::string name;
  for (const std::string_view word : words(letters)) {
    const bool is_reserved = std::ranges::count(reserved, word) > 0;
    name.append(name.empty() ? (is_reserved ? "x" : "") : is_reserved ? "" : "_").append(word);
  }
  return name.empty() ? "unnamed" : name;
}

SeriesName with_base_unit(const std::string& title, const std::string& unit) {
  const std::vector<std::string_view> parts = split(unit, '/');
  SeriesName series = base_unit_of(trim(parts.front()));
  std::string name = snake_case(title);
  if (!series.name.empty() && !("_" + name).ends_with("_" + series.name)) name += "_" + series.name;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const SeriesName divisor = base_unit_of(trim(parts[i]));
    name += "_per_" + divisor.name.substr(0, divisor.name.size() - (divisor.name.ends_with('s') ? 1 : 0));
    series.factor /= divisor.factor;
  }
  return {snake_case(name), series.factor};
}

}  // namespace

SeriesName name_for_event(const std::string& spelling, const std::string& unit) {
  SeriesName series = with_base_unit(spelling, unit);
  series.name += "_total";
  return series;
}

SeriesName name_for_metric(const std::string& title, const std::string& unit) {
  SeriesName series = with_base_unit(unit.empty() ? title : title.substr(0, title.rfind('[')), unit);
  for (const char* ending : {"_total", "_count", "_sum", "_bucket"}) {
    if (("_" + series.name).ends_with(ending)) series.name += "_value";
  }
  return series;
}

}  // namespace numawise
