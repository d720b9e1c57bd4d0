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

  /// Whole numbers in full; others with four decimals, or an exponent where that is long or shows zero.
  static Cell number(std::optional<double> value);
  static Cell fixed(std::optional<double> value, int decimals);
  /// A share from 0 to 1, as "12.5%".
  static Cell percent(std::optional<double> share);
  /// Powers of 1024 under the names that LIKWID's users and their scripts expect: "32 kB", "35.75 MB".
  static Cell cache_size(std::optional<std::uint64_t> bytes);
  /// Always in those MB: "7837.25 MB".
  static Cell memory_size(std::optional<std::uint64_t> bytes);
};

/// A rate for a column such as MByte/s.
Cell in_millions(double per_second);

/// Powers of 1000, as sizes are typed: "32 kB", "1.5 GB".
std::string size_text(std::uint64_t bytes);

}  // namespace numawise
