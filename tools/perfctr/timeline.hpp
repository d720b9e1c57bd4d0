#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "perfctr/job.hpp"

namespace numawise {

/// Writes each interval's results as it ends, or keeps them for a plot.
class Timeline {
 public:
  explicit Timeline(const Job& job);

  /// A failed write must not end the measured command, so it is said, and the records go on to stderr.
  void add(double elapsed_seconds, const std::vector<GroupResult>& results);
  [[nodiscard]] bool has_failed() const { return stream_.has_failed() || has_lost_rows_; }
  /// `totals` close the JSON document.
  void finish(const Value::Object& totals);

 private:
  std::string as_rows(double now, double elapsed_seconds, const GroupResult& result);
  /// Titles go to the output, and each row to stderr.
  void write_as_likwid(double elapsed_seconds, const GroupResult& result);
  void add_to_plots(double elapsed_seconds, const GroupResult& result);
  void warn_once(const GroupResult& result);
  [[nodiscard]] std::size_t position_of(const GroupResult& result) const;

  const Job& job_;
  OutputStream stream_;
  bool is_like_likwid_;
  std::string unwritten_;
  JsonStream json_;
  /// By group: the titles of its metrics, or of its events if it has none.
  std::vector<std::vector<std::string>> titles_;
  std::optional<std::size_t> group_of_last_row_;
  std::map<std::pair<std::size_t, std::size_t>, LinePlot> plots_;
  std::set<std::string> warned_;
  bool has_lost_rows_ = false;  ///< Of those that go to stderr, as LIKWID's do.
};

}  // namespace numawise
