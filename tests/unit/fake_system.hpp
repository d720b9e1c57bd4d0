#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace numawise {

/// While it lives, the library reads /sys and /proc from an empty directory that the test fills.
class FakeSystem {
 public:
  FakeSystem() : root_(std::filesystem::temp_directory_path() / "numawise-test-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) std::abort();
    setenv("NUMAWISE_SYSROOT", root_.c_str(), 1);
  }
  FakeSystem(const FakeSystem&) = delete;
  FakeSystem& operator=(const FakeSystem&) = delete;
  ~FakeSystem() {
    unsetenv("NUMAWISE_SYSROOT");
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  void write(const std::string& path, const std::string& content) const {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << content << '\n';
  }

 private:
  std::string root_;
};

}  // namespace numawise
