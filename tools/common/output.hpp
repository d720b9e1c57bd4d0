#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "common/tool.hpp"
#include "report/report.hpp"

namespace numawise {

/// Where a result goes and in which format, from -o, -O and --json.
class Output {
 public:
  enum class Format { text, csv, json, svg, xml, html };

  /// Throws now if the file could not be written later, so construct it before any work.
  /// `extra` are the formats that this result has beyond the first three.
  explicit Output(const Tool& tool, const std::vector<Format>& extra = {});

  /// For a second result, whose file is named by an option of its own, and which has one format.
  Output(const std::string& pattern, Format format);

  /// For a result that has no other form.
  static Output json_only(const Tool& tool);

  [[nodiscard]] Format format() const { return format_; }

  void write(const Report& report) const;
  /// For a format that is not made from a report.
  void write(const std::string& bytes) const;

 private:
  friend class OutputStream;

  std::optional<std::string> path_;
  Format format_ = Format::text;
  bool is_for_likwid_ = false;
};

/// The same destination, for records that must be there as soon as they are made. A file is replaced by the
/// first record, so a run that fails before then loses nothing.
class OutputStream {
 public:
  explicit OutputStream(const Output& output);
  void write(const std::string& bytes);

 private:
  std::optional<std::string> path_;
  Descriptor file_;
  Descriptor reserve_;  ///< Kept for the file, since counters may use up all other descriptors.
};

}  // namespace numawise
