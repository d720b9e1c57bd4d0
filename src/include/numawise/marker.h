/* Marks regions of a program for `perfctr -m`. Link with -lnumawise-marker; numawise-marker(3) has the
 * details.
 *
 * Any thread may call any function at any time, but not from a signal handler. Each returns 0 or a negative
 * errno, which is safe to ignore: perfctr reports misuse. Outside `perfctr -m` they do nothing and return 0.
 */
#ifndef NUMAWISE_MARKER_H
#define NUMAWISE_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif

/* A region belongs to the calling thread. Regions may nest and overlap, and their visits add up. */
int numawise_marker_start(const char* name);
int numawise_marker_stop(const char* name);

/* Adds to the work that this thread has done in a region, whether or not it is open. */
int numawise_marker_work(const char* name, double flops, double bytes);

/* Goes on to perfctr's next group. Each thread follows once it has no region open. */
int numawise_marker_next_group(void);

/* Set by the library once it knows that nobody is measuring, so that the macros below can skip the call. */
extern int numawise_marker_is_off;

#if defined(__GNUC__) && !defined(NUMAWISE_MARKER_LIBRARY)
#define NUMAWISE_MARKER_UNLESS_OFF(call) \
  (__atomic_load_n(&numawise_marker_is_off, __ATOMIC_RELAXED) ? 0 : (call))
static __inline__ int numawise_marker_start_inline(const char* name) {
  return NUMAWISE_MARKER_UNLESS_OFF(numawise_marker_start(name));
}
static __inline__ int numawise_marker_stop_inline(const char* name) {
  return NUMAWISE_MARKER_UNLESS_OFF(numawise_marker_stop(name));
}
#define numawise_marker_start(name) numawise_marker_start_inline(name)
#define numawise_marker_stop(name) numawise_marker_stop_inline(name)
#endif

#ifdef __cplusplus
}

extern "C++" {
namespace numawise {

/* A region that lasts as long as this object. The name must last as long too. */
class ScopedMarker {
 public:
  explicit ScopedMarker(const char* name) : name_(name) { numawise_marker_start(name_); }
  ScopedMarker(const ScopedMarker&) = delete;
  ScopedMarker& operator=(const ScopedMarker&) = delete;
  ~ScopedMarker() { numawise_marker_stop(name_); }

  void work(double flops, double bytes) const { numawise_marker_work(name_, flops, bytes); }

 private:
  const char* name_;
};

}  // namespace numawise
}
#endif

#endif
