// Memory whose pages go where you say, and ways to check that they did. Link with -lnumawise; numawise(3) has
// the details. Needs C++17. Node numbers are the kernel's, and failures throw std::runtime_error.
#ifndef NUMAWISE_MEMORY_HPP
#define NUMAWISE_MEMORY_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

#pragma GCC visibility push(default)
namespace numawise {

enum class PagePolicy {
  first_touch,  ///< Beside the thread that writes them first.
  serial,       ///< The same, but one thread writes them all.
  interleave,   ///< Dealt over the nodes.
  membind,      ///< On those nodes and nowhere else.
  preferred,    ///< On one node while it has room.
};

/// Whether a mapping asks for transparent huge pages.
enum class HugePages {
  automatic,  ///< If it is large. Placement goes by whole huge pages, and a few cannot be shared out evenly.
  on,         ///< Always, and it grows to whole huge pages.
  off,
};

struct MemoryOptions {
  PagePolicy policy = PagePolicy::first_touch;
  /// For the last three policies. Without any, interleave takes all that this process may use.
  std::vector<int> nodes{};
  HugePages huge_pages = HugePages::automatic;
  /// Lets automatic NUMA balancing move the pages of first_touch and serial.
  bool allows_balancing = false;
};

/// Zeroed memory that starts on a page boundary. Except under `serial`, no page exists until it is written.
class PlacedMemory {
 public:
  explicit PlacedMemory(std::size_t size_bytes, const MemoryOptions& options = {});
  PlacedMemory(PlacedMemory&& other) noexcept;
  PlacedMemory& operator=(PlacedMemory&& other) noexcept;
  ~PlacedMemory();

  [[nodiscard]] void* data() const;
  [[nodiscard]] std::size_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls `part(begin, end)` for pieces that cover 0 to `count` once, each on the thread that will work on it.
using ParallelLoop = std::function<void(std::size_t count,
                                        const std::function<void(std::size_t begin, std::size_t end)>& part)>;

/// Where part `part` of `parts` begins when `count` things are shared out as schedule(static) does.
inline std::size_t static_border(std::size_t count, std::size_t part, std::size_t parts) {
  return count / parts * part + (part < count % parts ? part : count % parts);
}

/// The ParallelLoop of `#pragma omp parallel for schedule(static)`. Use it outside parallel regions.
struct OpenMpStatic;
#ifdef _OPENMP
struct OpenMpStatic {
  void operator()(std::size_t count, const std::function<void(std::size_t, std::size_t)>& part) const {
#pragma omp parallel
    {
      const auto thread = static_cast<std::size_t>(omp_get_thread_num());
      const auto threads = static_cast<std::size_t>(omp_get_num_threads());
      part(static_border(count, thread, threads), static_border(count, thread + 1, threads));
    }
  }
};
#endif

/// Makes the missing pages of an array, each from the thread whose part holds the page's first byte. The data
/// stays as it is.
void first_touch(void* array, std::size_t count, std::size_t element_bytes, const ParallelLoop& loop);

/// The same for one part, elements `begin` to `end`, from the calling thread.
void first_touch_part(void* array, std::size_t element_bytes, std::size_t begin, std::size_t end);

/// Keeps automatic NUMA balancing away from a range. Its policy stays what it was.
void exempt_from_balancing(const void* start, std::size_t size_bytes);
/// The same for all memory that has no policy, from the calling thread and those that it starts later.
void exempt_from_balancing();

/// Resident base pages by node, of any memory. A huge page counts as those of its base pages that the range
/// touches. Nothing is moved or made.
std::map<int, std::uint64_t> page_census(const void* start, std::size_t size_bytes);

/// What the two templates below are made of. Throws std::bad_alloc.
void* allocate_first_touched(std::size_t count, std::size_t element_bytes, std::size_t alignment,
                             const ParallelLoop& loop);
void free_first_touched(void* array, std::size_t alignment) noexcept;

/// For std::vector, whose constructor would otherwise touch every page from one thread.
template <typename T, typename Loop = OpenMpStatic>
class FirstTouchAllocator {
 public:
  using value_type = T;

  FirstTouchAllocator() = default;
  explicit FirstTouchAllocator(Loop its_loop) : loop_(std::move(its_loop)) {}
  template <typename Other>
  FirstTouchAllocator(const FirstTouchAllocator<Other, Loop>& other) : loop_(other.loop()) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(allocate_first_touched(count, sizeof(T), alignof(T), loop_));
  }
  void deallocate(T* array, std::size_t /*count*/) noexcept { free_first_touched(array, alignof(T)); }

  [[nodiscard]] const Loop& loop() const { return loop_; }
  friend bool operator==(const FirstTouchAllocator&, const FirstTouchAllocator&) { return true; }
  friend bool operator!=(const FirstTouchAllocator&, const FirstTouchAllocator&) { return false; }

 private:
  Loop loop_{};
};

/// A base class with which `new Derived[n]` places its pages before the constructors run.
template <typename Loop = OpenMpStatic>
struct FirstTouchArrays {
  static void* operator new[](std::size_t size_bytes, std::align_val_t alignment) {
    return allocate_first_touched(size_bytes, 1, static_cast<std::size_t>(alignment), Loop());
  }
  static void operator delete[](void* array, std::align_val_t alignment) noexcept {
    free_first_touched(array, static_cast<std::size_t>(alignment));
  }
  static void* operator new[](std::size_t size_bytes) {
    return allocate_first_touched(size_bytes, 1, alignof(std::max_align_t), Loop());
  }
  static void operator delete[](void* array) noexcept {
    free_first_touched(array, alignof(std::max_align_t));
  }
};

}  // namespace numawise
#pragma GCC visibility pop

#endif
