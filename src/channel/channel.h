/* How the libraries inside a program reach the file in layout.h. It uses libc only, leaves errno alone, and
 * keeps no descriptor open, since programs close those that they do not know. */
#ifndef NUMAWISE_CHANNEL_CHANNEL_H
#define NUMAWISE_CHANNEL_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "channel/layout.h"

typedef struct {
  char path[64]; /* A copy, since a program may overwrite its environment. */
  ino_t inode;   /* 0 until the file has been opened. */
} Channel;

/* The names have a prefix, since the static marker library puts them beside the user's. */

/* Takes the path from a section's variable. False if that is not set. */
bool nwc_find(Channel* channel, const char* variable);
/* A whole section, whose pages cost nothing until they are used. Null if the launcher made no such section.
 */
void* nwc_map_section(Channel* channel, enum NumawiseSection section, size_t* size_bytes);
/* A part of the file with all its pages present, so that using it causes no page fault. Null on failure. */
void* nwc_map_part(Channel* channel, size_t offset, size_t size_bytes);

#endif
