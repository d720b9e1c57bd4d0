#pragma once

#include <string>
#include <string_view>
#include "affinity/observed_placement.hpp"

namespace numawise {

using ObservedThreads = std::vector<const ObservedThread*>;

/// Whether it belongs to the pool of a compute library, such as OpenBLAS.
bool is_of_compute_library(const ObservedThread& thread);

/// What to do about each kind of finding. A remedy names nothing that is already in effect, and following it
/// brings no other finding; tests/remedies.py applies each one.
class Remedies {
 public:
  /// `side_by_side` are the processes that were busy at the same time as another.
  Remedies(const ObservedPlacement& observed, const Topology& topology, const ObservedThreads& busy,
           IdSet side_by_side);

  /// For threads on one CPU, or on the siblings of one core.
  [[nodiscard]] std::string for_sharing(const ObservedThreads& threads, bool is_one_cpu) const;
  [[nodiscard]] std::string for_floating(const ObservedThread& thread) const;
  /// `homes` are the nodes of the working threads.
  [[nodiscard]] std::string for_remote_pages(const NodeSet& homes, std::uint64_t remote_bytes) const;
  [[nodiscard]] std::string for_uneven_pages(const NodeSet& homes) const;
  [[nodiscard]] std::string for_migrated_pages(const NodeSet& homes) const;

 private:
  /// What goes before a CPU expression to pin to it.
  [[nodiscard]] const char* list_option() const;
  [[nodiscard]] std::string for_own_launch(const ObservedThreads& threads, bool do_share) const;
  [[nodiscard]] ProcessFacts facts_of(pid_t process) const;
  [[nodiscard]] ObservedThreads busy_in(pid_t process) const;
  [[nodiscard]] std::size_t entries_needed(pid_t process, bool with_busy_helpers) const;
  [[nodiscard]] bool list_has_room_for(std::size_t threads) const;
  [[nodiscard]] std::string longer_list(std::size_t threads) const;
  [[nodiscard]] std::string fewer_threads(const ObservedThreads& threads, bool is_one_cpu) const;
  [[nodiscard]] std::string for_unpinned(pid_t process) const;
  [[nodiscard]] std::string for_unreached(pid_t process) const;
  [[nodiscard]] std::string for_main(const ObservedThread& thread) const;
  [[nodiscard]] std::string for_helper(const ObservedThread& thread) const;
  [[nodiscard]] std::string for_openmp(const ObservedThread& thread) const;
  [[nodiscard]] std::string memory_policy() const;

  const ObservedPlacement& observed_;
  const Topology& topology_;
  const ObservedThreads& busy_;
  IdSet side_by_side_;
  PinRequest request_;  ///< With an empty list if pin did not start the program.
  IdSet unreached_;     ///< Processes under pin that the shim is not in.
};

/// The part of a library's file name that survives an update, for --worker: libfoo for libfoo-32a4b2a6.so.1.
std::string library_stem(std::string_view file_name);

/// The first of `starts`, which are joined by colons, that the file name begins with; empty if none.
std::string matching_start(std::string_view file_name, std::string_view starts);

}  // namespace numawise
