#pragma once

#include <optional>
#include <string>

#include "common/tool.hpp"
#include "report/report.hpp"

namespace numawise {

/// Where a result goes and in which format, from -o, -O and --json.
class Output {
 public:
  enum class Format { text, csv, json, svg, xml };

  /// Throws now if the file could not be written later, so construct it before any work.
  /// `extra` are the formats that this result has beyond the first three.
  explicit Output(const Tool& tool, const std::vector<Format>& extra = {});

  [[nodiscard]] Format format() const { return format_; }

  void write(const Report& report) const;
  /// For a format that is not made from a report.
  void write(const std::string& bytes) const;

 private:
  std::optional<std::string> path_;
  Format format_ = Format::text;
};

}  // namespace numawise
