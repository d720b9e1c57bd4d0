#include "base/result_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/deferred_signals.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr const char* path_remedy = "choose another path, or create the directory and make it writable";

std::string directory_of(const std::string& path) {
  const std::string directory = path.substr(0, path.size() - base_name(path).size());
  return directory.empty() ? "./" : directory;
}

struct Destination {
  std::string path;
  bool is_written_in_place = false;
};

/// Decided by one look at the name. What appears there later is replaced, and not followed.
Destination destination_of(const std::string& path) {
  // These may lead to a regular file, which the shell has opened and which must not be replaced.
  if (path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/")) return {path, true};
  struct stat entry {};
  struct stat directory {};
  if (lstat(path.c_str(), &entry) != 0 || stat(directory_of(path).c_str(), &directory) != 0) return {path};
  const bool is_open_to_all = (directory.st_mode & S_IWOTH) != 0 && (directory.st_mode & S_ISVTX) != 0;
  if (is_open_to_all && entry.st_uid != geteuid() && entry.st_uid != directory.st_uid)
    throw Error(quote(path) + " belongs to another user", "choose another name");
  if (S_ISREG(entry.st_mode) || stat(path.c_str(), &entry) != 0) return {path};
  return S_ISREG(entry.st_mode) ? Destination{real_path(path).value_or(path)} : Destination{path, true};
}

mode_t mode_for(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return status.st_mode & 0777U;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666U & ~mask;
}

/// A new file beside its target. Where the file system allows, it has no name until it is whole, so that even
/// SIGKILL leaves nothing behind.
class Replacement {
 public:
  Replacement(std::string target, std::string shown_name)
      : name_(std::move(shown_name)),
        target_(std::move(target)),
        temporary_(directory_of(target_) + ".numawise-" + random_word()),
        file_(open(directory_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)) {
    if (!file_) open_by_name();
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (has_name_) unlink(temporary_.c_str());
  }

  Descriptor commit(std::string_view bytes) {
    fill(bytes);
    const std::string self = text("/proc/self/fd/{}", file_.get());
    if (!has_name_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      open_by_name();
      fill(bytes);
    }
    has_name_ = true;
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) throw failure();
    has_name_ = false;
    return std::move(file_);
  }

  /// A full disk or a used-up quota still lets a file be made, but not grow.
  void try_to_grow() { write_all(file_.get(), "\n", name_); }

 private:
  [[nodiscard]] Error failure() const { return errno_error("cannot write " + name_, path_remedy); }

  void open_by_name() {
    file_.close();
    file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_) throw failure();
    has_name_ = true;
  }

  void fill(std::string_view bytes) {
    write_all(file_.get(), bytes, name_);
    fchmod(file_.get(), mode_for(target_));  // Some file systems have no modes; the bytes matter more.
    if (fsync(file_.get()) != 0) throw failure();
  }

  DeferredSignals signals_;  ///< First, so that a signal ends the process only after the file has gone.
  std::string name_;
  std::string target_;
  std::string temporary_;
  Descriptor file_;
  bool has_name_ = false;
};

}  // namespace

void check_replaceable(const std::string& path) {
  const Destination destination = destination_of(path);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw Error(quote(path) + " is a directory", "name a file in it");
    if (access(path.c_str(), W_OK) != 0) throw errno_error("cannot write " + quote(path), path_remedy);
  } else if (errno != ENOENT || path.empty()) {
    throw errno_error("cannot write " + quote(path), path_remedy);
  }
  if (!destination.is_written_in_place) Replacement(destination.path, quote(path)).try_to_grow();
}

void replace_file(const std::string& path, std::string_view bytes) { start_file(path, bytes); }

Descriptor start_file(const std::string& path, std::string_view bytes) {
  const Destination destination = destination_of(path);
  if (!destination.is_written_in_place) return Replacement(destination.path, quote(path)).commit(bytes);
  Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw errno_error("cannot write " + quote(path), path_remedy);
  write_all(file.get(), bytes, quote(path));
  return file;
}

void append_record(const Descriptor& file, std::string_view record, std::string_view name) {
  const off_t end = lseek(file.get(), 0, SEEK_END);
  try {
    write_all(file.get(), record, name);
  } catch (const Error&) {
    // A pipe or a device cannot take anything back.
    [[maybe_unused]] const int is_cut = end >= 0 ? ftruncate(file.get(), end) : -1;
    throw;
  }
}

void finish_file(const Descriptor& file, std::string_view name) {
  // Pipes and devices have nothing to flush, and say so.
  if (fsync(file.get()) != 0 && errno != EINVAL && errno != EROFS)
    throw errno_error(text("cannot write {}", name), "its last records may be missing");
}

}  // namespace numawise
