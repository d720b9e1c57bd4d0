/* Preloaded, it makes writing a file go wrong. DISK_FAULTS lists the ways: killed, when the bytes are written
 * but not yet in place; no-nameless-files and no-links, as on some file systems. */
#include <errno.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* unistd.h would declare the functions below in its own way. */
long kernel_call(long number, ...) __asm__("syscall");

static int happens(const char* disk_fault) {
  const char* disk_faults = getenv("DISK_FAULTS");
  errno = EOPNOTSUPP;
  return disk_faults != NULL && strstr(disk_faults, disk_fault) != NULL;
}

int fsync(int file) { return happens("killed") ? raise(SIGKILL) : (int)kernel_call(SYS_fsync, file); }

int open(const char* path, int flags, int mode) {
  if ((flags & O_TMPFILE) == O_TMPFILE && happens("no-nameless-files")) return -1;
  return (int)kernel_call(SYS_openat, AT_FDCWD, path, flags, mode);
}

int linkat(int from_directory, const char* from, int to_directory, const char* to, int flags) {
  return happens("no-links") ? -1
                             : (int)kernel_call(SYS_linkat, from_directory, from, to_directory, to, flags);
}
