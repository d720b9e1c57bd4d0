/* Counters' descriptors, in a table that is the program's. It may close any of them and use the number again.
 * The calls are bare system calls where libc's would act on a thread's cancellation. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "marker/read_bank.h"

/* Higher numbers would only make the kernel's table, and each fork, larger. */
enum { HIGHEST_FIRST_NUMBER = 256 };

static void close_directly(int descriptor) { syscall(SYS_close, descriptor); }

/* To the first free number from `least` on, if that is below `end`. Returns where the descriptor is then. */
static int move_descriptor(int descriptor, rlim_t least, rlim_t end) {
  if ((rlim_t)descriptor >= least) return descriptor;
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)least);
  if (copy < 0) return descriptor;
  const bool fits = (rlim_t)copy < end;
  close_directly(fits ? descriptor : copy);
  return fits ? copy : descriptor;
}

/* Threads times events soon reach the usual limit, and the program must still be able to open its files. */
static bool leaves_room(int descriptor, struct rlimit limit) {
  if ((rlim_t)descriptor < limit.rlim_cur / 2) return true;
  if (limit.rlim_cur == limit.rlim_max) return (rlim_t)descriptor < limit.rlim_cur - limit.rlim_cur / 4;
  limit.rlim_cur = limit.rlim_cur < limit.rlim_max / 2 ? 2 * limit.rlim_cur : limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

void nwm_adopt_descriptor(Slot* slot, int descriptor) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  /* The low numbers stay free for the program, above all those of standard streams that it has closed. */
  const rlim_t first = limit.rlim_cur / 4 < HIGHEST_FIRST_NUMBER ? limit.rlim_cur / 4 : HIGHEST_FIRST_NUMBER;
  descriptor = move_descriptor(descriptor, first, limit.rlim_cur / 2);
  descriptor = move_descriptor(descriptor, STDERR_FILENO + 1, limit.rlim_cur);
  *slot = (Slot){.descriptor = descriptor};
  if (descriptor <= STDERR_FILENO || !leaves_room(descriptor, limit)) {
    slot->error = EMFILE;
  } else if (fcntl(descriptor, F_SETSIG, OWN_DESCRIPTORS_TAG) != 0 ||
             ioctl(descriptor, PERF_EVENT_IOC_ID, &slot->id) != 0) {
    slot->error = errno;
  }
  if (slot->error == 0) return;
  close_directly(descriptor);
  slot->descriptor = -1;
}

void nwm_close_descriptor(const Slot* slot) {
  uint64_t id = 0;
  if (slot->descriptor >= 0 && is_markers_descriptor(slot->descriptor) &&
      ioctl(slot->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == slot->id)
    close_directly(slot->descriptor);
}
