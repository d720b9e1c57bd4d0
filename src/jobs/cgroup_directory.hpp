#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace numawise {

/// An open directory of the cgroup tree. Linux checks each part of a path anew, so short paths from here cost
/// much less than whole ones. One that does not exist, or no longer does, looks empty.
class CgroupDirectory {
 public:
  /// A cgroup at or below this one.
  struct Branch {
    std::string path;  ///< Empty, or with a slash at its end.
    std::size_t subdirectories = 0;
  };

  /// NUMAWISE_SYSROOT applies to `path`.
  explicit CgroupDirectory(const std::string& path);

  /// Without the blanks around it.
  [[nodiscard]] std::string read(const std::string& file) const;
  /// `below` is the path of a branch.
  [[nodiscard]] std::vector<std::string> subdirectories(const std::string& below = "") const;
  /// Makes `branches` this cgroup and all below it. That is cheap if they already are.
  void update(std::vector<Branch>& branches) const;

 private:
  [[nodiscard]] bool has_subdirectories(const std::string& below, std::size_t count) const;

  Descriptor directory_;
};

}  // namespace numawise
