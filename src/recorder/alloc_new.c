/* Replaces C++'s operators new and delete, for allocators such as jemalloc whose own do not call malloc.
 *
 * Each form has up to two arguments after the first: a size, an alignment or a reference to std::nothrow. All
 * travel in general registers, so one signature serves for every form. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/alloc.h"

typedef void* NewFunction(size_t size, size_t second, size_t third);
typedef void DeleteFunction(void* block, size_t second, size_t third);

/* The name, whether it is given an alignment, and whether it throws. */
#define EACH_NEW(FORM)                                  \
  FORM(_Znwm, false, true)                              \
  FORM(_Znam, false, true)                              \
  FORM(_ZnwmRKSt9nothrow_t, false, false)               \
  FORM(_ZnamRKSt9nothrow_t, false, false)               \
  FORM(_ZnwmSt11align_val_t, true, true)                \
  FORM(_ZnamSt11align_val_t, true, true)                \
  FORM(_ZnwmSt11align_val_tRKSt9nothrow_t, true, false) \
  FORM(_ZnamSt11align_val_tRKSt9nothrow_t, true, false)

#define EACH_DELETE(FORM)                   \
  FORM(_ZdlPv)                              \
  FORM(_ZdaPv)                              \
  FORM(_ZdlPvm)                             \
  FORM(_ZdaPvm)                             \
  FORM(_ZdlPvRKSt9nothrow_t)                \
  FORM(_ZdaPvRKSt9nothrow_t)                \
  FORM(_ZdlPvSt11align_val_t)               \
  FORM(_ZdaPvSt11align_val_t)               \
  FORM(_ZdlPvmSt11align_val_t)              \
  FORM(_ZdaPvmSt11align_val_t)              \
  FORM(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
  FORM(_ZdaPvSt11align_val_tRKSt9nothrow_t)

struct NewForm {
  /* At most one is set. Neither is if only a library that was loaded later, as by Python, brought C++. */
  NewFunction* through_malloc;
  NewFunction* of_allocator;
  const char* name;
  bool is_aligned;
  bool throws;
};

static void find_operators(void);

static void* object_of(const void* code) {
  Dl_info info;
  return dladdr(code, &info) != 0 ? info.dli_fbase : NULL;
}

/* Only the C++ library can call the program's handler and throw. */
static NewFunction* new_of_loaded_library(const char* name, const void* caller) {
  Dl_info info = {0};
  dladdr(caller, &info);
  const char* const libraries[] = {"libstdc++.so.6", "libc++.so.1", info.dli_fname};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; ++i) {
    void* library = libraries[i] != NULL ? dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void* function = library != NULL ? dlsym(library, name) : NULL;
    if (function != NULL && object_of(function) != object_of(find_operators)) return function;
  }
  return NULL;
}

/* `is_counted` says that is_skipped() has been asked already. */
__attribute__((noinline)) static void* other_new(size_t size, size_t second, size_t third,
                                                 const struct NewForm* form, const void* caller,
                                                 bool is_counted) {
  find_operators();
  if (form->through_malloc != NULL) return form->through_malloc(size, second, third);
  if (form->of_allocator != NULL) {
    void* block = form->of_allocator(size, second, third);
    return !is_counted && is_skipped(size) ? block : note_allocation(block, size, caller, false);
  }
  void* block = NULL;
  const size_t bytes = size != 0 ? size : 1;
  if (!form->is_aligned) {
    block = malloc(bytes);
  } else if (posix_memalign(&block, second > sizeof block ? second : sizeof block, bytes) != 0) {
    block = NULL;
  }
  if (block != NULL) return block;
  NewFunction* real = new_of_loaded_library(form->name, caller);
  if (real == NULL && form->throws) abort();
  return real != NULL ? real(size, second, third) : NULL;
}

static inline void* any_new(size_t size, size_t second, size_t third, const struct NewForm* form,
                            const void* caller) {
  const bool is_counted = form->of_allocator != NULL;
  if (__builtin_expect(is_counted, 1) && is_skipped(size)) return form->of_allocator(size, second, third);
  return other_new(size, second, third, form, caller, is_counted);
}

