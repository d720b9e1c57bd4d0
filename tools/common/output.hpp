#pragma once

#include <optional>
#include <string>

#include "common/tool.hpp"
#include "report/report.hpp"

namespace numawise {

/// Where a result goes and in which format, from -o, -O and --json.
class Output {
 public:
  enum class Format { text, csv, json };

  /// Throws now if the file could not be written later, so construct it before any work.
  explicit Output(const Tool& tool);

  void write(const Report& report) const;

 private:
  std::optional<std::string> path_;
  Format format_ = Format::text;
};

}  // namespace numawise
