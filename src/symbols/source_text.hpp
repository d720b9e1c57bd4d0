#pragma once

#include <map>
#include <string>

namespace numawise {

/// The lines of source files, each of which is read once.
class SourceTexts {
 public:
  /// Without its indentation, and cut if it is long. Empty if the file cannot be read, or has been changed
  /// since the object at `object_path` was built.
  std::string line_of(const std::string& file, int line, const std::string& object_path);

 private:
  std::map<std::string, std::string> contents_;
};

}  // namespace numawise
