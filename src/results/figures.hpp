#pragma once

#include <string>
#include <vector>

#include "report/statistics.hpp"

namespace numawise {

/// A member of results that runs are judged by.
struct Measure {
  const char* key;
  const char* title;
  const char* unit;
  double divisor;  ///< From the JSON's base unit to `unit`.
  bool is_higher_better;
};

/// One number of a saved run, under a label that finds it again in another run of the same kind.
struct SavedFigure {
  std::string label;
  const Measure* measure = nullptr;
  Summary summary{};
  std::string variant{};
};

/// Whether a result has figures that mean something.
bool is_usable(const Value& result);

/// The members of a result that could not be measured.
Value::Object unmeasured_members(const std::string& reason);

/// Null if it is missing, or not above zero.
std::optional<Summary> figure_in(const Value& result, std::string_view key);

/// What tells a result from the others of its run.
std::string label_of(const Value& result);

/// The main figures of one result; none for one that failed its check.
std::vector<SavedFigure> figures_of_result(const Value& result);

/// Those of a profile or of results, with distinct labels. A profile's curves against size are left out: near
/// the edge of a cache they differ from run to run. Throws if there are none.
std::vector<SavedFigure> figures_of(const Value& document);

}  // namespace numawise
