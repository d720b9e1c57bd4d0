#include "counters/perf_calls.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>

namespace numawise {

Descriptor PerfCalls::open(const perf_event_attr& attributes, pid_t task, int cpu) {
  perf_event_attr copy = attributes;  // The kernel writes to it when it objects to the size.
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &copy, task, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

std::optional<RawCount> PerfCalls::read(const Descriptor& counter) {
  RawCount count;
  if (::read(counter.get(), &count, sizeof count) != sizeof count) return std::nullopt;
  return count;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace numawise
