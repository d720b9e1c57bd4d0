#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cmath>
#include <string>

#include "base/error.hpp"

namespace numawise {

/// The message of the Error that `action` throws; "" if it throws none.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline bool is_near(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-9 * std::abs(wanted);
}

}  // namespace numawise

/// Checks that the expression throws an Error whose message holds `part`.
#define CHECK_REFUSED(expression, part)                                \
  do {                                                                 \
    const std::string message = error_of([&] { (void)(expression); }); \
    INFO(#expression " said: " << message);                            \
    CHECK(message.find(part) != std::string::npos);                    \
  } while (false)
