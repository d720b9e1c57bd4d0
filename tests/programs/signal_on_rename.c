/* Preloaded, it sends the process SIGTERM when a file is whole and about to be put in place. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int rename(const char* from, const char* to) {
  kill(getpid(), SIGTERM);
  return (int)syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}
