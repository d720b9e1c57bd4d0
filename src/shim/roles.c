/* Tells workers from helpers by the module that holds a thread's start routine. No symbols are needed. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/shim.h"

static const char* file_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash != NULL ? slash + 1 : path;
}

bool is_among(const char* module, const char* names) {
  while (*names != '\0') {
    const size_t length = strcspn(names, ":");
    if (length > 0 && strncmp(module, names, length) == 0) return true;
    names += length + (names[length] == ':' ? 1 : 0);
  }
  return false;
}

/* module_of() gives "" for the executable, and for code that belongs to no file, such as a JIT compiler's.
 * dladdr would search the symbol table too, and would wait for a dlopen that may be waiting for this thread.
 */
#if __GLIBC_PREREQ(2, 35)
/* It takes no lock, so it is safe in a child of fork whatever the parent's other threads were doing. */
static const char* module_of(const void* address) {
  struct dl_find_object found;
  return _dl_find_object((void*)address, &found) == 0 ? file_name(found.dlfo_link_map->l_name) : "";
}
#else
typedef struct {
  uintptr_t address;
  const char* module;
} Search;

static int check_for_address(struct dl_phdr_info* module, size_t size, void* data) {
  (void)size;
  Search* search = data;
  for (size_t i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz) continue;
    search->module = file_name(module->dlpi_name);
    return 1;
  }
  return 0;
}

static const char* module_of(const void* address) {
  Search search = {(uintptr_t)address, ""};
  dl_iterate_phdr(check_for_address, &search);
  return search.module;
}
#endif

bool has_pool(const char* module) {
  return is_among(module, COMPUTE_LIBRARIES) && !is_among(module, settings()->worker_libraries);
}

/* Whether this process is a copy of its parent, as those of Python's multiprocessing are. The pools of all
 * copies would land on the same CPUs. */
static bool is_copy_of_parent(const Settings* config) {
  if (is_forked_process()) return true;
  if (config->is_commands_process) return false;
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/exe", getppid());
  struct stat own;
  struct stat parents;
  const int saved = errno;
  const bool is_copy = stat("/proc/self/exe", &own) == 0 && stat(path, &parents) == 0 &&
                       own.st_dev == parents.st_dev && own.st_ino == parents.st_ino;
  errno = saved;
  return is_copy;
}

static Role role_in(const char* module) {
  const Settings* config = settings();
  if (is_among(module, config->helper_libraries)) return ROLE_HELPER;
  if (is_among(module, OPENMP_RUNTIMES)) return ROLE_OPENMP;
  if (*module == '\0' || is_among(module, WORKER_RUNTIMES)) return ROLE_WORKER;
  if (has_pool(module)) return is_copy_of_parent(config) ? ROLE_HELPER : ROLE_WORKER;
  return is_among(module, config->worker_libraries) ? ROLE_WORKER : ROLE_HELPER;
}

Role role_of_thread(const void* start_routine, const void* argument, const char** module) {
  *module = module_of(start_routine);
  /* Every std::thread starts in libstdc++. Its argument is an object whose vtable is in the real owner. */
  if (is_among(*module, "libstdc++") && argument != NULL) *module = module_of(*(void* const*)argument);
  return role_in(*module);
}

bool is_in_library(const void* address, const char* names) { return is_among(module_of(address), names); }

/* Replaces the names by the path of the library that has one of them. */
static int check_for_name(struct dl_phdr_info* module, size_t size, void* data) {
  (void)size;
  const char** names = data;
  if (!is_among(file_name(module->dlpi_name), *names)) return 0;
  *names = module->dlpi_name;
  return 1;
}

const char* path_of_loaded_library(const char* names) {
  return dl_iterate_phdr(check_for_name, &names) != 0 ? names : NULL;
}

bool is_any_library_loaded(const char* names) { return path_of_loaded_library(names) != NULL; }