#define DEFINE_NEW(symbol, has_alignment, may_throw)                          \
  static struct NewForm form##symbol = {                                      \
      .name = #symbol, .is_aligned = (has_alignment), .throws = (may_throw)}; \
  INTERPOSED NewFunction wrap##symbol __asm__(#symbol);                       \
  void* wrap##symbol(size_t size, size_t second, size_t third) {              \
    return any_new(size, second, third, &form##symbol, CALLER);               \
  }
EACH_NEW(DEFINE_NEW)

static void delete_by_free(void* block, size_t second, size_t third) {
  (void)second;
  (void)third;
  free(block);
}

RARE_PATH static void noted_delete(void* block, size_t second, size_t third, DeleteFunction* const* next) {
  find_operators();
  const struct Release release = begin_release(block);
  (*next)(block, second, third);
  end_release(release, NULL);
}

#define DEFINE_DELETE(symbol)                                   \
  static DeleteFunction* next##symbol;                          \
  INTERPOSED DeleteFunction wrap##symbol __asm__(#symbol);      \
  void wrap##symbol(void* block, size_t second, size_t third) { \
    if (may_have_record(block) || next##symbol == NULL) {       \
      noted_delete(block, second, third, &next##symbol);        \
    } else {                                                    \
      next##symbol(block, second, third);                       \
    }                                                           \
  }
EACH_DELETE(DEFINE_DELETE)

/* `allocator` is NULL unless the operators are the allocator's own. */
static void find_new(struct NewForm* form, const void* allocator) {
  NewFunction* function = next_function(form->name, NULL);
  *(allocator != NULL && object_of(function) == allocator ? &form->of_allocator : &form->through_malloc) =
      function;
}

static DeleteFunction* find_delete(const char* name, bool has_operators) {
  DeleteFunction* function = has_operators ? next_function(name, NULL) : NULL;
  return function != NULL ? function : delete_by_free;
}

/* The standard libraries' plain forms only call malloc and free. Going there at once saves the time that the
 * wrappers cost. */
static NewFunction* library_new;
static void* (*next_malloc)(size_t);

static void* new_by_next_malloc(size_t size, size_t second, size_t third) {
  (void)second;
  (void)third;
  void* block = next_malloc(size);
  return block != NULL ? block : library_new(size, 0, 0);
}

/* Unless the program or another library has replaced a function on the way. */
static bool may_bypass_library(const void* plain_new) {
  static const char* const on_the_way[] = {"malloc", "free", "_ZdlPv", "_ZdaPv"};
  Dl_info info = {0};
  dladdr(plain_new, &info);
  if (info.dli_fname == NULL ||
      (!strstr(info.dli_fname, "/libstdc++.so") && !strstr(info.dli_fname, "/libc++")))
    return false;
  for (size_t i = 0; i < sizeof on_the_way / sizeof *on_the_way; ++i) {
    if (object_of(dlsym(RTLD_DEFAULT, on_the_way[i])) != object_of(find_operators)) return false;
  }
  return object_of(next_ZdlPv) == info.dli_fbase && next_allocator() != NULL;
}

static void bypass_library(void) {
  library_new = form_Znwm.through_malloc;
  next_malloc = next_allocator()->malloc;
  form_Znwm.of_allocator = new_by_next_malloc;
  form_Znwm.through_malloc = NULL;
  next_ZdlPv = next_ZdaPv = next_ZdlPvm = next_ZdaPvm = (DeleteFunction*)(void*)next_allocator()->free;
}

/* All at once and early, since a later dlsym would free the text that the program has from dlerror. */
__attribute__((constructor)) static void find_operators(void) {
  static bool has_found;
  if (__atomic_load_n(&has_found, __ATOMIC_ACQUIRE)) return;
  const void* plain_new = next_function("_Znwm", NULL);
  if (plain_new != NULL) {
    const void* allocator = object_of(next_function("malloc", NULL));
    if (allocator != object_of(plain_new)) allocator = NULL;
#define FIND_NEW(symbol, has_alignment, may_throw) find_new(&form##symbol, allocator);
    EACH_NEW(FIND_NEW)
  }
#define FIND_DELETE(symbol) next##symbol = find_delete(#symbol, plain_new != NULL);
  EACH_DELETE(FIND_DELETE)
  if (plain_new != NULL && may_bypass_library(plain_new)) bypass_library();
  dlerror();
  __atomic_store_n(&has_found, true, __ATOMIC_RELEASE);
}
