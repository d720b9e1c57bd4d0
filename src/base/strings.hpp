#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Character classes and letter case here are ASCII's, whatever the locale.
namespace numawise {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view trim(std::string_view source);
std::string lower(std::string_view source);
std::string upper(std::string_view source);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// Keeps empty fields: "a,,b" has three, and "" has one.
std::vector<std::string_view> split(std::string_view source, char separator);
/// The runs of characters between blanks.
std::vector<std::string_view> words(std::string_view source);

std::string join(std::span<const std::string> parts, std::string_view separator);
std::string join(std::span<const int> numbers, std::string_view separator);

/// Null unless all of `digits` is a number that fits. No sign, no blanks.
std::optional<std::uint64_t> to_unsigned(std::string_view digits, int base = 10);

/// Control characters become escapes such as \n, so that a user's text cannot break a line or a terminal.
std::string printable(std::string_view source);
/// A user's text for a message: in single quotes, and cut if it is long.
std::string quote(std::string_view source);
/// "1 thread", "2 threads".
std::string count_of(std::uint64_t count, std::string_view noun);

/// "did you mean 'x'? " if one of `valid` is a few keystrokes from `given`, else "".
std::string suggest(std::string_view given, std::span<const std::string> valid);
/// The remedy for an unknown name: suggest(), then "valid <what>: a, b, c".
std::string suggest_and_list(std::string_view given, std::span<const std::string> valid,
                             std::string_view what);

/// A hash that is the same everywhere, and guards against accidents only.
std::uint64_t fnv1a(std::string_view bytes);

}  // namespace numawise
