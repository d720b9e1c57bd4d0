#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "affinity/pin_plan.hpp"
#include "affinity/processes.hpp"
#include "base/reading.hpp"
#include "memory/census.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Seconds on the monotonic clock.
struct Span {
  double from = 0;
  double until = 0;
};

struct ObservedThread {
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
  double waited_seconds = 0;                              ///< For a CPU.
  /// Its watched CPU time, by the CPU that it was on at the next look.
  std::map<int, double> seconds_by_cpu{};

  friend auto names_of(Role /*role*/) { return std::array{"main", "worker", "openmp", "helper", "unknown"}; }

  static void map_json(auto& json, auto& self) {
    json("tid", self.tid);
    json("pid", self.pid);
    json.or_null("name", self.name);
    json("role", self.role);
    json.or_null("library", self.library);
    json("intended_cpus", self.intended);
    json("actual_cpus", self.actual);
    json("cpu_seconds", self.cpu_seconds);
  }
};

/// What the kernel says about a program's threads and pages, beside what pinning meant for them.
struct ObservedPlacement {
  std::vector<ObservedThread> threads{};
  PageCensus pages{};
  std::uint64_t unrecorded_threads = 0;  ///< Those that found no room for a record.
  Reading migrated_pages{};              ///< By automatic NUMA balancing.
  /// The launch line is the user's own, so threads that are not pinned are judged by what happened to them.
  bool is_watch_only = false;

  // The rest decides only which remedy a finding gets.
  std::optional<PinRequest> request{};  ///< Null if pin did not start the program.
  std::map<pid_t, ProcessFacts> processes{};
  std::map<int, std::uint64_t> cache_bytes{};    ///< The page cache on each node.
  std::vector<std::string> binding_variables{};  ///< Those that the user has set, if it is only watched.
  bool is_under_perfctr = false;                 ///< Some of its options have other names than pin's.
  bool is_running = false;
  bool was_swept = false;
  bool is_rank = false;           ///< One of several on this machine.
  std::string launcher_remedy{};  ///< Set if a launcher's binding has cost this rank cores.
};

/// Something that is wrong with a placement. pin(1) has the rule for each kind.
struct PlacementFinding {
  enum class Kind {
    shared_core,
    floating_thread,
    remote_pages,
    uneven_pages,
    overridden,
    ranks_share_core,
    migrated_pages
  };

  Kind kind = Kind::shared_core;
  std::string text;  ///< Ends with the remedy.

  friend auto names_of(Kind /*kind*/) {
    return std::array{"shared_core", "floating_thread",  "remote_pages",  "uneven_pages",
                      "overridden",  "ranks_share_core", "migrated_pages"};
  }

  static void map_json(auto& json, auto& self) {
    json("kind", self.kind);
    json("text", self.text);
  }
};

/// All kinds but ranks_share_core, which takes the other ranks.
std::vector<PlacementFinding> placement_findings(const ObservedPlacement& observed, const Topology& topology);

}  // namespace numawise
