#include "jobs/thread_clock_reader.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/system_files.hpp"

namespace numawise {

std::optional<ThreadClocks> ThreadClockReader::read(pid_t thread, bool may_stay_open) {
  // An open file fails once its thread has ended, even if another has got the id.
  std::optional<ThreadClocks> clocks = read_schedstat(file_);
  if (!clocks) {
    file_ = Descriptor(open(system_path(text("/proc/{}/schedstat", thread)).c_str(), O_RDONLY | O_CLOEXEC));
    clocks = read_schedstat(file_);
  }
  if (!clocks || !may_stay_open) file_.close();
  return clocks;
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
