#include "channel/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool nwc_find(Channel* channel, const char* variable) {
  const char* path = secure_getenv(variable);
  if (path != NULL) memccpy(channel->path, path, '\0', sizeof channel->path - 1);
  return channel->path[0] != '\0';
}

/* If the launcher has ended, or the process is in another PID namespace, the path may lead to any file. So
 * the link is checked first: just opening and closing one of the program's files would release its locks. */
static int open_channel(Channel* channel, uint64_t* file_bytes) {
  char link[sizeof NUMAWISE_CHANNEL_LINK + 1] = {0};
  if (readlink(channel->path, link, sizeof link - 1) < 0 || strcmp(link, NUMAWISE_CHANNEL_LINK) != 0)
    return -1;
  const int file = open(channel->path, O_RDWR | O_CLOEXEC);
  if (file < 0) return -1;
  struct stat status;
  if (fstat(file, &status) == 0 && (channel->inode == 0 || status.st_ino == channel->inode)) {
    channel->inode = status.st_ino;
    *file_bytes = (uint64_t)status.st_size;
    return file;
  }
  close(file);
  return -1;
}

/* Maps `*extent`. With `header`, that is read first, and `extent` points into it. */
static void* map_extent(Channel* channel, struct NumawiseChannelHeader* header,
                        const struct NumawiseExtent* extent, int flags) {
  const int saved_errno = errno;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation); /* open() and close() would act on one. */
  void* memory = MAP_FAILED;
  uint64_t file_bytes = 0;
  const int file = open_channel(channel, &file_bytes);
  if (file >= 0) {
    const bool is_known = header == NULL || (pread(file, header, sizeof *header,
                                                   (off_t)(file_bytes - sizeof *header)) == sizeof *header &&
                                             header->magic == NUMAWISE_CHANNEL_MAGIC);
    if (is_known && extent->offset + extent->size_bytes <= file_bytes)
      memory = mmap(NULL, extent->size_bytes, PROT_READ | PROT_WRITE, flags, file, (off_t)extent->offset);
    close(file);
  }
  pthread_setcancelstate(cancellation, &cancellation);
  errno = saved_errno;
  return memory == MAP_FAILED ? NULL : memory;
}

void* nwc_map_section(Channel* channel, enum NumawiseSection section, size_t* size_bytes) {
  struct NumawiseChannelHeader header = {0};
  void* memory = map_extent(channel, &header, &header.sections[section], MAP_SHARED);
  *size_bytes = header.sections[section].size_bytes;
  return memory;
}

void* nwc_map_part(Channel* channel, size_t offset, size_t size_bytes) {
  return map_extent(channel, NULL, &(struct NumawiseExtent){offset, size_bytes}, MAP_SHARED | MAP_POPULATE);
}
