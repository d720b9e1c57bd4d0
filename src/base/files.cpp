#include "base/files.hpp"

#include <dirent.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/input_file.hpp"
#include "base/result_file.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// Going past ulimit -f is then a failed write like any other, and no sudden end.
class WithoutSizeSignal {
 public:
  WithoutSizeSignal() {
    struct sigaction ignoring {};
    ignoring.sa_handler = SIG_IGN;
    sigaction(SIGXFSZ, &ignoring, &before_);
  }
  WithoutSizeSignal(const WithoutSizeSignal&) = delete;
  WithoutSizeSignal& operator=(const WithoutSizeSignal&) = delete;
  ~WithoutSizeSignal() { sigaction(SIGXFSZ, &before_, nullptr); }

 private:
  struct sigaction before_ {};
};

}  // namespace

std::optional<std::string> try_read_file(const std::string& path, std::size_t limit_bytes) {
  return try_read_input(path, limit_bytes, {});
}

std::vector<std::string> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  std::vector<std::string> names;
  if (!directory) return names;
  while (const dirent* entry = readdir(directory.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  const WithoutSizeSignal guard;
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      // A launcher or the user's command has made a pipe that we share non-blocking.
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (const int code = errno; code != EINTR) {
      const std::string cause = text("cannot write {}: {}", name, errno_text(code));
      if (code == EPIPE) throw ReaderHasEnded(cause, "its reader has ended");
      throw Error(cause, code == EBADF ? "leave it open, or use -o" : "free space there, or write elsewhere");
    }
  }
}

std::string installed_path(std::string_view relative) {
  std::array<char, PATH_MAX> link{};
  if (readlink("/proc/self/exe", link.data(), link.size() - 1) < 0) {
    throw errno_error("cannot find this program's directory", "mount /proc");
  }
  std::string_view tree = link.data();
  for (int level = 0; level < 2; ++level) tree = tree.substr(0, tree.rfind('/'));
  return text("{}/{}", tree, relative);
}

std::optional<std::string> environment_value(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace numawise
