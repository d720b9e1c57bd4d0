#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <vector>

#include "affinity/witness.hpp"

namespace numawise {

/// Passes a wrapper's signals on to its child, unless the child was sent a copy of its own.
///
/// One witness is in the wrapper's process group and one is outside it. The one that is on the same side as
/// the child gets what the child gets, whether that went to the group or to every process of the job. In the
/// second case the copies come one by one, so each signal is held briefly. docs/signals.md has the limits.
class SignalRelay {
 public:
  /// Those that the caller must block before it forks. Stop signals are not among them, so that the wrapper
  /// can be stopped until it begins to wait.
  static sigset_t signals_to_block();

  SignalRelay(pid_t child, const Command& command);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  /// Relays for that long, or until SIGCHLD or SIGURG comes.
  void relay_for(double seconds);

 private:
  struct Arrival {
    int number = 0;
    double time = 0;
    std::optional<sigval> value{};  ///< From sigqueue().
  };

  /// True if the caller is to be woken.
  bool take_own_signals(double now);
  bool take_all_signals(double now);
  void drop_witnessed_signals();
  void pass_on_due_signals(double now);
  [[nodiscard]] std::optional<int> childs_stop_signal() const;
  void stop_with_child(double now);

  pid_t child_;
  Descriptor signals_;
  Witness inside_group_;
  Witness outside_group_;
  std::vector<Arrival> held_;
  std::vector<Arrival> witnessed_;
  std::optional<Arrival> stop_request_;
  std::optional<sigset_t> mask_before_waiting_;
};

}  // namespace numawise
