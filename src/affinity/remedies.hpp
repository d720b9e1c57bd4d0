#pragma once

#include "affinity/audit.hpp"

namespace numawise {

using AuditedThreads = std::vector<const AuditedThread*>;

/// Whether it belongs to the pool of a compute library, such as OpenBLAS.
bool is_of_compute_library(const AuditedThread& thread);

/// What to do about each kind of finding. A remedy names nothing that is already in effect, and following it
/// brings no other finding; tests/remedies.py applies each one.
class Remedies {
 public:
  /// `side_by_side` are the processes that were busy at the same time as another.
  Remedies(const Audit& audit, const Topology& topology, const AuditedThreads& busy, IdSet side_by_side);

  /// For threads on one CPU, or on the siblings of one core.
  [[nodiscard]] std::string for_sharing(const AuditedThreads& threads, bool is_one_cpu) const;
  [[nodiscard]] std::string for_floating(const AuditedThread& thread) const;
  /// `homes` are the nodes of the working threads.
  [[nodiscard]] std::string for_remote_pages(const NodeSet& homes, std::uint64_t remote_bytes) const;
  [[nodiscard]] std::string for_uneven_pages(const NodeSet& homes) const;

 private:
  [[nodiscard]] ProcessFacts facts_of(pid_t process) const;
  [[nodiscard]] AuditedThreads busy_in(pid_t process) const;
  [[nodiscard]] std::size_t entries_needed(pid_t process, bool with_busy_helpers) const;
  [[nodiscard]] bool list_has_room_for(std::size_t threads) const;
  [[nodiscard]] std::string longer_list(std::size_t threads) const;
  [[nodiscard]] std::string fewer_threads(const AuditedThreads& threads, bool is_one_cpu) const;
  [[nodiscard]] std::string for_unpinned(pid_t process) const;
  [[nodiscard]] std::string for_unreached(pid_t process) const;
  [[nodiscard]] std::string for_main(const AuditedThread& thread) const;
  [[nodiscard]] std::string for_helper(const AuditedThread& thread) const;
  [[nodiscard]] std::string for_openmp(const AuditedThread& thread) const;
  [[nodiscard]] std::string memory_policy() const;

  const Audit& audit_;
  const Topology& topology_;
  const AuditedThreads& busy_;
  IdSet side_by_side_;
  PinRequest request_;  ///< With an empty list if pin did not start the program.
  IdSet unreached_;     ///< Processes under pin that the shim is not in.
};

}  // namespace numawise
