/* LLVM's and Intel's OpenMP runtimes. Regions, barriers and tasks come through OMPT, the standard's interface
 * for tools. Locks are wrapped instead, because OMPT does not tell a contended one from a free one. */
#include "recorder/openmp_llvm.h"

#include <stdlib.h>

#include "recorder/late_binding.h"
#include "recorder/openmp_team.h"

PER_THREAD const void* next_llvm_body;

/* --- The part of omp-tools.h that we use, since GCC has no such header --- */

typedef union {
  uint64_t value;
  void* pointer;
} ToolData;

typedef void* LookUp(const char* name);

typedef struct {
  int (*initialize)(LookUp* look_up, int device, ToolData* data);
  void (*finalize)(ToolData* data);
  ToolData data;
} Tool;

enum {
  ON_PARALLEL_BEGIN = 3,
  ON_PARALLEL_END = 4,
  ON_TASK_SCHEDULE = 6,
  ON_IMPLICIT_TASK = 7,
  ON_SYNC_REGION_WAIT = 16,
  ON_WORK = 20
};
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1, WORK_SINGLE_EXECUTOR = 3, PARALLEL_LEAGUE = 0x40000000 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6, SYNC_END_OF_REGION = 9, SYNC_END_OF_TEAMS = 10 };

/* --- Callbacks. A task's data says whether it waits, and a region's holds its Team. --- */

static void on_parallel_begin(ToolData* task, const void* frame, ToolData* region, unsigned threads,
                              int flags, const void* return_address) {
  (void)task, (void)frame, (void)threads;
  const void* body = next_llvm_body != NULL ? next_llvm_body : return_address;
  next_llvm_body = NULL;
  region->pointer = (flags & PARALLEL_LEAGUE) == 0 ? begin_region(body) : NULL;
}

static void on_parallel_end(ToolData* region, ToolData* task, int flags, const void* return_address) {
  (void)task, (void)return_address;
  if ((flags & PARALLEL_LEAGUE) == 0) end_region(region->pointer);
}

static void on_implicit_task(int endpoint, ToolData* region, ToolData* task, unsigned threads, unsigned index,
                             int flags) {
  if ((flags & TASK_INITIAL) != 0) return;
  if (endpoint == SCOPE_BEGIN) {
    task->value = false;
    begin_body(region->pointer, (int)threads, index == 0);
  } else {
    end_body(); /* A team of one has no last barrier. */
  }
}

static void on_sync_region_wait(int kind, int endpoint, ToolData* region, ToolData* task,
                                const void* return_address) {
  (void)return_address;
  const bool is_begin = endpoint == SCOPE_BEGIN;
  if (task != NULL) task->value = is_begin;
  if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP) {
    (is_begin ? pause_work : resume_work)();
  } else if (is_begin) {
    begin_barrier();
  } else if (region != NULL && kind != SYNC_END_OF_REGION && kind != SYNC_END_OF_TEAMS) {
    end_barrier();
  }
}

static void on_task_schedule(ToolData* previous, int status, ToolData* next) {
  (void)previous, (void)status;
  if (next != NULL) (next->value ? pause_work : resume_work)();
}

static void on_work(int kind, int endpoint, ToolData* region, ToolData* task, uint64_t count,
                    const void* return_address) {
  (void)region, (void)task, (void)count, (void)return_address;
  if (kind == WORK_SINGLE_EXECUTOR && endpoint == SCOPE_BEGIN) note_single();
}

static int initialize_tool(LookUp* look_up, int device, ToolData* data) {
  (void)device, (void)data;
  int (*set_callback)(int event, void* callback) = look_up("ompt_set_callback");
  if (set_callback == NULL) return false;
  set_callback(ON_PARALLEL_BEGIN, (void*)on_parallel_begin);
  set_callback(ON_PARALLEL_END, (void*)on_parallel_end);
  set_callback(ON_IMPLICIT_TASK, (void*)on_implicit_task);
  set_callback(ON_SYNC_REGION_WAIT, (void*)on_sync_region_wait);
  set_callback(ON_TASK_SCHEDULE, (void*)on_task_schedule);
  set_callback(ON_WORK, (void*)on_work);
  return true;
}

static void finalize_tool(ToolData* data) { (void)data; }

/* A runtime takes one tool only, and the user's own comes first. */
INTERPOSED Tool* ompt_start_tool(unsigned version, const char* runtime) {
  static Tool tool = {initialize_tool, finalize_tool, {0}};
  Tool* (*next)(unsigned, const char*) = next_function("ompt_start_tool", NULL);
  forget_loader_error();
  Tool* other = next != NULL ? next(version, runtime) : NULL;
  const char* other_libraries = getenv("OMP_TOOL_LIBRARIES");
  if (other != NULL || (other_libraries != NULL && other_libraries[0] != '\0')) return other;
  start_recording();
  return own_waits() != NULL ? &tool : NULL;
}

/* --- Wrappers --- */

