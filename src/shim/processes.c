/* A new process would inherit the single CPU of the thread that starts it. Here it gets the whole list.
 * glibc's functions call each other internally, so each way of starting a process needs its own replacement.
 */
#include <alloca.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/shim.h"

typedef int (*ExecFunction)(const char*, char* const[], char* const[]);
typedef int (*SpawnFunction)(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                             char* const[], char* const[]);

static ExecFunction next_execve;
static ExecFunction next_execvpe;
static int (*next_fexecve)(int, char* const[], char* const[]);
static SpawnFunction next_posix_spawn;
static SpawnFunction next_posix_spawnp;
static int (*next_system)(const char*);
static FILE* (*next_popen)(const char*, const char*);

/* Gives the caller the whole list, if pinning had confined it. Returns the CPU to go back to, or NO_CPU.
 * Writes no memory but the stack, since it also runs in children of vfork. */
static int widen(void) {
  const Settings* config = settings();
  Mask mask;
  if (config == NULL || !read_mask(0, &mask) || masks_equal(&mask, &config->whole)) return NO_CPU;
  if (!is_mask_from_pinning(config, &mask)) return NO_CPU;
  if (!has_created_threads() && main_thread_bound_itself()) return NO_CPU;
  return write_mask(0, &config->whole) ? only_cpu(&mask) : NO_CPU;
}

static void narrow(int cpu) {
  if (cpu == NO_CPU) return;
  const Mask mask = mask_of_cpu(cpu);
  write_mask(0, &mask);
}

static void in_child_of_fork(void) {
  const Settings* config = settings();
  if (config == NULL) return;
  widen();
  reset_slots(config);
  reset_threads_after_fork();
  reset_records_after_fork();
  reset_main_thread_after_fork();
}

void set_up_processes(void) {
  next_execve = next_function("execve", NULL);
  next_execvpe = next_function("execvpe", NULL);
  next_fexecve = next_function("fexecve", NULL);
  next_posix_spawn = next_function("posix_spawn", "GLIBC_2.15");
  next_posix_spawnp = next_function("posix_spawnp", "GLIBC_2.15");
  next_system = next_function("system", NULL);
  next_popen = next_function("popen", NULL);
  pthread_atfork(pass_counters_on, NULL, in_child_of_fork);
}

#define RETURN_WIDENED(call)        \
  pass_counters_on();               \
  const int cpu = widen();          \
  __typeof__(call) result = (call); \
  narrow(cpu);                      \
  return result

/* A script may have set its own ASAN_OPTIONS. */
#define KEEP_ASAN_OPTION(environment)                          \
  const size_t room_bytes = room_for_asan_option(environment); \
  void* room = alloca(room_bytes + 1);                         \
  if (room_bytes > 0) (environment) = with_asan_option(environment, room)

INTERPOSED int execve(const char* path, char* const arguments[], char* const environment[]) {
  KEEP_ASAN_OPTION(environment);
  RETURN_WIDENED(next_execve(path, arguments, environment));
}

INTERPOSED int execvpe(const char* file, char* const arguments[], char* const environment[]) {
  KEEP_ASAN_OPTION(environment);
  RETURN_WIDENED(next_execvpe(file, arguments, environment));
}

INTERPOSED int fexecve(int descriptor, char* const arguments[], char* const environment[]) {
  KEEP_ASAN_OPTION(environment);
  RETURN_WIDENED(next_fexecve(descriptor, arguments, environment));
}

INTERPOSED int execv(const char* path, char* const arguments[]) { return execve(path, arguments, environ); }

INTERPOSED int execvp(const char* file, char* const arguments[]) { return execvpe(file, arguments, environ); }

static int exec_listed(ExecFunction exec, const char* program, const char* first, va_list rest,
                       bool has_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* each = first; each != NULL; each = va_arg(counting, const char*)) ++count;
  va_end(counting);
  char** arguments = alloca(count * sizeof *arguments);
  arguments[0] = (char*)first;
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return exec(program, arguments, has_environment ? va_arg(rest, char* const*) : environ);
}

#define RETURN_EXEC_LISTED(exec, has_environment)                              \
  va_list rest;                                                                \
  va_start(rest, first);                                                       \
  const int status = exec_listed(exec, program, first, rest, has_environment); \
  va_end(rest);                                                                \
  return status

INTERPOSED int execl(const char* program, const char* first, ...) { RETURN_EXEC_LISTED(execve, false); }

INTERPOSED int execle(const char* program, const char* first, ...) { RETURN_EXEC_LISTED(execve, true); }

INTERPOSED int execlp(const char* program, const char* first, ...) { RETURN_EXEC_LISTED(execvpe, false); }

INTERPOSED int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const arguments[],
                           char* const environment[]) {
  KEEP_ASAN_OPTION(environment);
  RETURN_WIDENED(next_posix_spawn(pid, path, actions, attributes, arguments, environment));
}

INTERPOSED int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const arguments[],
                            char* const environment[]) {
  KEEP_ASAN_OPTION(environment);
  RETURN_WIDENED(next_posix_spawnp(pid, file, actions, attributes, arguments, environment));
}

INTERPOSED int system(const char* command) { RETURN_WIDENED(next_system(command)); }

INTERPOSED FILE* popen(const char* command, const char* mode) { RETURN_WIDENED(next_popen(command, mode)); }
