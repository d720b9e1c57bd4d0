#include "counters/obstacles.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

/// x86 calls its core PMU "cpu"; hybrid and Arm ones have other names, and a file that lists their CPUs.
bool has_core_pmu() {
  const std::string devices = "/sys/bus/event_source/devices";
  return std::ranges::any_of(list_system_directory(devices), [&](const std::string& name) {
    return name == "cpu" || read_system_text(text("{}/{}/cpus", devices, name)).has_value();
  });
}

std::string explain_denial(const Event& event) {
  const int highest = event.occurs_in_kernel_only() ? 1 : 2;
  const std::optional<std::int64_t> level = read_system_number("/proc/sys/kernel/perf_event_paranoid");
  if (!level || *level <= highest) {
    return "a container or security policy forbids perf_event_open; allow that system call";
  }
  return text("kernel.perf_event_paranoid is {}, and this needs {} or less; root can lower it with sysctl",
              *level, highest);
}

}  // namespace

std::string explain_refusal(const Event& event, int code) {
  // No permission would help here, so this comes first.
  if (!event.is_software() && !has_core_pmu()) {
    return "this machine has no hardware counters (no PMU, as in most virtual machines)";
  }
  switch (code) {
    case EACCES:
    case EPERM: return explain_denial(event);
    case ENOENT:
    case EINVAL:
    case EOPNOTSUPP: return "the kernel has no such event for this CPU";
    case ENOSYS: return "this kernel or emulator has no perf_event_open";
    case EMFILE: return "too many open files; raise ulimit -n, or count on fewer CPUs";
    case EBUSY: return "another program has exclusive use of the counters";
    default: return "perf_event_open failed: " + errno_text(code);
  }
}

}  // namespace numawise
