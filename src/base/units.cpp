#include "base/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"B", 1},
                                                 {"kB", 1e3},
                                                 {"MB", 1e6},
                                                 {"GB", 1e9},
                                                 {"TB", 1e12},
                                                 {"KiB", 0x1p10},
                                                 {"MiB", 0x1p20},
                                                 {"GiB", 0x1p30},
                                                 {"TiB", 0x1p40}});
constexpr auto time_units =
    std::to_array<Unit>({{"", 1}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});

struct Quantity {
  std::string_view noun;
  std::span<const Unit> units;
  std::string_view examples;
  /// Below a million, a rate has lost its unit.
  std::string_view least_rate{};

  [[nodiscard]] Error refusal(std::string_view given, std::string_view cause) const {
    std::vector<std::string> names;
    for (const Unit& unit : units.subspan(1)) names.emplace_back(unit.name);
    return Error(text("bad {} {}: {}", noun, quote(given), cause),
                 text("write it like {} (units: {})", examples, join(names, ", ")));
  }

  [[nodiscard]] double parse(std::string_view given) const {
    const std::string_view source = trim(given);
    double number = 0;
    const char* end = source.data() + source.size();
    const auto [stop, failure] = std::from_chars(source.data(), end, number);
    if (failure != std::errc{} || !std::isfinite(number)) throw refusal(given, "expected a number");
    if (number <= 0) throw refusal(given, "it must be above zero");
    const std::string_view suffix = trim({stop, end});
    for (const Unit& unit : units) {
      if (!equal_ignoring_case(suffix, unit.name)) continue;
      if (!least_rate.empty() && number * unit.factor < 1e6)
        throw refusal(given, text("it is below {}", least_rate));
      if (number * unit.factor > 1e30) throw refusal(given, "it is more than any machine has");
      return number * unit.factor;
    }
    throw refusal(given, "unknown unit " + quote(suffix));
  }
};

}  // namespace

std::uint64_t parse_size_bytes(std::string_view size) {
  const Quantity quantity{"size", size_units, "32kB, 32KiB, 1.5GB or 1e9"};
  const double bytes = std::round(quantity.parse(size));
  if (bytes < 1) throw quantity.refusal(size, "it is less than one byte");
  if (bytes > 0x1p60) throw quantity.refusal(size, "it is more than any machine has");
  return static_cast<std::uint64_t>(bytes);
}

double parse_bytes_per_s(std::string_view rate) {
  rate = trim(rate);
  if (lower(rate).ends_with("/s")) rate.remove_suffix(2);
  return Quantity{"bandwidth", size_units, "34GB/s", "1 MB/s"}.parse(rate);
}

double parse_flops_per_s(std::string_view rate) {
  constexpr auto units = std::to_array<Unit>({{"", 1}, {"MF/s", 1e6}, {"GF/s", 1e9}, {"TF/s", 1e12}});
  const std::string given = lower(trim(rate));
  for (const std::string_view ending : {"flops/s", "flop/s", "flops"}) {
    if (given.ends_with(ending))
      return parse_flops_per_s(given.substr(0, given.size() - ending.size()) + "f/s");
  }
  return Quantity{"peak", units, "147GF/s", "1 MF/s"}.parse(rate);
}

double parse_hertz(std::string_view clock) {
  constexpr auto units = std::to_array<Unit>({{"", 1}, {"Hz", 1}, {"MHz", 1e6}, {"GHz", 1e9}});
  return Quantity{"clock", units, "2.7GHz", "1 MHz"}.parse(clock);
}

double parse_positive(std::string_view number, std::string_view what) {
  const std::string_view source = trim(number);
  double value = 0;
  const auto [stop, failure] = std::from_chars(source.data(), source.data() + source.size(), value);
  if (failure != std::errc{} || stop != source.data() + source.size() || !(value >= 1e-9 && value <= 1e9))
    throw Error(text("bad value {} for {}", quote(number), what), "give a number above zero");
  return value;
}

double parse_tolerance(std::string_view percent) {
  if (percent.ends_with('%')) percent.remove_suffix(1);
  const double share = parse_positive(percent, "--tolerance") / 100;
  if (share >= 1) throw Error("a --tolerance of 100 or more lets anything pass", "give fewer percent");
  return share;
}

double parse_seconds(std::string_view time) {
  const Quantity quantity{"time", time_units, "10s, 50ms or 2m"};
  const double seconds = quantity.parse(time);
  if (seconds > 1e8) throw quantity.refusal(time, "it is more than three years");
  return seconds;
}

std::uint64_t parse_count(std::string_view count, std::uint64_t most, std::string_view what) {
  const std::optional<std::uint64_t> value = to_unsigned(trim(count));
  if (!value || *value < 1 || *value > most) {
    throw Error(text("bad value {} for {}", quote(count), what),
                text("give a whole number from 1 to {}", most));
  }
  return *value;
}

}  // namespace numawise
