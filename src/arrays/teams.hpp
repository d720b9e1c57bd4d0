#pragma once

#include "arrays/access_record.hpp"

namespace numawise {

/// One of several things that work at the same time.
struct TeamPlace {
  std::size_t index = 0;
  std::size_t size = 1;
};

/// Which threads and processes did the work together. Those that come later take the places of those that
/// have ended, in turn. Helpers, and a main thread that only waits for its workers, have no place.
struct Teams {
  std::map<int, TeamPlace> threads{};            ///< Each within its process.
  std::map<std::size_t, TeamPlace> processes{};  ///< Only those that did a good part of the work.

  /// The most threads that one process had at work at one time.
  [[nodiscard]] std::size_t largest() const;
  [[nodiscard]] std::size_t most_processes() const;
};

Teams teams_of(const AccessRecord& record);

}  // namespace numawise
