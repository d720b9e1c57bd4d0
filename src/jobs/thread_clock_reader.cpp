#include "jobs/thread_clock_reader.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

std::optional<ThreadClockReader::Seconds> seconds_in(const Descriptor& schedstat) {
  std::array<char, 80> line{};
  const ssize_t count = schedstat ? pread(schedstat.get(), line.data(), line.size(), 0) : 0;
  const std::vector<std::string_view> fields =
      words({line.data(), count > 0 ? static_cast<std::size_t>(count) : 0});
  if (fields.size() < 2) return std::nullopt;
  const auto seconds = [&](std::size_t i) {
    return static_cast<double>(to_unsigned(fields[i]).value_or(0)) / 1e9;
  };
  return ThreadClockReader::Seconds{seconds(0), seconds(1)};
}

}  // namespace

std::optional<ThreadClockReader::Seconds> ThreadClockReader::read(pid_t thread, bool may_stay_open) {
  // An open file fails once its thread has ended, even if another has got the id.
  std::optional<Seconds> seconds = seconds_in(file_);
  if (!seconds) {
    file_ = Descriptor(open(system_path(text("/proc/{}/schedstat", thread)).c_str(), O_RDONLY | O_CLOEXEC));
    seconds = seconds_in(file_);
  }
  if (!seconds || !may_stay_open) file_.close();
  return seconds;
}

/// The counters need most of the descriptors, and each open file holds a page of the kernel's memory.
std::size_t ThreadClockReader::most_open() {
  struct statfs proc {};
  rlimit limit{};
  // Only the real /proc makes a file's text anew for each read.
  if (statfs(system_path("/proc").c_str(), &proc) != 0 || proc.f_type != PROC_SUPER_MAGIC ||
      getrlimit(RLIMIT_NOFILE, &limit) != 0)
    return 0;
  return std::min<std::size_t>(limit.rlim_cur / 8, 4096);
}

}  // namespace numawise
