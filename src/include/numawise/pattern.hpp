// Runs a parallel loop so that each iteration is on the NUMA node that holds its data. You describe that data
// with an access pattern. The method is from a paper by Di Biagio, Speziale and Agosta. Link with -lnumawise;
// see numawise(3).
#ifndef NUMAWISE_PATTERN_HPP
#define NUMAWISE_PATTERN_HPP

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "domains.hpp"
#include "team.hpp"

#pragma GCC visibility push(default)
namespace numawise {

/// Describes the loop `for (i = begin; i < end; i += step)`. If the step is negative, the condition is i >
/// end.
struct LoopRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;

  [[nodiscard]] std::uint64_t count() const;
  /// Returns the value of i in iteration number `iteration`.
  [[nodiscard]] std::int64_t at(std::uint64_t iteration) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(begin) +
                                     iteration * static_cast<std::uint64_t>(step));
  }
};

/// Describes a nest of collapsed loops, and the memory that each iteration works on. The outermost loop comes
/// first. Iterations are numbered from 0, in the order in which the serial loops would run them.
class Pattern {
 public:
  /// Makes a pattern that says nothing about memory. Its iterations are divided evenly among the domains.
  static Pattern none(std::vector<LoopRange> loops);

  /// Makes a pattern in which each iteration works on a tile of an array. The array's last index changes
  /// fastest. `expressions` has one entry for each dimension, with commas between them:
  ///   "^4"   each iteration of a loop touches one slice of 4 indices; "1^4" starts the slices at index 1
  ///   "2:5"  every iteration touches the indices 2 to 5; "5" means "0:5", and "*" means all indices
  /// The sliced dimensions go with the loops in order. So with two loops, "^2,^2" gives each iteration a tile
  /// of 2 by 2. A loop that counts down starts with its last slice.
  static Pattern array(const void* first, std::size_t element_bytes, std::vector<std::size_t> extents,
                       std::string_view expressions, std::vector<LoopRange> loops);

  /// Makes a pattern for the rows of a sparse matrix. The iteration with index i works on values[offsets[i]]
  /// up to values[offsets[i + 1]]. The offsets must outlive the pattern.
  template <typename Value, typename Offset>
  static Pattern rows(const Value* values, const Offset* offsets, LoopRange loop) {
    static_assert(std::is_integral_v<Offset> && (sizeof(Offset) == 4 || sizeof(Offset) == 8));
    return rows(values, sizeof(Value), offsets, sizeof(Offset), loop);
  }

  [[nodiscard]] const std::vector<LoopRange>& loops() const { return loops_; }
  [[nodiscard]] std::uint64_t iterations() const { return iterations_; }
  /// These return the number of elements that an iteration works on, and the address of one of them.
  [[nodiscard]] std::size_t tile_size(std::uint64_t iteration) const;
  [[nodiscard]] const void* tile_element(std::uint64_t iteration, std::size_t element) const;
  [[nodiscard]] bool describes_memory() const { return first_ != nullptr; }

  bool operator==(const Pattern& other) const;

 private:
  struct Dimension {
    std::size_t extent = 0;
    std::size_t first = 0;
    std::size_t length = 0;
    bool is_sliced = false;
  };

  explicit Pattern(std::vector<LoopRange> loops);
  static Pattern rows(const void* values, std::size_t value_bytes, const void* offsets,
                      std::size_t offset_bytes, LoopRange loop);
  static Dimension parse_dimension(std::string_view expression, std::size_t extent);
  /// Returns the dimensions, with `first` and `length` set for the tile of this iteration.
  [[nodiscard]] std::vector<Dimension> tile(std::uint64_t iteration) const;

  std::vector<LoopRange> loops_;
  std::uint64_t iterations_ = 1;
  const void* first_ = nullptr;
  std::size_t element_bytes_ = 0;
  std::vector<Dimension> dimensions_;
  const void* offsets_ = nullptr;
  std::size_t offset_bytes_ = 0;
};

