#include "results/saved_analysis.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {

Analysis analysis_from(const Value& document) {
  auto analysis = from_value<Analysis>(document);
  if (summable(analysis.seconds) != analysis.seconds) throw Error("it has no wall time, so it is damaged");
  if (!std::holds_alternative<Value::Array>(document["findings"].content()))
    throw Error("it has no list of findings, so it is damaged");
  // The mapping would give a finding of an unknown kind the first kind's name.
  for (const Value& finding : document["findings"].items()) {
    if (!try_from_value<Finding::Kind>(finding["kind"])) {
      throw Error(text(
          "it has a finding of the unknown kind {}, so it is damaged or needs a later version of numawise",
          quote(finding["kind"].shown())));
    }
  }
  return analysis;
}

double summable(double figure) {
  constexpr double absurd = 1e18;
  return figure > 0 && figure < absurd ? figure : 0;
}

}  // namespace numawise
