#include "recorder/late_binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  uintptr_t start;
  uintptr_t end;
  uintptr_t bias;
  const char* name;
  const ElfW(Dyn) * dynamic;
  uintptr_t read_only_start; /* What the loader protects after relocation. */
  uintptr_t read_only_end;
} Object;

static void* as_pointer(uintptr_t address) { return (void*)address; /* NOLINT(performance-no-int-to-ptr) */ }

static Object object_of(const struct dl_phdr_info* info) {
  Object object = {.start = UINTPTR_MAX, .bias = info->dlpi_addr, .name = info->dlpi_name};
  for (const ElfW(Phdr)* part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; ++part) {
    const uintptr_t start = object.bias + part->p_vaddr;
    if (part->p_type == PT_DYNAMIC) object.dynamic = as_pointer(start);
    if (part->p_type == PT_GNU_RELRO) {
      object.read_only_start = start;
      object.read_only_end = start + part->p_memsz;
    }
    if (part->p_type != PT_LOAD) continue;
    if (start < object.start) object.start = start;
    if (start + part->p_memsz > object.end) object.end = start + part->p_memsz;
  }
  return object;
}

static bool holds(const Object* object, const void* address) {
  return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

typedef struct {
  const void* address; /* If it is NULL, `index` decides. */
  int index;
  Object object;
} ObjectSearch;

static int match_object(struct dl_phdr_info* info, size_t size, void* argument) {
  (void)size;
  ObjectSearch* search = argument;
  search->object = object_of(info);
  return search->address != NULL ? holds(&search->object, search->address) : search->index-- == 0;
}

/* Unlike dladdr, this does not wait for a constructor to end, which may itself be waiting for this thread. */
static bool find_object(const void* address, int index, Object* object) {
  ObjectSearch search = {.address = address, .index = index};
  const bool is_found = dl_iterate_phdr(match_object, &search) != 0;
  *object = search.object;
  return is_found;
}

bool are_in_same_object(const void* first, const void* second) {
  Object object;
  return first != NULL && find_object(first, 0, &object) && holds(&object, second);
}

static uint64_t hash_of_name(const char* name) {
  uint64_t hash = 0;
  for (; *name != '\0'; ++name) hash = hash * 131 + (unsigned char)*name;
  return hash;
}

/* --- An object's references to a library --- */

typedef struct {
  const char* name;
  void** target;
  bool is_weak;
} Reference;

static uintptr_t dynamic_value(const Object* object, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = object->dynamic; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/* The loader adds the bias only where it can write to the table. */
static void* dynamic_address(const Object* object, ElfW(Sxword) tag) {
  const uintptr_t value = dynamic_value(object, tag);
  return as_pointer(value == 0 || value >= object->start ? value : value + object->bias);
}

static bool has_prefix_of(const LateLibrary* library, const char* name) {
  return strncmp(name, library->prefixes[0], strlen(library->prefixes[0])) == 0 ||
         strncmp(name, library->prefixes[1], strlen(library->prefixes[1])) == 0;
}

/* `position` starts at 0. */
static bool next_reference(const Object* object, const LateLibrary* library, size_t* position,
                           Reference* reference) {
  const ElfW(Sym)* symbols = dynamic_address(object, DT_SYMTAB);
  const char* names = dynamic_address(object, DT_STRTAB);
  const ElfW(Rela)* data = dynamic_address(object, DT_RELA);
  const ElfW(Rela)* calls = dynamic_address(object, DT_JMPREL);
  const size_t data_count = data != NULL ? dynamic_value(object, DT_RELASZ) / sizeof *data : 0;
  const size_t call_count = calls != NULL ? dynamic_value(object, DT_PLTRELSZ) / sizeof *calls : 0;
  if (*position == 0) *position = dynamic_value(object, DT_RELACOUNT); /* Those have no symbol. */
  while (*position < data_count + call_count) {
    const ElfW(Rela)* entry = *position < data_count ? &data[*position] : &calls[*position - data_count];
    ++*position;
    const ElfW(Sym)* symbol = &symbols[ELF64_R_SYM(entry->r_info)];
    if (!has_prefix_of(library, names + symbol->st_name)) continue;
    *reference = (Reference){names + symbol->st_name, as_pointer(object->bias + entry->r_offset),
                             ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF};
    return true;
  }
  return false;
}

static bool is_ours(const void* address) { return are_in_same_object(address, (const void*)is_ours); }

void clear_weak_references(const LateLibrary* library) {
  const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
  Object object;
  for (int index = 0; find_object(NULL, index, &object); ++index) {
    Reference reference;
    for (size_t position = 0; next_reference(&object, library, &position, &reference);) {
      if (!reference.is_weak || !is_ours(*reference.target)) continue;
      const uintptr_t page = (uintptr_t)reference.target & -page_bytes;
      const bool is_protected =
          page >= (object.read_only_start & -page_bytes) && page < (object.read_only_end & -page_bytes);
      if (is_protected && mprotect(as_pointer(page), page_bytes, PROT_READ | PROT_WRITE) != 0) continue;
      *reference.target = NULL;
      if (is_protected) mprotect(as_pointer(page), page_bytes, PROT_READ);
    }
  }
}

/* --- Finding the real functions --- */

void forget_loader_error(void) { dlerror(); }

static void* look_up(const LateLibrary* library, void* scope, const char* name) {
  void* function = library->version != NULL ? dlvsym(scope, name, library->version) : dlsym(scope, name);
  return function != NULL && !is_ours(function) ? function : NULL;
}

static void* open_again(const Object* object) {
  return object->name[0] != '\0' ? dlopen(object->name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The loader searches the global scope first. But an object that it bound before a copy of the library came
 * into that scope has its own copy, and must keep to it. Its other references tell. */
static bool prefers_own_copy(const Object* object, const LateLibrary* library) {
  Reference reference;
  for (size_t position = 0; next_reference(object, library, &position, &reference);) {
    const void* target = *reference.target;
    if (target == NULL || holds(object, target) || is_ours(target)) continue;
    if (target != dlsym(RTLD_DEFAULT, reference.name)) return true;
  }
  return false;
}

/* Returns one of them, or NULL if there is none. */
static const void* find_functions(const LateLibrary* library, const Object* object, void** functions) {
  void* own_scope = open_again(object);
  const bool has_own_copy = own_scope != NULL && prefers_own_copy(object, library);
  const void* any = NULL;
  for (int index = 0; index < library->count; ++index) {
    void* global = look_up(library, RTLD_NEXT, library->names[index]);
    void* own = own_scope != NULL && (has_own_copy || global == NULL)
                    ? look_up(library, own_scope, library->names[index])
                    : NULL;
    functions[index] = own != NULL ? own : global;
    if (any == NULL) any = functions[index];
  }
  if (library->adjust != NULL) library->adjust(functions);
  if (own_scope != NULL) dlclose(own_scope);
  forget_loader_error();
  return any;
}

static const Caller* known_caller(const Callers* callers, uintptr_t address) {
  const Caller* end = callers->entries + __atomic_load_n(&callers->count, __ATOMIC_ACQUIRE);
  for (const Caller* each = callers->entries; each < end; ++each) {
    if (address < __atomic_load_n(&each->end, __ATOMIC_ACQUIRE) && address >= each->start) return each;
  }
  return NULL;
}

/* Nobody waits for the table. A caller that does not get into it is looked up again next time. */
static void remember(Callers* callers, const Caller* caller) {
  if (__atomic_test_and_set(&callers->is_being_written, __ATOMIC_ACQUIRE)) return;
  int index = 0;
  while (index < callers->count && callers->entries[index].end != 0) ++index;
  if (index < MOST_CALLERS && known_caller(callers, caller->start) == NULL) {
    Caller* entry = &callers->entries[index];
    entry->start = caller->start;
    entry->name_hash = caller->name_hash;
    memcpy(entry->functions, caller->functions, sizeof entry->functions);
    __atomic_store_n(&entry->end, caller->end, __ATOMIC_RELEASE);
    if (index == callers->count) __atomic_store_n(&callers->count, index + 1, __ATOMIC_RELEASE);
  }
  __atomic_clear(&callers->is_being_written, __ATOMIC_RELEASE);
}

static bool uses_library(const Object* object, const LateLibrary* library) {
  size_t position = 0;
  Reference reference;
  return next_reference(object, library, &position, &reference);
}

/* All functions at once, so that a region's workers need not take the loader's lock. */
__attribute__((noinline)) static void* function_for_new_caller(const LateLibrary* library, int index,
                                                               const void* address) {
  Object object;
  if (!find_object(address, 0, &object)) return NULL;
  const int saved = errno;
  Caller caller = {object.start, object.end, hash_of_name(object.name), {0}};
  const void* any =
      uses_library(&object, library) ? find_functions(library, &object, caller.functions) : NULL;
  remember(library->callers, &caller);
  if (any != NULL && find_object(any, 0, &object)) {
    /* The library must stay where it is, also if its caller is unloaded and loaded again. */
    open_again(&object);
    forget_loader_error();
    /* After a tail call from a region's body, the library itself seems to be the caller. */
    caller.start = object.start;
    caller.end = object.end;
    caller.name_hash = hash_of_name(object.name);
    remember(library->callers, &caller);
  }
  errno = saved;
  return caller.functions[index];
}

static void* function_for(const LateLibrary* library, int index, const void* address) {
  if (address == NULL) return NULL;
  const Caller* caller = known_caller(library->callers, (uintptr_t)address);
  return caller != NULL ? caller->functions[index] : function_for_new_caller(library, index, address);
}

static void* function_for_any_caller(const LateLibrary* library, int index) {
  const Caller* end = library->callers->entries + __atomic_load_n(&library->callers->count, __ATOMIC_ACQUIRE);
  for (const Caller* each = library->callers->entries; each < end; ++each) {
    if (__atomic_load_n(&each->end, __ATOMIC_ACQUIRE) != 0 && each->functions[index] != NULL)
      return each->functions[index];
  }
  void* function = NULL;
  Object object;
  for (int number = 0; function == NULL && find_object(NULL, number, &object); ++number) {
    if (uses_library(&object, library)) function = function_for(library, index, as_pointer(object.start));
  }
  return function;
}

void* real_function(const LateLibrary* library, int index, const void* caller, const void* other_caller) {
  void* function = function_for(library, index, caller);
  if (function == NULL) function = function_for(library, index, other_caller);
  return function != NULL ? function : function_for_any_caller(library, index);
}

static int count_unloaded(struct dl_phdr_info* info, size_t size, void* count) {
  (void)size;
  *(unsigned long long*)count = info->dlpi_subs;
  return 1;
}

void forget_unloaded_callers(const LateLibrary* library) {
  Callers* callers = library->callers;
  unsigned long long unloaded = 0;
  dl_iterate_phdr(count_unloaded, &unloaded);
  if (unloaded == __atomic_load_n(&callers->unloaded_objects, __ATOMIC_RELAXED) ||
      __atomic_test_and_set(&callers->is_being_written, __ATOMIC_ACQUIRE))
    return;
  for (Caller* each = callers->entries; each < callers->entries + callers->count; ++each) {
    Object object;
    if (!find_object(as_pointer(each->start), 0, &object) || object.end != each->end ||
        hash_of_name(object.name) != each->name_hash)
      __atomic_store_n(&each->end, 0, __ATOMIC_RELEASE);
  }
  __atomic_store_n(&callers->unloaded_objects, unloaded, __ATOMIC_RELAXED);
  __atomic_clear(&callers->is_being_written, __ATOMIC_RELEASE);
}
