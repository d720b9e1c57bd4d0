#pragma once

#include <regex.h>

#include <optional>
#include <string>

namespace numawise {

/// Finds the figure that a program prints. The pattern is a POSIX extended one, in which \d is a digit too.
class FigurePattern {
 public:
  /// Throws if the pattern is malformed.
  explicit FigurePattern(const std::string& source);
  FigurePattern(const FigurePattern&) = delete;
  FigurePattern& operator=(const FigurePattern&) = delete;
  ~FigurePattern();

  /// The number in the first group. Without a group, the number in the match, or else the one right behind
  /// it.
  [[nodiscard]] std::optional<double> in_line(const std::string& line) const;
  /// Of the last line that has one.
  [[nodiscard]] std::optional<double> in_file(int descriptor) const;

 private:
  regex_t pattern_{};
};

}  // namespace numawise
