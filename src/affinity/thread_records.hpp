#pragma once

#include <functional>

#include "affinity/channel.hpp"
#include "affinity/observed_placement.hpp"

// The launcher's side of the threads' section in channel/layout.h: what the shim planned for each thread.
namespace numawise {

struct ThreadRecords {
  std::vector<NumawiseThreadRecord> started{};  ///< In order of creation.
  std::uint64_t unrecorded = 0;                 ///< Threads that found the section full.
};

ThreadRecords read_thread_records(const Channel& channel);
/// The living threads of a running process. None unless pin has started it, for this user.
ThreadRecords read_thread_records_of(pid_t process);

/// What pin asked for when it started a running process, from that process's environment.
std::optional<PinRequest> read_pin_request(pid_t process);

/// Adds to what was observed what pinning planned: roles, intended CPUs, and the threads that came and went
/// between two looks. `request` is null for a process that pin did not start.
void add_planned_placement(ObservedPlacement& observed, const std::optional<PinRequest>& request,
                           const ThreadRecords& records);

/// While it lives, a process of the command that is about to exit sends SIGURG, and waits for answer().
class ExitRequests {
 public:
  explicit ExitRequests(Channel& channel);
  ExitRequests(const ExitRequests&) = delete;
  ExitRequests& operator=(const ExitRequests&) = delete;
  ~ExitRequests();

  /// Calls `look`, telling it whether any process is waiting, and then lets those processes exit.
  void answer(const std::function<void(bool is_any_waiting)>& look);
  /// Lets all processes exit from now on. Those that the command has left behind must not wait for us.
  void stop();

 private:
  void answer_up_to(std::uint32_t request);

  NumawiseThreadsHeader* header_;
};

}  // namespace numawise
