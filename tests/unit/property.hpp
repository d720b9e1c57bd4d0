#pragma once

#include <rapidcheck.h>

#include <string>
#include <vector>

#include "test.hpp"

namespace numawise {

/// Runs a RapidCheck property as one Catch assertion. main() fixes the seed, unless RC_PARAMS names one.
inline void check_property(void (*property)()) {
  const rc::detail::TestResult result = rc::detail::checkTestable(property);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  INFO(message.str());
  CHECK(result.is<rc::detail::SuccessResult>());
}

/// Inside a property: a number from `low` to `high`, both included.
inline int draw(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

template <typename T>
const T& draw_from(const std::vector<T>& choices) {
  return choices[static_cast<std::size_t>(draw(0, static_cast<int>(choices.size()) - 1))];
}

/// Up to `most` of the pieces in a row: mostly nonsense, but close enough to a grammar to reach its corners.
inline std::string draw_text(const std::vector<std::string>& pieces, int most) {
  std::string drawn;
  for (int count = draw(0, most); count > 0; --count) drawn += draw_from(pieces);
  return drawn;
}

}  // namespace numawise
