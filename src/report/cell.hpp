#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace numawise {

/// One entry of a table or a labelled line. All numbers that people read are formatted here.
struct Cell {
  std::string shown;
  bool is_number = false;

  // Implicit on purpose: rows are written as lists of strings and integers.
  Cell() = default;
  Cell(std::string string) : shown(std::move(string)) {}
  Cell(const char* string) : shown(string) {}
  Cell(const std::optional<std::string>& string) : shown(string.value_or("n/a")) {}
  template <std::integral Integer>
  Cell(Integer number) : shown(std::to_string(number)), is_number(true) {}
  template <std::integral Integer>
  Cell(std::optional<Integer> maybe) : Cell(maybe ? Cell(*maybe) : number(std::nullopt)) {}

  /// Whole numbers in full; others with four decimals, or an exponent where that is long or shows zero.
  static Cell number(std::optional<double> value);
  static Cell fixed(std::optional<double> value, int decimals);
  /// "1.250e-07" for three decimals.
  static Cell scientific(std::optional<double> value, int decimals);
  /// A share from 0 to 1, as "12.5%".
  static Cell percent(std::optional<double> share);
  /// "2.40 GHz" for 2.4e9, 1e9 and "GHz".
  static Cell in_unit(std::optional<double> value, double unit, const char* name, int decimals);
  static Cell clock(std::optional<double> hertz) { return in_unit(hertz, 1e9, "GHz", 2); }
  /// Seconds since 1970 as "2026-12-25T09:30:00.250Z".
  static Cell time_of_day(double unix_seconds);
  /// Powers of 1024: "32 KiB", "35.75 MiB".
  static Cell cache_size(std::optional<std::uint64_t> bytes);
  /// Always in MiB: "7837.25 MiB".
  static Cell memory_size(std::optional<std::uint64_t> bytes);
};

/// Up to three digits, without zeros at the end: "16", "1.7", "0.05".
std::string brief(double number);

/// A rate for a column such as MByte/s.
Cell in_millions(double per_second);

/// Short, for a drawing, in powers of 1024: "32KiB", "7.63GiB".
std::string short_size_text(std::uint64_t bytes);

/// Powers of 1000, as sizes are typed: "32 kB", "1.5 GB".
std::string size_text(std::uint64_t bytes);

}  // namespace numawise
