#pragma once

#include <functional>

#include "affinity/channel.hpp"
#include "channel/recording.h"

namespace numawise {

/// perfctr's side of channel/recording.h. While it lives, the recorder announces threads.
class ThreadSlots {
 public:
  explicit ThreadSlots(Channel& channel);
  ThreadSlots(const ThreadSlots&) = delete;
  ThreadSlots& operator=(const ThreadSlots&) = delete;
  /// Lets every thread go that is waiting for us.
  ~ThreadSlots();

  /// No slot from this one on has been used.
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] NumawiseSlotState state_of(std::size_t slot) const;
  /// Its members are valid as far as state_of() has said.
  [[nodiscard]] const NumawiseThreadSlot& operator[](std::size_t slot) const { return section_->slots[slot]; }
  [[nodiscard]] bool is_exiting(std::size_t slot) const;
  [[nodiscard]] std::uint64_t slotless_threads() const { return section_->slotless_threads; }

  void hold_new_threads(bool holds);
  /// Set it before the command starts, or the recorder will start no timers.
  void set_timer_period(double seconds);

  void let_start(std::size_t slot);
  void let_exit(std::size_t slot);
  void free(std::size_t slot);

  /// Hands over the timer's samples, oldest first, until `use` returns false for one; that one stays.
  void read_samples(std::size_t slot, const std::function<bool(const NumawiseTimerSample&)>& use);

 private:
  std::size_t size_bytes_;
  NumawiseRecording* section_;
};

}  // namespace numawise
