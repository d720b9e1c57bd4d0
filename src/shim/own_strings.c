/* The shim's own copies of the string functions that the shim, or the compiler on its behalf, calls.
 *
 * Sanitizers replace libc's. MemorySanitizer's would take the shim's data for uninitialised and end the
 * program, and ThreadSanitizer's would crash in a thread that has not reached its start routine. The pointers
 * are volatile so that no compiler turns a loop back into a call. */
#include <stddef.h>

#define REPLACES(name) __asm__(#name) __attribute__((used, visibility("hidden")))

typedef const volatile unsigned char* Bytes;

void* own_memset(void* start, int value, size_t size) REPLACES(memset);
int own_memcmp(const void* one, const void* other, size_t size) REPLACES(memcmp);
int own_bcmp(const void* one, const void* other, size_t size) REPLACES(bcmp);
int own_strncmp(const char* one, const char* other, size_t most) REPLACES(strncmp);
int own_strcmp(const char* one, const char* other) REPLACES(strcmp);
size_t own_strcspn(const char* text, const char* stops) REPLACES(strcspn);
size_t own_strlen(const char* text) REPLACES(strlen);
const char* own_strrchr(const char* text, int wanted) REPLACES(strrchr);

void* own_memset(void* start, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) ((volatile unsigned char*)start)[i] = (unsigned char)value;
  return start;
}

int own_memcmp(const void* one, const void* other, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const int difference = ((Bytes)one)[i] - ((Bytes)other)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

int own_bcmp(const void* one, const void* other, size_t size) { return own_memcmp(one, other, size); }

int own_strncmp(const char* one, const char* other, size_t most) {
  for (size_t i = 0; i < most; ++i) {
    const int difference = ((Bytes)one)[i] - ((Bytes)other)[i];
    if (difference != 0 || one[i] == '\0') return difference;
  }
  return 0;
}

int own_strcmp(const char* one, const char* other) { return own_strncmp(one, other, (size_t)-1); }

size_t own_strcspn(const char* text, const char* stops) {
  size_t length = 0;
  for (; ((Bytes)text)[length] != '\0'; ++length) {
    for (const char* stop = stops; *stop != '\0'; ++stop) {
      if (*stop == text[length]) return length;
    }
  }
  return length;
}

size_t own_strlen(const char* text) { return own_strcspn(text, ""); }

const char* own_strrchr(const char* text, int wanted) {
  for (size_t left = own_strlen(text) + 1; left > 0; --left) {
    if (text[left - 1] == (char)wanted) return text + left - 1;
  }
  return NULL;
}
