#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr const char* path_remedy = "choose another path, or create the directory and make it writable";

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

/// /dev/stdout may lead to a regular file, which the shell has opened and which must not be replaced.
bool is_written_in_place(const std::string& path) {
  if (path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/")) return true;
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

mode_t mode_for(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return status.st_mode & 0777U;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666U & ~mask;
}

/// A new file beside its target, removed again unless it is committed.
class Replacement {
 public:
  explicit Replacement(const std::string& path)
      : name_(quote(path)),
        target_(real_path(path).value_or(path)),
        temporary_(target_.substr(0, target_.size() - base_name(target_).size()) + ".numawise-XXXXXX"),
        file_(mkostemp(temporary_.data(), O_CLOEXEC)) {
    if (!file_) throw errno_error("cannot write " + name_, path_remedy);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  Descriptor commit(std::string_view bytes) {
    write_all(file_.get(), bytes, name_);
    fchmod(file_.get(), mode_for(target_));  // Some file systems have no modes; the bytes matter more.
    if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
      throw errno_error("cannot write " + name_, path_remedy);
    }
    temporary_.clear();
    return std::move(file_);
  }

 private:
  std::string name_;
  std::string target_;
  std::string temporary_;
  Descriptor file_;
};

}  // namespace

std::optional<std::string> try_read_file(const std::string& path, std::size_t limit_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string bytes;
  std::array<char, 4096> block{};
  while (bytes.size() <= limit_bytes) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return bytes;
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
  errno = EFBIG;
  return std::nullopt;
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

void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw errno_error(text("cannot write {}", name), "free space there, or write elsewhere");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void check_replaceable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw Error(quote(path) + " is a directory", "name a file in it");
    if (access(path.c_str(), W_OK) != 0) throw errno_error("cannot write " + quote(path), path_remedy);
  } else if (errno != ENOENT || path.empty()) {
    throw errno_error("cannot write " + quote(path), path_remedy);
  }
  if (!is_written_in_place(path)) const Replacement trial(path);
}

void replace_file(const std::string& path, std::string_view bytes) { start_file(path, bytes); }

Descriptor start_file(const std::string& path, std::string_view bytes) {
  if (!is_written_in_place(path)) return Replacement(path).commit(bytes);
  Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw errno_error("cannot write " + quote(path), path_remedy);
  write_all(file.get(), bytes, quote(path));
  return file;
}

bool is_private_directory(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & 0077U) == 0 && access(path.c_str(), W_OK) == 0;
}

std::optional<std::string> private_cache_directory(std::string_view name) {
  std::optional<std::string> base = environment_value("XDG_CACHE_HOME");
  if (const auto home = environment_value("HOME"); home && !base) base = *home + "/.cache";
  if (!base) return std::nullopt;
  const std::string directory = text("{}/{}", *base, name);
  mkdir(base->c_str(), 0700);
  mkdir(directory.c_str(), 0700);
  return is_private_directory(directory) ? std::optional(directory) : std::nullopt;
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
