#include "shim/warning.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stat first_stderr;
static bool had_stderr;

__attribute__((constructor)) static void note_first_stderr(void) {
  const int saved = errno;
  had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
  errno = saved;
}

void warn_on_first_stderr(const char* line) {
  const int saved = errno;
  struct stat now;
  if (had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
      now.st_ino == first_stderr.st_ino)
    syscall(SYS_write, STDERR_FILENO, line, strlen(line)); /* write() would act on a cancellation. */
  errno = saved;
}
