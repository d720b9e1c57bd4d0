#include "counters/perf_calls.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace numawise {

Descriptor PerfCalls::open(const perf_event_attr& attributes, pid_t task, int cpu, int leader) {
  perf_event_attr copy = attributes;  // The kernel writes to it when it objects to the size.
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &copy, task, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
}

void PerfCalls::set_enabled(const Descriptor& counter, bool is_enabled) {
  if (counter) ioctl(counter.get(), is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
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
