#include "base/thread_affinity.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/format.hpp"

// These are the bare system calls, so that a preloaded library cannot answer in the kernel's place.
namespace numawise {

std::optional<CpuSet> thread_affinity(pid_t thread) {
  std::vector<unsigned long> mask = CpuSet().to_mask(max_cpus);
  if (syscall(SYS_sched_getaffinity, thread, max_cpus / 8, mask.data()) < 0) return std::nullopt;
  return CpuSet::from_mask(mask);
}

CpuSet own_affinity() {
  std::optional<CpuSet> cpus = thread_affinity(0);
  if (!cpus) throw errno_error("cannot read the CPU mask", text("the limit is {} CPUs", max_cpus));
  return std::move(*cpus);
}

void bind_thread(pid_t thread, const CpuSet& cpus) {
  constexpr const char* remedy = "choose CPUs that are online and allowed (pin -p lists them)";
  const std::string action = "cannot bind to CPUs " + cpus.to_list();
  const std::vector<unsigned long> mask = cpus.to_mask(max_cpus);
  if (syscall(SYS_sched_setaffinity, thread, max_cpus / 8, mask.data()) != 0) {
    throw errno_error(action, remedy);
  }
  const CpuSet granted = thread_affinity(thread).value_or(cpus);
  if (granted != cpus) throw Error(text("{}: the kernel grants only {}", action, granted.to_list()), remedy);
}

}  // namespace numawise
