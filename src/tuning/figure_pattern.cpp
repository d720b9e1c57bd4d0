#include "tuning/figure_pattern.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// POSIX has no \d, and would silently match a d. In brackets it would also take the backslash of \. and \-
/// for itself.
std::string with_digit_classes(const std::string& source) {
  std::string pattern;
  bool is_in_brackets = false;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source[i] != '\\' || i + 1 == source.size()) {
      if (source[i] == '[' || source[i] == ']') is_in_brackets = source[i] == '[';
      pattern += source[i];
    } else if (const char escaped = source[++i]; !is_in_brackets) {
      pattern += escaped == 'd' ? "[0-9]" : text("\\{}", escaped);
    } else {
      pattern += escaped == 'd' ? "0-9" : escaped == 's' ? "[:space:]" : text("[.{}.]", escaped);
    }
  }
  return pattern;
}

/// Digits inside a word, as in L2, are passed over. Fortran writes its exponents with D.
std::optional<double> first_number_in(std::string part) {
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (!is_digit(part[i])) continue;
    std::size_t start = i;
    if (start > 0 && is_letter(part[start - 1])) {
      while (i + 1 < part.size() && is_digit(part[i + 1])) ++i;
      continue;
    }
    // A row of dots or dashes that leads up to the number is no part of it.
    for (const char sign : {'.', '-'}) {
      if (start > 0 && part[start - 1] == sign && (start == 1 || part[start - 2] != sign)) --start;
    }
    std::ranges::replace(part, 'D', 'E');
    return std::strtod(part.c_str() + start, nullptr);
  }
  return std::nullopt;
}

}  // namespace

FigurePattern::FigurePattern(const std::string& source) {
  const char* remedy = "write an extended regular expression, like 'MLUP/s: ([0-9.]+)'";
  if (source.empty()) throw Error("the pattern is empty", remedy);
  const int code = regcomp(&pattern_, with_digit_classes(source).c_str(), REG_EXTENDED);
  if (code == 0) return;
  std::array<char, 128> cause{};
  regerror(code, &pattern_, cause.data(), cause.size());
  throw Error(text("bad pattern {}: {}", quote(source), cause.data()), remedy);
}

FigurePattern::~FigurePattern() { regfree(&pattern_); }

std::optional<double> FigurePattern::in_line(const std::string& line) const {
  std::array<regmatch_t, 2> matches{};
  if (regexec(&pattern_, line.c_str(), matches.size(), matches.data(), 0) != 0) return std::nullopt;
  const regmatch_t& match = matches[pattern_.re_nsub > 0 ? 1 : 0];
  if (match.rm_so < 0) return std::nullopt;
  const auto start = static_cast<std::size_t>(match.rm_so);
  const auto end = static_cast<std::size_t>(match.rm_eo);
  const std::optional<double> inside = first_number_in(line.substr(start, end - start));
  if (inside || pattern_.re_nsub > 0) return inside;
  // A number further on may be quite another figure.
  const std::size_t next = line.find_first_not_of(" \t:=.-", end);
  return next != std::string::npos && is_digit(line[next]) ? first_number_in(line.substr(end)) : std::nullopt;
}

std::optional<double> FigurePattern::in_file(int descriptor) const {
  constexpr std::size_t longest_line = 65'536;
  std::optional<double> figure;
  std::string line;
  const auto end_line = [&] {
    if (const std::optional<double> found = in_line(line)) figure = found;
    line.clear();
  };
  std::string block(longest_line, '\0');
  off_t offset = 0;
  for (ssize_t size = 0; (size = pread(descriptor, block.data(), block.size(), offset)) > 0; offset += size) {
    for (const char c : std::string_view(block.data(), static_cast<std::size_t>(size))) {
      if (c == '\n' || c == '\r' || c == '\0' || line.size() == longest_line) {
        end_line();
      } else {
        line += c;
      }
    }
  }
  end_line();
  return figure;
}

}  // namespace numawise
