#include "report/cell.hpp"

#include <array>
#include <cmath>
#include <ctime>

#include "base/format.hpp"

namespace numawise {
namespace {

Cell numeric(std::string shown) {
  Cell cell(std::move(shown));
  cell.is_number = true;
  return cell;
}

Cell not_available() { return numeric("n/a"); }

/// A figure that a damaged file lacks is read as NaN.
bool is_finite(std::optional<double> value) { return value && std::isfinite(*value); }

std::string without_trailing_zeros(double value) {
  std::string digits = text("{:.2f}", value);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits;
}

std::string scaled(std::uint64_t bytes, double step) {
  const auto units =
      step == 1024 ? std::array{"B", "KiB", "MiB", "GiB", "TiB"} : std::array{"B", "kB", "MB", "GB", "TB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= step - 0.005 && unit + 1 < units.size(); ++unit) value /= step;
  return text("{} {}", without_trailing_zeros(value), units.at(unit));
}

}  // namespace

Cell Cell::number(std::optional<double> value) {
  if (!value) return not_available();
  const double magnitude = std::abs(*value);
  if (magnitude == 0) return 0;
  if (magnitude < 1e18 && *value == std::trunc(*value)) return fixed(value, 0);
  return magnitude < 1e-4 || magnitude >= 1e7 ? scientific(value, 6) : fixed(value, 4);
}

Cell Cell::fixed(std::optional<double> value, int decimals) {
  return is_finite(value) ? numeric(text("{:.{}f}", *value, decimals)) : not_available();
}

Cell Cell::scientific(std::optional<double> value, int decimals) {
  return is_finite(value) ? numeric(text("{:.{}e}", *value, decimals)) : not_available();
}

Cell Cell::percent(std::optional<double> share) {
  return is_finite(share) ? numeric(text("{:.1f}%", *share * 100)) : not_available();
}

Cell Cell::in_unit(std::optional<double> value, double unit, const char* name, int decimals) {
  return is_finite(value) ? numeric(text("{:.{}f} {}", *value / unit, decimals, name)) : not_available();
}

Cell Cell::time_of_day(double unix_seconds) {
  const auto whole = static_cast<std::time_t>(unix_seconds);
  std::tm parts{};
  gmtime_r(&whole, &parts);
  return text("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1,
              parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
              static_cast<int>((unix_seconds - static_cast<double>(whole)) * 1000));
}

Cell Cell::cache_size(std::optional<std::uint64_t> bytes) {
  return bytes ? numeric(scaled(*bytes, 1024)) : not_available();
}

Cell Cell::memory_size(std::optional<std::uint64_t> bytes) {
  if (!bytes) return not_available();
  return numeric(without_trailing_zeros(static_cast<double>(*bytes) / 0x1p20) + " MiB");
}

std::string brief(double number) {
  if (number >= 100) return Cell::fixed(number, 0).shown;
  return text("{:.3g}", number);
}

Cell in_millions(double per_second) { return Cell::fixed(per_second / 1e6, 2); }

std::string short_size_text(std::uint64_t bytes) {
  std::string shown = scaled(bytes, 1024);
  std::erase(shown, ' ');
  return shown;
}

std::string size_text(std::uint64_t bytes) { return scaled(bytes, 1000); }

}  // namespace numawise
