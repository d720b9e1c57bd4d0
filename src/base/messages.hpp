#pragma once

#include <string>

namespace numawise {

/// How the library tells the user something without printing it. The tools write these to stderr.
class Messages {
 public:
  virtual ~Messages() = default;

  /// -q leaves out notes, but not warnings.
  virtual void note(const std::string& message) const = 0;
  virtual void warn(const std::string& message) const = 0;
  /// Shown from -V 1 on.
  virtual void detail(const std::string& message) const = 0;
};

}  // namespace numawise
