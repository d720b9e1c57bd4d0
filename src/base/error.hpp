#pragma once

#include <optional>
#include <stdexcept>
#include <string>

namespace numawise {

/// The library's only exception. what() is one line: the cause, then the remedy if there is one.
class Error : public std::runtime_error {
 public:
  /// `exit_status` overrides the tool's usual status for failures, as 126 and 127 do for a user's command.
  explicit Error(const std::string& cause, const std::string& remedy = {},
                 std::optional<int> exit_status = std::nullopt);

  [[nodiscard]] std::optional<int> exit_status() const { return exit_status_; }

 private:
  std::optional<int> exit_status_;
};

/// The C library's text for an errno value.
std::string errno_text(int code);

/// "<action>: <text of errno>". Call it before anything else can change errno.
Error errno_error(const std::string& action, const std::string& remedy = {});

}  // namespace numawise
