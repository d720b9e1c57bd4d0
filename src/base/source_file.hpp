#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace numawise {

/// A text file that people edit, such as a group or a kernel, cleared of what editors add to it.
class SourceFile {
 public:
  struct Line {
    std::size_t number = 0;
    std::string raw;  ///< Without the line ending.

    /// Without a # comment, the blanks around it and semicolons at its end. A view into `raw`.
    [[nodiscard]] std::string_view content() const;
  };

  /// Takes UTF-8 or UTF-16, with or without a byte-order mark, and any line ending. A no-break space
  /// counts as a blank.
  SourceFile(std::string path, std::string_view bytes);
  /// Refuses a file of more than 1 MB.
  static SourceFile read(const std::string& path);

  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// The file's name without directory and suffix.
  [[nodiscard]] std::string stem() const;

  /// "path: cause; remedy".
  [[nodiscard]] Error error(const std::string& cause, const std::string& remedy) const;
  /// "path:line:column: cause; remedy", where `place` is a view into the line's `raw`.
  [[nodiscard]] Error error_at(const Line& line, std::string_view place, const std::string& cause,
                               const std::string& remedy) const;

 private:
  std::string path_;
  std::vector<Line> lines_;
};

}  // namespace numawise
