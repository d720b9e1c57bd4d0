#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

// System calls for which glibc 2.28 has no function.
namespace numawise {

inline pid_t own_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

/// The NUMA node that the caller runs on. It enters the kernel only after the thread has changed its CPU.
/// Not for signal handlers, where a thread's first use of its own variables may allocate.
inline unsigned own_node() {
  static thread_local unsigned cpu = ~0U;
  static thread_local unsigned node = 0;
  if (static_cast<unsigned>(sched_getcpu()) != cpu) syscall(SYS_getcpu, &cpu, &node, nullptr);
  return node;
}

}  // namespace numawise
