#include "base/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.hpp"

namespace numawise {
namespace {

/// Until the file ends or `bytes` is longer than `size`. False, with errno set, if reading fails.
bool read_past(const Descriptor& file, std::size_t size, std::string& bytes) {
  std::array<char, 4096> block{};
  while (bytes.size() <= size) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) break;
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return false;
  }
  return true;
}

/// Zero for a pipe, a device or a file in /proc.
std::size_t known_size(const Descriptor& file) {
  struct stat status {};
  const bool is_known = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  return is_known ? static_cast<std::size_t>(status.st_size) : 0;
}

}  // namespace

std::optional<std::string> try_read_input(const std::string& path, std::size_t limit_bytes,
                                          const HeadCheck& check) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !read_past(file, std::min(head_bytes, limit_bytes), bytes)) return std::nullopt;
  std::size_t size = 0;
  if (bytes.size() > head_bytes) {
    if (check) check(bytes, limit_bytes);
    size = known_size(file);
    if (size <= limit_bytes) {
      bytes.reserve(size);
      if (!read_past(file, limit_bytes, bytes)) return std::nullopt;
    }
  }
  if (std::max(size, bytes.size()) <= limit_bytes) return bytes;
  errno = EFBIG;
  return std::nullopt;
}

}  // namespace numawise
