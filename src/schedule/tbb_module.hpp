#pragma once

#include <array>
#include <cstddef>

// What bench finds in lib/numawise/tbb.so. The two sides have different copies of the C++ library, so only
// plain values cross, and no exception.
namespace numawise {

enum class TbbPartitioner { automatic, affinity, even, single_blocks };

/// Blocks `begin` to `end` along each of three axes, slowest first.
struct TbbRange {
  std::array<std::size_t, 3> begin{};
  std::array<std::size_t, 3> end{};
};

struct TbbCalls {
  /// `on_entry` is called by each thread whenever it takes a slot of the arena. Null on failure.
  void* (*open_arena)(std::size_t threads, void (*on_entry)(void* context, std::size_t slot), void* context);
  void (*close_arena)(void* arena);
  /// Runs `body` on the caller, in slot 0.
  void (*enter)(void* arena, void (*body)(void* context), void* context);
  /// Inside `enter`: parallel_for with a grain of one block. Loops of one number share an affinity
  /// partitioner.
  void (*loop)(void* arena, std::size_t number, TbbPartitioner partitioner, const TbbRange& all,
               void (*body)(void* context, TbbRange part, std::size_t slot), void* context);
};

}  // namespace numawise
