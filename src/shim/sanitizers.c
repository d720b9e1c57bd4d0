/* Keeps NUMAWISE_ASAN_OPTION in the environment of new processes. */
#include <string.h>

#include "shim/shim.h"

static const char asan_variable[] = "ASAN_OPTIONS=";
static const char asan_option[] = NUMAWISE_ASAN_OPTION;

/* For a process whose parent has no shim, such as a static launcher. A program's own function overrides it.
 */
INTERPOSED const char* default_asan_options(void) __asm__("__asan_default_options");
const char* default_asan_options(void) { return asan_option; }

/* The value of the variable, whose name ends in "=", or NULL. */
static const char* value_in(char* const environment[], const char* name) {
  const size_t length = strlen(name);
  for (char* const* entry = environment; entry != NULL && *entry != NULL; ++entry) {
    if (strncmp(*entry, name, length) == 0) return *entry + length;
  }
  return NULL;
}

static bool preloads_shim(char* const environment[]) {
  static const char name[] = "libnumawise-pin";
  for (const char* at = value_in(environment, "LD_PRELOAD="); at != NULL && *at != '\0'; ++at) {
    if (strncmp(at, name, sizeof name - 1) == 0) return true;
  }
  return false;
}

static size_t entries_of(char* const environment[]) {
  size_t count = 0;
  while (environment[count] != NULL) ++count;
  return count;
}

size_t room_for_asan_option(char* const environment[]) {
  if (!preloads_shim(environment)) return 0;
  const char* options = value_in(environment, asan_variable);
  const size_t length = options != NULL ? strlen(options) : 0;
  const size_t own_length = sizeof asan_option - 1;
  if (length >= own_length && strcmp(options + length - own_length, asan_option) == 0) return 0;
  return (entries_of(environment) + 2) * sizeof(char*) + sizeof asan_variable + length + sizeof asan_option;
}

static char* append_text(char* end, const char* text) {
  while ((*end = *text++) != '\0') ++end;
  return end;
}

char* const* with_asan_option(char* const environment[], void* room) {
  char** copy = room;
  char* setting = (char*)(copy + entries_of(environment) + 2);
  const char* options = value_in(environment, asan_variable);
  char* end = append_text(setting, asan_variable);
  if (options != NULL) end = append_text(append_text(end, options), ":");
  append_text(end, asan_option);
  for (char* const* entry = environment; *entry != NULL; ++entry) {
    if (strncmp(*entry, asan_variable, sizeof asan_variable - 1) != 0) *copy++ = *entry;
  }
  copy[0] = setting;
  copy[1] = NULL;
  return room;
}
