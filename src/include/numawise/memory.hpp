// Allocates memory on the NUMA nodes that you choose, and finds out where its pages are. Link with
// -lnumawise; see numawise(3). This header needs C++17. Nodes have the numbers that Linux gives them, and a
// function that fails throws std::runtime_error.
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
  first_touch,  ///< A page goes to the node of the thread that writes to it first.
  serial,       ///< One thread writes to all pages, so they all go to its node.
  interleave,   ///< The pages are spread evenly over the given nodes.
  membind,      ///< The pages go to the given nodes, and nowhere else.
  preferred,    ///< The pages go to the given node for as long as it has room.
};

/// Whether a mapping asks for transparent huge pages.
enum class HugePages {
  automatic,  ///< Only if it is large: a few huge pages cannot be divided evenly among the nodes.
  on,         ///< Always. The size is rounded up to whole huge pages.
  off,
};

struct MemoryOptions {
  PagePolicy policy = PagePolicy::first_touch;
  /// The nodes for interleave, membind and preferred. If the list is empty, interleave uses all nodes that
  /// this process may use.
  std::vector<int> nodes{};
  HugePages huge_pages = HugePages::automatic;
  /// Whether automatic NUMA balancing may move the pages. This applies only to first_touch and serial.
  bool allows_balancing = false;
};

/// Owns memory that is filled with zeros and starts on a page boundary. A page is created only when it is
/// first written to, except that the policy `serial` creates all pages at once.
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

/// Says how a loop over `count` elements is divided among threads. It must call `part(begin, end)` once for
/// each part, from the thread that will later work on that part. The parts must cover 0 to `count`.
using ParallelLoop = std::function<void(std::size_t count,
                                        const std::function<void(std::size_t begin, std::size_t end)>& part)>;

/// Returns the first index of part number `part`, when `count` elements are divided into `parts` parts in the
/// way that OpenMP's schedule(static) does it.
inline std::size_t static_border(std::size_t count, std::size_t part, std::size_t parts) {
  return count / parts * part + (part < count % parts ? part : count % parts);
}

/// A ParallelLoop that divides the elements as `#pragma omp parallel for schedule(static)` does. Use it
/// outside parallel regions.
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

/// Creates those pages of an array that do not exist yet. Each page is created by the thread whose part of
/// `loop` contains the page's first byte. The data does not change.
void first_touch(void* array, std::size_t count, std::size_t element_bytes, const ParallelLoop& loop);

/// Does the same for the elements from `begin` to `end` only, from the calling thread.
void first_touch_part(void* array, std::size_t element_bytes, std::size_t begin, std::size_t end);

/// Stops automatic NUMA balancing from moving the pages of a range. The range keeps its placement policy.
void exempt_from_balancing(const void* start, std::size_t size_bytes);
/// Does the same for all memory that has no policy of its own. This applies to the calling thread, and to the
/// threads that it starts later.
void exempt_from_balancing();

/// Counts how many resident pages of a range are on each node. The range may be any memory, and no page is
/// moved or created. The unit is the normal page: a huge page counts as the normal pages in it that the range
/// overlaps.
std::map<int, std::uint64_t> page_census(const void* start, std::size_t size_bytes);

/// The two templates below use these functions. The first throws std::bad_alloc if there is no memory.
void* allocate_first_touched(std::size_t count, std::size_t element_bytes, std::size_t alignment,
                             const ParallelLoop& loop);
void free_first_touched(void* array, std::size_t alignment) noexcept;

/// An allocator for std::vector that creates each page from the thread that will work on it. Without it, the
/// vector's constructor writes to all pages from one thread, which puts them all on one node.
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

/// Derive from this class to make `new Derived[n]` place its pages in the same way, before the constructors
/// run.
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
