#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.hpp"

// Other processes, as /proc shows them. Any may end at any moment, which is never an error here.
namespace numawise {

struct ThreadState {
  pid_t tid = 0;
  pid_t parent = 0;  ///< Of its process.
  std::string name{};
  double cpu_seconds = 0;
  double waited_seconds = 0;  ///< For a CPU. 0 if the kernel does not keep it.
  double system_seconds = 0;  ///< The part of cpu_seconds in the kernel, in ticks.
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  std::uint64_t resident_pages = 0;  ///< Of its process.
  int last_cpu = 0;
  std::uint64_t started_tick = 0;
  bool is_zombie = false;
  bool is_forked = false;  ///< Without an exec since. Of a main thread; all others are.
  CpuSet cpus{};
};

/// Whether a thread does real work, judged by its CPU time and that of the busiest one.
constexpr bool is_busy(double cpu_seconds, double busiest_cpu_seconds) {
  return cpu_seconds >= 0.02 && cpu_seconds >= busiest_cpu_seconds / 10;
}

/// Reads a stat file, all but `cpus`. Null if it is malformed.
std::optional<ThreadState> parse_stat(std::string_view stat);

/// The main thread, then the others in the order of their creation. None if there is no such process.
std::vector<ThreadState> read_threads(pid_t process);

/// The base pages that automatic NUMA balancing has moved for this thread's faults. Null if the thread has
/// ended, or the kernel does not say. Before Linux 5.18, a new thread starts with its creator's count.
std::optional<std::uint64_t> read_migrated_pages(pid_t process, pid_t thread);
/// Empty if read_migrated_pages() is worth calling on this machine.
std::string why_migrations_are_unknown();

/// The real user id in the text of a status file.
std::optional<uid_t> user_in_status(std::string_view status);
/// Its name, or else its number.
std::string name_of_user(uid_t user);
/// "n/a" if the process has ended.
std::string user_of_process(pid_t process);

/// From the environment that the process started with. Null if it is unset, or the process is another user's.
std::optional<std::string> variable_of(pid_t process, std::string_view name);

/// Reads a process id, and checks that it is one of a running process and not of a thread in it.
pid_t parse_process_id(std::string_view number);

/// Follows a child of this process, which must have none of its own yet, and all its descendants. This
/// process adopts those that lose their parent, since nothing else would tell them from strangers.
class ProcessTree {
 public:
  explicit ProcessTree(pid_t child);
  /// Any running process, with the descendants that it has and gets. It adopts none.
  static ProcessTree of_running(pid_t process);

  /// Those that live now. Not every kernel lists a process's children, so this looks at each new process
  /// once.
  const IdSet& refresh();
  /// Lets adopted processes that have ended disappear, as init would.
  void reap_orphans() const;

 private:
  ProcessTree() = default;

  pid_t child_ = 0;
  IdSet members_;
  IdSet strangers_;
};

/// What decides, beside pin's options, which remedy helps a process.
struct ProcessFacts {
  bool has_shim = true;
  bool is_forked = false;  ///< Without an exec since.
  /// The first variable that keeps an OpenMP runtime from following pin's places; empty if none.
  std::string changed_openmp_variable{};
  bool has_hidden_helpers_off = false;
  /// As numa_maps spells it, such as "bind:2"; empty under first touch.
  std::string memory_policy{};
};

/// Null if the process has ended. It leaves `is_forked` to the caller, and walks no page tables to speak of.
std::optional<ProcessFacts> read_process_facts(pid_t process);

}  // namespace numawise