/// The iterations from `begin` up to `end`, and the domain whose queue holds them. An empty domain means the
/// global queue.
struct IterationBlock {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::optional<std::size_t> domain{};
};

/// Runs loops according to their patterns, one loop at a time. It remembers its plans for the last 64
/// patterns. run() and omp_for() work for nests of one, two or three loops, and pass the index of each loop
/// to `body`. For deeper nests, use start() and next().
class PatternScheduler {
 public:
  explicit PatternScheduler(Domains domains = Domains(), Steal steal = Steal::nearest);
  PatternScheduler(const PatternScheduler&) = delete;
  PatternScheduler& operator=(const PatternScheduler&) = delete;
  ~PatternScheduler();

  template <typename Body>
  void run(ThreadTeam& team, const Pattern& pattern, const Body& body) {
    check_depth(pattern, depth_of<Body>());
    start(pattern, team.size());
    team.run([&](std::size_t) { work(pattern, body, false); });
    work(pattern, body, true);
  }

#ifdef _OPENMP
  /// Use this in place of `#pragma omp for`. All threads of the parallel region must call it, and it ends
  /// with a barrier.
  template <typename Body>
  void omp_for(const Pattern& pattern, const Body& body) {
    check_depth(pattern, depth_of<Body>());
#pragma omp single
    start(pattern, static_cast<std::size_t>(omp_get_num_threads()));
    work(pattern, body, false);
#pragma omp barrier
    if (steal() != Steal::off) return;
#pragma omp single
    work(pattern, body, true);
  }
#endif

  /// Prepares a loop. No thread may be in next() meanwhile. Every chunk has at least `smallest_chunk`
  /// iterations, except the last chunk of a block.
  void start(const Pattern& pattern, std::size_t threads, std::uint64_t smallest_chunk = 1);
  /// Returns the next chunk for this domain, or nothing if none is left. Any thread may call it.
  std::optional<IterationBlock> next(std::size_t domain);
  /// Returns a chunk from any queue. With Steal::off, call it at the end of the loop to get the work of
  /// domains that had no thread.
  std::optional<IterationBlock> next_left_over();

  [[nodiscard]] const Domains& domains() const;
  [[nodiscard]] Steal steal() const;
  /// Returns the plan of the latest loop.
  [[nodiscard]] const std::vector<IterationBlock>& blocks() const;
  /// Returns how many chunks have been taken since construction.
  [[nodiscard]] FetchCounts counts() const;
  [[nodiscard]] std::uint64_t plans_made() const;
  /// Discards the remembered plans. Call it after pages have moved, or after you have allocated a new array
  /// at the same address.
  void forget_plans();

 private:
  static void check_depth(const Pattern& pattern, std::size_t indices);

  template <typename Body>
  static constexpr std::size_t depth_of() {
    using Index = std::int64_t;
    if constexpr (std::is_invocable_v<Body, Index>) return 1;
    return std::is_invocable_v<Body, Index, Index> ? 2 : 3;
  }

  template <typename Body>
  void work(const Pattern& pattern, const Body& body, bool takes_left_overs) {
    constexpr std::size_t depth = depth_of<Body>();
    const LoopRange outer = pattern.loops().front();
    const LoopRange middle = pattern.loops()[depth / 2];
    const LoopRange inner = pattern.loops().back();
    const std::uint64_t inner_count = inner.count();
    const std::uint64_t middle_count = middle.count();
    while (const auto chunk = takes_left_overs ? next_left_over() : next(domains().of_caller())) {
      for (std::uint64_t n = chunk->begin; n < chunk->end; ++n) {
        if constexpr (depth == 1) {
          body(outer.at(n));
        } else if constexpr (depth == 2) {
          body(outer.at(n / inner_count), inner.at(n % inner_count));
        } else {
          const std::uint64_t row = n / inner_count;
          body(outer.at(row / middle_count), middle.at(row % middle_count), inner.at(n % inner_count));
        }
      }
    }
  }

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif
