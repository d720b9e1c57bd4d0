#include "recorder/timer.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* The kernel looks at CPU timers on its tick only, so this asks for every tick. */
enum { TIMER_INTERVAL_NS = 1000 * 1000, NO_TIMER = -1 };

static struct NumawiseRecording* recording;
static PER_THREAD int timer = NO_TIMER;
static PER_THREAD int64_t sampled_cpu_ns;

/* Returns the stack pointer. */
static uint64_t copy_registers(const mcontext_t* machine, struct NumawiseTimerSample* sample) {
#if defined(__x86_64__)
  static const int by_dwarf_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                        REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                        REG_R12, REG_R13, REG_R14, REG_R15};
  for (size_t i = 0; i < sizeof by_dwarf_number / sizeof *by_dwarf_number; ++i)
    sample->registers[i] = (uint64_t)machine->gregs[by_dwarf_number[i]];
  sample->instruction = (uint64_t)machine->gregs[REG_RIP];
  return (uint64_t)machine->gregs[REG_RSP];
#else
  for (size_t i = 0; i < NUMAWISE_REGISTERS - 1; ++i) sample->registers[i] = machine->regs[i];
  sample->instruction = machine->pc;
  return sample->registers[NUMAWISE_REGISTERS - 1] = machine->sp;
#endif
}

/* The kernel copies, since it stops where the stack ends. It gives up on a whole piece, so each piece is
 * inside one page. */
static uint32_t copy_stack(pid_t process, uint64_t pointer, struct NumawiseTimerSample* sample) {
  enum { SMALLEST_PAGE = 4096 };
  const size_t in_page = SMALLEST_PAGE - pointer % SMALLEST_PAGE;
  const size_t first = in_page < sizeof sample->stack ? in_page : sizeof sample->stack;
  char* start = (char*)pointer; /* NOLINT(performance-no-int-to-ptr) */
  const struct iovec from[] = {{start, first}, {start + first, sizeof sample->stack - first}};
  const struct iovec to = {sample->stack, sizeof sample->stack};
  const long copied = syscall(SYS_process_vm_readv, process, &to, 1UL, from, 2UL, 0UL);
  return copied > 0 ? (uint32_t)copied : 0;
}

static void take_sample(const ucontext_t* context) {
  struct NumawiseThreadSlot* slot = &recording->slots[own_slot];
  const int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const int64_t period_ns = __atomic_load_n(&recording->timer_period_ns, __ATOMIC_RELAXED);
  if (cpu_ns - sampled_cpu_ns < period_ns - TIMER_INTERVAL_NS / 2) return;
  const uint32_t written = slot->written_samples;
  const uint32_t unread = written - __atomic_load_n(&slot->read_samples, __ATOMIC_ACQUIRE);
  if (unread < NUMAWISE_TIMER_SAMPLES) {
    struct NumawiseTimerSample* sample = (struct NumawiseTimerSample*)(recording + 1) +
                                         (size_t)own_slot * NUMAWISE_TIMER_SAMPLES +
                                         written % NUMAWISE_TIMER_SAMPLES;
    sample->time_ns = now_ns();
    sample->cpu_ns = cpu_ns - sampled_cpu_ns;
    sample->cpu = sched_getcpu();
    sample->stack_bytes = copy_stack(slot->tid, copy_registers(&context->uc_mcontext, sample), sample);
    __atomic_store_n(&slot->written_samples, written + 1, __ATOMIC_RELEASE);
  } else {
    __atomic_add_fetch(&slot->lost_samples, 1, __ATOMIC_RELAXED);
  }
  sampled_cpu_ns = cpu_ns;
  if (unread == NUMAWISE_TIMER_SAMPLES / 2) call_launcher();
}

static void on_timer_signal(int number, siginfo_t* info, void* context) {
  (void)number;
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &recording) {
    pass_signal_to_program(info, context);
    return;
  }
  const int saved = errno;
  if (!is_recording()) stop_timer();
  if (own_slot != NO_SLOT && timer != NO_TIMER) take_sample(context);
  errno = saved;
}

/* Bare system calls, since before glibc 2.34 the functions are in another library. Neither fork nor exec
 * passes a timer on, and exec discards its pending signal. */
void start_timer(struct NumawiseRecording* section, size_t section_bytes) {
  const size_t samples = ((size_t)own_slot + 1) * NUMAWISE_TIMER_SAMPLES;
  timer = NO_TIMER;
  if (section->timer_period_ns == 0 ||
      section_bytes < sizeof *section + samples * sizeof(struct NumawiseTimerSample))
    return;
  recording = section;
  take_over_timer_signal(on_timer_signal);
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL, .sigev_value.sival_ptr = &recording};
  event._sigev_un._tid = section->slots[own_slot].tid;
  sampled_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const struct itimerspec times = {{0, TIMER_INTERVAL_NS}, {0, TIMER_INTERVAL_NS}};
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
    syscall(SYS_timer_settime, timer, 0, &times, NULL);
}

void stop_timer(void) {
  if (timer != NO_TIMER) syscall(SYS_timer_delete, timer);
  timer = NO_TIMER;
}
