/* Wrapping libraries that a program may load late, several times under different names, or never.
 *
 * Such wrappers are exported under a hidden symbol version. The loader binds calls to them, but dlsym does
 * not find them, so a program that looks for OpenMP or MPI that way gets the true answer. */
#ifndef NUMAWISE_RECORDER_LATE_BINDING_H
#define NUMAWISE_RECORDER_LATE_BINDING_H

#include "recorder/recorder.h"

/* Goes before a definition. versions.map must have the version, and the function's name must start with
 * "wrapped_". */
#define EXPORTED_AS(function, name, version)          \
  __asm__(".symver " #function "," name "@" version); \
  INTERPOSED

#define ALSO_EXPORTED_AS(function, name, version) \
  EXPORTED_AS(function##_too, name, version)      \
  __typeof__(function) function##_too __attribute__((alias(#function)));

/* Enough arguments for any function of OpenMP or MPI, which take only integers and pointers. Passing on more
 * than the caller gave does no harm. */
#define ANY_PARAMETERS \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m
#define ALL_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m
typedef long AnyFunction(ANY_PARAMETERS);

enum { MOST_CALLERS = 64, MOST_LATE_FUNCTIONS = 224 };

/* A loaded object that has called a wrapper, and the functions that it would have called without us. */
typedef struct {
  uintptr_t start;
  uintptr_t end; /* 0 while the entry is free. */
  uint64_t name_hash;
  void* functions[MOST_LATE_FUNCTIONS];
} Caller;

typedef struct {
  Caller entries[MOST_CALLERS];
  int count;
  bool is_being_written;
  unsigned long long unloaded_objects;
} Callers;

typedef struct {
  const char* const* names;
  int count;
  const char* version;              /* NULL for the default one. */
  const char* prefixes[2];          /* Of the names of all the library's functions. */
  void (*adjust)(void** functions); /* May be NULL. */
  Callers* callers;
} LateLibrary;

/* The function that the code at `caller` would have called. After a tail call, that address may be in an
 * object that has nothing to do with the library. Then `other_caller` decides, which may be NULL, and then
 * any object that uses the library. NULL if there is no such function. */
void* real_function(const LateLibrary* library, int index, const void* caller, const void* other_caller);
/* Forgets objects that have been unloaded, since another may be at their address now. */
void forget_unloaded_callers(const LateLibrary* library);
/* Makes weak references to the library null again, in the objects that are loaded now. */
void clear_weak_references(const LateLibrary* library);
/* After a look-up that may have failed, so that the program's dlerror does not report it. */
void forget_loader_error(void);
bool are_in_same_object(const void* first, const void* second);

#endif
