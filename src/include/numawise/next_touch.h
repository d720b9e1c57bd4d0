/* Moves pages to the NUMA node of the thread that needs them next. Link with -lnumawise; numawise(3) has the
 * details and limits.
 *
 * The data never changes. Only pages that lie completely inside a range are moved. Any thread may call these
 * functions. Unless stated otherwise, they return 0 or a negative error number. */
#ifndef NUMAWISE_NEXT_TOUCH_H
#define NUMAWISE_NEXT_TOUCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Arms a range, so that each chunk of it moves to the node of the next thread that touches it. The range must
 * be readable and writable. If `chunk_bytes` is 0, a chunk is 256 KiB, or one huge page if the range has or
 * will get huge pages.
 *
 * A system call fails with EFAULT if you give it an armed page. So cancel before such a call, and also before
 * you free the memory. */
int numawise_next_touch(void* start, size_t size_bytes, size_t chunk_bytes);

/* Disarms every chunk that overlaps the range. No page is moved. */
int numawise_next_touch_cancel(void* start, size_t size_bytes);

/* Moves a range to the node of the calling thread at once. This is cheaper than arming it, and uses no
 * signals. */
int numawise_pull(void* start, size_t size_bytes);

/* Gets the number of pages that this process has moved to a node and away from it so far, by arming and by
 * pulling. The unit is the normal page, not the huge page. */
int numawise_moved_pages(int node, int64_t* to_node, int64_t* from_node);

/* You need this only if you install a SIGSEGV handler after arming, and that handler does not call the
 * previous one. Pass it si_addr. If it returns 1, the fault was on an armed page, and your handler should
 * return. */
int numawise_next_touch_fault(void* address);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
