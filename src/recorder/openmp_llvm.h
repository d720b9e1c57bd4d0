#ifndef NUMAWISE_RECORDER_OPENMP_LLVM_H
#define NUMAWISE_RECORDER_OPENMP_LLVM_H

#include "recorder/recorder.h"

/* The body of the region that this thread is about to start in LLVM's runtime. That tells a tool only a
 * return address, which after a tail call is in the wrong function. */
extern PER_THREAD const void* next_llvm_body;

#endif
