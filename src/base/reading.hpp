#pragma once

#include <optional>
#include <string>
#include <utility>

namespace numawise {

/// A number, or the reason why there is none. Nothing stands in for a value that was not measured.
struct Reading {
  std::optional<double> value;
  std::string reason;

  static Reading of(double number) { return {number, {}}; }
  static Reading missing(std::string why) { return {std::nullopt, std::move(why)}; }
};

}  // namespace numawise
