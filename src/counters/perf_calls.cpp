#include "counters/perf_calls.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <cerrno>
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"
#include "counters/pmu.hpp"

namespace numawise {
namespace {

std::string explain_denial(const Encoding& encoding, Reach reach) {
  // Intel's AnyThread bit counts the sibling's work too, which may be anyone's.
  const bool sees_sibling = encoding.pmu.starts_with("cpu") && (encoding.config[0] >> 21U & 1U) != 0;
  const int highest = reach == Reach::everyone || sees_sibling ? 0 : (encoding.counts_kernel ? 1 : 2);
  const std::optional<std::int64_t> level = paranoid_level();
  if (!level || *level <= highest) {
    return "a container or security policy forbids perf_event_open; allow that system call";
  }
  return text("kernel.perf_event_paranoid is {}, and this needs {} or less; root can lower it with sysctl",
              *level, highest);
}

}  // namespace

Descriptor PerfCalls::open(const perf_event_attr& attributes, pid_t task, int cpu, int leader) {
  perf_event_attr copy = attributes;  // The kernel writes to it when it objects to the size.
  const auto attempt = [&] {
    return static_cast<int>(syscall(SYS_perf_event_open, &copy, task, cpu, leader, PERF_FLAG_FD_CLOEXEC));
  };
  int descriptor = attempt();
  const bool names_its_pmu =
      (copy.type == PERF_TYPE_HARDWARE || copy.type == PERF_TYPE_HW_CACHE) && copy.config > UINT32_MAX;
  if (descriptor < 0 && errno == ENOENT && names_its_pmu && cpu >= 0) {
    copy.config &= UINT32_MAX;  // Before Linux 6.6, Arm's drivers go by the CPU alone.
    descriptor = attempt();
  }
  if (descriptor < 0 && errno == EOPNOTSUPP) {
    copy.exclude_guest = 1;  // Apple's cores can count in no other way.
    descriptor = attempt();
  }
  return Descriptor(descriptor);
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

std::optional<std::int64_t> paranoid_level() {
  return read_system_number("/proc/sys/kernel/perf_event_paranoid");
}

std::string explain_refusal(const Encoding& encoding, Reach reach, int code) {
  // Without a descriptor to spare, sysfs would look empty.
  if (code == EMFILE || code == ENFILE) return "too many open files; raise ulimit -n, or count on fewer CPUs";
  // No permission would help here, so this comes before the denials.
  if (!encoding.is_software() && encoding.pmu.empty() && PmuCatalog().core().empty()) return no_pmu_reason;
  switch (code) {
    case EACCES:
    case EPERM: return explain_denial(encoding, reach);
    case ENOENT:
    case EINVAL:
    case EOPNOTSUPP: return "the kernel has no such event for this CPU";
    case ENOSYS: return "this kernel or emulator has no perf_event_open";
    case EBUSY: return "another program has exclusive use of the counters";
    default: return "perf_event_open failed: " + errno_text(code);
  }
}

}  // namespace numawise
