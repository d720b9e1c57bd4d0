/* Marks regions of a program, so that `perfctr -m` can measure each separately. Link with -lnumawise-marker;
 * see numawise-marker(3).
 *
 * Any thread may call these functions at any time, but not from a signal handler. They return 0 or a negative
 * error number. You can ignore the result, because perfctr reports mistakes. When the program runs without
 * `perfctr -m`, they do nothing and return 0. */
#ifndef NUMAWISE_MARKER_H
#define NUMAWISE_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif

/* Start and stop a region in the calling thread. Regions may nest and overlap. If a region runs several
 * times, its counts add up. */
int numawise_marker_start(const char* name);
int numawise_marker_stop(const char* name);

/* Declares flops and bytes that the calling thread has done in a region. Declarations add up. The region need
 * not be open. */
int numawise_marker_work(const char* name, double flops, double bytes);

/* Switches to the next of perfctr's groups. Each thread switches as soon as it has no region open. */
int numawise_marker_next_group(void);

/* The library sets this once it knows that the program is not being measured. The macros below then skip
 * their calls. */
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

/* Starts a region when it is constructed, and stops it when it is destroyed. The name must stay valid until
 * then. */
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