// clang-format off
#define LLVM_FUNCTIONS(X) \
  X(__kmpc_fork_call) X(__kmpc_critical) X(__kmpc_critical_with_hint) X(__kmpc_end_critical) \
  X(__kmpc_ordered) X(omp_set_lock) X(omp_test_lock) X(omp_set_nest_lock) X(omp_test_nest_lock) \
  X(omp_set_lock_) X(omp_test_lock_) X(omp_set_nest_lock_) X(omp_test_nest_lock_)
// clang-format on

#define AS_INDEX(name) INDEX_##name,
enum { LLVM_FUNCTIONS(AS_INDEX) LLVM_FUNCTION_COUNT };
#define AS_NAME(name) #name,
static const char* const llvm_names[] = {LLVM_FUNCTIONS(AS_NAME)};
static Callers llvm_callers;
static const LateLibrary llvm = {.names = llvm_names,
                                 .count = LLVM_FUNCTION_COUNT,
                                 .version = "VERSION",
                                 .prefixes = {"__kmpc_", "omp_"},
                                 .callers = &llvm_callers};

#define REAL(name) real_function(&llvm, INDEX_##name, __builtin_return_address(0), NULL)
#define WRAPPER(name) EXPORTED_AS(wrapped_llvm_##name, #name, "VERSION") void wrapped_llvm_##name

/* Returns the real __kmpc_fork_call. */
__attribute__((used)) void* prepare_fork_call(const void* body) {
  forget_unloaded_callers(&llvm);
  next_llvm_body = body;
  return real_function(&llvm, INDEX___kmpc_fork_call, body, NULL);
}

/* It takes any number of arguments, which C cannot pass on. The third is the body. */
#if defined(__x86_64__)
#define PREPARE_AND_JUMP                                                          \
  "endbr64; sub $56, %rsp; .cfi_adjust_cfa_offset 56\n"                           \
  "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); mov %rcx, 24(%rsp)\n" \
  "mov %r8, 32(%rsp); mov %r9, 40(%rsp); mov %rax, 48(%rsp)\n"                    \
  "mov %rdx, %rdi; call prepare_fork_call; mov %rax, %r11\n"                      \
  "mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %rcx\n" \
  "mov 32(%rsp), %r8; mov 40(%rsp), %r9; mov 48(%rsp), %rax\n"                    \
  "add $56, %rsp; .cfi_adjust_cfa_offset -56; jmp *%r11\n"
#elif defined(__aarch64__)
#define PREPARE_AND_JUMP                                                                     \
  "hint 34; stp x29, x30, [sp, -80]!; .cfi_def_cfa_offset 80; .cfi_offset 30, -72\n"         \
  "stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]\n" \
  "mov x0, x2; bl prepare_fork_call; mov x16, x0\n"                                          \
  "ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]\n" \
  "ldp x29, x30, [sp], 80; .cfi_def_cfa_offset 0; .cfi_restore 30; br x16\n"
#endif

#ifdef PREPARE_AND_JUMP
__asm__(
    ".pushsection .text; .balign 16\n"
    ".globl wrapped_fork_call; .type wrapped_fork_call, %function\n"
    ".symver wrapped_fork_call, __kmpc_fork_call@VERSION\n"
    "wrapped_fork_call: .cfi_startproc\n" PREPARE_AND_JUMP
    ".cfi_endproc; .size wrapped_fork_call, . - wrapped_fork_call; .popsection");
#endif

typedef void CriticalFunction(void* location, int thread, void* name, unsigned hint);

#define CRITICAL_WRAPPER(function)                                           \
  WRAPPER(function)(void* location, int thread, void* name, unsigned hint) { \
    CriticalFunction* real = REAL(function);                                 \
    WAIT_IN_THIS_BLOCK = begin_critical(name, CALLER);                       \
    real(location, thread, name, hint);                                      \
  }
CRITICAL_WRAPPER(__kmpc_critical)
CRITICAL_WRAPPER(__kmpc_critical_with_hint)

WRAPPER(__kmpc_end_critical)(void* location, int thread, void* name) {
  ((void (*)(void*, int, void*))REAL(__kmpc_end_critical))(location, thread, name);
  end_critical(name);
}

WRAPPER(__kmpc_ordered)(void* location, int thread) {
  void (*real)(void*, int) = REAL(__kmpc_ordered);
  WAIT_IN_THIS_BLOCK = begin_wait_at(ACTIVITY_LOCK, SITE_CRITICAL, CALLER);
  real(location, thread);
}

#define LOCK_WRAPPER(kind)                                                \
  WRAPPER(omp_set_##kind)(void* lock) {                                   \
    if (((int (*)(void*))REAL(omp_test_##kind))(lock) != 0) return;       \
    WAIT_IN_THIS_BLOCK = begin_wait_at(ACTIVITY_LOCK, SITE_LOCK, CALLER); \
    ((void (*)(void*))REAL(omp_set_##kind))(lock);                        \
  }
LOCK_WRAPPER(lock)
LOCK_WRAPPER(nest_lock)
LOCK_WRAPPER(lock_)
LOCK_WRAPPER(nest_lock_)
