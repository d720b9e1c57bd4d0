/* Sampling where perf_event_open is forbidden: each thread has a timer of its CPU time, whose signal's
 * handler takes the sample. The program's own timers use other signals, and it is not to notice this one. */
#ifndef NUMAWISE_RECORDER_TIMER_H
#define NUMAWISE_RECORDER_TIMER_H

#include <signal.h>

#include "recorder/recorder.h"

/* Programs count their real-time signals from either end of the range, so this one is far from both. */
enum { TIMER_SIGNAL = 55 };

/* --- timer.c --- */

/* For the calling thread, which has a slot. It does nothing unless perfctr has asked for timers. */
void start_timer(struct NumawiseRecording* recording, size_t section_bytes);
void stop_timer(void);

/* --- timer_signal.c --- */

/* What the program believes of the calling thread's mask. */
extern PER_THREAD bool program_blocks_timer_signal;

/* Installs the handler, the first time, and unblocks the signal in the calling thread. From then on, what the
 * program does with this signal is only noted. */
void take_over_timer_signal(void (*handler)(int, siginfo_t*, void*));
/* For a signal that did not come from our timer: does what the program has asked for. */
void pass_signal_to_program(siginfo_t* info, void* context);

#endif
