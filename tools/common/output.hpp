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
  enum class Format { text, csv, json, svg, xml, html, folded };

  /// Throws now if the file could not be written later, so construct it before any work.
  /// `extra` are the formats that this result has beyond the first three.
  explicit Output(const Tool& tool, const std::vector<Format>& extra = {});

  /// For a second result, whose file is named by an option of its own, and which has one format.
  Output(const std::string& pattern, Format format);

  /// For a result that has no other form.
  static Output json_only(const Tool& tool);

  [[nodiscard]] Format format() const { return format_; }
  /// Null unless the result goes to a terminal, as text.
  [[nodiscard]] std::optional<std::size_t> terminal_width() const;

  /// A result that cannot be written is shown on stderr, a picture as text. That does not throw, so that a
  /// second result still gets its turn, but the tool then fails: see fail_and_go_on().
  void write(const Report& report) const;
  /// For a format that is not made from a report.
  void write(const std::string& bytes) const;
  /// Throws instead, for a caller that will try again.
  void write_or_throw(const std::string& bytes) const;

 private:
  friend class OutputStream;

  std::optional<std::string> path_;
  Format format_ = Format::text;
  bool is_for_likwid_ = false;
};

/// Shows what cannot go to its place: on stderr, since stdout may carry a command's data, or else on the
/// terminal. Returns where, in words; null if nowhere.
std::optional<std::string> show_instead(const std::string& bytes);

/// The same destination, for records that must be there as soon as they are made. A file is replaced by the
/// first record, so a run that fails before then loses nothing.
class OutputStream {
 public:
  explicit OutputStream(const Output& output);
  /// The first record that cannot be written, and all that follow, go to stderr. The tool then fails.
  void write(const std::string& bytes);
  /// After the last record.
  void finish();
  [[nodiscard]] bool has_failed() const { return state_ != State::working; }

 private:
  enum class State { working, diverted, unread };

  void write_or_throw(const std::string& bytes);

  std::optional<std::string> path_;
  Descriptor file_;
  Descriptor reserve_;  ///< Kept for the file, since counters may use up all other descriptors.
  State state_ = State::working;
};

}  // namespace numawise
