#pragma once

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "affinity/pin_plan.hpp"
#include "affinity/process_facts.hpp"
#include "memory/census.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Seconds on the monotonic clock.
struct Span {
  double from = 0;
  double until = 0;
};

struct AuditedThread {
  enum class Role { main, worker, openmp, helper, unknown };

  pid_t pid = 0;
  pid_t tid = 0;
  std::string name{};
  Role role = Role::unknown;
  std::string library{};             ///< Where it started, if that is known and not the executable.
  std::optional<CpuSet> intended{};  ///< Null if the process was not started by pin.
  std::optional<CpuSet> actual{};    ///< When last seen; null if it never was.
  bool is_overridden = false;
  double cpu_seconds = 0;
  double watched_cpu_seconds = 0;  ///< The part of it that was used under observation.
  std::vector<Span> active{};      ///< When it used that, in order and without overlap.
  Span life{0, std::numeric_limits<double>::infinity()};  ///< As far as it is known.
};

/// What the kernel says about a program's threads and pages, beside what pinning meant for them.
struct Audit {
  std::vector<AuditedThread> threads{};
  PageCensus pages{};
  std::uint64_t unrecorded_threads = 0;  ///< Those that found no room for a record.

  // The rest decides only which remedy a finding gets.
  std::optional<PinRequest> request{};  ///< Null if pin did not start the program.
  std::map<pid_t, ProcessFacts> processes{};
  std::map<int, std::uint64_t> cache_bytes{};  ///< The page cache on each node.
  bool is_running = false;
  bool was_swept = false;
  bool is_rank = false;           ///< One of several on this node.
  std::string launcher_remedy{};  ///< Set if a launcher's binding has cost this rank cores.
};

const char* role_name(AuditedThread::Role role);

struct Finding {
  std::string kind;
  std::string text;
};

/// What is wrong with the placement, in plain words with a remedy. The rules are in pin(1).
std::vector<Finding> judge(const Audit& audit, const Topology& topology);

}  // namespace numawise
