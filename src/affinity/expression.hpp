#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace numawise {

/// A CPU expression as it was written; select_cpus() gives it meaning on a machine. The grammar is in pin(1).
struct CpuExpression {
  /// Both ends are included, and `last` may be below `first`.
  struct Range {
    int first = 0;
    int last = 0;
    int step = 1;
  };

  enum class Form {
    plain,     ///< 0,4-6
    physical,  ///< P:0,4-6
    whole,     ///< S0
    indexed,   ///< S0:0-3 or L:S0:0-3
    strided,   ///< E:S0:4:1:2
    scatter,   ///< S:scatter, and the two below
    balanced,
    cbalanced,
  };

  struct Part {
    Form form = Form::plain;
    std::string domain{};  ///< In capitals. For the last three forms it may be a letter alone.
    std::vector<Range> ranges{};
    std::optional<int> count{};
    int chunk = 1;
    int stride = 1;
    int offset = 0;
  };

  std::string source;
  std::vector<Part> parts{};

  /// Whether it names a domain of this kind, such as 'G'.
  [[nodiscard]] bool uses(char letter) const;
  /// Whether it has a meaning without cores and domains. Plain lists do only where all CPUs are allowed.
  [[nodiscard]] bool names_cpu_numbers_only(bool all_are_allowed) const;
  [[nodiscard]] Error error(const std::string& cause, const std::string& remedy) const;
};

CpuExpression parse_cpu_expression(std::string_view source);

}  // namespace numawise
